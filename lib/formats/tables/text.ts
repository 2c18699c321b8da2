// CSV, LIBSVM and JSON Lines. Printing numbers is slow, so the pool does it.

import { rowOf } from '../../maths/matrix.js';
import { defineTask, move } from '../../runtime/task.js';
import { csvLine } from '../csv.js';
import type { Chunk, RowName, Table, TableWriter } from './table.js';

const POWERS = Array.from({ length: 23 }, (_, exponent) => Number(`1e${exponent}`));

function rounded(value: number, digits: number): number {
  if (value === 0) return 0;
  // Rounding by an exact power of ten is several times faster than toPrecision.
  const scale = POWERS[digits - 1 - Math.floor(Math.log10(Math.abs(value)))];
  return scale ? Math.round(value * scale) / scale : Number(value.toPrecision(digits));
}

/** Nine significant digits, which always read back as the same float32. */
export const decimal = (value: number) => `${rounded(value, 9)}`;

const joined = (vector: Float32Array) => Array.from(vector, decimal).join();

export const nameCells = ({ path, label, id }: RowName, hasIds: boolean) =>
  hasIds ? [path, label, id] : [path, label];
export const nameHeadings = (hasIds: boolean) =>
  nameCells({ path: 'path', label: 'label', id: 'id' }, hasIds);

type Facts = Omit<Table, 'columns'>;
type Printer = (facts: Facts, name: RowName, vector: Float32Array, document?: object) => string;

/** A writer that prints a line for each row, after any heading. */
function lineWriter(name: string, print: Printer, heading?: (table: Table) => string): TableWriter {
  const task = defineTask(
    import.meta.url,
    name,
    (_, { facts, chunk }: { facts: Facts; chunk: Chunk }) => {
      const lines = chunk.names.map((one, row) =>
        print(facts, one, rowOf(chunk.vectors, row), chunk.documents?.[row]),
      );
      return move(new TextEncoder().encode(lines.join('')));
    },
  );
  return async (job, table, chunks, sink) => {
    const { columns: _, ...facts } = table;
    if (heading) await sink.append(heading(table));
    const printed = job.ordered(chunks, (chunk) => job.run(task, { facts, chunk }));
    for await (const bytes of printed) await sink.append(bytes);
  };
}

export const writeCsv = lineWriter(
  'csv',
  ({ hasIds }, name, vector) =>
    `${csvLine(nameCells(name, hasIds)).slice(0, -1)},${joined(vector)}\n`,
  ({ hasIds, columns }) => csvLine([...nameHeadings(hasIds), ...columns]),
);

/** Zeros are left out, except in the last column, so that readers find the width. */
export const writeLibsvm = lineWriter('libsvm', ({ labelNumbers }, { label = '' }, vector) => {
  const pairs = [`${labelNumbers?.get(label) ?? 0}`];
  for (let index = 0; index < vector.length; index++) {
    if (vector[index] !== 0 || index === vector.length - 1) {
      pairs.push(`${index + 1}:${decimal(vector[index])}`);
    }
  }
  return `${pairs.join(' ')}\n`;
});

/** JSON has no float32 arrays. */
const plainArrays = (_: string, value: unknown) =>
  value instanceof Float32Array ? Array.from(value, (number) => rounded(number, 4)) : value;

export const writeJsonLines = lineWriter('jsonl', ({ model, content }, name, vector, document) => {
  if (document) return `${JSON.stringify({ ...name, ...document, model }, plainArrays)}\n`;
  return `${JSON.stringify({ ...name, model }).slice(0, -1)},"${content}":[${joined(vector)}]}\n`;
});
