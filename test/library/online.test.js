// Algorithm 2: all levels learn together, from a stream.

import t from 'tap';
import { near, refuses } from '../support/checks.js';
import { nodesOf } from '../support/histograms.js';
import { scene } from '../support/images.js';
import { definitionOf } from '../support/internals.js';
import { smallModel } from '../support/models.js';
import { dot, rowsOf, sum, times } from '../support/numbers.js';

const images = times(96, (seed) => scene(seed, 64, 48));
const held = times(12, (seed) => scene(1000 + seed, 64, 48));

/** A poor start, which leaves the updates something to do. */
const ONLINE = { online: true, words: [12, 6], iterations: 1, sampleRows: 100, temperature: 1 };

const mean = (values) => sum(values) / values.length;

/** For centres, minus the squared distance to the nearest. For Gaussians, the log-likelihood. */
function fitOf({ kind, mixture }, nodes) {
  const [means, variances] = [mixture.means, mixture.variances].map(rowsOf);
  const term = (gap, variance) =>
    kind === 'gmm' ? -(gap ** 2 / variance + Math.log(variance)) / 2 : -(gap ** 2);
  return mean(
    nodes.map(({ feature }) => {
      const scores = means.map((centre, word) =>
        sum(centre.map((value, col) => term(feature[col] - value, variances[word][col]))),
      );
      const best = Math.max(...scores);
      const odds = scores.map((score) => Math.exp(score - best));
      return kind === 'gmm' ? best + Math.log(dot(odds, mixture.weights)) : best;
    }),
  );
}

const levelsOf = (model) => definitionOf(model).encoder.streams[0].levels;

/** Of each level, on the features that the finished model gives it for images that it never saw. */
async function heldOutNodes(model) {
  const locals = await Promise.all(held.map((image) => model.localFeatures(image)));
  return times(2, (level) => locals.flatMap((local) => nodesOf(local[level])));
}

for (const coder of ['vq', 'gmm']) {
  t.test(`${coder}: more passes fit every level better`, async (t) => {
    const early = await smallModel({ ...ONLINE, coder }, images.slice(0, 64));
    const late = await smallModel({ ...ONLINE, coder, passes: 4 }, images.slice(0, 64));
    // Both start from the same codebooks, so their words correspond.
    for (const [level, nodes] of (await heldOutNodes(late)).entries()) {
      const [before, after] = [early, late].map((one) => fitOf(levelsOf(one)[level].coder, nodes));
      t.ok(after > before, `level ${level}: from ${before} to ${after}`);
    }
  });
}

t.test('the topics learn too, and threads change nothing', async (t) => {
  const settings = { ...ONLINE, coder: 'vq', topics: [4, 3], colour: [4] };
  const [one, three] = [
    await smallModel({ ...settings, threads: 1 }, images),
    await smallModel({ ...settings, threads: 3 }, images),
  ];
  t.equal(one.hash, three.hash);
  const twice = await smallModel({ ...settings, passes: 2 }, images);
  for (const [level, { topics }] of levelsOf(twice).entries()) {
    const beta = rowsOf(topics.lda.beta);
    const totals = beta[0].map((_, topic) => sum(beta.map((word) => word[topic])));
    near(t, totals, Array(totals.length).fill(1), 1e-4, 'each topic is a distribution');
    t.notSame(topics.lda.beta, levelsOf(one)[level].topics.lda.beta);
    t.notSame(topics.lda.alpha, levelsOf(one)[level].topics.lda.alpha);
  }
});

t.test('a stream is read once, and may reuse its buffer', async (t) => {
  let read = 0;
  async function* stream() {
    const reused = { ...images[0], data: images[0].data.slice() };
    for (const { data } of images) {
      reused.data.set(data);
      read++;
      yield reused;
    }
  }
  const settings = { ...ONLINE, dimensions: 4 };
  t.equal((await smallModel(settings, stream())).hash, (await smallModel(settings, images)).hash);
  t.equal(read, images.length);
  await refuses(t, smallModel({ ...ONLINE, passes: 2 }, stream()), 'INVALID_OPTION', /only once/);
});

t.test('a checkpoint of other images is refused, and kept', async (t) => {
  const settings = { ...ONLINE, checkpoint: `${t.testdir()}/checkpoint` };
  const model = await smallModel(settings, images);
  await refuses(t, smallModel(settings, images.slice(1)), 'CHECKPOINT_MISMATCH', /other images/);
  t.equal((await smallModel(settings, images)).hash, model.hash);
  await refuses(t, smallModel({ ...settings, online: false }), 'INVALID_OPTION', /needs `online`/);
});
