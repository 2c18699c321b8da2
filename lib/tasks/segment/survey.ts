// The first look at the annotations: the classes, the images that hold each, and the working size.

import { HyperfeaturesError } from '../../base/errors.js';
import { quantile, sum } from '../../base/matrix.js';
import { readGroundTruth } from '../../datasets/annotations/ground-truth.js';
import { labelMapOf, VOID_PIXEL } from '../../datasets/annotations/label-map.js';
import { isReserved } from '../../datasets/annotations/labels.js';
import { boundsOf } from '../../features/plan.js';
import { openImage } from '../../images/decode.js';
import { type Example, isAnnotated } from '../../images/example.js';
import type { ImageLimits } from '../../images/limits.js';
import { defineImageOperation } from '../../images/operations.js';
import type { Size } from '../../images/pixels.js';
import type { Run } from '../../images/run.js';
import { NATIVE_BOUNDS, type Preparation } from '../../images/working.js';
import type { Labelling } from '../../scoring/sites.js';
import { checkAnnotated, checkLabelsFound, SURVEYED_IMAGES } from '../shared/annotation-checks.js';
import { countValues } from './labels.js';
import { MAX_CLASSES } from './model.js';

function perimetersOf(labels: Uint8Array, width: number): Float64Array {
  const perimeters = new Float64Array(VOID_PIXEL + 1);
  for (const step of [1, width]) {
    for (let at = step; at < labels.length; at++) {
      if (labels[at] === labels[at - step]) continue;
      perimeters[labels[at]]++;
      perimeters[labels[at - step]]++;
    }
  }
  return perimeters;
}

const isClass = (label: string, wanted?: string[]) =>
  !isReserved(label) && (wanted?.includes(label) ?? true);

const measureLabels = defineImageOperation(
  import.meta.url,
  'measure labels',
  async (_, sample, { masks, classes, limits }: Labelling & { limits: ImageLimits }) => {
    const { width, height } = await openImage(sample.image, limits);
    const size = { width, height };
    const truth = await readGroundTruth(sample, size, masks, limits);
    const parts = truth.objects().map(({ label }) => label);
    const own = [...new Set(parts)]
      .filter((label) => isClass(label, classes))
      .slice(0, MAX_CLASSES);
    const labels = labelMapOf(truth, own, size);
    const [counts, perimeters] = [countValues(labels), perimetersOf(labels, width)];
    const thicknesses = own.flatMap((label, index): [string, number][] =>
      counts[index + 1] > 0 ? [[label, (2 * counts[index + 1]) / perimeters[index + 1]]] : [],
    );
    return {
      size,
      parts,
      thicknesses: new Map(thicknesses),
      background: counts[0],
      unlabelled: counts[VOID_PIXEL],
    };
  },
);

export interface SurveyedImage {
  example: Example;
  size: Size;
  /** For each of its classes, the area over half the perimeter: a band's width, or a disc's radius. */
  thicknesses: Map<string, number>;
  /** How many of its pixels are background, and how many are void. */
  background: number;
  unlabelled: number;
}

export interface Survey {
  /** Those that have any labelled pixel. */
  images: SurveyedImage[];
  classes: string[];
  /** Whether most pixels have no label, as with strokes. */
  isSparse: boolean;
}

type Covered = Pick<SurveyedImage, 'example' | 'size' | 'unlabelled'>;

const areaOf = ({ size }: Covered) => size.width * size.height;

function areSparse(images: Covered[]): boolean {
  const annotated = images.filter(({ example }) => isAnnotated(example));
  return sum(annotated.map(({ unlabelled }) => unlabelled)) > sum(annotated.map(areaOf)) / 2;
}

/** Beside images with strokes, one without any is not known to be background. */
export const withoutUnmarked = <Image extends Covered>(images: Image[]) =>
  areSparse(images) ? images.filter(({ example }) => isAnnotated(example)) : images;

function checkCount(classes: string[], hasBackground: boolean): void {
  const refuse = (message: string) => new HyperfeaturesError('INVALID_LABELS', message);
  if (classes.length === 0) throw refuse('The annotations mark no pixel of any class');
  if (classes.length === 1 && !hasBackground) {
    throw refuse(`Every labelled pixel is ${classes[0]}. Mark some background, or another class`);
  }
  if (classes.length > MAX_CLASSES) {
    throw refuse(
      `The task segment takes ${MAX_CLASSES} classes, and the annotations have more. Choose some with \`classes\`, or give \`instances\` if the masks number objects`,
    );
  }
}

export async function surveyLabels(
  run: Run,
  examples: Example[],
  labelling: Labelling,
): Promise<Survey> {
  checkAnnotated(examples);
  const all: SurveyedImage[] = [];
  const found = new Set<string>();
  const partsOfMasks: string[][] = [];
  for await (const { example, value } of run.mapImages(
    'measuring annotations',
    measureLabels,
    examples,
    labelling,
  )) {
    const { parts, ...measured } = value;
    all.push({ example, ...measured });
    for (const label of parts) found.add(label);
    if (!example.boxes?.length && partsOfMasks.length < SURVEYED_IMAGES) partsOfMasks.push(parts);
  }
  checkLabelsFound(run, labelling, found, partsOfMasks);
  if (all.length === 0) throw run.noImages('train on');

  const isSparse = areSparse(all);
  const images = withoutUnmarked(all).filter((one) => one.unlabelled < areaOf(one));
  const present = new Set(images.flatMap(({ thicknesses }) => [...thicknesses.keys()]));
  const classes = [...present].sort();
  // One image's label map cannot show more classes than the limit, but its objects can.
  const isWanted = (label: string) => isClass(label, labelling.classes);
  checkCount(
    all.some(({ thicknesses }) => thicknesses.size === MAX_CLASSES)
      ? [...found].filter(isWanted)
      : classes,
    images.some(({ background }) => background > 0),
  );
  return { images, classes, isSparse };
}

/** Thicker objects than this, in working pixels, are larger than the networks see. */
const MAX_THICKNESS = 64;

/** The thinnest class is that of its thinner objects: this quantile, over the images. */
const THIN = 0.25;

/** Images are never scaled below this many pixels on their longer side. */
const MIN_LONG_SIDE = 512;

/** 'auto' keeps the full resolution, unless every class is thick enough to be scaled by a half or more. */
export function boundsFor(size: string, { images, classes }: Survey): Preparation['bounds'] {
  if (size !== 'auto') return boundsOf(size);
  const longSideOf = ({ size }: SurveyedImage) => Math.max(size.width, size.height);
  const wanted = classes.map((label) => {
    const sides = images.flatMap((image) => {
      const thickness = image.thicknesses.get(label);
      return thickness ? (longSideOf(image) * MAX_THICKNESS) / thickness : [];
    });
    return quantile(sides, 1 - THIN);
  });
  const long = Math.ceil(Math.max(...wanted, MIN_LONG_SIDE));
  return 2 * long <= quantile(images.map(longSideOf), 0.5) ? [long, long] : NATIVE_BOUNDS;
}
