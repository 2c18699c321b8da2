// Scores images whose ground truth is known, for `evaluate` and for choosing thresholds.

import { type Matrix, range, takeRows } from '../../base/matrix.js';
import { Random } from '../../base/random.js';
import { type GroundTruth, readGroundTruth } from '../../datasets/annotations/ground-truth.js';
import { isVoid } from '../../datasets/annotations/labels.js';
import { annotatedExamples, maskSchemeFor } from '../../datasets/examples.js';
import type { Inputs } from '../../datasets/inputs.js';
import { framesOf } from '../../features/nodes.js';
import type { Example } from '../../images/example.js';
import type { ImageLimits } from '../../images/limits.js';
import type { Run } from '../../images/run.js';
import { defineStripOperation } from '../../images/strips.js';
import { scaleToOriginal } from '../../images/working.js';
import { type Shared, sharing, unpack } from '../../runtime/shared.js';
import { checkSomeKnown, evaluationOf, type Tested } from '../../scoring/evaluation.js';
import { atThreshold, matchDetections } from '../../scoring/matching.js';
import { type Labelling, labelSites, objectsOf, type SiteLabels } from '../../scoring/sites.js';
import type { TaskOptions } from '../task.js';
import { joinStrips, type Localiser, peaksOf, type SiteScorer, stripSteps } from './localiser.js';

/** The most background sites of one image that an evaluation ranks. Detections use them all. */
const MAX_BACKGROUND = 4096;

function sampled({ sites, labels }: SiteLabels): SiteLabels & { isSampled: boolean } {
  const share = MAX_BACKGROUND / labels.filter((label) => label === undefined).length;
  const random = new Random(0);
  const isKept = labels.map((label) => label !== undefined || random.next() < share);
  const kept = <T>(items: T[]) => items.filter((_, index) => isKept[index]);
  return { sites: kept(sites), labels: kept(labels), isSampled: share < 1 };
}

function planTest(frames: Matrix, groundTruth: GroundTruth, labelling: Labelling) {
  const { classes, byOverlap = false } = labelling;
  const labelled = labelSites(frames, groundTruth, labelling);
  const labelledSites = new Set(labelled.sites);
  const voidNodes = new Set(range(frames.rows).filter((node) => !labelledSites.has(node)));
  const kept = sampled(labelled);
  const labels = new Set(groundTruth.objects().map(({ label }) => label));
  return {
    ...kept,
    frames: takeRows(frames, kept.sites),
    truth: {
      objects: objectsOf(groundTruth, labelling),
      voidNodes,
      side: frames.data[2],
      byOverlap,
    },
    unknown: [...labels].filter((label) => !isVoid(label) && !classes?.includes(label)),
  };
}

export type TestedSites = Required<Tested> & {
  /** The labels of the annotations that were taken for background, since they are of no class. */
  unknown: string[];
};

const MASK_ADVICE =
  ". Name the masks' values in a `palette`, or give `instances` if they number objects";

export function defineSiteTester<Model extends Localiser>(
  module: string,
  scorer: SiteScorer<Model>,
) {
  type Settings = { model: Shared<Model>; labelling: Labelling; limits: ImageLimits };
  const operation = defineStripOperation(module, 'test', {
    ...stripSteps(scorer, ({ model }: Settings) => unpack(model)),
    async plan(image, sample, { model, labelling, limits }) {
      const groundTruth = await readGroundTruth(sample, image.original, labelling.masks, limits);
      const frames = framesOf(scorer.grids(unpack(model), image.size), scaleToOriginal(image));
      return planTest(frames, groundTruth, labelling);
    },
    join(_context, strips, image, { model, plan }) {
      const { sites, labels, frames, isSampled, truth, unknown } = plan;
      const all = joinStrips(strips);
      const matches = matchDetections(peaksOf(scorer, unpack(model), image, all[0]), truth);
      const [scores, ...byDepth] = all.map((rows) => takeRows(rows, sites));
      return { scores, byDepth, labels, sites: { frames, isSampled, matches }, unknown };
    },
  });

  /** The matches are those at the model's threshold. */
  const test = (run: Run, stage: string, model: Model, examples: Example[], given: Labelling) =>
    sharing(model, async (shared) => {
      const { byOverlap, threshold } = model.detector;
      const settings = {
        model: shared,
        labelling: { classes: given.classes, masks: given.masks, byOverlap },
      };
      const tested: TestedSites[] = [];
      for await (const { example, value } of run.mapImages(stage, operation, examples, settings)) {
        const sites = { ...value.sites, matches: atThreshold(value.sites.matches, threshold) };
        tested.push({ ...value, sites, example });
      }
      return tested;
    });

  async function evaluate(run: Run, model: Model, inputs: Inputs, options: TaskOptions) {
    const { threshold = model.detector.threshold } = options;
    const classes = scorer.classes(model);
    const examples = await run.job.abortable(annotatedExamples(inputs, options));
    const masks = await maskSchemeFor(run, examples, { ...options, classes }, model);
    const tested = await test(run, 'scoring', withThreshold(model, threshold), examples, {
      classes,
      masks,
    });
    const unknown = tested.flatMap((image) => image.unknown);
    const hasKnown = tested.some(({ sites }) => sites.matches.objects.length > 0);
    checkSomeKnown(
      hasKnown,
      unknown,
      classes,
      examples.some(({ mask }) => mask) ? MASK_ADVICE : '',
    );
    return evaluationOf(run, classes, tested, { unknown });
  }

  return { classesOf: scorer.classes, test, evaluate };
}

export type SiteTester<Model extends Localiser> = ReturnType<typeof defineSiteTester<Model>>;

export const withThreshold = <Model extends Localiser>(model: Model, threshold: number): Model => ({
  ...model,
  detector: { ...model.detector, threshold },
});
