import { stringify } from 'csv-stringify/sync';

/** A spreadsheet would run this as a formula. A plain number, such as the label -1, is safe. */
const isFormula = (text: string) =>
  /^\s*[=+@-]|^[\t\r]/.test(text) && !/^[+-]?\d+(\.\d+)?$/.test(text);

/** Leading apostrophes are ignored, so that `=a` and `'=a` are escaped to different cells. */
const needsQuote = (text: string) => isFormula(text.replace(/^'+/, ''));

/** Escapes text that looks like a formula with an apostrophe, against CSV injection. */
const cellOf = (text = '') => (needsQuote(text) ? `'${text}` : text);

/** The inverse of {@link cellOf}. */
export const textOf = (cell: string) =>
  cell.startsWith("'") && needsQuote(cell) ? cell.slice(1) : cell;

/** The suffix of the file that lists the image behind each row of an output. */
export const ROWS_SUFFIX = '.rows.csv';

export const csvLines = (rows: (string | undefined)[][]): string =>
  stringify(
    rows.map((cells) => cells.map(cellOf)),
    { quoted_match: /\r/ },
  );

export const csvLine = (cells: (string | undefined)[]) => csvLines([cells]);
