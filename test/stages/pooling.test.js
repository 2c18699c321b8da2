// Trapezoid pooling, against a search of all pairs of nodes.

import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import t from 'tap';
import { pyramidOf } from '../../dist/features/descriptors/pyramid.js';
import { framesOf } from '../../dist/features/nodes.js';
import { pool } from '../../dist/features/stages/pooling.js';
import { Context } from '../../dist/runtime/context.js';
import { backends, nameOf } from '../support/backends.js';
import { holds, largestGap, near } from '../support/checks.js';
import {
  matrixOf,
  Random,
  randomMatrix,
  rowsOf,
  sparseOf,
  sum,
  times,
} from '../support/numbers.js';

const PYRAMID = { layers: 10, layersPerOctave: 3, stride: 8 };

const nodesOf = (grids) =>
  grids.flatMap(({ layer, x, y }) =>
    times(x.count * y.count, (node) => ({
      layer,
      x: x.start + (node % x.count) * x.step,
      y: y.start + Math.floor(node / x.count) * y.step,
      steps: [x.step, y.step],
    })),
  );

/** A window holds its lower edge, and not its upper one. */
const isWithin = (distance, width) => distance >= -width / 2 - 1e-7 && distance < width / 2 - 1e-7;

function poolByDefinition({ grids, values }, [across, down, layers], pooling) {
  const codes = rowsOf(values);
  const sources = nodesOf(grids);
  return nodesOf(grids.length > 1 ? grids.slice(1) : grids).map(({ layer, x, y, steps }) => {
    const members = codes.filter(
      (_, node) =>
        isWithin(sources[node].layer - layer, layers) &&
        isWithin(sources[node].x - x, across * steps[0]) &&
        isWithin(sources[node].y - y, down * steps[1]),
    );
    return times(values.cols, (word) => {
      const total = sum(members.map((code) => code[word]));
      const mean = total / members.length;
      return { sum: total, mean, root: Math.sqrt(mean) }[pooling];
    });
  });
}

const side = fc.integer({ min: 16, max: 110 });
const extent = fc.integer({ min: 1, max: 5 });
const shapes = fc.record({
  size: fc.record({ width: side, height: side }),
  layersPerOctave: fc.integer({ min: 1, max: 4 }),
  neighbourhood: fc.tuple(extent, extent, extent),
  pooling: fc.constantFrom('sum', 'mean', 'root'),
});

for (const backend of backends) {
  const context = new Context(backend);
  await holds(t, `on ${nameOf(backend)}`, shapes, ({ size, layersPerOctave, ...shape }) => {
    const { grids } = pyramidOf(size, 16, { ...PYRAMID, layersPerOctave });
    const values = randomMatrix(new Random(1), framesOf(grids).rows, 9, { sparse: true });
    const args = [{ grids, values }, shape.neighbourhood, shape.pooling];
    const gap = largestGap(rowsOf(pool(context, ...args).values), poolByDefinition(...args));
    assert.ok(gap < 1e-4, `off by ${gap}`);
  });
}

t.test("the paper's 3x3x3 takes more nodes below than above, and 27 or so in all", async (t) => {
  const { grids } = pyramidOf({ width: 320, height: 240 }, 16, PYRAMID);
  // Each node votes for its own layer, so a sum counts a neighbourhood's nodes by layer.
  const votes = nodesOf(grids).map(({ layer }) => times(10, (word) => Number(word === layer)));
  const codes = { grids, values: sparseOf(matrixOf(votes)) };
  const pooled = pool(new Context(backends[0]), codes, [3, 3, 3], 'sum');
  const layers = pooled.grids.map(({ layer }) => layer);
  t.strictSame(layers, [1, 2, 3, 4, 5, 6, 7, 8, 9], 'the finest layer is dropped');

  const isInside = ({ layer, x, y }) => layer === 1 && x > 40 && x < 280 && y > 40 && y < 200;
  const nodes = nodesOf(pooled.grids);
  const inside = rowsOf(pooled.values).filter((_, node) => isInside(nodes[node]));
  const means = times(4, (layer) => sum(inside.map((counts) => counts[layer])) / inside.length);
  near(t, means, [9 * 2 ** (2 / 3), 9, 9 / 2 ** (2 / 3), 0], 0.5, 'nodes from each layer');
});
