// L-KMEANS and the regression, against their objectives.

import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import t from 'tap';
import { candidatesOf } from '../../dist/backend/candidates.js';
import { pyramidOf } from '../../dist/features/descriptors/pyramid.js';
import { ARCS, ownArchitecture } from '../../dist/features/neighbour-graph.js';
import { countNodes } from '../../dist/features/nodes.js';
import { contextFor } from '../../dist/runtime/context.js';
import { Job } from '../../dist/runtime/job.js';
import { regress } from '../../dist/tasks/cloud/basis.js';
import { assignAll, latentKMeans, latentMeans } from '../../dist/tasks/cloud/latent-kmeans.js';
import { fitRegression } from '../../dist/tasks/cloud/regression.js';
import { cloudsIn, membersOf, rootsOf } from '../../dist/tasks/cloud/scenes.js';
import { holds, near } from '../support/checks.js';
import {
  dot,
  Random,
  randomMatrix,
  rowsOf,
  squaredDistance,
  sum,
  times,
} from '../support/numbers.js';

const upTo = (max, min = 1) => fc.integer({ min, max });

const descriptor = { kind: 'phog', patchSize: 6, stride: 4, layers: 3, layersPerOctave: 2 };

/** Small pyramids of random descriptors. A node is positive if its first number is large. */
function randomSplits(random, count) {
  return times(count, () => {
    const size = { width: 14 + random.below(12), height: 14 + random.below(8) };
    const nodes = randomMatrix(random, countNodes(pyramidOf(size, 6, descriptor).grids), 3);
    const all = Int32Array.from(times(nodes.rows, Number));
    const isPositive = (node) => nodes.data[3 * node] > 0.5;
    const negatives = all.filter((node) => !isPositive(node));
    return { scene: { size, nodes }, positives: all.filter(isPositive), negatives };
  });
}

/** d² from one cloud to each anchor of each model. */
function distancesOf(scene, root, geometry, anchors) {
  const { nodes, parts } = cloudsIn(scene, geometry);
  const rows = rowsOf(nodes);
  const each = (anchors.parts[0] ?? anchors.roots).rows / anchors.roots.rows;
  const ofParts = parts.map((candidates, part) => {
    const found = candidatesOf(candidates, root).map((node) => rows[node]);
    const choices = found.length > 0 ? found : [[0, 0, 0]];
    const least = (anchor) => Math.min(...choices.map((one) => squaredDistance(one, anchor)));
    return rowsOf(anchors.parts[part]).map(least);
  });
  return rowsOf(anchors.roots).map((own, model) =>
    times(each, (member) => {
      const latent = sum(ofParts.map((distances) => distances[model * each + member]));
      return squaredDistance(rows[root], own) + latent;
    }),
  );
}

const COSTS = { sum, nearest: (distances) => Math.min(...distances) };

const problems = fc.record({
  architecture: fc.constantFrom(...ARCS, ownArchitecture({ partitions: [], freeParts: 2 })),
  radius: fc.constantFrom(2, 6, 12),
  objective: fc.constantFrom('sum', 'nearest'),
  models: upTo(5),
  configurations: upTo(3),
  backend: fc.constantFrom('native', 'typescript'),
  seed: fc.nat(),
});

function assertNeverRises(costs) {
  for (let round = 1; round < costs.length; round++) {
    assert.ok(costs[round] <= costs[round - 1] * (1 + 1e-5) + 1e-6, `the cost went ${costs}`);
  }
}

