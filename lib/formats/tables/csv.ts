// CSV: the row's names, and then its vector or a detection.

import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream';
import { parse } from 'csv-parse';
import { csvLine, textOf } from '../csv.js';
import {
  cellsOf,
  mainColumnsOf,
  type RowName,
  type StoredDetection,
  type Table,
  type TableReader,
  type TableWriter,
} from './table.js';
import { decimal, type Facts, joined, lineWriter } from './text.js';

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
  import.meta.url,
  'csv',
  (facts, name, vector) => csvRow(facts, name, joined(vector)),
  (table) => csvLine([...mainColumnsOf(table), ...vectorHeadings(table)]),
);

const DETECTION_COLUMNS = ['score', 'xmin', 'ymin', 'xmax', 'ymax', 'area'] as const;

/** A list of boxes: a line for each detection, or one with empty cells for an image with none. */
const writeDetectionsCsv = lineWriter(
  import.meta.url,
  'detections csv',
  (facts, name, _, document) => {
    const lines = (document as { detections: StoredDetection[] }).detections.map(
      ({ label, score, box, area }) => {
        const numbers = DETECTION_COLUMNS.map((column) => decimal({ score, ...box, area }[column]));
        return csvRow(facts, { ...name, label }, numbers.join());
      },
    );
    return lines.join('') || csvRow(facts, name, DETECTION_COLUMNS.map(() => '').join());
  },
  (table) => csvLine([...mainColumnsOf(table), ...DETECTION_COLUMNS]),
);

export const write: TableWriter = (job, table, ...rest) =>
  (table.content === 'detections' ? writeDetectionsCsv : writeVectorsCsv)(job, table, ...rest);

export const read: TableReader = async function* (file) {
  const lines: AsyncIterable<string[]> = pipeline(
    createReadStream(file),
    parse({ bom: true }),
    () => {}, // The loop below gets any error.
  );
  let first: number | undefined;
  for await (const cells of lines) {
    if (first === undefined) {
      first = cells.indexOf('f0');
      if (first < 0) throw new Error('it has no column f0');
      continue;
    }
    const vector = new Float32Array(cells.length - first);
    for (let index = 0; index < vector.length; index++) {
      vector[index] = Number(cells[first + index] || Number.NaN);
    }
    yield { path: textOf(cells[0]), label: textOf(cells[1]), vector };
  }
};
