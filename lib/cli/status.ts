export const EXIT = { done: 0, failed: 1, usage: 2, skipped: 3 } as const;

/** Control characters in a file's name must not reach the terminal as commands. */
export const printable = (text: string) =>
  text.replace(/[^\P{Cc}\n]/gu, (character) => JSON.stringify(character).slice(1, -1));

/** Takes the password out of any URL, even a mistyped one. */
export const redacted = (text: string) =>
  text.replace(/(rediss?:\/*)\S*@/gi, '$1***@').replace(/([?&]password=)[^&\s']*/gi, '$1***');

/** Writes a line to stderr, where everything goes that is not a result. */
export const say = (line: string) => process.stderr.write(`${printable(redacted(line))}\n`);

/** Columns of text, each as wide as its widest cell. */
export function table(rows: (string | number)[][]): string {
  const cells = rows.map((row) => row.map((cell) => printable(String(cell))));
  const widths = cells[0].map((_, column) => Math.max(...cells.map((row) => row[column].length)));
  const pad = (row: string[]) => row.map((cell, column) => cell.padEnd(widths[column]));
  return cells.map((row) => pad(row).join('  ').trimEnd()).join('\n');
}
