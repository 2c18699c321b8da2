// A level's outputs, against VLFeat and against sums over its local features.

import { loadModel } from 'hyperfeatures';
import t from 'tap';
import { near, refuses } from '../support/checks.js';
import { histogramOf, nodesOf, vladOf } from '../support/histograms.js';
import { scene } from '../support/images.js';
import { definitionOf } from '../support/internals.js';
import { scenes, smallModel } from '../support/models.js';
import { correlation, cosine, dot, norm, sum, times } from '../support/numbers.js';
import { needsPython, oracle } from '../support/oracle.js';

const image = scene(50);

/** Untempered and uncut, as VLFeat's are. */
const TEXTBOOK = { words: [6, 4], pca: [10, 4], temperature: 1, cutoff: 1e-8 };

/** A root magnifies the error of a number that is nearly zero. */
const squared = (values) => Array.from(values, (value) => value * Math.abs(value));

async function levelsOf(model) {
  const vector = await model.encode(image);
  const { levels } = definitionOf(model).encoder.streams[0];
  return (await model.localFeatures(image)).map((local, level) => ({
    local,
    mixture: levels[level].coder.mixture,
    output: vector.subarray(...model.inspect().levels[level].columns),
  }));
}

for (const [outputs, coder] of [
  ['fisher', 'gmm'],
  ['vlad', 'vq'],
]) {
  const model = await smallModel({ ...TEXTBOOK, outputs, coder, pca: [10, 0] });

  t.test(`${outputs} agrees with VLFeat's at every level`, needsPython, async (t) => {
    for (const { local, mixture, output } of await levelsOf(model)) {
      const { means, variances, weights } = mixture;
      const keywords = { features: local.features, means };
      if (outputs === 'fisher') Object.assign(keywords, { variances, weights });
      near(t, squared(output), squared(oracle('vlfeat', outputs, keywords)), 2e-5);
    }
  });

  t.test(`${outputs} is the same on both backends`, async (t) => {
    const other = await loadModel(model.toBuffer(), { backend: 'typescript' });
    near(t, squared(await other.encode(image)), squared(await model.encode(image)), 2e-5);
  });
}

t.test('Fisher vectors need Gaussians', (t) =>
  refuses(t, smallModel({ outputs: 'fisher', coder: 'vq' }), 'INVALID_OPTION', /gmm/),
);

for (const outputs of ['histogram', 'vlad']) {
  t.test(`a spatial pyramid has a ${outputs} for each cell`, async (t) => {
    const settings = { ...TEXTBOOK, outputs, coder: 'vq', outputWeights: [1, 0.5] };
    const model = await smallModel({ ...settings, spatialPyramid: '1x1+2x3' });
    for (const [level, { local, mixture, output }] of (await levelsOf(model)).entries()) {
      const nodes = nodesOf(local);
      // A node on the line between two cells belongs to the later.
      const cellOf = ({ x, y }) => Math.floor((x + 1e-3) / 48) + 2 * Math.floor((y + 1e-3) / 24);
      const cells = times(6, (cell) => nodes.filter((node) => cellOf(node) === cell));
      const wanted = [nodes, ...cells].flatMap((held, index) => {
        const scale = settings.outputWeights[level] * Math.sqrt(index === 0 ? 1 / 2 : 1 / 12);
        const { means } = mixture;
        const part = outputs === 'vlad' ? vladOf(held, means) : histogramOf(held, means.rows);
        return part.map((value) => scale * value);
      });
      near(t, squared(output), squared(wanted), 1e-5, `level ${level}`);
    }
  });
}

t.test("coordinates append a node's place to its feature", async (t) => {
  const model = await smallModel({ words: 6, pca: 5, coordinates: 2 });
  const nodes = nodesOf((await model.localFeatures(image))[0]);
  const column = (col) => nodes.map(({ feature }) => feature[col]);
  const places = (name, side) => nodes.map((node) => (2 * node[name]) / side);
  t.equal(nodes[0].feature.length, 8);
  near(t, [column(5), column(6)], [places('x', 96), places('y', 72)], 1e-5);
  near(t, correlation(column(7), places('layer', 1)), 1, 1e-5);
});

t.test('dimensions', async (t) => {
  const images = scenes(40);
  const settings = { words: [12, 7], finalWhitening: 0 };
  const vectorsOf = async (dimensions) => {
    const model = await smallModel({ ...settings, dimensions }, images);
    return Promise.all(images.map((one) => model.encode(one)));
  };
  const [whole, reduced] = [await vectorsOf(0), await vectorsOf(5)];
  t.equal(reduced[0].length, 5);
  near(t, reduced.map(norm), Array(40).fill(1), 1e-5, 'vectors have unit length');

  const mean = times(19, (col) => sum(whole.map((vector) => vector[col])) / whole.length);
  const centred = whole.map((vector) => vector.map((value, col) => value - mean[col]));
  const pairs = (vectors, measure) =>
    vectors.flatMap((a, index) => vectors.slice(0, index).map((b) => measure(a, b)));
  const agreement = correlation(pairs(reduced, dot), pairs(centred, cosine));
  t.ok(agreement > 0.85, `they keep the similarities of the whole vectors: ${agreement}`);

  await refuses(t, smallModel({ ...settings, dimensions: 20 }), 'INVALID_OPTION', /the 19/);
  const starved = await smallModel({ ...settings, dimensions: 18 }, scenes(1));
  t.match(starved.warnings, [/too few/]);
  near(t, norm(await starved.encode(image)), 1, 1e-5, 'and one image still gives a model');
});
