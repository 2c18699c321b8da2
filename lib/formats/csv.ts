import { stringify } from 'csv-stringify/sync';

/** A spreadsheet would run this as a formula. A plain number, such as the label -1, is safe. */
const isFormula = (text: string) =>
  /^\s*[=+@-]|^[\t\r]/.test(text) && !/^[+-]?\d+(\.\d+)?$/.test(text);

/** Text that looks like a formula gets a quote before it, and so stays text. */
const cellOf = (text = '') => (isFormula(text) ? `'${text}` : text);

/** The text that a cell of ours stands for. */
export const textOf = (cell: string) =>
  cell.startsWith("'") && isFormula(cell.slice(1)) ? cell.slice(1) : cell;

export const csvLines = (rows: (string | undefined)[][]): string =>
  stringify(
    rows.map((cells) => cells.map(cellOf)),
    { quoted_match: /\r/ },
  );

export const csvLine = (cells: (string | undefined)[]) => csvLines([cells]);
