// Samples features from good images, and fits their densities to any subset of those images.

import { FLOATS_PER_MEGABYTE, type Matrix, range, sliceRows, sum } from '../../base/matrix.js';
import { Random, seedFor } from '../../base/random.js';
import { denseCopy } from '../../features/encode.js';
import type { Example } from '../../images/example.js';
import type { Run } from '../../images/run.js';
import { fitWhitening } from '../../learn/gaussian.js';
import { partitionRows } from '../../learn/routing.js';
import { fitSubspaces } from '../../learn/subspaces.js';
import type { Job } from '../../runtime/job.js';
import { sharedCopy, sharedMatrix } from '../../runtime/shared.js';
import { aligned } from './alignment.js';
import { Cells } from './cells.js';
import { fieldOf, positionsIn, rowsAt, TOP_LEVEL } from './features.js';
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
        rows: denseCopy(rowsAt(context, field, nodes)),
        positions: denseCopy(positionsIn(context, field, feature.position)(nodes)),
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
      features.map((feature) => {
        const { side, row } = lengthsOf(feature, reading.preparation);
        return Math.min(quota, nodesOf(feature, side, size)) * row;
      }),
    );
  let quota = Math.ceil(MAX_ROWS / images);
  while (quota > 1 && floatsFor(quota) > floats) quota = Math.floor(0.9 * quota);
  return quota;
}

interface SampleOptions {
  seed: number;
  /** In megabytes. Half of it holds the rows, and the folds' models take about the rest. */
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
  // The pages of a table that no row reaches take no physical memory.
  const capacity = quota * examples.length;
  const tables = features.map((feature) => ({
    feature,
    rows: sharedMatrix(capacity, lengthsOf(feature, reading.preparation).row),
    positions: sharedMatrix(capacity, 2),
    images: new Int32Array(capacity),
    count: 0,
  }));
  for await (const { index, value } of run.mapImages(stage, sampleFeatures, examples, {
    ...reading,
    features,
    quota,
    seed,
  })) {
    for (const [feature, { rows, positions }] of value.entries()) {
      const table = tables[feature];
      table.rows.data.set(rows.data, table.count * rows.cols);
      table.positions.data.set(positions.data, table.count * positions.cols);
      table.images.fill(index, table.count, table.count + rows.rows);
      table.count += rows.rows;
    }
  }
  if (tables[0].count === 0) throw run.noImages('train on');
  return tables.map(({ feature, rows, positions, images, count }) => ({
    feature,
    rows: sliceRows(rows, 0, count),
    positions: sliceRows(positions, 0, count),
    images: images.subarray(0, count),
  }));
}

/** Fits a feature's density to the rows of some images, which are given by their indices. */
export type Fitter = (isUsed: (image: number) => boolean) => Promise<Density>;

/** The words' centres are learned once, from all the rows. Each fit then gives them their Gaussians. */
async function fitterOf(
  job: Job,
  { feature, rows, positions, images }: Table,
  words: number,
  seed: number,
): Promise<Fitter> {
  if (feature.level === TOP_LEVEL) {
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
  const words = wordsFor(tables.map(({ rows }) => rows));
  const fitters: Fitter[] = [];
  const learn = (index: number) =>
    fitterOf(run.job, tables[index], words[index], seedFor(seed, 'words', index));
  for await (const fitter of run.job.ordered(tables.keys(), learn)) {
    run.progress('learning words', fitters.push(fitter), tables.length);
  }
  return fitters;
}
