import { fitSvm } from 'hyperfeatures/kernels';
import t from 'tap';
import { emptyState, solveSvm } from '../../dist/learn/svm/solver.js';
import { Job } from '../../dist/runtime/job.js';
import { near, refuses } from '../support/checks.js';
import { clusters, dot, matrixOf, rowsOf, times } from '../support/numbers.js';
import { needsPython, oracle } from '../support/oracle.js';

const BACKENDS = ['native', 'typescript'];

/** One of four overlapping clusters against the others. */
function problemOf(rows, cols) {
  const { matrix } = clusters({ rows, cols, k: 4, deviation: 8, offset: -4 });
  matrix.data = matrix.data.map((value) => value / 10 / Math.sqrt(cols));
  return { rows: matrix, labels: times(rows, (row) => (row % 4 === 0 ? 1 : -1)) };
}

const small = problemOf(200, 19);
const large = problemOf(12_000, 100);

t.test("it reaches LIBLINEAR's optimum", needsPython, async (t) => {
  const settings = ['hinge', 'squared-hinge'].flatMap((loss) => [
    { loss, cost: 0.1, balance: true },
    { loss, cost: 10, balance: false },
  ]);
  for (const { rows, labels } of [small, problemOf(40, 150)]) {
    const wanted = oracle('learners', 'svms', { rows, labels, settings });
    for (const [index, { objective, weights, scores }] of wanted.entries()) {
      for (const backend of BACKENDS) {
        const options = { ...settings[index], backend, tolerance: 1e-5, iterations: 1e5 };
        const svm = await fitSvm(rows, labels, options);
        t.ok(svm.converged, `${rows.rows} rows, ${JSON.stringify(options)}`);
        near(t, svm.objective / objective, 1, 1e-4, 'the objective');
        near(t, [svm.weights, svm.bias], weights, 5e-3, 'the weights');
        near(t, await svm.scores(rows), scores, 5e-3, 'the scores');
      }
    }
  }
});

t.test('a rare class, which is warmed up on a sample, reaches it too', needsPython, async (t) => {
  const { rows, labels: even } = problemOf(2000, 12);
  const labels = Array.from(even, (label, row) => (row < 20 ? label : -1));
  const settings = { loss: 'squared-hinge', cost: 0.1, balance: true };
  const [{ objective }] = oracle('learners', 'svms', { rows, labels, settings: [settings] });
  const svm = await fitSvm(rows, labels, { ...settings, tolerance: 1e-4, iterations: 1e5 });
  near(t, svm.objective / objective, 1, 1e-4, 'the objective');
});

t.test('a Gram matrix, scaled columns and rows without a cost', async (t) => {
  const gains = Float32Array.from(times(12, (col) => 0.25 + col / 4));
  const scaled = rowsOf(small.rows).map((row) => times(12, (d) => row[d] * Math.sqrt(gains[d])));
  const wanted = await fitSvm(matrixOf(scaled.slice(50)), small.labels.slice(50), {
    tolerance: 1e-5,
  });
  const scores = await wanted.scores(matrixOf(scaled));
  const costs = Float32Array.from(small.labels).fill(0, 0, 50);
  for (const backend of BACKENDS) {
    const solve = async (problem) => {
      const state = emptyState(200, problem.width);
      const options = { tolerance: 1e-5, epochs: 1000, seed: 0 };
      await solveSvm(
        Job.start({ backend }).inline(),
        { ...problem, costs, isSquared: true },
        state,
        options,
      );
      return { weights: state.weights.subarray(0, -1), bias: state.weights.at(-1) };
    };
    const direct = await solve({ rows: small.rows, isGram: false, width: 12, gains });
    near(
      t,
      rowsOf(small.rows).map((row) => dot(direct.weights, row) + direct.bias),
      scores,
      1e-3,
      'gains',
    );
    const rows = matrixOf(scaled.map((a) => scaled.map((b) => dot(a, b))));
    const gram = await solve({ rows, isGram: true, width: 200 });
    near(
      t,
      gram.weights.map((product) => product + gram.bias),
      scores,
      1e-3,
      'Gram, held-out rows too',
    );
  }
});

t.test('a seed gives the same numbers, with fits side by side', async (t) => {
  const fit = async ({ rows, labels }, threads) =>
    (await fitSvm(rows, labels, { threads })).weights;
  const wanted = [await fit(large, 1), await fit(small, 1), await fit(large, 1)];
  near(t, await Promise.all([fit(large, 2), fit(small, 3), fit(large, 7)]), wanted, 0);
});

t.test('it says when the epochs ran out, and can be stopped', async (t) => {
  const { history, converged } = await fitSvm(small.rows, small.labels, { iterations: 2 });
  t.strictSame([history.length, converged], [2, false]);
  const endless = { tolerance: 0, cost: 1e4, iterations: 1e7, signal: AbortSignal.timeout(30) };
  await refuses(t, fitSvm(large.rows, large.labels, endless), 'ABORTED');
});

t.test('bad rows and labels', async (t) => {
  for (const backend of BACKENDS) {
    for (const value of [Number.NaN, Number.POSITIVE_INFINITY, 1e30]) {
      const data = large.rows.data.slice();
      data[9000 * large.rows.cols + 3] = value;
      const fitting = fitSvm({ ...large.rows, data }, large.labels, { backend });
      await refuses(t, fitting, 'INVALID_DATA', /Row 9000 /);
    }
  }
  const { rows, labels } = small;
  await refuses(t, fitSvm(rows, labels.slice(1)), 'INVALID_DATA', /one a row/);
  await refuses(t, fitSvm(rows, labels.with(7, 2)), 'INVALID_DATA', /label 7/);
  await refuses(
    t,
    fitSvm(
      rows,
      labels.map(() => true),
    ),
    'INVALID_LABELS',
  );

  const data = large.rows.data.slice();
  const fitting = fitSvm({ ...large.rows, data }, large.labels);
  structuredClone(data, { transfer: [data.buffer] });
  await refuses(t, fitting, 'INVALID_DATA', /transferred/);
});
