// The three coders against their formulas, and the stop word of the paper's footnote 4.

import t from 'tap';
import { code, learnCoder } from '../../dist/learn/coder.js';
import { Context } from '../../dist/runtime/context.js';
import { Job } from '../../dist/runtime/job.js';
import { backends, nameOf } from '../support/backends.js';
import { near } from '../support/checks.js';
import {
  dot,
  matrixOf,
  Random,
  randomMatrix,
  rowsOf,
  squaredDistance,
  sum,
  times,
} from '../support/numbers.js';

const random = new Random(1);
const mixture = {
  means: randomMatrix(random, 5, 6),
  variances: randomMatrix(random, 5, 6, { offset: 0.01 }),
  weights: Float32Array.of(0.1, 0.2, 0.3, 0.15, 0.25),
  varianceFloor: 0,
};
const [means, variances] = [rowsOf(mixture.means), rowsOf(mixture.variances)];
const rows = randomMatrix(random, 30, 6);
const [temperature, cutoff] = [0.3, 0.2];

function softmax(scores) {
  const odds = scores.map((score) => Math.exp((score - Math.max(...scores)) / temperature));
  const kept = odds.map((value) => (value >= cutoff ? value : 0));
  return kept.map((value) => value / sum(kept));
}

const logNormal = (x, mean, variance) =>
  -((x - mean) ** 2 / variance + Math.log(2 * Math.PI * variance)) / 2;

const FORMULAS = {
  vq(row) {
    const distances = means.map((mean) => squaredDistance(row, mean));
    return distances.map((distance) => Number(distance === Math.min(...distances)));
  },
  'soft-vq'(row) {
    const variance = dot(mixture.weights, variances.map(sum)) / row.length;
    return softmax(means.map((mean) => -squaredDistance(row, mean) / (2 * variance)));
  },
  gmm(row) {
    const density = (word) =>
      sum(row.map((x, d) => logNormal(x, means[word][d], variances[word][d])));
    return softmax(times(5, (word) => Math.log(mixture.weights[word]) + density(word)));
  },
};

for (const [kind, formula] of Object.entries(FORMULAS)) {
  for (const backend of backends) {
    const codes = code(new Context(backend), { kind, mixture, temperature, cutoff }, rows);
    near(t, rowsOf(codes), rowsOf(rows).map(formula), 1e-5, `${kind} on ${nameOf(backend)}`);
  }
}

t.test('the stop word', async (t) => {
  const edge = (bin) => times(128, (index) => (index % 8 === bin ? 0.25 : 0));
  const CENTRES = {
    noise: Array(128).fill(128 ** -0.5),
    blank: Array(128).fill(0.002),
    across: edge(0),
    down: edge(2),
    slanted: edge(1),
  };

  /** Learns from so many rows around each centre, and names the centres that became words. */
  async function wordsOf(counts, options) {
    const around = (name) => CENTRES[name].map((value) => value + 0.001 * random.normal());
    const sample = Object.entries(counts).flatMap(([name, count]) =>
      times(count, () => around(name)),
    );
    const fitting = { iterations: 5, tolerance: 0, seed: 1, varianceFloor: 0.1 };
    const plan = { temperature, cutoff, stopWord: true, ...fitting, ...options };
    const coder = await learnCoder(Job.start({}).inline(), matrixOf(sample), plan);
    near(t, sum(coder.mixture.weights), 1, 1e-6, 'the weights sum to 1');
    const named = (mean) =>
      Object.keys(CENTRES).find((name) => squaredDistance(mean, CENTRES[name]) < 0.01);
    return rowsOf(coder.mixture.means).map(named).sort().join(' ');
  }

  const noisy = { noise: 80, blank: 40, across: 30, down: 10 };
  for (const kind of ['vq', 'soft-vq']) {
    t.equal(await wordsOf(noisy, { kind, words: 3 }), 'across blank down', `${kind} deletes it`);
  }
  const all = 'across blank down noise';
  t.equal(await wordsOf(noisy, { kind: 'vq', words: 4, stopWord: false }), all, 'unless told');
  t.equal(await wordsOf(noisy, { kind: 'gmm', words: 4 }), all, 'a GMM keeps it');
  const clean = { blank: 40, across: 30, down: 10, slanted: 20 };
  const kept = await wordsOf(clean, { kind: 'vq', words: 3 });
  t.equal(kept, 'across blank slanted', 'where there is none, the rarest word goes');
});
