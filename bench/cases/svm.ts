import { fitSvm, type Matrix, type Svm } from 'hyperfeatures/kernels';
import { rowOf, sliceRows } from '../../dist/base/matrix.js';
import { Random } from '../../dist/base/random.js';
import type { Workload } from '../data/workload.ts';
import { atSizes, defineCase } from '../harness/case.ts';
import { joined } from '../harness/quality.ts';

interface Shape {
  count: number;
  width: number;
  cost?: number;
  loss?: 'squared-hinge' | 'hinge';
}

const SHAPES: Record<'headline' | 'sweep', Shape[]> = {
  headline: [
    { count: 1000, width: 500 },
    { count: 50_000, width: 500 },
  ],
  sweep: [
    { count: 200, width: 32 },
    { count: 100_000, width: 8 },
    { count: 100_000, width: 128 },
    { count: 500, width: 32_768 },
    { count: 10_000, width: 500, cost: 30 },
    { count: 10_000, width: 500, loss: 'hinge' },
  ],
};

/** Each contender runs at the loosest tolerance that brings it this near the least objective. */
const EXCESS = 1e-3;
const TOLERANCES = Array.from({ length: 24 }, (_, step) => 4 / 2 ** step);

function dot(row: Float32Array, weights: Float32Array): number {
  let total = 0;
  for (let col = 0; col < row.length; col++) total += row[col] * weights[col];
  return total;
}

/** Rows of unit length. A quarter are positive, by a linear rule that noise blurs. */
async function labelledRows(workload: Workload, { count, width }: Shape) {
  const rows = await workload.rows(count, width);
  const random = new Random(0);
  const rule = Float32Array.from({ length: width }, () => random.normal());
  const scores = Float32Array.from({ length: rows.rows }, (_, index) => {
    const row = rowOf(rows, index);
    const length = Math.sqrt(dot(row, row)) || 1;
    for (let col = 0; col < width; col++) row[col] /= length;
    return dot(row, rule) + 0.3 * random.normal();
  });
  const threshold = scores.toSorted()[Math.floor(0.75 * scores.length)];
  return { rows, labels: scores.map((score) => (score >= threshold ? 1 : -1)) };
}

type Problem = { rows: Matrix; labels: Float32Array } & Required<Pick<Shape, 'cost' | 'loss'>>;

/** `answer` is the weights, then the bias. */
function objectiveOf(answer: Float32Array, { rows, labels, cost, loss }: Problem): number {
  let objective = dot(answer, answer) / 2;
  for (let row = 0; row < rows.rows; row++) {
    const slack = Math.max(
      0,
      1 - labels[row] * (dot(rowOf(rows, row), answer) + answer[rows.cols]),
    );
    objective += cost * (loss === 'hinge' ? slack : slack ** 2);
  }
  return objective;
}

async function prepareProblem(workload: Workload, shape: Shape) {
  const { cost = 1, loss = 'squared-hinge' } = shape;
  const { rows, labels } = await labelledRows(workload, shape);
  const objectiveAt = async (tolerance: number) =>
    (await fitSvm(rows, labels, { cost, loss, tolerance })).objective;
  const least = await objectiveAt(1e-3);
  const goal = least * (1 + EXCESS);
  let step = 0;
  while ((await objectiveAt(TOLERANCES[step])) > goal) step++;
  return { rows, labels, cost, loss, least, goal, tolerances: TOLERANCES, step };
}

export const svmCases = atSizes(SHAPES, (shape, tier) =>
  defineCase({
    name: 'svm',
    tier,
    prepare: (workload) => prepareProblem(workload, shape),
    size: ({ rows, cost, loss }) =>
      `${rows.rows} x ${rows.cols}, C=${cost}${loss === 'hinge' ? ', hinge' : ''}`,
    run: ({ rows, labels, cost, loss, step }, engine) =>
      fitSvm(rows, labels, { cost, loss, tolerance: TOLERANCES[step], ...engine }),
    reduce(input) {
      const rows = sliceRows(input.rows, 0, Math.ceil(2e7 / input.rows.cols));
      const labels = input.labels.subarray(0, rows.rows);
      return { input: { ...input, rows, labels }, share: rows.rows / input.rows.rows };
    },
    peers: 'svm.train',
    quality: {
      name: 'objective over the least',
      flatten: ({ weights, bias }: Svm) => joined([weights, Float32Array.of(bias)]),
      score: (answer, _, input) => objectiveOf(answer, input) / input.least,
    },
  }),
);
