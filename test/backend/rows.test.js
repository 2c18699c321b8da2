// Hard rows, on every backend: ties, values that are not finite, and any batching.

import t from 'tap';
import { blocksOf } from '../../dist/base/matrix.js';
import {
  applyAffine,
  backends,
  nameOf,
  nearest,
  posteriors,
  randomWords,
} from '../support/backends.js';
import { near } from '../support/checks.js';
import { matrixOf, Random, randomMatrix, sparseOf, times, uniform } from '../support/numbers.js';

const KINDS = { dense: (matrix) => matrix, sparse: sparseOf };

for (const backend of backends) {
  for (const [kind, as] of Object.entries(KINDS)) {
    t.test(`${kind} rows on ${nameOf(backend)}`, async (t) => {
      t.test('a tie goes to the first word', async (t) => {
        const special = { 19: [1, 0], 20: [3, 0], 66: [1, 0] };
        const words = { means: matrixOf(times(70, (word) => special[word] ?? [7, 7])) };
        const rows = as(matrixOf([special[19], [2, 0], [9, 9]]));
        t.strictSame(nearest(backend, words, rows), [19, 19, 0]);
        const [shared] = posteriors(backend, words, rows, { temperature: 1, cutoff: 0.5 }).codes;
        const halves = times(70, (word) => (word === 19 || word === 66 ? 0.5 : 0));
        near(t, shared, halves, 1e-6, 'and equal words share a vote');
      });

      t.test('close words are told apart, though another lies far away', async (t) => {
        const words = { means: matrixOf([[1000], [1000.125], [-30_000]]) };
        const rows = as(matrixOf([[1000.0615], [1000.0635]]));
        t.strictSame(nearest(backend, words, rows), [0, 1]);
      });

      t.test('a row far from every Gaussian still votes', async (t) => {
        const words = { means: matrixOf([[0], [1]]), precisions: Float32Array.of(1e4, 1e4) };
        const { codes } = posteriors(backend, words, as(matrixOf([[-1e4], [1e4]])));
        t.strictSame(codes.flat(), [1, 0, 0, 1]);
      });

      t.test('a row that is not finite gets no word, and spoils no other', async (t) => {
        const good = [0.25, 0.5, 0.75];
        for (const gaussian of [false, true]) {
          const words = randomWords(new Random(1), 5, 3, { gaussian });
          const alone = as(matrixOf([good]));
          const [word] = nearest(backend, words, alone);
          const { codes, objective } = posteriors(backend, words, alone);
          for (const bad of [Number.NaN, Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY]) {
            const rows = as(matrixOf([[1, bad, 0], good, [0, 0, bad]]));
            const none = [0, 0, 0, 0, 0];
            t.strictSame(
              { words: nearest(backend, words, rows), ...posteriors(backend, words, rows) },
              { words: [-1, word, -1], codes: [none, codes[0], none], objective },
              `${bad}`,
            );
          }
        }
      });

      t.test("a row's result does not depend on its batch", async (t) => {
        const random = new Random(2);
        const rows = randomMatrix(random, 101, 37, { sparse: kind === 'sparse' });
        const words = randomWords(random, 29, 37, { gaussian: true });
        const affine = { weights: randomMatrix(random, 37, 19), bias: uniform(random, 19) };
        const kernels = {
          nearest: (block) => nearest(backend, words, block),
          posteriors: (block) => posteriors(backend, words, block).codes,
          applyAffine: (block) => applyAffine(backend, affine, block),
        };
        for (const [name, run] of Object.entries(kernels)) {
          const batched = [1, 7, 50].map((size) => blocksOf(rows, size).flatMap(run));
          near(t, batched, Array(3).fill(run(rows)), 0, name);
        }
      });
    });
  }
}
