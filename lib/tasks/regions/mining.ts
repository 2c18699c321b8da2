// Trains the region classifier within a budget of rows. An image with more regions than its share
// is subsampled. For small objects, hard negative mining then adds the worst of the rest.

import type { Affine } from '../../backend/backend.js';
import {
  argMax,
  FLOATS_PER_MEGABYTE,
  joinRows,
  type Matrix,
  range,
  rowOf,
  takeRows,
} from '../../base/matrix.js';
import { Random, seedFor } from '../../base/random.js';
import { readGroundTruth } from '../../datasets/annotations/ground-truth.js';
import { vectorLength } from '../../features/levels.js';
import { framesOf } from '../../features/nodes.js';
import { type Box, type Example, isAnnotated, nameOf } from '../../images/example.js';
import type { ImageLimits } from '../../images/limits.js';
import type { Run } from '../../images/run.js';
import { defineStripOperation } from '../../images/strips.js';
import { scaleToOriginal } from '../../images/working.js';
import { FOLDS } from '../../learn/folds.js';
import { project } from '../../learn/projection.js';
import type { SvmSettings } from '../../learn/settings.js';
import { learnClassifier } from '../../learn/svm/classifier.js';
import { TrainingSetBuilder } from '../../learn/svm/training-set.js';
import { move } from '../../runtime/operation.js';
import { type Shared, sharing, unpack } from '../../runtime/shared.js';
import { type Labelling, labelSites, objectsWithoutSites } from '../../scoring/sites.js';
import { levelColumnsOf } from '../shared/head.js';
import {
  describeRegions,
  type RegionCoder,
  regionEncoder,
  regionGrid,
  regionStripLayout,
} from './regions.js';

/** More rows than this make training slow, and the classifier no better. */
const MAX_ROWS = { byCentre: 120_000, byOverlap: 24_000 };

/** The share of the rows that positives may take. Negatives are more varied, and get the rest. */
const POSITIVE_SHARE = 0.4;

/** The rounds of mining. Each may add as many negatives as were sampled. */
const ROUNDS = 2;

/** A negative that scores less is too easy to be worth mining. */
const MIN_HARD_SCORE = -3;

/** The regions that have given a row already, by the index of their image. */
type Taken = Map<number, Set<number>>;

interface Pass {
  model: Shared<RegionCoder & { labelling: Labelling; miner?: Affine; taken: Taken }>;
  limits: ImageLimits;
  /** How many rows an image may give. A fraction is rounded up or down at random. */
  quotas: { positives: number; negatives: number };
  seed: number;
}

/** The regions of an image that a pass looks at, in rising order. */
interface Choice {
  sites: Int32Array;
  labels: Map<number, string>;
  /** How many of them it may keep. */
  maxRows: number;
  /** Whether negatives were left out. */
  isSampled: boolean;
  /** The objects that gave no region its label. */
  lost: Box[];
}

interface Found {
  rows: Matrix;
  sites: number[];
  scores: number[];
}

/** The `maxRows` regions with the highest scores, in their original order. */
function hardest({ rows, sites, scores }: Found, maxRows: number): Found {
  const ranked = range(sites.length).sort((a, b) => scores[b] - scores[a]);
  const kept = ranked.slice(0, maxRows).sort((a, b) => a - b);
  const taken = takeRows(rows, kept);
  move(taken.data);
  return { rows: taken, sites: kept.map((at) => sites[at]), scores: kept.map((at) => scores[at]) };
}

