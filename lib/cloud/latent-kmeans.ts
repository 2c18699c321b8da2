// L-KMEANS(K, M) (eq. 7): k-means in which each cloud first picks its configuration for each
// anchor. Assigning, picking and taking means each lower the same squared cost, so it never rises.

import { argMax, type Matrix, range, rowOf, takeRows, zeros } from '../maths/matrix.js';
import { Random, seedFor } from '../maths/random.js';
import type { Context } from '../runtime/context.js';
import type { Job } from '../runtime/job.js';
import { type Shared, sharing, stackRows, unpack } from '../runtime/shared.js';
import { defineTask } from '../runtime/task.js';
import { centresOf } from '../stages/codes.js';
import { seedCentres } from '../stages/seeding.js';
import { listsOf } from './graph.js';
import { type CloudGeometry, cloudsIn, type Members } from './scenes.js';
import {
  type Anchors,
  anchorsEach,
  assignModels,
  costOf,
  type Objective,
  searchAll,
  searchOwn,
} from './search.js';

export interface LatentOptions {
  geometry: CloudGeometry;
  objective: Objective;
  /** M. */
  configurations: number;
  iterations: number;
  seed: number;
}

/** Roots, with the model of each. */
export interface Assigned extends Members {
  models: Int32Array;
}

/** Which configurations pull on which anchors. */
interface Picks {
  anchors: number[];
  /** For the root and then for each part, the node in each configuration. */
  nodes: number[][];
  cost: number;
}

interface Step {
  anchors: Shared<Anchors>;
  options: LatentOptions;
}

export const assignMembers = defineTask(
  import.meta.url,
  'assign',
  (context, input: Step & Members): Int32Array => {
    const anchors = unpack(input.anchors);
    const distances = searchAll(
      context,
      cloudsIn(input.scene, input.options.geometry),
      anchors,
      'distances',
    );
    return assignModels(
      takeRows(distances, input.roots),
      anchorsEach(anchors),
      input.options.objective,
    );
  },
);

const pickConfigurations = defineTask(
  import.meta.url,
  'pick',
  (context, input: Step & Assigned): Picks => {
    const { scene, roots, models, options } = input;
    const anchors = unpack(input.anchors);
    const each = anchorsEach(anchors);
    const groups = new Int32Array(scene.nodes.rows).fill(-1);
    for (const [index, root] of roots.entries()) groups[root] = models[index];
    const { distances, choices } = searchOwn(
      context,
      cloudsIn(scene, options.geometry),
      anchors,
      groups,
    );

    const picks: Picks = { anchors: [], nodes: range(choices.length + 1).map(() => []), cost: 0 };
    for (const root of roots) {
      picks.cost += costOf(distances.data, root * each, each, options.objective);
      const pulled =
        options.objective === 'sum'
          ? range(each)
          : [argMax(rowOf(distances, root).map((one) => -one))];
      for (const member of pulled) {
        picks.anchors.push(groups[root] * each + member);
        picks.nodes[0].push(root);
        for (const [part, chosen] of choices.entries())
          picks.nodes[part + 1].push(chosen[root * each + member]);
      }
    }
    return picks;
  },
);

/** The first picks: each root pulls one of its model's anchors, with a random configuration. */
const pickAtRandom = defineTask(
  import.meta.url,
  'pick at random',
  (
    context,
    { scene, roots, models, options, each }: Assigned & { options: LatentOptions; each: number },
  ): Picks => {
    const random = new Random(seedFor(options.seed, roots.length, scene.nodes.data[0]));
    const parts = cloudsIn(scene, options.geometry).parts.map((candidates) => {
      const { offsets, runs } = context.derived(candidates, () => listsOf(candidates));
      return Array.from(roots, (root) => {
        const own = range(offsets[root + 1] - offsets[root]).map(
          (run) => 2 * (offsets[root] + run),
        );
        const filled = own.filter((at) => runs[at] < runs[at + 1]);
        const at = filled[random.below(filled.length)];
        return at === undefined ? -1 : runs[at] + random.below(runs[at + 1] - runs[at]);
      });
    });
    return {
      anchors: Array.from(models, (model) => model * each + random.below(each)),
      nodes: [[...roots], ...parts],
      cost: 0,
    };
  },
);

interface Pulls {
  nodes: Matrix;
  anchors: number[];
  chosen: number[];
}

