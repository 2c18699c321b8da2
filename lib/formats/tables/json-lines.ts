// JSON Lines: an object with the row's names, and its vector or its document.

import { mainColumnsOf, type TableReader } from './table.js';
import { joined, linesOf, lineWriter, rounded } from './text.js';

/** JSON has no float32 arrays. */
const plainArrays = (_: string, value: unknown) =>
  value instanceof Float32Array ? Array.from(value, (number) => rounded(number, 4)) : value;

export const write = lineWriter(import.meta.url, 'jsonl', (facts, row, vector, document) => {
  const { model, encoder, content } = facts;
  const name = Object.fromEntries(mainColumnsOf(facts).map((column) => [column, row[column]]));
  if (document) return `${JSON.stringify({ ...name, ...document, model }, plainArrays)}\n`;
  return `${JSON.stringify({ ...name, model, encoder }).slice(0, -1)},"${content}":[${joined(vector)}]}\n`;
});

export const read: TableReader = async function* (file) {
  for await (const line of linesOf(file)) {
    const { path = '', label = '', model, features = [] } = JSON.parse(line);
    const vector = new Float32Array(features.length);
    for (let index = 0; index < vector.length; index++) {
      vector[index] = typeof features[index] === 'number' ? features[index] : Number.NaN;
    }
    yield { path: `${path}`, label: `${label}`, model, vector };
  }
};
