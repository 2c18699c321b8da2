// The tasks that take an image to its class scores, for `predict` and for `evaluate`.

import { readTruth } from '../annotations/truth.js';
import type { Affine } from '../backend/backend.js';
import { describeRegions } from '../classify/regions.js';
import { type Labelling, labelSites } from '../classify/sites.js';
import { scorePatches } from '../cloud/apply.js';
import { encodeImage } from '../hyperfeatures/levels.js';
import type { ImageLimits } from '../images/limits.js';
import { defineImageTask } from '../images/stream.js';
import {
  decodeImage,
  scaleToOriginal,
  type WorkingImage,
  workingImage,
} from '../images/working.js';
import { type Matrix, takeRows } from '../maths/matrix.js';
import type { Context } from '../runtime/context.js';
import { type Shared, unpack } from '../runtime/shared.js';
import { framesOf, type Grid } from '../stages/nodes.js';
import { project } from '../stages/projection.js';
import { explain, type PartsRequest } from './explain.js';
import { classificationOf, mapsOf, type Prediction } from './prediction.js';
import { classesOf, type Predictor, preparationOf } from './schema.js';

export interface Scoring {
  model: Shared<Predictor>;
  limits: ImageLimits;
}

interface Scores {
  /** Where the rows are. Absent for a whole image, which has one row. */
  grids?: readonly Grid[];
  scores: Matrix;
  byDepth: Matrix[];
}

function scoreImage(
  context: Context,
  model: Predictor,
  image: WorkingImage,
  allDepths: boolean,
): Scores {
  if (model.task === 'cloud') {
    const { grids, values } = scorePatches(context, model.cloud, image);
    return { grids, scores: values, byDepth: [] };
  }
  const { grids, values } =
    model.task === 'regions'
      ? describeRegions(context, model, image)
      : { grids: undefined, values: encodeImage(context, model.encoder, image) };
  const score = (scorer: Affine) => {
    const scores = project(context, scorer, values);
    return { ...scores, data: scores.data.slice() };
  };
  const { scorer, byDepth } = model.classifier;
  return { grids, scores: score(scorer), byDepth: allDepths ? byDepth.map(score) : [] };
}

export const predictImages = defineImageTask(
  import.meta.url,
  'predict',
  async (context, subject, settings: Scoring & { parts?: PartsRequest }): Promise<Prediction> => {
    const model = unpack(settings.model);
    const decoded = await decodeImage(subject.image, preparationOf(model), settings.limits);
    const image = workingImage(context, decoded);
    const { grids, scores } = scoreImage(context, model, image, false);
    const classes = classesOf(model);
    if (!grids) return classificationOf(classes, scores.data);
    const layers = grids.map((grid) => mapsOf(classes, grid, scores, scaleToOriginal(image)));
    const localisation = { ...image.original, maps: layers[0] };
    if (model.task !== 'cloud') return localisation;
    const clouds =
      settings.parts &&
      explain(context, model.cloud, image, { grids, values: scores }, settings.parts);
    return { ...localisation, layers, ...(clouds && { clouds }) };
  },
);

export interface TestScores extends Omit<Scores, 'grids'> {
  /** For sites: where they are, and their true labels. */
  sites?: { frames: Matrix; labels: (string | undefined)[] };
}

export const scoreTestImages = defineImageTask(
  import.meta.url,
  'test',
  async (context, subject, settings: Scoring & { labelling: Labelling }): Promise<TestScores> => {
    const { limits, labelling } = settings;
    const model = unpack(settings.model);
    const decoded = await decodeImage(subject.image, preparationOf(model), limits);
    const truth =
      model.task !== 'classify' &&
      (await readTruth(subject, decoded.original, labelling.palette, limits));
    const image = workingImage(context, decoded);
    const { grids, scores, byDepth } = scoreImage(context, model, image, true);
    if (!grids || !truth) return { scores, byDepth };

    const frames = framesOf(grids, scaleToOriginal(image));
    const { sites, labels } = labelSites(frames, truth, labelling);
    const take = (rows: Matrix) => takeRows(rows, sites);
    return {
      scores: take(scores),
      byDepth: byDepth.map(take),
      sites: { frames: take(frames), labels },
    };
  },
);
