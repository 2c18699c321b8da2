// Scores images whose ground truth is known, for `evaluate` and for choosing thresholds.

import { type Matrix, takeRows } from '../../base/matrix.js';
import { Random } from '../../base/random.js';
import { readGroundTruth } from '../../datasets/annotations/ground-truth.js';

import type { Inputs } from '../../datasets/inputs.js';
import { framesOf } from '../../features/nodes.js';
import type { Example } from '../../images/example.js';
import type { ImageLimits } from '../../images/limits.js';
import type { ImageOperation, Sample } from '../../images/operations.js';
import type { Run } from '../../images/run.js';
import { defineStripOperation } from '../../images/strips.js';
import { scaleToOriginal, type WorkingImage } from '../../images/working.js';
import { release, type Shared, share, unpack } from '../../runtime/shared.js';
import { compare, referenceOf } from '../../scoring/comparison.js';
import { detect } from '../../scoring/detections.js';
import { type Maps, mapsIn, maskOf } from '../../scoring/mask.js';
import { matchPeaks, type SiteTruth } from '../../scoring/matching.js';
import { type Labelling, labelSites, objectsOf, type SiteLabels } from '../../scoring/sites.js';
import type { TaskOptions } from '../task.js';
import { classesOfTest, evaluateAnnotated, type TestedSites } from './annotated-set.js';
import { gradientsOf, type Scene } from './boxes/features.js';
import { type Outcome, outcomeOf } from './boxes/selection.js';
import {
  joinStrips,
  type Localiser,
  located,
  peaksOf,
  type SiteScorer,
  scoredGridOf,
  stripSteps,
} from './localiser.js';

/** The most background sites of one image that an evaluation ranks. Detections use them all. */
const MAX_BACKGROUND = 4096;

function sampled({ sites, labels }: SiteLabels): SiteLabels & { isSampled: boolean } {
  const share = MAX_BACKGROUND / labels.filter((label) => label === undefined).length;
  const random = new Random(0);
  const isKept = labels.map((label) => label !== undefined || random.next() < share);
  const kept = <T>(items: T[]) => items.filter((_, index) => isKept[index]);
  return { sites: kept(sites), labels: kept(labels), isSampled: share < 1 };
}

/** Reads an image's ground truth, and labels its sites. */
async function readTruth(
  frames: Matrix,
  { original }: WorkingImage,
  sample: Sample,
  { labelling, limits }: { labelling: Labelling; limits: ImageLimits },
) {
  const groundTruth = await readGroundTruth(sample, original, labelling.masks, limits);
  const labelled = labelSites(frames, groundTruth, labelling);
  const isVoidSite = new Uint8Array(frames.rows).fill(1);
  for (const site of labelled.sites) isVoidSite[site] = 0;
  const truth = {
    objects: objectsOf(groundTruth, labelling),
    size: original,
    side: frames.data[2],
    byOverlap: labelling.byOverlap ?? false,
    isVoidSite,
  };
  return { groundTruth, labelled, truth };
}

/** How the connected components fared in an image that the model did not learn from. */
export type HeldOutImage = Outcome & { example: Example; truth?: SiteTruth; scene?: Scene };

export function defineSiteTester<Model extends Localiser>(
  module: string,
  scorer: SiteScorer<Model>,
) {
  type Settings = {
    model: Shared<Model>;
    labelling: Labelling;
    keepsScenes: boolean;
    limits: ImageLimits;
  };
  const steps = stripSteps(scorer, ({ model }: Settings) => unpack(model));
  const framesIn = (image: WorkingImage, { model }: Settings) =>
    framesOf(scorer.grids(unpack(model), image.size), scaleToOriginal(image));

  const scoreImages = defineStripOperation(module, 'score', {
    ...steps,
    plan: async (image, sample, settings) =>
      (await readTruth(framesIn(image, settings), image, sample, settings)).truth,
    join(
      context,
      strips,
      image,
      { model, keepsScenes, plan: truth },
    ): Omit<HeldOutImage, 'example'> {
      const scored = scoredGridOf(scorer, unpack(model), image, joinStrips(strips)[0]);
      const outcome = outcomeOf(detect(scored, truth.byOverlap), truth);
      if (!keepsScenes) return outcome;
      return { ...outcome, truth, scene: { ...scored, gradients: gradientsOf(context, image) } };
    },
  });

  const testImages = defineStripOperation(module, 'test', {
    ...steps,
    async plan(image, sample, settings) {
      const frames = framesIn(image, settings);
      const { groundTruth, labelled, truth } = await readTruth(frames, image, sample, settings);
      const kept = sampled(labelled);
      const own = scorer.classes(unpack(settings.model));
      const { classes, unknown } = classesOfTest(groundTruth, own, settings.labelling.classes);
      return {
        ...kept,
        frames: takeRows(frames, kept.sites),
        truth,
        reference: referenceOf(sample, groundTruth, classes, image.original),
        unknown,
      };
    },
    join(context, strips, image, { plan, ...settings }): Omit<TestedSites, 'example'> {
      const { sites, labels, frames, isSampled, truth, reference, unknown } = plan;
      const model = unpack(settings.model);
      const all = joinStrips(strips);
      const scored = scoredGridOf(scorer, model, image, all[0]);
      const peaks = peaksOf(context, model, image, scored);
      const mask = () => maskOf(mapsIn(scored.classes, located(scored, peaks)) as Maps);
      const [scores, ...byDepth] = all.map((rows) => takeRows(rows, sites));
      const fared = { matches: matchPeaks(peaks, truth), ...compare(reference, peaks, mask) };
      return {
        scores,
        byDepth,
        labels,
        sites: { unit: scorer.unit, frames, isSampled, ...fared },
        unknown,
      };
    },
  });

  type Images = [run: Run, stage: string, model: Model, examples: Example[], given: Labelling];

  async function* resultsOf<Result>(
    operation: ImageOperation<Settings, Result>,
    [run, stage, model, examples, { classes, masks }]: Images,
    keepsScenes = false,
  ) {
    const labelling = { classes, masks, byOverlap: model.detector.byOverlap };
    const settings = { model: share(model), labelling, keepsScenes };
    try {
      for await (const { example, value } of run.mapImages(stage, operation, examples, settings))
        yield { ...value, example };
    } finally {
      release(settings.model);
    }
  }

  const test = (...images: Images) => Array.fromAsync(resultsOf(testImages, images));

  /** The first images keep their scenes, until those hold `maxFloats` numbers. */
  function holdOut(maxFloats: number, ...images: Images): Promise<HeldOutImage[]> {
    let floats = 0;
    return Array.fromAsync(
      resultsOf(scoreImages, images, maxFloats > 0),
      ({ scene, truth, ...rest }) => {
        if (!scene || floats >= maxFloats) return rest;
        floats += scene.scores.data.length + scene.gradients.data.length;
        return { ...rest, scene, truth };
      },
    );
  }

  function evaluate(run: Run, model: Model, inputs: Inputs, options: TaskOptions) {
    const { threshold = model.detector.threshold } = options;
    const labels = { ...model, classes: scorer.classes(model) };
    return evaluateAnnotated(run, inputs, options, labels, (examples, labelling) =>
      test(run, 'scoring', withThreshold(model, threshold), examples, labelling),
    );
  }

  return { classesOf: scorer.classes, holdOut, test, evaluate };
}

export type SiteTester<Model extends Localiser> = ReturnType<typeof defineSiteTester<Model>>;

export const withThreshold = <Model extends Localiser>(model: Model, threshold: number): Model => ({
  ...model,
  detector: { ...model.detector, threshold },
});
