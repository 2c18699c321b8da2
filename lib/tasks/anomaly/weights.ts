// Weighs each detector by how well it shows simulated flaws in good images that it has not seen.

import { clamp, mean, quantile, range } from '../../base/matrix.js';
import { Random, seedFor } from '../../base/random.js';
import type { Context } from '../../runtime/context.js';
import { type Shared, unpack } from '../../runtime/shared.js';
import type { ScoreMap } from '../../scoring/maps.js';
import { aligned } from './alignment.js';
import { Cells } from './cells.js';
import { type Feature, LEVELS } from './features.js';
import { type Area, withFlaws } from './flaws.js';
import { peakOf } from './lattice.js';
import { cellOf, detectorMap } from './maps.js';
import type { AnomalyModel } from './model.js';
import { defineSceneOperation, type Scene } from './scene.js';

/** What one detector made of one image. */
export interface Trial {
  /** The highest score of the image as it is. */
  peak: number;
  /** For each flaw: the highest score in its area, without it and with it. */
  before: number[];
  after: number[];
}

/** The highest value at the points in or beside an area. */
function peakWithin({ data, rows, cols, x, y, stepX, stepY }: ScoreMap, area: Area): number {
  const [left, right] = [
    Math.floor((area.xmin - x) / stepX),
    Math.ceil((area.xmax - x) / stepX),
  ].map((col) => clamp(col, 0, cols - 1));
  const [top, bottom] = [
    Math.floor((area.ymin - y) / stepY),
    Math.ceil((area.ymax - y) / stepY),
  ].map((row) => clamp(row, 0, rows - 1));
  let peak = 0;
  for (let row = top; row <= bottom; row++) {
    for (let col = left; col <= right; col++) peak = Math.max(peak, data[row * cols + col]);
  }
  return peak;
}

function peaksOf(context: Context, { detectors }: AnomalyModel, scene: Scene, areas: Area[]) {
  const cells = new Cells(context, scene);
  return detectors.map((detector) => {
    const map = detectorMap(cells, detector);
    return { peak: peakOf(map), within: areas.map((area) => peakWithin(map, area)) };
  });
}

/** Enough for their large ones to overlap only now and then. */
export const FLAWS_PER_COPY = 3;

interface Trying {
  model: Shared<AnomalyModel>;
  /** How many flawed copies of each image are scored. */
  copies: number;
  seed: number;
}

export const tryFlaws = defineSceneOperation(
  import.meta.url,
  'trial',
  ({ model }: Trying) => unpack(model).preparation,
  (context, original, settings, { sample }): Trial[] => {
    const model = unpack(settings.model);
    const scene = aligned(context, original, model.alignment);
    const random = new Random(seedFor(settings.seed, sample.index));
    const copies = range(settings.copies).map(() => {
      const { flawed, areas } = withFlaws(scene, FLAWS_PER_COPY, random);
      return { areas, peaks: peaksOf(context, model, flawed, areas) };
    });
    return peaksOf(
      context,
      model,
      scene,
      copies.flatMap(({ areas }) => areas),
    ).map(({ peak, within }, detector) => ({
      peak,
      before: within,
      after: copies.flatMap(({ peaks }) => peaks[detector].within),
    }));
  },
);

/** Of a usual distance, which is 1. Scores that differ by less differ only in their rounding. */
const MIN_SPREAD = 0.02;

/** The median of good images' scores, and a robust measure of how far they stray above it. */
function spreadOf(scores: number[]) {
  const [low, median, high] = [0.15, 0.5, 0.85].map((share) => quantile(scores, share));
  return { median, spread: Math.max((high - low) / 2, MIN_SPREAD * Math.max(median, 1)) };
}

/** How much a flaw raises the chance that its area outscores a whole good image. From 0 to 1. */
function sensitivityOf(trials: Trial[]): number {
  const peaks = trials.map(({ peak }) => peak);
  const chance = (scores: number[]) =>
    mean(scores.map((score) => peaks.filter((peak) => peak < score).length / peaks.length));
  const [before, after] = [
    chance(trials.flatMap((one) => one.before)),
    chance(trials.flatMap((one) => one.after)),
  ];
  return Math.max(after - before, 0) / (1 - before);
}

/** Sharpens the preference for sensitive detectors, since a dull one adds only noise to a sum. */
const SHARPNESS = 4;

/** A detector with less than this share of the best one's trust is dropped. */
const MIN_TRUST = 0.15;

/** Small cells take most of the time. Of their detectors of one size and plane, only the best are kept. */
const SMALL_CELLS = { maxSide: 8, kept: 2 };

/** The best detector of each stream and plane keeps this trust, for the flaws that only it can see. */
const STREAM_TRUST = 0.3;

/** A higher level's trust is its sensitivity over level 0's, within these bounds. */
const LEVEL_TRUST = { min: 0.3, max: 1.5 };

/** Keeps a ratio of sensitivities near 1 where neither is measurable. */
const MIN_SENSITIVITY = 0.01;

/**
 * `trials` has those of each image. Returns each detector's weight within its level, which is zero
 * if it is dropped, and how far each level is trusted.
 */
export function weigh(features: Feature[], trials: Trial[][]) {
  const tried = features.map((feature, index) => {
    const own = trials.map((image) => image[index]);
    const sensitivity = sensitivityOf(own) + MIN_SENSITIVITY;
    return { ...feature, sensitivity, ...spreadOf(own.map(({ peak }) => peak)) };
  });
  const bestOf = (some: typeof tried) =>
    some.reduce((best, next) => (next.sensitivity > best.sensitivity ? next : best));
  const levels = range(LEVELS).map((level) => tried.filter((one) => one.level === level));
  const best = levels.map((own) => bestOf(own).sensitivity);
  const weights = tried.map((one) => {
    const betters = levels[one.level].filter(
      (other) =>
        other.plane === one.plane &&
        cellOf(other) === cellOf(one) &&
        other.sensitivity > one.sensitivity,
    );
    const isSpare = cellOf(one) <= SMALL_CELLS.maxSide && betters.length >= SMALL_CELLS.kept;
    const earned = isSpare ? 0 : (one.sensitivity / best[one.level]) ** SHARPNESS;
    const ofStream = levels[one.level].filter(
      ({ stream, plane }) => stream === one.stream && plane === one.plane,
    );
    const trust = Math.max(
      earned >= MIN_TRUST ? earned : 0,
      one === bestOf(ofStream) ? STREAM_TRUST : 0,
    );
    return trust / one.spread;
  });
  return {
    weights,
    trusts: best.map((own) => clamp(own / best[0], LEVEL_TRUST.min, LEVEL_TRUST.max)),
  };
}

/** A level without any trust would start this many spreads below level 0. */
const HANDICAP = 2;

/**
 * The linear map that puts each level's scores on the scale of level 0's. An image's score is the
 * highest of them, so a level of little trust counts only where it is far from usual.
 */
export function scalesOf(scored: { levels: number[] }[], trusts: number[]) {
  const spreads = trusts.map((_, level) => spreadOf(scored.map(({ levels }) => levels[level])));
  const [base] = spreads;
  return spreads.map(({ median, spread }, level) => {
    const gain = (trusts[level] * base.spread) / spread;
    return {
      gain,
      offset: base.median - gain * median - HANDICAP * (1 - trusts[level]) * base.spread,
    };
  });
}
