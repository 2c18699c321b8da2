// What every format of a table of vectors is given, and what it reads back.

import type { Matrix } from '../../base/matrix.js';
import type { Box, Example } from '../../images/example.js';
import type { Job } from '../../runtime/job.js';

/** What a row says beside its numbers. */
export interface RowName {
  path: string;
  label?: string;
  id?: string;
  group?: string;
  isFamiliar?: boolean;
  /** For cross-validation: the label that the row was given, and the fold that held it out. */
  predicted?: string;
  fold?: string;
}

export type NameColumn = keyof RowName;

/** Programs read the main file's columns by position, so these are only in the list of its rows. */
const LIST_ONLY: NameColumn[] = ['group', 'isFamiliar'];

export const mainColumnsOf = ({ nameColumns }: Pick<Table, 'nameColumns'>) =>
  nameColumns.filter((column) => !LIST_ONLY.includes(column));

export const cellsOf = (name: RowName, columns: NameColumn[]) =>
  columns.map((column) => name[column]?.toString());

/** What the formats read of a document's `detections`. */
export interface StoredDetection {
  label: string;
  score: number;
  box: Omit<Box, 'label'>;
  area: number;
  segmentation?: object;
}

/** Some consecutive rows. */
export interface Chunk {
  names: RowName[];
  vectors: Matrix;
  /** What JSON Lines gives for each row in place of its vector. */
  documents?: object[];
  /** Each row's place among the inputs, from 0, and its ids in the COCO file that listed it. */
  origins?: ({ position: number } & Pick<Example, 'coco'>)[];
  /** Further lines of text, in order, each with the number of rows that come before it. */
  insertions?: { after: number; line: string }[];
}

export const CONTENTS = ['features', 'probabilities', 'detections', 'scores'] as const;

export interface Table {
  /** The hash of the model that made the rows. */
  model: string;
  /** For features: the hash of its encoder, which alone decides whether two vectors compare. */
  encoder?: string;
  /** What a row holds. Detections are in its document, and the others in its vector. */
  content: (typeof CONTENTS)[number];
  /** The name of each number in a row. */
  columns: string[];
  /** For predictions: the model's classes. */
  classes?: string[];
  /** The names that a row has, in the order of their columns. The first are path and label. */
  nameColumns: NameColumn[];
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

/** A row of features, with whatever else its format keeps. */
export interface StoredRow {
  vector: Float32Array;
  model?: string;
  path?: string;
  /** Only from a format that the user could have edited. Empty for a row with no label. */
  label?: string;
}

/** Streams a table of features that should have this size. Any error may lack a code. */
export type TableReader = (
  file: string,
  size: { rows: number; dimensions: number },
) => AsyncGenerator<StoredRow>;
