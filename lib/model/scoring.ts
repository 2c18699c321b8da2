// The tasks that take an image to its class scores, for `predict` and for `evaluate`.

import { readTruth, type Target } from '../annotations/truth.js';
import type { Affine } from '../backend/backend.js';
import { detect, judgeDetections, type Verdicts } from '../classify/detections.js';
import { describeRegions, regionBanding, regionGrid } from '../classify/regions.js';
import { type Labelling, labelSites, type SiteLabels, targetsOf } from '../classify/sites.js';
import { scorePatches } from '../cloud/apply.js';
import { bandingOf } from '../hyperfeatures/banding.js';
import { type EncodedPart, encodePart, joinParts } from '../hyperfeatures/encode.js';
import type { ImageLimits } from '../images/limits.js';
import type { Size } from '../images/pixels.js';
import { type Banding, defineTiledTask } from '../images/tiles.js';
import { scaleToOriginal, type WorkingImage } from '../images/working.js';
import { joinRows, type Matrix, sliceRows, takeRows } from '../maths/matrix.js';
import { Random } from '../maths/random.js';
import type { Context } from '../runtime/context.js';
import { type Shared, unpack } from '../runtime/shared.js';
import { patchOf } from '../stages/descriptor.js';
import { framesOf, type Grid, nodeAt } from '../stages/nodes.js';
import { project } from '../stages/projection.js';
import { pyramidOf } from '../stages/pyramid.js';
import { explain, type PartsRequest } from './explain.js';
import { classificationOf, mapsOf, type Prediction } from './prediction.js';
import { withoutUnusedLevels } from './pruning.js';
import { classesOf, type Localiser, type Predictor, preparationOf } from './schema.js';

export interface Scoring {
  model: Shared<Predictor>;
  limits: ImageLimits;
}

function gridsOf(model: Localiser, size: Size): readonly Grid[] {
  if (model.task === 'regions') return [regionGrid(size, model.regions)];
  return pyramidOf(size, patchOf(model.cloud.descriptor), model.cloud.descriptor).grids;
}

/** About how many patches of the finest layer a cloud model scores at once. */
const CLOUDS_A_BAND = 2 ** 12;

function bandingFor(model: Predictor, size: Size): Banding {
  if (model.task === 'classify') return bandingOf(model.encoder, size);
  if (model.task === 'regions') return regionBanding(model, size);
  const { descriptor, classifiers } = model.cloud;
  const { stride, layersPerOctave } = descriptor;
  const radius = Math.max(...classifiers.map((one) => one.radius));
  const rows = Math.ceil((1.05 * 2 ** (1 / layersPerOctave) * radius) / stride);
  return {
    reach: 0,
    rows,
    height: Math.max((CLOUDS_A_BAND * stride ** 2) / size.width, 4 * rows * stride),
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

function scoreBand(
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
  const { top = 0, bottom = image.size.height } = image.band ?? {};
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
function joinScores(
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
  const bands = parts.flatMap((part) => ('scores' in part ? [part.scores] : []));
  return bands[0].map((grids, scorer) =>
    joinRows(grids.flatMap((_, grid) => bands.map((band) => band[scorer][grid]))),
  );
}

/** On the finest grid. */
const detectionsOf = (model: Localiser, { size, original }: WorkingImage, scores: Matrix) =>
  detect(
    { grid: gridsOf(model, size)[0], scores, classes: classesOf(model), size, original },
    model.detector.byOverlap,
  );

interface Predicting extends Scoring {
  parts?: PartsRequest;
  threshold?: number;
}

const predictorIn = ({ model }: Predicting) => withoutUnusedLevels(unpack(model));

export const predictImages = defineTiledTask(import.meta.url, 'predict', {
  preparation: (settings: Predicting) => preparationOf(predictorIn(settings)),
  plan: async ({ size }, _, settings) => ({
    plan: null,
    banding: bandingFor(predictorIn(settings), size),
  }),
  band: (context, image, _, settings) => scoreBand(context, predictorIn(settings), image, false),
  join(context, parts, image, _, settings): Prediction {
    const model = predictorIn(settings);
    const [scores] = joinScores(context, model, parts, image.size, false);
    const classes = classesOf(model);
    if (model.task === 'classify') return classificationOf(classes, scores.data);

    const grids = gridsOf(model, image.size);
    const layers = grids.map((grid) => mapsOf(classes, grid, scores, scaleToOriginal(image)));
    const { threshold = model.detector.threshold } = settings;
    const detections = detectionsOf(model, image, scores).filter(({ score }) => score >= threshold);
    const localisation = { ...image.original, detections, maps: layers[0] };
    if (model.task !== 'cloud') return localisation;
    const clouds =
      settings.parts &&
      explain(context, model.cloud, image, { grids, values: scores }, settings.parts);
    return { ...localisation, layers, ...(clouds && { clouds }) };
  },
});

export interface TestScores {
  scores: Matrix;
  byDepth: Matrix[];
  /** For sites: where they are, and their true labels. */
  sites?: { frames: Matrix; labels: (string | undefined)[]; isSampled: boolean };
  verdicts?: Verdicts;
}

/** The most background sites of one image that an evaluation ranks. Detections use them all. */
const MOST_BACKGROUND = 4096;

function sampled({ sites, labels }: SiteLabels): SiteLabels & { isSampled: boolean } {
  const share = MOST_BACKGROUND / labels.filter((label) => label === undefined).length;
  const random = new Random(0);
  const isKept = labels.map((label) => label !== undefined || random.next() < share);
  const kept = <T>(items: T[]) => items.filter((_, index) => isKept[index]);
  return { sites: kept(sites), labels: kept(labels), isSampled: share < 1 };
}

type TestPlan = (ReturnType<typeof sampled> & { frames: Matrix; targets: Target[] }) | undefined;

export const scoreTestImages = defineTiledTask(import.meta.url, 'test', {
  preparation: ({ model }: Scoring & { labelling: Labelling }) => preparationOf(unpack(model)),
  async plan(
    image,
    subject,
    { model: shared, labelling, limits },
  ): Promise<{ plan: TestPlan; banding: Banding }> {
    const model = unpack(shared);
    const banding = bandingFor(model, image.size);
    if (model.task === 'classify') return { plan: undefined, banding };
    const truth = await readTruth(subject, image.original, labelling.palette, limits);
    const frames = framesOf(gridsOf(model, image.size), scaleToOriginal(image));
    const labelled = sampled(labelSites(frames, truth, labelling));
    return {
      plan: {
        ...labelled,
        frames: takeRows(frames, labelled.sites),
        targets: targetsOf(truth, labelling),
      },
      banding,
    };
  },
  band: (context, image, _, { model }) => scoreBand(context, unpack(model), image, true),
  join(context, parts, image, plan, settings): TestScores {
    const model = unpack(settings.model);
    const [scores, ...byDepth] = joinScores(context, model, parts, image.size, true);
    if (!plan || model.task === 'classify') return { scores, byDepth };
    const { sites, targets, ...rest } = plan;
    return {
      scores: takeRows(scores, sites),
      byDepth: byDepth.map((rows) => takeRows(rows, sites)),
      sites: rest,
      verdicts: judgeDetections(
        detectionsOf(model, image, scores),
        targets,
        model.detector.byOverlap,
      ),
    };
  },
});
