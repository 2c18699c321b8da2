// What every fit of `hyperfeatures/kernels` promises.

import { fitGmm, fitKMeans, fitLda } from 'hyperfeatures/kernels';
import t from 'tap';
import { largestGap, near, refuses } from '../support/checks.js';
import { clusters, firstRows, matrixOf, rowsOf, times } from '../support/numbers.js';

/** `direction` is the way that the objective moves. `isClustering` fits have a row for each of k. */
const FITS = {
  fitKMeans: {
    fit: fitKMeans,
    direction: -1,
    isClustering: true,
    parameters: ({ centres }) => [centres],
    apply: (kmeans, rows) => kmeans.assign(rows),
  },
  fitGmm: {
    fit: fitGmm,
    direction: 1,
    isClustering: true,
    parameters: ({ means, variances, weights }) => [means, variances, weights],
    apply: (gmm, rows) => gmm.posteriors(rows),
  },
  fitLda: {
    fit: fitLda,
    direction: 1,
    parameters: ({ topics, alpha }) => [topics, alpha],
    apply: (lda, rows) => lda.infer(rows),
  },
};

/** Rows that can also be counts. */
const positive = ({ matrix }) => ({ ...matrix, data: matrix.data.map(Math.abs) });

const small = positive(clusters({ rows: 300, cols: 5, k: 4, deviation: 2 }));

/** Enough for several blocks, and for the pool. */
const large = positive(clusters({ rows: 13_000, cols: 17, k: 6, deviation: 3 }));

function withValue(matrix, row, value) {
  const data = matrix.data.slice();
  data[row * matrix.cols + 1] = value;
  return { ...matrix, data };
}

for (const [name, { fit, direction, isClustering, parameters, apply }] of Object.entries(FITS)) {
  const outcome = async (rows, options) => {
    const fitted = await fit(rows, { k: 4, iterations: 4, tolerance: 0, ...options });
    return [parameters(fitted), fitted.history, await apply(fitted, rows)];
  };

  t.test(name, async (t) => {
    t.test('the objective never worsens, and the fit says whether it converged', async (t) => {
      const { history, converged } = await fit(small, { k: 7, iterations: 25, tolerance: 0 });
      t.strictSame([history.length, converged], [25, false], 'a tolerance of 0 runs every round');
      const gains = times(24, (at) => direction * (history[at + 1] - history[at]));
      t.ok(Math.min(...gains) > -1e-6 * Math.abs(history[0]), 'no round loses');
      t.ok(direction * (history.at(-1) - history[0]) > 0, 'it improves');
      const early = await fit(small, { k: 7, iterations: 500, tolerance: 1e-3 });
      t.ok(early.converged && early.history.length < 500, 'a tolerance stops it');
    });

    t.test('a seed gives the same numbers on any threads, with fits side by side', async (t) => {
      const wanted = await outcome(large, { seed: 5, threads: 1 });
      const together = [2, 7, 7].map((threads) => outcome(large, { seed: 5, threads }));
      const other = outcome(large, { seed: 6, threads: 2 });
      for (const found of await Promise.all(together)) near(t, found, wanted, 0, 'the same');
      t.ok(largestGap(await other, wanted) > 0, 'and another seed gives others');
    });

    t.test('a view with an offset is read as it is, and left alone', async (t) => {
      for (const Memory of [ArrayBuffer, SharedArrayBuffer]) {
        const whole = new Float32Array(new Memory(small.data.byteLength + 24)).fill(Number.NaN);
        const data = whole.subarray(3, -3);
        data.set(small.data);
        near(t, await outcome({ ...small, data }), await outcome(small), 0, Memory.name);
        near(t, data, small.data, 0, 'unchanged');
      }
    });

    t.test('fewer distinct rows than k', async (t) => {
      for (const distinct of [1, 2]) {
        const rows = matrixOf(times(40, (row) => [row % distinct, 3]));
        const fitted = await fit(rows, { k: 5 });
        t.ok(rowsOf(parameters(fitted)[0]).flat().every(Number.isFinite), 'stays finite');
        if (isClustering) t.equal(fitted.unused, 5 - distinct, 'and counts the unused');
      }
    });

    t.test('a value that is not finite is refused with its row', async (t) => {
      const fitted = await fit(firstRows(large, 100), { k: 2 });
      for (const value of [Number.NaN, Number.NEGATIVE_INFINITY, 1e30]) {
        await refuses(t, fit(withValue(small, 0, value), { k: 2 }), 'INVALID_DATA', /Row 0 /);
        const rows = withValue(large, 9000, value);
        await refuses(t, fit(rows, { k: 2 }), 'INVALID_DATA', /Row 9000 /);
        await refuses(t, apply(fitted, rows), 'INVALID_DATA', /Row 9000 /);
      }
    });

    t.test('bad shapes and options', async (t) => {
      const k = 2;
      await refuses(t, fit({ ...small, rows: 301 }, { k }), 'INVALID_DATA', /length/);
      await refuses(t, fit({ ...small, rows: 2 ** 16, cols: 2 ** 16 }, { k }), 'INVALID_DATA');
      await refuses(t, fit({ ...small, data: [...small.data] }, { k }), 'INVALID_DATA');
      await refuses(t, fit(firstRows(small, 0), { k }), 'INVALID_DATA');
      if (isClustering) {
        await refuses(t, fit(small, { k: 301 }), 'INVALID_OPTION', /number of rows/);
      }
      await refuses(t, fit(small, { k: 1.5 }), 'INVALID_OPTION', /Expected k /);
      await refuses(t, fit(small, { k, iteration: 3 }), 'INVALID_OPTION', /'iteration'/);
      await refuses(t, apply(await fit(small, { k }), large), 'INVALID_DATA', /cols/);
    });

    t.test('rows that are transferred away during the call', async (t) => {
      for (const matrix of [small, large]) {
        const [wanted] = await outcome(matrix);
        const rows = { ...matrix, data: matrix.data.slice() };
        const fitting = fit(rows, { k: 4, iterations: 4, tolerance: 0 });
        structuredClone(rows.data, { transfer: [rows.data.buffer] });
        const result = await fitting.then(
          (fitted) => (largestGap(parameters(fitted), wanted) === 0 ? 'right' : 'wrong'),
          (error) => error.code ?? String(error),
        );
        t.match(result, /^(right|INVALID_DATA)$/, `${matrix.rows} rows: right, or a coded error`);
      }
    });

    t.test('abort', async (t) => {
      const controller = new AbortController();
      const endless = fit(large, {
        k: 4,
        iterations: 1e6,
        tolerance: 0,
        signal: controller.signal,
      });
      await fit(large, { k: 2, iterations: 1 }); // By now the other is under way.
      controller.abort();
      await refuses(t, endless, 'ABORTED');
    });
  });
}
