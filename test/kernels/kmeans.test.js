import { fitKMeans } from 'hyperfeatures/kernels';
import t from 'tap';
import { near } from '../support/checks.js';
import { clusters, firstRows, matrixOf, rowsOf, sum, times } from '../support/numbers.js';
import { needsPython, oracle } from '../support/oracle.js';

t.test('from a given start it agrees with scikit-learn', needsPython, async (t) => {
  // Overlapping clusters, and more centres than clusters, so that every round moves them.
  const { matrix } = clusters({ rows: 5000, cols: 13, k: 5, deviation: 3 });
  const start = { init: firstRows(matrix, 9), iterations: 10 };
  const wanted = oracle('clustering', 'kmeans', { rows: matrix, ...start });
  for (const backend of ['native', 'typescript']) {
    const kmeans = await fitKMeans(matrix, { k: 9, ...start, tolerance: 0, backend });
    near(t, kmeans.centres, wanted.centres, 1e-5, `${backend}: centres`);
    near(t, kmeans.inertia / wanted.inertia, 1, 1e-6, 'inertia');
    near(t, await kmeans.assign(matrix), wanted.labels, 0, 'labels');
  }
});

t.test('a round by hand', async (t) => {
  const rows = matrixOf([[0], [2], [10], [14]]);
  const kmeans = await fitKMeans(rows, { k: 2, init: matrixOf([[1], [5]]), iterations: 1 });
  t.strictSame([...kmeans.centres.data], [1, 12]);
  t.strictSame(kmeans.history, [1 + 1 + 25 + 81]);
  t.equal(kmeans.inertia, 1 + 1 + 4 + 4);
});

t.test('seeding finds every one of many tight clusters', async (t) => {
  const { matrix } = clusters({ rows: 600, cols: 8, k: 20, deviation: 0.01 });
  for (const seed of [0, 1, 2]) {
    const kmeans = await fitKMeans(matrix, { k: 20, iterations: 0, seed });
    const labels = await kmeans.assign(firstRows(matrix, 20));
    t.equal(new Set(labels).size, 20, `seed ${seed}`);
  }
});

t.test('a centre that no row wants is put to use', async (t) => {
  const { matrix } = clusters({ rows: 300, cols: 2, k: 3, deviation: 0.2 });
  const init = matrixOf([...rowsOf(firstRows(matrix, 2)), [1e4, 1e4]]);
  const kmeans = await fitKMeans(matrix, { k: 3, init, iterations: 10 });
  const labels = [...(await kmeans.assign(matrix))];
  const sizes = times(3, (centre) => sum(labels.map((label) => Number(label === centre))));
  t.ok(Math.min(...sizes) > 0, `clusters of ${sizes}`);
  t.equal(kmeans.unused, 0);
});
