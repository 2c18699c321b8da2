// LIBSVM: the number of the row's label, and then `column:value` with columns counted from 1.

import { LABEL_SEPARATOR } from '../../base/wording.js';
import type { TableReader } from './table.js';
import { decimal, linesOf, lineWriter } from './text.js';

/** Zeros are left out, except in the last column, so that readers find the width. */
export const write = lineWriter(
  import.meta.url,
  'libsvm',
  ({ labelNumbers }, { label = '' }, vector) => {
    const labels = labelNumbers?.has(label) ? [label] : label.split(LABEL_SEPARATOR);
    const numbers = labels.map((one) => labelNumbers?.get(one) ?? 0);
    const pairs = [numbers.sort((a, b) => a - b).join()];
    for (let index = 0; index < vector.length; index++) {
      if (vector[index] !== 0 || index === vector.length - 1) {
        pairs.push(`${index + 1}:${decimal(vector[index])}`);
      }
    }
    return `${pairs.join(' ')}\n`;
  },
);

export const read: TableReader = async function* (file, { dimensions }) {
  for await (const line of linesOf(file)) {
    const vector = new Float32Array(dimensions);
    let width = 0;
    for (const pair of line.trimEnd().split(' ').slice(1)) {
      const colon = pair.indexOf(':');
      const column = Number(pair.slice(0, colon));
      if (colon < 0 || !(Number.isInteger(column) && column > width && column <= dimensions)) {
        throw new Error(`"${pair}" is out of place`);
      }
      vector[column - 1] = Number(pair.slice(colon + 1) || Number.NaN);
      width = column;
    }
    yield { vector: vector.subarray(0, width) };
  }
};
