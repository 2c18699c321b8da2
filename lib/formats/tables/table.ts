// What every format of a table of vectors is given.

import type { Matrix } from '../../base/matrix.js';
import type { Job } from '../../runtime/job.js';

export interface RowName {
  path: string;
  label?: string;
  id?: string;
}

/** Some consecutive rows. */
export interface Chunk {
  names: RowName[];
  vectors: Matrix;
  /** What JSON Lines gives for each row in place of its vector. */
  documents?: object[];
  /** Further lines of text, in order, each with the number of rows that come before it. */
  insertions?: { after: number; line: string }[];
}

export const CONTENTS = ['features', 'probabilities', 'detections'] as const;

export interface Table {
  /** The hash of the model that made the rows. */
  model: string;
  /** What a row holds. Detections are in its document, and the others in its vector. */
  content: (typeof CONTENTS)[number];
  /** The name of each number in a row. */
  columns: string[];
  hasIds: boolean;
  /** Whether a table with no row is a finished job, as it is for a daily part. */
  mayBeEmpty?: boolean;
  /** The number that stands for each label, where a format needs numbers. */
  labelNumbers?: Map<string, number>;
}

export interface Sink {
  append(data: Uint8Array | string): Promise<void>;
  rewriteStart(bytes: Uint8Array): Promise<void>;
}

export type TableWriter = (
  job: Job,
  table: Table,
  chunks: AsyncIterable<Chunk>,
  sink: Sink,
) => Promise<void>;