/** Moves each row of `old` to the mean of the first `most` nodes that pull it, if any do. */
const takeMeans = defineTask(
  import.meta.url,
  'means',
  (
    _,
    { old, pulls, shared, most }: { old: Matrix; pulls: Pulls[]; shared: number; most: number },
  ) => {
    const { cols } = old;
    const sums = new Float64Array(old.data.length);
    const counts = new Float64Array(old.rows);
    for (const { nodes, anchors, chosen } of pulls) {
      for (const [index, node] of chosen.entries()) {
        const row = Math.floor(anchors[index] / shared);
        if (counts[row] === most) continue;
        counts[row]++;
        for (let d = 0; node >= 0 && d < cols; d++)
          sums[row * cols + d] += nodes.data[node * cols + d];
      }
    }
    const data = old.data.map((value, at) => {
      const count = counts[Math.floor(at / cols)];
      return count > 0 ? sums[at] / count : value;
    });
    return { ...old, data };
  },
);

async function moveAnchors(
  job: Job,
  anchors: Anchors,
  members: Members[],
  picks: Picks[],
  most = Number.POSITIVE_INFINITY,
) {
  const inputs = [anchors.roots, ...anchors.parts].map((old, part) => ({
    old,
    pulls: picks.map((one, index) => ({
      nodes: members[index].scene.nodes,
      anchors: one.anchors,
      chosen: one.nodes[part],
    })),
    shared: part === 0 ? anchorsEach(anchors) : 1,
    most: part === 0 ? Number.POSITIVE_INFINITY : most,
  }));
  const [roots, ...parts] = await job.all(takeMeans, inputs);
  return { roots, parts };
}

/** Starts each anchor at one configuration of one of its model's clouds. */
async function scatter(
  job: Job,
  anchors: Anchors,
  assigned: Assigned[],
  options: LatentOptions,
): Promise<Anchors> {
  const each = anchorsEach(anchors);
  const picks = await job.all(
    pickAtRandom,
    assigned.map((one) => ({ ...one, options, each })),
  );
  return moveAnchors(job, anchors, assigned, picks, 1);
}

export async function assignAll(
  job: Job,
  anchors: Anchors,
  members: Members[],
  options: LatentOptions,
): Promise<Assigned[]> {
  const models = await sharing(anchors, (shared) =>
    job.all(
      assignMembers,
      members.map(({ scene, roots }) => ({ scene, roots, anchors: shared, options })),
    ),
  );
  return members.map((one, index) => ({ ...one, models: models[index] }));
}

const TOLERANCE = 2e-3;

async function iterate(
  job: Job,
  start: Anchors,
  assign: (anchors: Anchors) => Promise<Assigned[]>,
  options: LatentOptions,
) {
  const history: number[] = [];
  let anchors = start;
  while (history.length < options.iterations) {
    const assigned = await assign(anchors);
    const picks = await sharing(anchors, (shared) =>
      job.all(
        pickConfigurations,
        assigned.map((one) => ({ ...one, anchors: shared, options })),
      ),
    );
    anchors = await moveAnchors(job, anchors, assigned, picks);
    const cost = picks.reduce((total, one) => total + one.cost, 0);
    const fall = (history.at(-1) ?? Number.POSITIVE_INFINITY) - cost;
    history.push(cost);
    if (fall <= TOLERANCE * cost) break;
  }
  return { anchors, history };
}

const nearestRoots = defineTask(
  import.meta.url,
  'nearest roots',
  (context: Context, input: Members & { centres: Matrix }) => {
    const rows = takeRows(input.scene.nodes, input.roots);
    const models = new Int32Array(rows.rows);
    context.backend.nearest(centresOf(context, input.centres, rows), rows, models);
    return models;
  },
);

/** L-KMEANS(K, M) on some clouds. `history` is the cost before each update. */
export async function latentKMeans(
  job: Job,
  members: Members[],
  models: number,
  options: LatentOptions,
) {
  const all = await stackRows(members.map(({ scene, roots }) => takeRows(scene.nodes, roots)));
  const centres = await seedCentres(job, all, models, options.seed);
  const nearest = await job.all(
    nearestRoots,
    members.map((one) => ({ ...one, centres })),
  );
  const parts = options.geometry.architecture.map(() =>
    zeros(models * options.configurations, all.cols),
  );
  const assigned = members.map((one, index) => ({ ...one, models: nearest[index] }));
  const start = await scatter(job, { roots: centres, parts }, assigned, options);
  return iterate(job, start, (anchors) => assignAll(job, anchors, members, options), options);
}

/**
 * L-KMEANS(1, M) on the clouds of each model, all at once. A model that has none keeps the anchors
 * of `fallback`.
 */
export async function latentMeans(
  job: Job,
  assigned: Assigned[],
  fallback: Anchors,
  options: LatentOptions,
) {
  return iterate(
    job,
    await scatter(job, fallback, assigned, options),
    async () => assigned,
    options,
  );
}
