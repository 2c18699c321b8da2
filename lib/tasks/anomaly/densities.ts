// Samples features from good images, and fits their densities to any subset of those images.

import { copyMatrix, FLOATS_PER_MEGABYTE, type Matrix, range, sum } from '../../base/matrix.js';
import { Random, seedFor } from '../../base/random.js';
import type { Example } from '../../images/example.js';
import type { Run } from '../../images/run.js';
import { learnCoder } from '../../learn/coder.js';
import { fitWhitening } from '../../learn/gaussian.js';
import { partitionRows } from '../../learn/routing.js';
import { fitSubspaces } from '../../learn/subspaces.js';
import type { Job } from '../../runtime/job.js';
import { move } from '../../runtime/operation.js';
import { sharedCopy, stackRows } from '../../runtime/shared.js';
import { aligned } from './alignment.js';
import { Cells } from './cells.js';
import { fieldOf, LEVELS, positionsIn, rowsAt } from './features.js';
import { type Density, lengthsOf, type PlacedFeature, type Reading } from './model.js';
import { nodesOf, wordsFor } from './plan.js';
import { defineSceneOperation } from './scene.js';
import type { Survey } from './survey.js';

interface Sampling extends Reading {
  features: PlacedFeature[];
  /** The most rows of each feature from an image. */
  quota: number;
  seed: number;
}

function movedCopy(matrix: Matrix): Matrix {
  const copy = copyMatrix(matrix);
  move(copy.data);
  return copy;
}

const sampleFeatures = defineSceneOperation(
  import.meta.url,
  'sample',
  ({ preparation }: Sampling) => preparation,
  (context, scene, { alignment, features, quota, seed }, { sample }) => {
    const cells = new Cells(context, aligned(context, scene, alignment));
    const random = new Random(seedFor(seed, 'rows', sample.index));
    return features.map((feature) => {
      const field = fieldOf(cells, feature);
      const nodes = random.choose(quota, field.columns * field.rows);
      return {
        rows: movedCopy(rowsAt(context, field, nodes)),
        positions: movedCopy(positionsIn(context, field, feature.position)(nodes)),
      };
    });
  },
);

/** The sampled rows of one feature, in shared memory. */
export interface Table {
  feature: PlacedFeature;
  rows: Matrix;
  positions: Matrix;
  /** The index of each row's example. */
  images: Int32Array;
}

/** More rows of a feature than this change its words little. */
const MAX_ROWS = 120_000;

/** The most rows of each feature to take from an image, for the whole sample to fit in some floats. */
function quotaFor(
  features: PlacedFeature[],
  { reading, size }: Survey,
  images: number,
  floats: number,
) {
  const floatsFor = (quota: number) =>
    images *
    sum(
      features.map(
        (feature) =>
          Math.min(quota, nodesOf(feature, size)) * lengthsOf(feature, reading.preparation).row,
      ),
    );
  let quota = Math.ceil(MAX_ROWS / images);
  while (quota > 1 && floatsFor(quota) > floats) quota = Math.floor(0.9 * quota);
  return quota;
}

interface SampleOptions {
  seed: number;
  /** In megabytes. Half of it holds the rows, which exist twice while they are gathered. */
  memory: number;
}

export async function sampleTables(
  run: Run,
  stage: string,
  examples: Example[],
  survey: Survey,
  features: PlacedFeature[],
  { seed, memory }: SampleOptions,
): Promise<Table[]> {
  const { reading } = survey;
  const quota = quotaFor(features, survey, examples.length, (memory * FLOATS_PER_MEGABYTE) / 2);
  const parts = features.map((): { rows: Matrix; positions: Matrix; image: number }[] => []);
  for await (const { index, value } of run.mapImages(stage, sampleFeatures, examples, {
    ...reading,
    features,
    quota,
    seed,
  })) {
    for (const [feature, part] of value.entries()) parts[feature].push({ ...part, image: index });
  }
  if (parts[0].length === 0) throw run.noImages('train on');
  const tables: Table[] = [];
  for (const feature of features) {
    const own = parts.shift() ?? [];
    tables.push({
      feature,
      rows: await stackRows(own.map(({ rows }) => rows)),
      positions: await stackRows(own.map(({ positions }) => positions)),
      images: Int32Array.from(own.flatMap(({ rows, image }) => Array(rows.rows).fill(image))),
    });
  }
  return tables;
}

/** The words that the higher levels count. */
const VOCABULARY = {
  kind: 'soft-vq',
  words: 64,
  cutoff: 0.01,
  varianceFloor: 0,
  stopWord: false,
  iterations: 10,
  tolerance: 0,
} as const;

/** The votes are very soft, so that a part's do not jump as it turns or shifts by a pixel. */
export const learnVocabulary = (job: Job, { rows }: Table, seed: number) =>
  learnCoder(job, rows, { ...VOCABULARY, temperature: rows.cols, seed });

/** Fits a feature's density to the rows of some images, which are given by their indices. */
export type Fitter = (isUsed: (image: number) => boolean) => Promise<Density>;

/** The words' centres are learned once, from all the rows. Each fit then gives them their Gaussians. */
async function fitterOf(
  job: Job,
  { feature, rows, positions, images }: Table,
  words: number,
  seed: number,
): Promise<Fitter> {
  if (feature.level === LEVELS - 1) {
    return (isUsed) =>
      job.run(fitWhitening, {
        rows,
        chosen: range(rows.rows).filter((row) => isUsed(images[row])),
      });
  }
  const partition = await partitionRows(job, rows, positions, words, seed);
  return (isUsed) =>
    job.run(fitSubspaces, {
      rows,
      partition,
      samples: sharedCopy(images.map((image) => (isUsed(image) ? image : -1))),
    });
}

export async function fittersOf(run: Run, tables: Table[], seed: number): Promise<Fitter[]> {
  const words = wordsFor(tables);
  const fitters: Fitter[] = [];
  const learn = (index: number) =>
    fitterOf(run.job, tables[index], words[index], seedFor(seed, 'words', index));
  for await (const fitter of run.job.ordered(tables.keys(), learn)) {
    run.progress('learning words', fitters.push(fitter), tables.length);
  }
  return fitters;
}
