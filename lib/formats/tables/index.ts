import { invalid } from '../../base/errors.js';
import { extensionOf } from '../../images/formats.js';
import type { TableReader, TableWriter } from './table.js';

export interface OutputFormat {
  /** About how many bytes a number takes. */
  numberBytes: number;
  needsLabelNumbers?: boolean;
  holdsDetections?: boolean;
  /** Whether a row can be a whole prediction, with its score maps. */
  holdsDocuments?: boolean;
  /** Whether it holds detections alone, under the ids of the inputs' COCO file. */
  isCoco?: boolean;
  load(): Promise<{ write: TableWriter }>;
}

/** A format that holds vectors, which can be read back. */
export interface TableFormat extends OutputFormat {
  load(): Promise<{ write: TableWriter; read: TableReader }>;
}

const coco: OutputFormat = {
  numberBytes: 12,
  holdsDetections: true,
  isCoco: true,
  load: () => import('./coco.js'),
};

const libsvm: TableFormat = {
  numberBytes: 16,
  needsLabelNumbers: true,
  load: () => import('./libsvm.js'),
};
const jsonLines: TableFormat = {
  numberBytes: 12,
  holdsDetections: true,
  holdsDocuments: true,
  load: () => import('./json-lines.js'),
};

const FORMATS = new Map<string, TableFormat>([
  ['npy', { numberBytes: 4, load: () => import('./npy.js') }],
  ['parquet', { numberBytes: 4, load: () => import('./parquet.js') }],
  ['csv', { numberBytes: 12, holdsDetections: true, load: () => import('./csv.js') }],
  ['libsvm', libsvm],
  ['svmlight', libsvm],
  ['jsonl', jsonLines],
  ['ndjson', jsonLines],
]);

/** The output that means JSON Lines on stdout. */
export const STDOUT = '-';

export const findFormat = (file: string) => FORMATS.get(extensionOf(file));

export function formatFor(output: string): OutputFormat {
  if (extensionOf(output) === 'json') return coco;
  const format = output === STDOUT ? jsonLines : findFormat(output);
  if (format) return format;
  throw invalid(
    'output',
    'a .npy, .parquet, .csv, .libsvm or .jsonl file, .json for detections, or - for stdout',
    output,
  );
}

/** Refuses an output that cannot hold a vector for each image. */
export function checkHoldsVectors(output: string): void {
  if (!formatFor(output).isCoco) return;
  throw invalid('output', 'a .jsonl file for JSON Lines, since .json is for detections', output);
}
