// The threshold that keeps false alarms to a rate.

import { argMax, mean } from '../base/matrix.js';
import type { Matches } from './matching.js';

/** The share of the objects that may be given up for a wider margin above the false alarms. */
const SPARED = 0.02;

/**
 * The threshold for a rate of false alarms, from held-out images. Their count is a Poisson sample,
 * so it allows one standard deviation fewer than the rate would. The threshold lies halfway between
 * the first false alarm that is refused and the weakest objects above it.
 */
export function chooseThreshold(images: Matches[], perImage: number): number {
  const expected = perImage * images.length;
  const allowed = Math.max(Math.floor(expected - Math.sqrt(expected)), 0);
  const alarms = images.flatMap(({ falseAlarms }) => falseAlarms).sort((a, b) => b - a);
  const refused = alarms[allowed] ?? 0;
  const above = images
    .flatMap(({ objects }) => objects.map(({ score }) => score))
    .filter((score) => score > refused)
    .sort((a, b) => a - b);
  return above.length > 0 ? (refused + above[Math.floor(SPARED * above.length)]) / 2 : refused + 1;
}

/** The share of the objects that one image must cost, to be pointed out. */
const COSTLY = 0.1;

/** The image whose false alarms alone raise the threshold above many objects, if there is one. */
export function costliestImage(images: Matches[], perImage: number) {
  const recallWith = (some: Matches[]) => {
    const threshold = chooseThreshold(some, perImage);
    const scores = images.flatMap(({ objects }) => objects.map(({ score }) => score));
    return mean(scores.map((score) => Number(score >= threshold)));
  };
  const index = argMax(images.map(({ falseAlarms }) => falseAlarms[0] ?? 0));
  const recall = recallWith(images);
  const without = recallWith(
    images.map((one, at) => (at === index ? { ...one, falseAlarms: [] } : one)),
  );
  return without - recall >= COSTLY ? { index, recall, without } : undefined;
}
