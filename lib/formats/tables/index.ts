import { invalid } from '../../base/errors.js';
import { extensionOf } from '../../images/formats.js';
import type { TableWriter } from './table.js';

export interface TableFormat {
  /** About how many bytes a number takes. */
  numberBytes: number;
  needsLabelNumbers?: boolean;
  holdsDetections?: boolean;
  /** Whether a row can be a whole prediction, with its score maps. */
  holdsDocuments?: boolean;
  load(): Promise<TableWriter>;
}

const text = () => import('./text.js');
const libsvm: TableFormat = {
  numberBytes: 16,
  needsLabelNumbers: true,
  load: async () => (await text()).writeLibsvm,
};
const jsonLines: TableFormat = {
  numberBytes: 12,
  holdsDetections: true,
  holdsDocuments: true,
  load: async () => (await text()).writeJsonLines,
};

const FORMATS = new Map<string, TableFormat>([
  ['npy', { numberBytes: 4, load: async () => (await import('./npy.js')).writeNpy }],
  ['parquet', { numberBytes: 4, load: async () => (await import('./parquet.js')).writeParquet }],
  ['csv', { numberBytes: 12, holdsDetections: true, load: async () => (await text()).writeCsv }],
  ['libsvm', libsvm],
  ['svmlight', libsvm],
  ['jsonl', jsonLines],
  ['ndjson', jsonLines],
]);

/** The output that means JSON Lines on stdout. */
export const STDOUT = '-';

export function formatFor(output: string): TableFormat {
  const format = output === STDOUT ? jsonLines : FORMATS.get(extensionOf(output));
  if (format) return format;
  throw invalid(
    'output',
    'a .npy, .parquet, .csv, .libsvm or .jsonl file, or - for stdout',
    output,
  );
}
