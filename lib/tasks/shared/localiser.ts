// What the tasks that give score maps and detections share: a model scores sites, strip by strip.

import { z } from 'zod';
import { joinRows, type Matrix } from '../../base/matrix.js';
import { number, oneOf } from '../../base/options.js';
import { setting } from '../../base/settings.js';
import { counted, percent } from '../../base/wording.js';
import type { MaskOptions } from '../../datasets/annotations/mask.js';
import { paletteSchema } from '../../datasets/annotations/palette.js';
import type { Grid } from '../../features/nodes.js';
import type { Size } from '../../images/pixels.js';
import { type Preparation, scaleToOriginal, type WorkingImage } from '../../images/working.js';
import type { Context } from '../../runtime/context.js';
import type { StripLayout } from '../../runtime/strips.js';
import { type Detector, detect, type Peak, type ScoredGrid } from '../../scoring/detections.js';
import type { SiteUnit } from '../../scoring/evaluation.js';
import { type Located, mapsOf } from '../../scoring/maps.js';
import type { HeldOut } from '../task.js';
import { gradientsOf } from './boxes/features.js';
import { type BoxModel, boxModelSchema, fitBoxes } from './boxes/fitting.js';

export const DETECTIONS = {
  heading: 'Detections',
  settings: {
    labelBy: setting(
      oneOf(['auto', 'centre', 'overlap']),
      'auto',
      'what labels a region or patch: centre, overlap, or auto for overlap if annotations are small',
    ),
    falseAlarmsPerImage: setting(
      number(0, 1e6),
      0.1,
      'what the threshold of detections is chosen for',
    ),
  },
};

export const LOCALISER_OPTIONS = [
  'annotations',
  'palette',
  'instances',
  'threshold',
  'classes',
  'folds',
] as const;

export interface Localiser extends MaskOptions {
  detector: Detector;
  /** If absent, detections are the score map's connected components. */
  boxes?: BoxModel;
}

export const localiserFields = {
  detector: z.object({ threshold: z.number(), byOverlap: z.boolean() }),
  boxes: boxModelSchema.optional(),
  palette: paletteSchema.optional(),
  instances: z.boolean().optional(),
};

/** Whether a model's boxes, if it has any, are for its classes. */
export const boxesFit = ({ boxes }: Localiser, classes: string[]) =>
  boxes === undefined || boxes.anchors.length === classes.length;

/** For the model's scorer, and then for that of any depth: the scores of a strip's sites on each grid. */
export type StripScores = Matrix[][];

/** How one kind of model scores its sites. */
export interface SiteScorer<Model> {
  unit: SiteUnit;
  preparation(model: Model): Preparation;
  classes(model: Model): string[];
  /** Detections are found on the first. */
  grids(model: Model, size: Size): readonly Grid[];
  layout(model: Model, size: Size): StripLayout;
  scoreStrip(context: Context, model: Model, image: WorkingImage): StripScores;
}

/** Each scorer's scores, with a row for each site of the whole image. */
export const joinStrips = (strips: StripScores[]): Matrix[] =>
  strips[0].map((grids, scorer) =>
    joinRows(grids.flatMap((_, grid) => strips.map((strip) => strip[scorer][grid]))),
  );

export const scoredGridOf = <Model>(
  scorer: SiteScorer<Model>,
  model: Model,
  { size, original }: WorkingImage,
  scores: Matrix,
): ScoredGrid => ({
  grid: scorer.grids(model, size)[0],
  scores,
  classes: scorer.classes(model),
  size,
  original,
});

/** The detections that reach the threshold, best first. */
export function peaksOf(
  context: Context,
  { boxes, detector }: Localiser,
  image: WorkingImage,
  scored: ScoredGrid,
  threshold = detector.threshold,
): Peak[] {
  const peaks = boxes
    ? fitBoxes(context, boxes, { ...scored, gradients: gradientsOf(context, image) })
    : detect(scored, detector.byOverlap);
  return peaks.filter(({ score }) => score >= threshold);
}

export const located = (scored: ScoredGrid, peaks: Peak[]): Located => ({
  ...scored.original,
  detections: peaks.map(({ node: _, ...detection }) => detection),
  maps: mapsOf(scored.classes, scored.grid, scored.scores, scaleToOriginal(scored)),
});

export function locate<Model extends Localiser>(
  context: Context,
  scorer: SiteScorer<Model>,
  model: Model,
  image: WorkingImage,
  scores: Matrix,
  threshold?: number,
): Located {
  const scored = scoredGridOf(scorer, model, image, scores);
  return located(scored, peaksOf(context, model, image, scored, threshold));
}

/** The steps of a strip operation that come before its `join`. */
export const stripSteps = <Model, Settings>(
  scorer: SiteScorer<Model>,
  modelIn: (settings: Settings) => Model,
) => ({
  preparation: (settings: Settings) => scorer.preparation(modelIn(settings)),
  layout: (size: Size, settings: Settings) => scorer.layout(modelIn(settings), size),
  strip: (context: Context, image: WorkingImage, settings: Settings) =>
    scorer.scoreStrip(context, modelIn(settings), image),
});

export const describeDetections = ({ objects = 0, objectRecall, falseAlarmsPerImage }: HeldOut) =>
  `recall ${percent(objectRecall)} of ${counted(objects, 'object')}, ${falseAlarmsPerImage?.toFixed(3)} false alarms an image`;
