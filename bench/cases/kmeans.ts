import { fitKMeans, type KMeans } from 'hyperfeatures/kernels';
import type { Workload } from '../data/workload.ts';
import { atSizes, defineCase } from '../harness/case.ts';
import { cosineOfRows, sameLabels } from '../harness/quality.ts';
import {
  type Clustering,
  fewerRows,
  labelOf,
  productsOf,
  ROWS_OF_AN_IMAGE,
  type Shape,
  shapes,
} from './shared.ts';

/** Centres after some rounds on a sample. With no rounds they are those of k-means++. */
export async function centresFor(workload: Workload, { k, width }: Shape, iterations: number) {
  const sample = await workload.rows(20_000, width);
  return (await fitKMeans(sample, { k: Math.min(k, sample.rows), iterations })).centres;
}

/** An image's rows, and the centres on each backend. */
async function prepareFitted(workload: Workload, shape: Shape) {
  const centres = await centresFor(workload, shape, 10);
  const given = { k: centres.rows, init: centres, iterations: 0, threads: 1 };
  return {
    rows: await workload.rows(shape.count, shape.width),
    k: centres.rows,
    centres,
    native: await fitKMeans(centres, { ...given, backend: 'native' }),
    typescript: await fitKMeans(centres, { ...given, backend: 'typescript' }),
  };
}

const vlad = defineCase({
  name: 'vlad',
  tier: 'headline',
  prepare: (workload) => prepareFitted(workload, { count: ROWS_OF_AN_IMAGE, k: 200 }),
  size: labelOf,
  run: (input, { backend }) => input[backend].vlad(input.rows),
  operations: (input) => 2 * productsOf(input),
  peers: 'fisher.vlad',
  quality: cosineOfRows(
    (vector: Float32Array) => vector,
    ({ k, rows }: Clustering) => k * rows.cols,
  ),
});

const assignment = atSizes(shapes(ROWS_OF_AN_IMAGE), (shape, tier) =>
  defineCase({
    name: 'assign',
    tier,
    prepare: (workload) => prepareFitted(workload, shape),
    size: labelOf,
    run: (input, { backend }) => input[backend].assign(input.rows),
    operations: (input) => 2 * productsOf(input),
    peers: 'kmeans.assign',
    quality: sameLabels,
  }),
);

const fitting = atSizes(shapes(100_000, 20_000), (shape, tier) =>
  defineCase({
    name: 'k-means',
    tier,
    async prepare(workload) {
      const start = await centresFor(workload, shape, 0);
      const rows = await workload.rows(shape.count, shape.width);
      return { rows, k: start.rows, start, rounds: 20 };
    },
    size: (input) => `${labelOf(input)}, ${input.rounds} rounds`,
    run: ({ rows, k, start, rounds }, engine) =>
      fitKMeans(rows, { k, init: start, iterations: rounds, tolerance: 0, ...engine }),
    operations: (input) => 2 * productsOf(input) * input.rounds,
    reduce: (input) => fewerRows(input, input.rounds),
    peers: 'kmeans.fit',
    quality: {
      name: 'inertia',
      flatten: ({ centres }: KMeans) => centres.data,
      score: async (data, _, { rows, k, start }) =>
        (await fitKMeans(rows, { k, init: { ...start, data }, iterations: 0 })).inertia,
    },
  }),
);

export const kMeansCases = [...assignment, vlad, ...fitting];
