// The names of a YOLO data set and of its splits: data.yaml, and data.yaml#test.

import { pathOf } from '../images/source.js';

export const SPLITS = ['train', 'val', 'test'] as const;

export type Split = (typeof SPLITS)[number];

export interface DatasetName {
  file: string;
  /** Without it, the name stands for every split. */
  split?: Split;
}

const NAME = new RegExp(`^(.+\\.ya?ml)(?:#(${SPLITS.join('|')}))?$`, 'is');

/** Undefined for the name of anything else. */
export function parseDatasetName(name: string): DatasetName | undefined {
  const [, file, split] = name.match(NAME) ?? [];
  return file ? { file, split: split?.toLowerCase() as Split | undefined } : undefined;
}

/** Any input but a whole data set's name is returned as it is. */
export function nameWithSplit<Input>(input: Input, split: Split): Input | string {
  const isName = typeof input === 'string' || (input instanceof URL && input.protocol === 'file:');
  const dataset = isName ? parseDatasetName(pathOf(input)) : undefined;
  return dataset && !dataset.split ? `${dataset.file}#${split}` : input;
}
