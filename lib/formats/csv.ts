import { stringify } from 'csv-stringify/sync';

/** A spreadsheet would run this as a formula. A plain number, such as the label -1, is safe. */
const isFormula = (text: string) =>
  /^\s*[=+@-]|^[\t\r]/.test(text) && !/^[+-]?\d+(\.\d+)?$/.test(text);

/** Quotes before a formula do not count, so that `=a` and `'=a` have different cells. */
const needsQuote = (text: string) => isFormula(text.replace(/^'+/, ''));

/** Text that looks like a formula gets a quote before it, and so stays text. */
const cellOf = (text = '') => (needsQuote(text) ? `'${text}` : text);

/** The text that a cell of ours stands for. */
export const textOf = (cell: string) =>
  cell.startsWith("'") && needsQuote(cell) ? cell.slice(1) : cell;

/** Ends the name of the list that names an output's rows. */
export const ROWS_SUFFIX = '.rows.csv';

export const csvLines = (rows: (string | undefined)[][]): string =>
  stringify(
    rows.map((cells) => cells.map(cellOf)),
    { quoted_match: /\r/ },
  );

export const csvLine = (cells: (string | undefined)[]) => csvLines([cells]);
