import { fitGmm } from 'hyperfeatures/kernels';
import t from 'tap';
import { near, refuses } from '../support/checks.js';
import { clusters, firstRows, matrixOf, rowsOf, sum, times } from '../support/numbers.js';
import { needsPython, oracle } from '../support/oracle.js';

t.test('from a given start it agrees with scikit-learn', needsPython, async (t) => {
  const { matrix } = clusters({ rows: 5000, cols: 11, k: 4, deviation: 3 });
  const init = {
    means: firstRows(matrix, 6),
    variances: matrixOf(times(6, (word) => times(11, (d) => 4 + word + d))),
    weights: Float32Array.of(1, 2, 3, 3, 2, 1),
  };
  const wanted = oracle('clustering', 'gmm', { rows: matrix, ...init, iterations: 10 });
  for (const backend of ['native', 'typescript']) {
    const gmm = await fitGmm(matrix, { k: 6, init, iterations: 10, tolerance: 0, backend });
    near(t, gmm.means, wanted.means, 1e-4, `${backend}: means`);
    near(t, gmm.variances, wanted.variances, 5e-4, 'variances');
    near(t, gmm.weights, wanted.weights, 1e-5, 'weights');
    near(t, gmm.history.at(-1), wanted.logLikelihood, 1e-5, 'log-likelihood');
    near(t, await gmm.posteriors(matrix), wanted.posteriors, 1e-4, 'posteriors');
  }
});

t.test("one Gaussian takes the rows' mean and variance", async (t) => {
  const gmm = await fitGmm(matrixOf([[1], [3], [5], [7]]), { k: 1, iterations: 2, tolerance: 0 });
  near(t, [gmm.means, gmm.variances, gmm.weights], [4, 5, 1], 1e-6);
  near(t, gmm.history.at(-1), -(Math.log(2 * Math.PI * 5) + 1) / 2, 1e-6, 'log-likelihood');
});

t.test('variances do not cancel far from the origin', async (t) => {
  const { matrix } = clusters({ rows: 4000, cols: 5, k: 2, deviation: 0.5, offset: 1e5 });
  const gmm = await fitGmm(matrix, { k: 2, iterations: 5 });
  near(t, gmm.variances, Array(10).fill(0.25), 0.03);
});

t.test('a constant column gets the floor', async (t) => {
  const rows = matrixOf(times(50, (row) => [row, 7]));
  const gmm = await fitGmm(rows, { k: 2, varianceFloor: 0.125 });
  const constant = rowsOf(gmm.variances).map((row) => row[1]);
  t.strictSame(constant, [0.125, 0.125]);
  const outlier = await gmm.posteriors(matrixOf([[1e6, -1e6]]));
  near(t, sum(outlier.data), 1, 1e-6, 'and a row far from every Gaussian has posteriors');
});

t.test('a bad start', async (t) => {
  const rows = matrixOf([[0], [1]]);
  const good = { means: rows, variances: matrixOf([[1], [1]]), weights: Float32Array.of(1, 1) };
  const start = (change) => fitGmm(rows, { k: 2, init: { ...good, ...change } });
  await refuses(t, start({ weights: Float32Array.of(1, 0) }), 'INVALID_DATA', /init.weights/);
  await refuses(t, start({ variances: matrixOf([[1], [-1]]) }), 'INVALID_DATA', /init.variances/);
  await refuses(t, start({ means: matrixOf([[0]]) }), 'INVALID_DATA', /init.means/);
});

t.test('a large call is spread over threads, into any memory, with the same result', async (t) => {
  const { matrix } = clusters({ rows: 9000, cols: 64, k: 8, deviation: 1 });
  const gmm = await fitGmm(matrix, { k: 400, init: firstRows(matrix, 400), iterations: 1 });
  const { data } = await gmm.posteriors(matrix);
  const few = await gmm.posteriors(firstRows(matrix, 50));
  near(t, data.subarray(0, few.data.length), few, 0, 'as on the calling thread');
  for (const Memory of [ArrayBuffer, SharedArrayBuffer]) {
    const into = new Float32Array(new Memory(4 * data.length + 8)).fill(7);
    const result = await gmm.posteriors(matrix, { into });
    t.equal(result.data.buffer, into.buffer, Memory.name);
    t.ok(data.every((value, at) => value === into[at]));
    t.equal(into.at(-1), 7, 'and nothing is written past the end');
  }
});
