import { invalid } from '../../base/errors.js';
import { extensionOf } from '../../images/formats.js';
import type { TableReader, TableWriter } from './table.js';

export interface TableFormat {
  /** About how many bytes a number takes. */
  numberBytes: number;
  needsLabelNumbers?: boolean;
  holdsDetections?: boolean;
  /** Whether a row can be a whole prediction, with its score maps. */
  holdsDocuments?: boolean;
  load(): Promise<{ write: TableWriter; read: TableReader }>;
}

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

export function formatFor(output: string): TableFormat {
  const format = output === STDOUT ? jsonLines : findFormat(output);
  if (format) return format;
  throw invalid(
    'output',
    'a .npy, .parquet, .csv, .libsvm or .jsonl file, or - for stdout',
    output,
  );
}
