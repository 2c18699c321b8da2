// IoU and Dice, over all the labelled pixels of a test set.

import { meanOfKnown, sum } from '../base/matrix.js';
import { VOID_PIXEL } from '../datasets/annotations/label-map.js';
import { byClass } from './maps.js';

/** For each class, how many of an image's pixels have it, were given it, and both. */
export type PixelOverlap = Map<string, { truth: number; given: number; both: number }>;

/** Both are label maps of one size, in which i is `classes[i - 1]`. Void pixels are left out. */
export function overlapOf(
  labels: Uint8Array,
  mask: Uint8Array,
  classes: readonly string[],
): PixelOverlap {
  const [truth, given, both] = [0, 1, 2].map(() => new Float64Array(classes.length + 1));
  for (let at = 0; at < labels.length; at++) {
    const label = labels[at];
    if (label === VOID_PIXEL) continue;
    truth[label]++;
    given[mask[at]]++;
    if (label === mask[at]) both[label]++;
  }
  return new Map(
    classes.map((label, index) => [
      label,
      { truth: truth[index + 1], given: given[index + 1], both: both[index + 1] },
    ]),
  );
}

export interface PixelFigures {
  /** Over the classes that any pixel has or was given, without the background. Null if none. */
  meanIou: number | null;
  meanDice: number | null;
  /** `pixels` is how many have the class. */
  pixelsByClass: Record<string, { pixels: number; iou: number | null; dice: number | null }>;
}

export function pixelFigures(images: PixelOverlap[], classes: string[]): PixelFigures {
  const figures = classes.map((label) => {
    const [truth, given, both] = (['truth', 'given', 'both'] as const).map((kind) =>
      sum(images.map((image) => image.get(label)?.[kind] ?? 0)),
    );
    const total = truth + given;
    return {
      pixels: truth,
      iou: total > 0 ? both / (total - both) : null,
      dice: total > 0 ? (2 * both) / total : null,
    };
  });
  return {
    meanIou: meanOfKnown(figures.map(({ iou }) => iou)),
    meanDice: meanOfKnown(figures.map(({ dice }) => dice)),
    pixelsByClass: byClass(classes, (index) => figures[index]),
  };
}
