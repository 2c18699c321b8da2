// The threshold, from the scores of good images that were held out.

import { quantile } from '../../base/matrix.js';
import { counted, percent } from '../../base/wording.js';
import type { GroupedExample } from '../../datasets/groups.js';
import { nameOf } from '../../images/example.js';

/** The tail is fitted between these quantiles, so that a few bad images cannot move it. */
const TAIL = { from: 0.5, to: 0.9 };

/** Scores that hardly differ say nothing of the tail. Its scale is at least this. */
const MIN_SCALE = 0.03;

/**
 * The score that a share of good images exceed, if the logarithms of their scores have an
 * exponential tail. The maximum of many patches' scores tends to that.
 */
function extrapolated(scores: number[], share: number): number {
  const [from, to] = [TAIL.from, TAIL.to].map((own) => Math.log(quantile(scores, own)));
  const scale = Math.max((to - from) / Math.log((1 - TAIL.from) / (1 - TAIL.to)), MIN_SCALE);
  return Math.exp(from + scale * Math.log((1 - TAIL.from) / share));
}

/** An image is an outlier if a clean set of this size has only this chance of holding its like. */
const OUTLIER_CHANCE = 0.1;

/** The exponent widens the tail by about the standard error of its scale, which is 1.5 / √n of it. */
const limitOf = (scores: number[]) =>
  extrapolated(scores, (OUTLIER_CHANCE / scores.length) ** (1 + 1.5 / Math.sqrt(scores.length)));

/** An image that scores this many times the limit of the lower ones is not among them. */
const GAP = 2;

/**
 * The tail is fitted to a set that starts as the lower half, and grows until it meets a gap. So
 * glaring defects cannot hide in it, even if they are many.
 */
export function outlierLimit(scores: number[]): number {
  const upTo = (limit: number) => scores.filter((score) => score <= limit);
  let kept = upTo(quantile(scores, 0.5));
  for (;;) {
    const more = upTo(GAP * limitOf(kept));
    if (more.length <= kept.length) return limitOf(kept);
    kept = more;
  }
}

/** The fewest independent images of which the highest score promises a false-reject rate. */
export const imagesNeeded = (rate: number) => Math.ceil(1 / rate - 1 - 1e-9);

/**
 * A new good image is as likely to take any rank among the held-out ones. So it exceeds the k-th
 * highest of n with a chance of k / (n + 1), whatever their distribution. With too few independent
 * images for that, the fitted tail may raise the threshold.
 */
export function thresholdFor(scores: number[], independent: number, rate: number): number {
  const rank = Math.max(Math.floor(rate * (scores.length + 1) + 1e-9), 1);
  const ranked = scores.toSorted((a, b) => b - a)[rank - 1];
  return independent >= imagesNeeded(rate) ? ranked : Math.max(ranked, extrapolated(scores, rate));
}

/** `heldOut.outliers` has them all. */
const MAX_NAMED = 20;

function outlierWarning(names: string[]): string {
  const more = names.length > MAX_NAMED ? `, and ${names.length - MAX_NAMED} more` : '';
  return `Training left out ${counted(names.length, 'image')} unlike the others. Check for defects in ${names.slice(0, MAX_NAMED).join(', ')}${more}.`;
}

function scarcityWarning(independent: number, images: number, rate: number): string {
  const needed = counted(imagesNeeded(rate), independent < images ? 'group' : 'good image');
  return (
    `There are too few images to promise a false-reject rate of ${percent(rate)}: that takes ${needed}, ` +
    `and ${independent} can promise only ${percent(1 / (independent + 1))}. The threshold is an estimate.`
  );
}

/** Sets the outliers aside, and chooses the threshold on the rest. */
export function chooseThreshold(
  warn: (message: string) => void,
  scored: { example: GroupedExample; score: number }[],
  rate: number,
) {
  const ranked = scored.toSorted((a, b) => b.score - a.score);
  const limit = outlierLimit(ranked.map(({ score }) => score));
  const outliers = ranked.filter(({ score }) => score > limit).map(({ example }) => example);
  const names = outliers.map((example) => nameOf(example, 0));
  if (names.length > 0) warn(outlierWarning(names));

  const good = ranked.slice(outliers.length);
  const scores = good.map(({ score }) => score);
  const independent = new Set(good.map(({ example }) => example.group ?? example)).size;
  if (independent < imagesNeeded(rate)) warn(scarcityWarning(independent, good.length, rate));
  const threshold = thresholdFor(scores, independent, rate);
  const falseRejectRate = scores.filter((score) => score > threshold).length / scores.length;
  return {
    threshold,
    outliers,
    heldOut: { images: good.length, falseRejectRate, outliers: names },
  };
}
