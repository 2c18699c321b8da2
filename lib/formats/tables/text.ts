// What the formats of text share. Printing numbers is slow, so the pool does it.

import { createReadStream } from 'node:fs';
import { rowOf } from '../../base/matrix.js';
import { defineOperation, move } from '../../runtime/operation.js';
import type { Chunk, RowName, Table, TableWriter } from './table.js';

const POWERS = Array.from({ length: 23 }, (_, exponent) => Number(`1e${exponent}`));

export function rounded(value: number, digits: number): number {
  if (value === 0) return 0;
  // Rounding by an exact power of ten is several times faster than toPrecision.
  const scale = POWERS[digits - 1 - Math.floor(Math.log10(Math.abs(value)))];
  return scale ? Math.round(value * scale) / scale : Number(value.toPrecision(digits));
}

/** Nine significant digits, which always read back as the same float32. */
export const decimal = (value: number) => `${rounded(value, 9)}`;

export const joined = (vector: Float32Array) => Array.from(vector, decimal).join();

export type Facts = Omit<Table, 'columns' | 'classes'>;
type Printer = (facts: Facts, name: RowName, vector: Float32Array, document?: object) => string;

/** A writer that prints a line for each row, after any heading. Make it as `module` loads. */
export function lineWriter(
  module: string,
  name: string,
  print: Printer,
  heading?: (table: Table) => string,
): TableWriter {
  const operation = defineOperation(
    module,
    name,
    (_, { facts, chunk }: { facts: Facts; chunk: Chunk }) => {
      const lines = chunk.names.map((one, row) =>
        print(facts, one, rowOf(chunk.vectors, row), chunk.documents?.[row]),
      );
      for (const { after, line } of chunk.insertions?.toReversed() ?? [])
        lines.splice(after, 0, line);
      return move(new TextEncoder().encode(lines.join('')));
    },
  );
  return async (job, table, chunks, sink) => {
    const { columns: _, classes: _classes, ...facts } = table;
    if (heading) await sink.append(heading(table));
    const printed = job.ordered(chunks, (chunk) => job.run(operation, { facts, chunk }));
    for await (const bytes of printed) await sink.append(bytes);
  };
}

/** Only \n ends a line here: readline also cuts at U+2028, which JSON leaves as it is. */
export async function* linesOf(file: string): AsyncGenerator<string> {
  let rest = '';
  for await (const text of createReadStream(file, 'utf8') as AsyncIterable<string>) {
    const lines = text.split('\n');
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? '';
    yield* lines;
  }
  if (rest !== '') yield rest;
}
