// CSV, LIBSVM and JSON Lines. Printing numbers is slow, so the pool does it.

import { rowOf } from '../../base/matrix.js';
import type { Box } from '../../images/example.js';
import { defineOperation, move } from '../../runtime/operation.js';
import { csvLine } from '../csv.js';
import {
  type Chunk,
  cellsOf,
  LABEL_SEPARATOR,
  mainColumnsOf,
  type RowName,
  type Table,
  type TableWriter,
} from './table.js';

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

type Facts = Omit<Table, 'columns'>;
type Printer = (facts: Facts, name: RowName, vector: Float32Array, document?: object) => string;

/** A writer that prints a line for each row, after any heading. */
function lineWriter(name: string, print: Printer, heading?: (table: Table) => string): TableWriter {
  const operation = defineOperation(
    import.meta.url,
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
    const { columns: _, ...facts } = table;
    if (heading) await sink.append(heading(table));
    const printed = job.ordered(chunks, (chunk) => job.run(operation, { facts, chunk }));
    for await (const bytes of printed) await sink.append(bytes);
  };
}

const csvRow = (facts: Facts, name: RowName, numbers: string) =>
  `${csvLine(cellsOf(name, mainColumnsOf(facts))).slice(0, -1)},${numbers}\n`;

/** A class with the name of another column gets a prefix. Databases ignore a heading's case. */
function vectorHeadings(table: Table): string[] {
  const { content, columns } = table;
  const reserved = new Set<string>(mainColumnsOf(table));
  const taken = new Set(columns.map((column) => column.toLowerCase()));
  return columns.map((column) => {
    if (!reserved.has(column.trim().toLowerCase())) return column;
    let heading = column;
    while (taken.has(heading.toLowerCase())) heading = `${content}.${heading}`;
    return heading;
  });
}

const writeVectorsCsv = lineWriter(
  'csv',
  (facts, name, vector) => csvRow(facts, name, joined(vector)),
  (table) => csvLine([...mainColumnsOf(table), ...vectorHeadings(table)]),
);

const DETECTION_COLUMNS = ['score', 'xmin', 'ymin', 'xmax', 'ymax'] as const;

interface Detection {
  label: string;
  score: number;
  box: Omit<Box, 'label'>;
}

/** A list of boxes: a line for each detection, or one with empty cells for an image with none. */
const writeDetectionsCsv = lineWriter(
  'detections csv',
  (facts, name, _, document) => {
    const lines = (document as { detections: Detection[] }).detections.map(
      ({ label, score, box }) => {
        const numbers = DETECTION_COLUMNS.map((column) => decimal({ score, ...box }[column]));
        return csvRow(facts, { ...name, label }, numbers.join());
      },
    );
    return lines.join('') || csvRow(facts, name, DETECTION_COLUMNS.map(() => '').join());
  },
  (table) => csvLine([...mainColumnsOf(table), ...DETECTION_COLUMNS]),
);

export const writeCsv: TableWriter = (job, table, ...rest) =>
  (table.content === 'detections' ? writeDetectionsCsv : writeVectorsCsv)(job, table, ...rest);

/** Zeros are left out, except in the last column, so that readers find the width. */
export const writeLibsvm = lineWriter('libsvm', ({ labelNumbers }, { label = '' }, vector) => {
  const labels = labelNumbers?.has(label) ? [label] : label.split(LABEL_SEPARATOR);
  const pairs = [labels.map((one) => labelNumbers?.get(one) ?? 0).join()];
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

export const writeJsonLines = lineWriter('jsonl', (facts, row, vector, document) => {
  const { model, encoder, content } = facts;
  const name = Object.fromEntries(mainColumnsOf(facts).map((column) => [column, row[column]]));
  if (document) return `${JSON.stringify({ ...name, ...document, model }, plainArrays)}\n`;
  return `${JSON.stringify({ ...name, model, encoder }).slice(0, -1)},"${content}":[${joined(vector)}]}\n`;
});
