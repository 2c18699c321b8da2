import { fitGmm, type GmmParameters, type Matrix } from 'hyperfeatures/kernels';
import { mean } from '../../dist/base/matrix.js';
import type { Workload } from '../data/workload.ts';
import { atSizes, defineCase } from '../harness/case.ts';
import { cosineOfRows, joined } from '../harness/quality.ts';
import { centresFor } from './kmeans.ts';
import {
  type Clustering,
  fewerRows,
  labelOf,
  NEW_MEMORY,
  productsOf,
  ROWS_OF_AN_IMAGE,
  reusable,
  type Shape,
  shapes,
} from './shared.ts';

/** The least variance, as a share of the values' own: enough for every library's float32. */
const VARIANCE_FLOOR = 0.01;

/** Rows, and a mixture that has had a few rounds of EM on a sample of them. */
async function prepareMixture(workload: Workload, shape: Shape) {
  const init = await centresFor(workload, shape, 10);
  const sample = await workload.rows(20_000, shape.width);
  const average = mean(sample.data);
  const varianceFloor = VARIANCE_FLOOR * mean(sample.data.map((value) => (value - average) ** 2));
  const k = init.rows;
  const { means, variances, weights } = await fitGmm(sample, {
    k,
    init,
    iterations: 3,
    varianceFloor,
  });
  const rows = await workload.rows(shape.count, shape.width);
  return { rows, k, mixture: { means, variances, weights }, varianceFloor };
}

/** Scores are one product over [x, x²]. */
const scoringOperations = (input: Clustering) => 4 * productsOf(input);

/** An image's rows, and the mixture on each backend. */
async function prepareFitted(workload: Workload, shape: Shape) {
  const input = await prepareMixture(workload, shape);
  const { k, mixture, varianceFloor } = input;
  const given = { k, init: mixture, iterations: 0, varianceFloor, threads: 1 };
  const native = await fitGmm(mixture.means, { ...given, backend: 'native' });
  const typescript = await fitGmm(mixture.means, { ...given, backend: 'typescript' });
  return { ...input, native, typescript, ...reusable(input.rows.rows * k) };
}

const posteriors = atSizes(shapes(ROWS_OF_AN_IMAGE), (shape, tier) =>
  defineCase({
    name: 'posteriors',
    tier,
    prepare: (workload) => prepareFitted(workload, shape),
    size: labelOf,
    run: (input, { backend }) =>
      input[backend].posteriors(input.rows, { into: input.into(backend) }),
    extras: [{ name: NEW_MEMORY, run: ({ native, rows }) => native.posteriors(rows) }],
    operations: scoringOperations,
    peers: 'gmm.posteriors',
    quality: cosineOfRows(
      ({ data }: Matrix) => data,
      ({ k }: Clustering) => k,
    ),
  }),
);

const fisher = atSizes(shapes(ROWS_OF_AN_IMAGE), (shape, tier) =>
  defineCase({
    name: 'fisher',
    tier,
    prepare: (workload) => prepareFitted(workload, shape),
    size: labelOf,
    run: (input, { backend }) => input[backend].fisherVector(input.rows),
    operations: scoringOperations,
    peers: 'fisher.encode',
    quality: cosineOfRows(
      (vector: Float32Array) => vector,
      ({ k, rows }: Clustering) => 2 * k * rows.cols,
    ),
  }),
);

const emRound = atSizes(shapes(100_000, 20_000), (shape, tier) =>
  defineCase({
    name: 'em-round',
    tier,
    prepare: (workload) => prepareMixture(workload, shape),
    size: labelOf,
    run: ({ rows, k, mixture, varianceFloor }, engine) =>
      fitGmm(rows, { k, init: mixture, iterations: 1, varianceFloor, ...engine }),
    // Only the E-step: sparse posteriors leave the M-step little arithmetic.
    operations: scoringOperations,
    reduce: fewerRows,
    peers: 'gmm.round',
    quality: {
      name: 'mean log-likelihood',
      flatten: ({ means, variances, weights }: GmmParameters) =>
        joined([means.data, variances.data, weights]),
      async score(answer, _, { rows, k, mixture, varianceFloor }) {
        const { length } = mixture.means.data;
        const init = {
          means: { ...mixture.means, data: answer.subarray(0, length) },
          variances: { ...mixture.variances, data: answer.subarray(length, 2 * length) },
          // A peer's unused component may have no weight at all.
          weights: answer.subarray(2 * length).map((weight) => Math.max(weight, 1e-30)),
        };
        return (await fitGmm(rows, { k, init, iterations: 1, varianceFloor })).history[0];
      },
    },
  }),
);

export const gmmCases = [...posteriors, ...fisher, ...emRound];
