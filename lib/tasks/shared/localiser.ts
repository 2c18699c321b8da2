// From an image to its class scores, strip by strip, and the task that `predict` runs.

import type { Affine } from '../../backend/backend.js';
import { joinRows, type Matrix, sliceRows } from '../../base/matrix.js';
import { patchOf } from '../../features/descriptors/descriptor.js';
import { pyramidOf } from '../../features/descriptors/pyramid.js';
import { type EncodedPart, encodePart, joinParts } from '../../features/encode.js';
import { type Grid, nodeAt } from '../../features/nodes.js';
import { stripLayoutOf } from '../../features/strips.js';
import type { ImageLimits } from '../../images/limits.js';
import type { Size } from '../../images/pixels.js';
import { defineStripOperation, type StripLayout } from '../../images/strips.js';
import { scaleToOriginal, type WorkingImage } from '../../images/working.js';
import { project } from '../../learn/projection.js';
import { classesOf, type Localiser, type Predictor, preparationOf } from '../../model/schema.js';
import type { Context } from '../../runtime/context.js';
import { type Shared, unpack } from '../../runtime/shared.js';
import { detect } from '../../scoring/detections.js';
import { classificationOf, mapsOf, type Prediction } from '../../scoring/maps.js';
import { scorePatches } from '../cloud/apply.js';
import { explain, type PartsRequest } from '../cloud/explain.js';
import { describeRegions, regionGrid, regionStripLayout } from '../regions/regions.js';
import { withoutUnusedLevels } from './head.js';

export interface Scoring {
  model: Shared<Predictor>;
  limits: ImageLimits;
}

export function gridsOf(model: Localiser, size: Size): readonly Grid[] {
  if (model.task === 'regions') return [regionGrid(size, model.regions)];
  return pyramidOf(size, patchOf(model.cloud.descriptor), model.cloud.descriptor).grids;
}

/** About how many patches of the finest layer a cloud model scores at once. */
const CLOUDS_PER_STRIP = 2 ** 12;

export function bandingFor(model: Predictor, size: Size): StripLayout {
  if (model.task === 'classify') return stripLayoutOf(model.encoder, size);
  if (model.task === 'regions') return regionStripLayout(model, size);
  const { descriptor, classifiers } = model.cloud;
  const { stride, layersPerOctave } = descriptor;
  const radius = Math.max(...classifiers.map((one) => one.radius));
  const rows = Math.ceil((1.05 * 2 ** (1 / layersPerOctave) * radius) / stride);
  return {
    reach: 0,
    rows,
    height: Math.max((CLOUDS_PER_STRIP * stride ** 2) / size.width, 4 * rows * stride),
  };
}

/** The model's own scores and then, if asked, those of each depth. */
function applyScorers(
  context: Context,
  model: Extract<Predictor, { classifier: unknown }>,
  rows: Matrix,
  allDepths: boolean,
) {
  const { scorer, byDepth } = model.classifier;
  return [scorer, ...(allDepths ? byDepth : [])].map((affine: Affine) => {
    const scores = project(context, affine, rows);
    return { ...scores, data: scores.data.slice() };
  });
}

/** For sites, each scorer's scores on each grid. For a whole image, what its vector is made from. */
type Part = { scores: Matrix[][] } | { encoded: EncodedPart };

export function scoreBand(
  context: Context,
  model: Predictor,
  image: WorkingImage,
  allDepths: boolean,
): Part {
  if (model.task === 'classify') return { encoded: encodePart(context, model.encoder, image) };
  if (model.task === 'regions') {
    const { rows } = describeRegions(context, model, image);
    return { scores: applyScorers(context, model, rows, allDepths).map((scores) => [scores]) };
  }
  const { grids, values } = scorePatches(context, model.cloud, image);
  const { top = 0, bottom = image.size.height } = image.strip ?? {};
  const owned = grids.map(({ first, x, y }) => {
    const scores = sliceRows(
      values,
      first + nodeAt(y, top) * x.count,
      first + nodeAt(y, bottom) * x.count,
    );
    return { ...scores, data: scores.data.slice() };
  });
  return { scores: [owned] };
}

/** Each scorer's scores: a row for the image, or for each site. */
export function joinScores(
  context: Context,
  model: Predictor,
  parts: Part[],
  size: Size,
  allDepths: boolean,
): Matrix[] {
  if (model.task === 'classify') {
    const encoded = parts.flatMap((part) => ('encoded' in part ? [part.encoded] : []));
    return applyScorers(
      context,
      model,
      joinParts(context, model.encoder, encoded, size),
      allDepths,
    );
  }
  const strips = parts.flatMap((part) => ('scores' in part ? [part.scores] : []));
  return strips[0].map((grids, scorer) =>
    joinRows(grids.flatMap((_, grid) => strips.map((strip) => strip[scorer][grid]))),
  );
}

/** On the finest grid. */
export const detectionsOf = (model: Localiser, { size, original }: WorkingImage, scores: Matrix) =>
  detect(
    { grid: gridsOf(model, size)[0], scores, classes: classesOf(model), size, original },
    model.detector.byOverlap,
  );

interface Predicting extends Scoring {
  parts?: PartsRequest;
  threshold?: number;
}

const predictorIn = ({ model }: Predicting) => withoutUnusedLevels(unpack(model));

export const predictImages = defineStripOperation(import.meta.url, 'predict', {
  preparation: (settings: Predicting) => preparationOf(predictorIn(settings)),
  plan: async ({ size }, _, settings) => ({
    plan: null,
    layout: bandingFor(predictorIn(settings), size),
  }),
  strip: (context, image, _, settings) => scoreBand(context, predictorIn(settings), image, false),
  join(context, parts, image, _, settings): Prediction {
    const model = predictorIn(settings);
    const [scores] = joinScores(context, model, parts, image.size, false);
    const classes = classesOf(model);
    if (model.task === 'classify') return classificationOf(classes, scores.data);

    const grids = gridsOf(model, image.size);
    const layers = grids.map((grid) => mapsOf(classes, grid, scores, scaleToOriginal(image)));
    const { threshold = model.detector.threshold } = settings;
    const detections = detectionsOf(model, image, scores)
      .filter(({ score }) => score >= threshold)
      .map(({ label, score, box }) => ({ label, score, box }));
    const localisation = { ...image.original, detections, maps: layers[0] };
    if (model.task !== 'cloud') return localisation;
    const clouds =
      settings.parts &&
      explain(context, model.cloud, image, { grids, values: scores }, settings.parts);
    return { ...localisation, layers, ...(clouds && { clouds }) };
  },
});
