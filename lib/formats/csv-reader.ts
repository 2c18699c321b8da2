// Reads a CSV table as spreadsheets really save it: with any separator and line ending, a
// byte-order mark, a title above the header, empty rows, and column names in any case. Cells are
// trimmed, except in a .rows.csv file, which we wrote ourselves.

import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { pipeline } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { type Info, type Options, parse } from 'csv-parse';
import { parse as parseAll } from 'csv-parse/sync';
import { coded, HyperfeaturesError } from '../base/errors.js';
import { onDisk } from '../images/names.js';
import { ROWS_SUFFIX, textOf } from './csv.js';

const SEPARATORS = [',', ';', '\t', '|'];
/** The header must lie within this many bytes of the start. */
const HEAD_BYTES = 2 ** 16;

const DIALECT: Options = {
  bom: true,
  record_delimiter: ['\r\n', '\n', '\r'],
  relax_column_count: true,
  relax_quotes: true,
  // Bounds the memory that an unclosed quote can take.
  max_record_size: 2 ** 20,
};

/** For each column, the names that it may have, in lower case and without spaces or dashes. */
type Columns<Name extends string> = Record<Name, readonly string[]>;

const plain = (heading: string) => heading.toLowerCase().replace(/[\s_"-]/g, '');

const tidy = (cell: string) =>
  cell
    .replaceAll('\0', '')
    .trim()
    .replace(/^'(?=[=+@-])/, '');

/** U+FFFD is what bytes that are not UTF-8 turn into. */
const hasReplacement = (cell: string) => cell.includes('\ufffd');

async function isUtf8(file: string): Promise<boolean> {
  const decoder = new TextDecoder('utf-8', { fatal: true });
  try {
    for await (const bytes of createReadStream(onDisk(file)))
      decoder.decode(bytes, { stream: true });
    return decoder.decode() === '';
  } catch {
    return false;
  }
}

/** What the rows of one table share. */
interface Layout<Name extends string> {
  file: string;
  positions: Map<Name, number>;
  separator: string;
  isExact: boolean;
  /** Whether the whole file is UTF-8, so that any U+FFFD is its own. Unset until that matters. */
  isUtf8?: boolean;
}

export class TableRow<Name extends string> {
  constructor(
    private readonly layout: Layout<Name>,
    private readonly line: number,
    private readonly cells: string[],
  ) {}

  /** Whether a program wrote the cells, so that every space and backslash is meant. */
  get isExact(): boolean {
    return this.layout.isExact;
  }

  /** Whether the table has this column. */
  has(name: Name): boolean {
    return this.layout.positions.has(name);
  }

  /** Undefined for an empty cell. The apostrophe that escapes a spreadsheet formula is removed. */
  text(name: Name): string | undefined {
    const cell = this.cells[this.layout.positions.get(name) ?? -1] ?? '';
    if (hasReplacement(cell) && !this.layout.isUtf8) {
      throw this.error('it is not UTF-8: save the list as "CSV UTF-8"');
    }
    return (this.isExact ? textOf(cell) : tidy(cell)) || undefined;
  }

  number(name: Name): number {
    const text = this.text(name) ?? '';
    // Locales that separate cells with semicolons may write a thousand as 1.000.
    const [, mark] = text.match(/^-?[1-9]\d{0,2}([,.])\d{3}$/) ?? [];
    if (mark === ',' || (mark && this.layout.separator === ';')) {
      const advice = 'remove it, or round the number';
      throw this.error(
        `the "${mark}" in ${name} "${text}" may mark thousands or decimals: ${advice}`,
      );
    }
    const value = Number(text.replace(',', '.').replace('\u2212', '-') || Number.NaN);
    if (!Number.isFinite(value)) throw this.error(`${name} is "${text}", which is not a number`);
    return value;
  }

  error(cause: string): HyperfeaturesError {
    return new HyperfeaturesError(
      'INVALID_LIST',
      `${this.layout.file}, line ${this.line}: ${cause}`,
    );
  }
}

/** Tells a header from a title above it, which may be the single word "Image". */
const hasManyNames = ({ cells }: { cells: string[] }) => cells.filter(Boolean).length > 1;

/** The separator that gives the earliest row with the key column, and that row's index. */
async function findHeader(file: string, keys: readonly string[]) {
  if (!(await stat(onDisk(file))).isFile()) {
    throw new Error('a table is read twice, so it must be a regular file, and not a pipe');
  }
  const head = await buffer(createReadStream(onDisk(file), { end: HEAD_BYTES }));
  const [found] = SEPARATORS.flatMap((delimiter) => {
    const rows: string[][] = parseAll(head, {
      ...DIALECT,
      delimiter,
      skip_records_with_error: true,
    });
    const headers = rows.map((cells, index) => ({ delimiter, index, cells: cells.map(plain) }));
    const candidates = headers.filter(({ cells }) => cells.some((cell) => keys.includes(cell)));
    return candidates.find(hasManyNames) ?? candidates.slice(0, 1);
  }).sort(
    (a, b) =>
      Number(hasManyNames(b)) - Number(hasManyNames(a)) ||
      (hasManyNames(a) ? a.index - b.index : 0) ||
      b.cells.length - a.cells.length,
  );
  if (found) return found;
  throw new HyperfeaturesError(
    'INVALID_LIST',
    `${file} has no header with a column named "${keys[0]}": add one as its first line`,
  );
}

/** Streams the rows below the header, which is the row that names the `key` column. */
export async function* readTable<Name extends string>(
  file: string,
  columns: Columns<Name>,
  key: NoInfer<Name>,
  isExact = file.endsWith(ROWS_SUFFIX),
): AsyncGenerator<TableRow<Name>> {
  try {
    const header = await findHeader(file, columns[key]);
    const positions = new Map<Name, number>();
    for (const name of Object.keys(columns) as Name[]) {
      const heading = columns[name].find((alias) => header.cells.includes(alias));
      if (heading === undefined) continue;
      positions.set(name, header.cells.indexOf(heading));
      if (header.cells.lastIndexOf(heading) === positions.get(name)) continue;
      throw new HyperfeaturesError('INVALID_LIST', `${file} has two columns named "${heading}"`);
    }

    const { delimiter, index } = header;
    const layout: Layout<Name> = { file, positions, separator: delimiter, isExact };
    const isHeading = (cell: string, column: number) =>
      (isExact ? cell : plain(cell)) === header.cells[column];
    const parser = parse({ ...DIALECT, delimiter, from: index + 2, info: true });
    const records: AsyncIterable<{ record: string[]; info: Info }> = pipeline(
      createReadStream(onDisk(file)),
      parser,
      () => {}, // The loop below gets any error.
    );
    for await (const { record, info } of records) {
      const keepsSpaces = isExact && record.length === header.cells.length;
      const last = record.findLastIndex((cell) => (keepsSpaces ? cell : cell.trim()) !== '');
      // Concatenated lists repeat their header.
      if (last < 0 || record.every(isHeading)) continue;
      if (record.length === 1 && record[0] === '```') continue; // It was pasted from Markdown.
      if (isExact && record.some(hasReplacement)) layout.isUtf8 ??= await isUtf8(file);
      const row = new TableRow(layout, info.lines, record);
      if (last >= header.cells.length) {
        throw row.error(`it has more cells than the header: quote any that holds "${delimiter}"`);
      }
      yield row;
    }
  } catch (error) {
    throw coded('INVALID_LIST', `${file} cannot be read`, error);
  }
}
