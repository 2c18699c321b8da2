import { stringify } from 'csv-stringify/sync';

/** A spreadsheet would run this as a formula. A plain number, such as the label -1, is safe. */
const isFormula = (text: string) =>
  /^\s*[=+@-]|^[\t\r]/.test(text) && !/^[+-]?\d+(\.\d+)?$/.test(text);

/** One line of CSV. Text that looks like a formula gets a quote before it, and so stays text. */
export function csvLine(cells: (string | undefined)[]): string {
  const safe = cells.map((cell = '') => (isFormula(cell) ? `'${cell}` : cell));
  return stringify([safe], { quoted_match: /\r/ });
}