const gatherRegions = defineStripOperation(import.meta.url, 'gather regions', {
  preparation: ({ model }: Pass) => unpack(model).encoder.preparation,

  layout: (size, { model }) => regionStripLayout(unpack(model), size),

  async plan(image, sample, { model: shared, limits, quotas, seed }): Promise<Choice> {
    const model = unpack(shared);
    const { labelling, miner, taken } = model;
    const groundTruth = await readGroundTruth(sample, image.original, labelling.masks, limits);
    const frames = framesOf([regionGrid(image.size, model.regions)], scaleToOriginal(image));
    const labelled = labelSites(frames, groundTruth, labelling);
    const [positives, negatives] = [true, false].map((isPositive) =>
      labelled.sites.filter((_, index) => (labelled.labels[index] !== undefined) === isPositive),
    );
    const random = new Random(seedFor(seed, sample.index));
    const whole = (quota: number) => Math.floor(quota + random.next());
    const draw = (sites: number[], quota: number) =>
      Array.from(random.choose(whole(quota), sites.length), (index) => sites[index]);
    const sites = miner
      ? negatives.filter((site) => !taken.get(sample.index)?.has(site))
      : [...draw(positives, quotas.positives), ...draw(negatives, quotas.negatives)];
    const named = labelled.sites.flatMap((site, index) => {
      const label = labelled.labels[index];
      return label === undefined ? [] : [[site, label] as const];
    });
    return {
      sites: Int32Array.from(sites).sort(),
      labels: new Map(named),
      maxRows: miner ? whole(quotas.negatives) : sites.length,
      isSampled: negatives.length > quotas.negatives,
      lost: miner ? [] : objectsWithoutSites(frames, groundTruth, labelling, labelled),
    };
  },

  strip(context, image, { plan, ...pass }): Found {
    const model = unpack(pass.model);
    const { first, rows } = describeRegions(context, model, image);
    const own = Array.from(plan.sites.filter((site) => site >= first && site < first + rows.rows));
    const all = model.miner && project(context, model.miner, rows);
    const scoreOf = (site: number) => {
      const scores = all ? rowOf(all, site - first) : [0];
      return scores[argMax(scores)];
    };
    const sites = own.filter((site) => scoreOf(site) > MIN_HARD_SCORE);
    return hardest(
      {
        rows: takeRows(
          rows,
          sites.map((site) => site - first),
        ),
        sites,
        scores: sites.map(scoreOf),
      },
      plan.maxRows,
    );
  },

  join(_context, parts, _image, { plan: { labels, maxRows, isSampled, lost } }) {
    const all = {
      rows: joinRows(parts.map(({ rows }) => rows)),
      sites: parts.flatMap(({ sites }) => sites),
      scores: parts.flatMap(({ scores }) => scores),
    };
    const { rows, sites } = hardest(all, maxRows);
    return { rows, sites, labels: sites.map((site) => labels.get(site)), isSampled, lost };
  },
});

function reportLost(run: Run, lost: { name: string; box: Box }[]): void {
  if (lost.length === 0) return;
  const [{ name, box }] = lost;
  const place = [box.xmin, box.ymin, box.xmax, box.ymax].map(Math.round).join();
  run.warn(
    `No region took the label of ${lost.length} of the annotations, such as ${box.label} at ${place} in ` +
      `${name}. A smaller \`regionStride\`, or \`labelBy\` overlap, would catch them.`,
  );
}

/** `examples` are in random order. The fold scorers each leave out the images of one fold. */
export async function learnRegionClassifier(
  run: Run,
  settings: SvmSettings,
  { examples, folds }: { examples: Example[]; folds: number[] },
  model: RegionCoder & { labelling: Labelling },
) {
  const { memory, seed } = settings;
  const encoder = regionEncoder(model);
  const budget = Math.min(
    Math.floor((memory * FLOATS_PER_MEGABYTE) / vectorLength(encoder)),
    MAX_ROWS[model.labelling.byOverlap ? 'byOverlap' : 'byCentre'],
  );
  const annotated = examples.filter(isAnnotated).length;
  const rounds = model.labelling.byOverlap ? ROUNDS : 0;
  const quotas = {
    positives: (POSITIVE_SHARE * budget) / Math.max(annotated, 1),
    negatives: ((1 - POSITIVE_SHARE) * budget) / (examples.length * (rounds + 1)),
  };

  const advice = '. If masks number their objects, give `instances`';
  await using builder = new TrainingSetBuilder(run.job, levelColumnsOf(encoder), memory, advice);
  const taken: Taken = new Map();
  /** Returns whether any negatives were left out. */
  const gather = (stage: string, miner?: Affine) =>
    sharing({ ...model, miner, taken }, async (shared) => {
      const lost: { name: string; box: Box }[] = [];
      let isSampled = false;
      const pass = { model: shared, quotas, seed: seedFor(seed, stage) };
      for await (const { index, example, value } of run.mapImages(
        stage,
        gatherRegions,
        examples,
        pass,
      )) {
        await builder.add(value.rows, value.labels, folds[index]);
        if (rounds > 0) taken.set(index, new Set([...(taken.get(index) ?? []), ...value.sites]));
        for (const box of value.lost) lost.push({ name: nameOf(example, index), box });
        isSampled ||= value.isSampled;
      }
      reportLost(run, lost);
      return isSampled;
    });

  const isSampled = await gather('encoding regions');
  for (let round = 1; isSampled && round <= rounds; round++) {
    const { classifier } = await learnClassifier(
      run,
      settings,
      await builder.finish('region', true),
    );
    await gather(`mining negatives, round ${round}`, classifier.scorer);
  }
  return await learnClassifier(run, settings, await builder.finish('region', true), FOLDS);
}