await holds(t, "L-KMEANS's cost is eq. 7, and never rises", problems, async (problem) => {
  const { architecture, radius, objective, models, backend } = problem;
  const job = Job.start({ backend }).inline();
  const geometry = { descriptor, architecture, radius };
  const splits = randomSplits(new Random(problem.seed), 3);
  const members = membersOf(splits, 'positives');
  const options = { ...problem, geometry, iterations: 8 };
  const { anchors, history } = await latentKMeans(job, members, models, options);
  assertNeverRises(history);

  const costOf = (fitted) => {
    const cheapest = (scene, root) =>
      Math.min(...distancesOf(scene, root, geometry, fitted).map(COSTS[objective]));
    return sum(members.flatMap(({ scene, roots }) => [...roots].map((at) => cheapest(scene, at))));
  };
  const first = await latentKMeans(job, members, models, { ...options, iterations: 1 });
  assert.ok(Math.abs(costOf(first.anchors) - history[1]) <= 1e-4 * history[1]);
  assertNeverRises([history.at(-1), costOf(anchors)]);
  assert.ok(history[1] < history[0], 'the first update helps');

  const assigned = await assignAll(job, anchors, membersOf(splits, 'negatives'), options);
  assertNeverRises((await latentMeans(job, assigned, anchors, options)).history);
});

const job = Job.start({}).inline();
const geometry = { descriptor, architecture: ARCS[2], radius: 6 };
const options = { geometry, objective: 'sum', configurations: 2, iterations: 3, seed: 1 };
const splits = randomSplits(new Random(1), 20);
const anchorsFor = async (side) =>
  (await latentKMeans(job, membersOf(splits, side), 3, options)).anchors;
const [positive, negative] = [await anchorsFor('positives'), await anchorsFor('negatives')];

t.test('a model with no negatives keeps its positive anchors', async (t) => {
  const [{ scene, negatives: roots }] = splits;
  const assigned = [{ scene, roots, models: roots.map(() => 0) }];
  const { anchors } = await latentMeans(job, assigned, positive, options);
  t.strictSame(rowsOf(anchors.roots).slice(1), rowsOf(positive.roots).slice(1));
  t.strictSame(rowsOf(anchors.parts[0]).slice(2), rowsOf(positive.parts[0]).slice(2));
  t.strictNotSame(rowsOf(anchors.roots)[0], rowsOf(positive.roots)[0]);
});

for (const regression of ['joint', 'mixture']) {
  t.test(`the ${regression} regression is eq. 4 at the least penalised squares`, async (t) => {
    const basis = { regression, objective: 'sum', positive, negative };
    const ridge = 2;
    const fitted = await fitRegression(job, splits, basis, geometry, { basisWidth: 1, ridge });
    const weights = rowsOf(fitted.weights);

    const rows = splits.flatMap((split) =>
      Array.from(rootsOf(split), (root, at) => {
        const sides = [positive, negative].map((one) =>
          distancesOf(split.scene, root, geometry, one),
        );
        const costs = sides[0].map(sum);
        const group = regression === 'joint' ? 0 : costs.indexOf(Math.min(...costs));
        const seen = sides.flatMap((side) => (regression === 'joint' ? side.flat() : side[group]));
        const values = seen.map((distance) => Math.exp(-distance / fitted.width));
        const score = dot([...values, 1], weights[group]);
        return { group, values, score, error: score - Number(at < split.positives.length) };
      }),
    );
    const classifier = { ...basis, ...fitted };
    const scores = splits.map((split) =>
      regress(contextFor(job.backend), cloudsIn(split.scene, geometry), classifier, rootsOf(split)),
    );
    near(
      t,
      scores,
      rows.map(({ score }) => score),
      1e-4,
      'the scores',
    );

    for (const [group, own] of weights.entries()) {
      const members = rows.filter((row) => row.group === group);
      const meanOf = (value) => sum(members.map(value)) / members.length;
      const columns = times(own.length - 1, Number);
      const variances = columns.map(
        (col) =>
          meanOf(({ values }) => values[col] ** 2) - meanOf(({ values }) => values[col]) ** 2,
      );
      // The constant's own row acts where Φ is that of the mean distance.
      const slopeOf = (col) =>
        sum(members.map((row) => row.error * (row.values[col] - Math.exp(-1))));
      const slopes = columns.map((col) => slopeOf(col) + ridge * sum(variances) * own[col]);
      near(
        t,
        slopes,
        columns.map(() => 0),
        1e-3,
        `the gradient of regression ${group}`,
      );
    }
  });
}
