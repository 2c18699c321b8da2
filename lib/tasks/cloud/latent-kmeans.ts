// L-KMEANS(K, M) (eq. 7): k-means in which each cloud first picks its configuration for each
// anchor. Assigning, picking and taking means each lower the same squared cost, so it never rises.

import { type Anchors, anchorsEach } from '../../backend/backend.js';
import { type Matrix, sum, takeRows, zeros } from '../../base/matrix.js';
import { centresOf } from '../../learn/codes.js';
import { seedCentres } from '../../learn/seeding.js';
import type { Job } from '../../runtime/job.js';
import { defineOperation } from '../../runtime/operation.js';
import { type Shared, sharing, stackRows, unpack } from '../../runtime/shared.js';
import { type Assigned, type Contributions, moveAnchors, scatterAnchors } from './anchors.js';
import { type CloudGeometry, cloudsIn, type Members } from './scenes.js';
import { assignModels, nearestAmong, type Objective, searchAll, searchOwn } from './search.js';

interface LatentOptions {
  geometry: CloudGeometry;
  objective: Objective;
  /** M, the number of anchors in each model. */
  configurations: number;
  iterations: number;
  seed: number;
}

interface LatentFit {
  anchors: Anchors;
  /** The cost before each update. */
  history: number[];
}

interface Step {
  anchors: Shared<Anchors>;
  options: LatentOptions;
}

const assignScene = defineOperation(
  import.meta.url,
  'assign',
  (context, { scene, roots, options, ...input }: Step & Members): Int32Array => {
    const anchors = unpack(input.anchors);
    const distances = searchAll(context, cloudsIn(scene, options.geometry), anchors);
    return assignModels(distances, roots, anchorsEach(anchors), options.objective);
  },
);

/** Gives each cloud its cheapest model. */
export async function assignAll(
  job: Job,
  given: Anchors,
  members: Members[],
  options: LatentOptions,
): Promise<Assigned[]> {
  const models = await sharing(given, (anchors) =>
    job.all(
      assignScene,
      members.map((one) => ({ ...one, anchors, options })),
    ),
  );
  return members.map((one, index) => ({ ...one, models: models[index] }));
}

const pickConfigurations = defineOperation(
  import.meta.url,
  'pick',
  (context, input: Step & Assigned): { contributions: Contributions[]; cost: number } => {
    const { scene, roots, models, options } = input;
    const clouds = cloudsIn(scene, options.geometry);
    const { distances, choices } = searchOwn(context, clouds, unpack(input.anchors), input);
    const { data, cols: each } = distances;
    // The (cloud, anchor) pairs that count towards the cost, as indices into `distances`.
    const pairs =
      options.objective === 'sum'
        ? Int32Array.from(data.keys())
        : roots.map((_, row) => nearestAmong(data, row * each, each));
    const rows = pairs.map((pair) => models[Math.floor(pair / each)] * each + (pair % each));
    const parts = choices.map((chosen) => ({ rows, nodes: pairs.map((pair) => chosen[pair]) }));
    return {
      contributions: [{ rows: models, nodes: roots }, ...parts],
      cost: pairs.reduce((total, pair) => total + data[pair], 0),
    };
  },
);

/** The relative decrease of the cost at which to stop. */
const TOLERANCE = 2e-3;

/** `reassign` is absent where the clouds keep their models. */
async function iterate(
  job: Job,
  start: Anchors,
  first: Assigned[],
  options: LatentOptions,
  reassign?: (anchors: Anchors) => Promise<Assigned[]>,
): Promise<LatentFit> {
  const history: number[] = [];
  let anchors = await job.run(scatterAnchors, { anchors: start, assigned: first, ...options });
  while (history.length < options.iterations) {
    const assigned = (await reassign?.(anchors)) ?? first;
    const picks = await sharing(anchors, (shared) =>
      job.all(
        pickConfigurations,
        assigned.map((one) => ({ ...one, anchors: shared, options })),
      ),
    );
    const contributions = picks.map((one) => one.contributions);
    anchors = await moveAnchors(job, anchors, assigned, contributions);
    const cost = sum(picks.map((one) => one.cost));
    const fall = (history.at(-1) ?? Number.POSITIVE_INFINITY) - cost;
    history.push(cost);
    if (fall <= TOLERANCE * cost) break;
  }
  return { anchors, history };
}

const assignByRoots = defineOperation(
  import.meta.url,
  'assign by roots',
  (context, { scene, roots, centres }: Members & { centres: Matrix }) => {
    const rows = takeRows(scene.nodes, roots);
    const models = new Int32Array(rows.rows);
    context.backend.nearest(centresOf(context, centres, rows), rows, models);
    return models;
  },
);

/** L-KMEANS(K, M) on some clouds. It starts from k-means++ on their roots. */
export async function latentKMeans(
  job: Job,
  members: Members[],
  count: number,
  options: LatentOptions,
): Promise<LatentFit> {
  const all = await stackRows(members.map(({ scene, roots }) => takeRows(scene.nodes, roots)));
  const centres = await seedCentres(job, all, count, options.seed);
  const models = await job.all(
    assignByRoots,
    members.map((one) => ({ ...one, centres })),
  );
  const assigned = members.map((one, index) => ({ ...one, models: models[index] }));
  const anchors = count * options.configurations;
  const parts = options.geometry.architecture.map(() => zeros(anchors, all.cols));
  return iterate(job, { roots: centres, parts }, assigned, options, (current) =>
    assignAll(job, current, members, options),
  );
}

/** L-KMEANS(1, M) on the clouds of each model, all at once. A model with none keeps `fallback`. */
export const latentMeans = (
  job: Job,
  assigned: Assigned[],
  fallback: Anchors,
  options: LatentOptions,
) => iterate(job, fallback, assigned, options);
