// Weighs each detector by how well it shows simulated flaws in good images that it has not seen.

import { clamp, mean, quantile, range } from '../../base/matrix.js';
import { Random, seedFor } from '../../base/random.js';
import type { Context } from '../../runtime/context.js';
import { type Shared, unpack } from '../../runtime/shared.js';
import type { ScoreMap } from '../../scoring/maps.js';
import { aligned } from './alignment.js';
import { Cells } from './cells.js';
import type { Feature } from './features.js';
import { type Area, withFlaws } from './flaws.js';
import { detectorMap, peakOf } from './maps.js';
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

/** The median of good images' scores, and a robust measure of how far they stray above it. */
export function spreadOf(scores: number[]) {
  const [low, median, high] = [0.15, 0.5, 0.85].map((share) => quantile(scores, share));
  return { median, spread: Math.max((high - low) / 2, 0.02 * median, 1e-3) };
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
const SHARPNESS = Number(process.env.SHARP ?? 4);

/** A detector with less than this share of the best one's trust is dropped. */
const MIN_TRUST = Number(process.env.MINT ?? 0.15);

/** The best detector of each stream and plane keeps this trust, for the flaws that only it can see. */
const STREAM_TRUST = Number(process.env.STRT ?? 0.3);

/**
 * `trials` has those of each image. Returns each detector's weight within its level, which is zero
 * if it is dropped, and its sensitivity.
 */
export function weigh(features: Feature[], trials: Trial[][]) {
  const tried = features.map((feature, index) => {
    const own = trials.map((image) => image[index]);
    return {
      ...feature,
      sensitivity: sensitivityOf(own),
      ...spreadOf(own.map(({ peak }) => peak)),
    };
  });
  const weights = tried.map((one) => {
    const rivals = tried.filter(({ level }) => level === one.level);
    const bestOf = (some: typeof tried) =>
      some.reduce((best, next) => (next.sensitivity > best.sensitivity ? next : best));
    const earned = (one.sensitivity / bestOf(rivals).sensitivity) ** SHARPNESS;
    const isBestOfStream =
      one ===
      bestOf(rivals.filter(({ stream, plane }) => stream === one.stream && plane === one.plane));
    const trust = Math.max(earned >= MIN_TRUST ? earned : 0, isBestOfStream ? STREAM_TRUST : 0);
    if (process.env.AD)
      console.error(
        one.level,
        one.stream,
        one.layer,
        one.pooling,
        one.sensitivity.toFixed(2),
        trust.toFixed(2),
        one.median.toFixed(2),
        one.spread.toFixed(2),
      );
    return trust / one.spread;
  });
  const best = range(3).map((level) =>
    Math.max(...tried.map((one) => (one.level === level ? one.sensitivity : 0))),
  );
  const trusts = best.map((own, level) =>
    level === 0 ? 1 : Number(process.env.T1 ?? 0.7) * clamp((own / best[0]) ** 2 || 0, 0.2, 1),
  );
  if (process.env.AD) console.error(trusts);
  return { weights, trusts };
}
