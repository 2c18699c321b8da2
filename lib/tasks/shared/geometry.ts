// Chooses the working size, the regions and the labelling from the sizes of the annotations.

import { clamp, mean, sum } from '../../base/matrix.js';
import { readGroundTruth } from '../../datasets/annotations/ground-truth.js';
import { isVoid } from '../../datasets/annotations/labels.js';
import { areaOf } from '../../datasets/annotations/outlines.js';
import { boundsOf } from '../../features/plan.js';
import { openImage } from '../../images/decode.js';
import { type Example, isAnnotated } from '../../images/example.js';
import type { ImageLimits } from '../../images/limits.js';
import { defineImageOperation } from '../../images/operations.js';
import type { Size } from '../../images/pixels.js';
import type { Run } from '../../images/run.js';
import { scaleWithin } from '../../images/working.js';
import { type Labelling, objectsOf } from '../../scoring/sites.js';

import { checkAnnotated, checkLabelsFound, SURVEYED_IMAGES } from './annotation-checks.js';

/**
 * Region sides in working pixels: the paper's, the smallest with room for features, and the step
 * between sizes, which is one default SIFT patch.
 */
const REGIONS = { usual: 96, min: 48, step: 16 };

/**
 * Object sides in working pixels: what the automatic size aims for, and what is too small to
 * detect.
 */
const OBJECTS = { comfortable: 24, lost: 6 };

/** Objects count as rare, as defects are, if on average they cover less of an image than this. */
const RARE = 0.04;

const measureObjects = defineImageOperation(
  import.meta.url,
  'measure objects',
  async (_, sample, { labelling, limits }: { labelling: Labelling; limits: ImageLimits }) => {
    const { width, height } = await openImage(sample.image, limits);
    const groundTruth = await readGroundTruth(sample, { width, height }, labelling.masks, limits);
    const objects = objectsOf(groundTruth, labelling).filter(({ label }) => !isVoid(label));
    return {
      size: { width, height },
      labels: groundTruth.objects().map(({ label }) => label),
      sides: objects.map(({ xmin, ymin, xmax, ymax }) => Math.min(xmax - xmin, ymax - ymin)),
      covers: objects.map((object) => areaOf(object) / (width * height)),
    };
  },
);

interface Survey {
  size: Size;
  /** Each object's shorter side. */
  sides: number[];
  /** The share of the image that each object's box covers. */
  covers: number[];
}

const areRare = (surveys: Survey[]) => mean(surveys.map(({ covers }) => sum(covers))) < RARE;

/**
 * A quantile of the objects' sides, once the images are scaled to fit `size`. Rare objects count
 * equally. Otherwise objects are weighted by area, because the many small ones are then distant
 * objects or fragments of a mask.
 */
function sideAt(surveys: Survey[], size: string, share: number): number {
  const isRare = areRare(surveys);
  const objects = surveys
    .flatMap((one) =>
      one.sides.map((side, index) => ({
        side: side * scaleWithin(one.size, boundsOf(size)),
        weight: isRare ? 1 : one.covers[index],
      })),
    )
    .sort((a, b) => a.side - b.side);
  let rest = share * sum(objects.map(({ weight }) => weight));
  let index = 0;
  while (index < objects.length - 1 && rest > objects[index].weight)
    rest -= objects[index++].weight;
  return objects[index].side;
}

/** The usual size, or the first of its multiples at which nine objects in ten are large enough. */
function sizeFor(surveys: Survey[]): string {
  for (let factor = 1; ; factor++) {
    const size = boundsOf('auto')
      .map((side) => factor * side)
      .join('x');
    const shrinks = surveys.some((one) => scaleWithin(one.size, boundsOf(size)) < 1);
    if (sideAt(surveys, size, 0.1) >= OBJECTS.comfortable) return size;
    if (!shrinks) return 'native';
  }
}

export interface Geometry {
  size: string;
  /** The side of a region. */
  region: number;
  labelBy: 'centre' | 'overlap';
}

export type Wanted = { [Name in keyof Geometry]: Geometry[Name] | 'auto' };

/** `examples` are in random order. Settings that are not 'auto' stay as they are. */
export async function chooseGeometry(
  run: Run,
  examples: Example[],
  labelling: Labelling,
  settings: Wanted,
): Promise<Geometry> {
  checkAnnotated(examples);
  const annotated = examples.filter(isAnnotated);
  const surveys: Survey[] = [];
  const labels = new Set<string>();
  const partsOfMasks: string[][] = [];
  const measured = run.mapImages('measuring annotations', measureObjects, annotated, {
    labelling,
  });
  for await (const { example, value } of measured) {
    if (!example.boxes?.length && partsOfMasks.length < SURVEYED_IMAGES)
      partsOfMasks.push(value.labels);
    if (value.sides.length > 0) surveys.push(value);
    for (const label of value.labels) labels.add(label);
    const hasAll = labelling.classes?.every((label) => labels.has(label)) ?? true;
    if (surveys.length >= SURVEYED_IMAGES && hasAll) break;
  }
  checkLabelsFound(run, labelling, labels, partsOfMasks);
  if (surveys.length === 0) {
    // A placeholder, so that training continues to the error that says what is missing.
    surveys.push({ size: { width: 1, height: 1 }, sides: [REGIONS.usual], covers: [1] });
  }

  const size = settings.size === 'auto' ? sizeFor(surveys) : settings.size;
  const [small, typical] = [sideAt(surveys, size, 0.25), sideAt(surveys, size, 0.5)];
  if (small < OBJECTS.lost && small < sideAt(surveys, 'native', 0.25)) {
    run.warn(
      `At the size ${size}, a quarter of the annotations are under ${Math.ceil(small)} pixels wide, ` +
        'and will hardly be seen. Leave `size` out, or give a larger one.',
    );
  }
  // Twice a typical object's side, to the nearest whole patch.
  const fitting = clamp(
    REGIONS.step * Math.round((2 * typical) / REGIONS.step),
    REGIONS.min,
    REGIONS.usual,
  );
  const region = settings.region === 'auto' ? fitting : settings.region;
  const isSmall = typical < (areRare(surveys) ? region : region / 2);
  return {
    size,
    region,
    labelBy: settings.labelBy !== 'auto' ? settings.labelBy : isSmall ? 'overlap' : 'centre',
  };
}
