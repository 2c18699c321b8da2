// The features that training tries, for images of some size.

import { SUBSPACE_RANK } from '../../backend/backend.js';
import { clamp, FLOATS_PER_MEGABYTE, type Matrix, range, sum } from '../../base/matrix.js';
import type { Size } from '../../images/pixels.js';

import { KEY_LENGTH } from '../../learn/routing.js';
import { MIN_CELLS } from './cells.js';
import { BINS, type Feature, strideOf } from './features.js';
import { cellOf } from './maps.js';
import type { PlacedFeature } from './model.js';
import { countPlanes } from './scene.js';
import type { Survey } from './survey.js';

/**
 * At each level: how far apart the two sides of an image are, in standard deviations of its
 * features. A neighbourhood is compared only with those at its own place.
 */
const POSITION_WEIGHTS = [9, 60, 0];

/** The largest cells that are tried number this many along the image. */
const MIN_CELLS_ALONG = 8;

/** Words are counted on the finest layer that has at most this many cells. */
const MAX_COUNTED_CELLS = 2 ** 15;

function placed(feature: Feature, { width, height }: Size): PlacedFeature {
  const weight = feature.isInvariant
    ? 0
    : POSITION_WEIGHTS[feature.level] / Math.max(width, height);
  return { ...feature, position: { x: weight * width, y: weight * height } };
}

export function planPatches({
  size,
  reading: { preparation },
  isInvariant,
}: Survey): PlacedFeature[] {
  const { width, height } = size;
  const largest = Math.min(
    Math.max(width, height) / MIN_CELLS_ALONG,
    Math.min(width, height) / MIN_CELLS,
  );
  const features: Feature[] = [];
  const add = (stream: Feature['stream'], plane: number, layer: number, pooling: number) => {
    const feature = { stream, plane, layer, pooling, level: 0, isInvariant };
    if (layer + pooling === 0 || cellOf(feature) <= largest) features.push(feature);
  };
  for (const layer of range(Math.ceil(Math.log2(width)))) {
    add('colour', 0, layer, 0);
    for (const plane of range(countPlanes(preparation).greys)) {
      for (const pooling of [0, 1, 2]) add('gradients', plane, layer, pooling);
      // Without its contrast, the finest layer is mostly noise.
      if (layer > 0) add('shape', plane, layer, 0);
    }
  }
  return features.map((feature) => placed(feature, size));
}

/** About how many nodes a feature has in an image. */
export const nodesOf = (feature: Feature, side: number, { width, height }: Size) =>
  [(width * height) / (cellOf(feature) * strideOf(feature, side)) ** 2, BINS ** 2, 1][
    feature.level
  ];

/** The patches whose words the higher levels count. */
export function countedPatches(patches: PlacedFeature[], size: Size) {
  const candidates = patches.filter(({ stream, pooling }) => stream !== 'shape' && pooling === 0);
  const { layer } =
    candidates.find((one) => size.width * size.height <= MAX_COUNTED_CELLS * cellOf(one) ** 2) ??
    candidates[0];
  return candidates.filter((one) => one.layer === layer);
}

export const planHigherLevels = (counted: Feature[], size: Size) =>
  counted.flatMap((feature) => [1, 2].map((level) => placed({ ...feature, level }, size)));

const MAX_WORDS = 512;

/** A word needs about this many rows for its axes. */
const ROWS_PER_WORD = 200;

/** What all the mixtures together may take, in numbers. */
const MAX_PARAMETERS = 18 * FLOATS_PER_MEGABYTE;

/** How many words each feature gets for its rows. If the model would be too large, the most get fewer. */
export function wordsFor(tables: Matrix[]): number[] {
  const within = (limit: number) =>
    tables.map(({ rows }) => clamp(Math.floor(rows / ROWS_PER_WORD), 1, limit));
  const sizeOf = (words: number[]) =>
    sum(
      tables.map(
        ({ cols }, index) => (words[index] + 1) * (cols * (SUBSPACE_RANK + 1) + KEY_LENGTH + 2),
      ),
    );
  let limit = MAX_WORDS;
  while (limit > 1 && sizeOf(within(limit)) > MAX_PARAMETERS) limit--;
  return within(limit);
}
