// A region's vector is that of the local features whose support lies inside it.

import t from 'tap';
import { climb } from '../../dist/features/levels.js';
import { describeRegions } from '../../dist/tasks/regions/regions.js';
import { REGIONS, stripedScenes } from '../support/annotations.js';
import { near } from '../support/checks.js';
import { histogramOf, nodesOf, vladOf } from '../support/histograms.js';
import { scene } from '../support/images.js';
import { context, definitionOf, prepared } from '../support/internals.js';
import { smallModel } from '../support/models.js';
import { rowsOf, times } from '../support/numbers.js';

const examples = stripedScenes(6).map(({ picture, boxes }) => ({ image: picture, boxes }));
const image = scene(7, 151, 117);
const SLACK = 1e-3;

const squared = (values) => values.map((value) => value * Math.abs(value));

/** A frame has one side, and a support that a border clips has two. So these come from the grids. */
function supportsOf({ streams }, working) {
  const ofGrid = ({ x, y }) =>
    times(x.count * y.count, (node) => {
      const [column, row] = [node % x.count, Math.floor(node / x.count)];
      return { left: x.from[column], right: x.to[column], top: y.from[row], bottom: y.to[row] };
    });
  return streams.flatMap((stream) =>
    Array.from(climb(context, stream, working), ({ features }) => features.grids.flatMap(ofGrid)),
  );
}

for (const [outputs, region, regionStride, levels] of [
  ['histogram', 30, 7, [1, 1]],
  ['histogram', 64, 24, [2, 1]],
  ['histogram', 50, 60, [1, 1]],
  ['vlad', 64, 24, [2, 1]],
]) {
  t.test(`a ${outputs} of ${region} pixels every ${regionStride}`, async (t) => {
    const settings = { words: [9, 5, 4], colour: [4], colourWeight: 1, pca: [6, 0], cost: 1 };
    const geometry = { size: 'native', layers: 8, region, regionStride };
    const model = await smallModel({ ...REGIONS, ...settings, ...geometry, outputs }, examples);
    const definition = definitionOf(model);
    const { encoder } = definition;
    t.strictSame(definition.regions.levels, levels, 'it uses the levels that fit');

    const supports = supportsOf(encoder, await prepared(image, encoder));
    const coders = encoder.streams.flatMap((stream) => stream.levels.map(({ coder }) => coder));
    const used = (await model.localFeatures(image))
      .map((local, index) => ({
        isUsed: local.level < levels[local.descriptor === 'sift' ? 0 : 1],
        nodes: nodesOf(local).map((node, at) => ({ ...node, ...supports[index][at] })),
        means: coders[index].mixture.means,
      }))
      .filter(({ isUsed }) => isUsed);

    const map = (await model.predict(image)).maps.level;
    const wanted = times(map.rows * map.cols, (site) => {
      const x = map.x + map.stepX * (site % map.cols);
      const y = map.y + map.stepY * Math.floor(site / map.cols);
      const isInside = ({ left, right, top, bottom }) =>
        Math.max(x - left, right - x, y - top, bottom - y) <= region / 2 + SLACK;
      return used.flatMap(({ nodes, means }) => {
        const held = nodes.filter(isInside);
        return outputs === 'vlad' ? vladOf(held, means) : histogramOf(held, means.rows);
      });
    });
    const { rows } = describeRegions(context, definition, await prepared(image, encoder));
    near(t, rowsOf(rows).map(squared), wanted.map(squared), 1e-4);
  });
}
