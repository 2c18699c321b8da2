// The task that scores an image whose truth is known, for `evaluate` and for choosing thresholds.

import { type Matrix, range, takeRows } from '../../base/matrix.js';
import { Random } from '../../base/random.js';
import { type GroundTruth, readGroundTruth } from '../../datasets/annotations/ground-truth.js';
import { isVoid } from '../../datasets/annotations/labels.js';
import { framesOf } from '../../features/nodes.js';
import { defineStripOperation, type StripLayout } from '../../images/strips.js';
import { scaleToOriginal } from '../../images/working.js';
import { preparationOf } from '../../model/schema.js';
import { unpack } from '../../runtime/shared.js';
import { type Answers, type Matches, matchDetections } from '../../scoring/matching.js';
import { type Labelling, labelSites, objectsOf, type SiteLabels } from '../../scoring/sites.js';
import {
  bandingFor,
  detectionsOf,
  gridsOf,
  joinScores,
  type Scoring,
  scoreBand,
} from './localiser.js';

export interface TestScores {
  scores: Matrix;
  byDepth: Matrix[];
  /** For sites: where they are, and their true labels. */
  sites?: { frames: Matrix; labels: (string | undefined)[]; isSampled: boolean };
  verdicts?: Matches;
  /** The labels of the annotations that were taken for background, since they are of no class. */
  unknownLabels?: string[];
}

/** The most background sites of one image that an evaluation ranks. Detections use them all. */
const MAX_BACKGROUND = 4096;

function sampled({ sites, labels }: SiteLabels): SiteLabels & { isSampled: boolean } {
  const share = MAX_BACKGROUND / labels.filter((label) => label === undefined).length;
  const random = new Random(0);
  const isKept = labels.map((label) => label !== undefined || random.next() < share);
  const kept = <T>(items: T[]) => items.filter((_, index) => isKept[index]);
  return { sites: kept(sites), labels: kept(labels), isSampled: share < 1 };
}

interface TestPlan extends SiteLabels {
  isSampled: boolean;
  frames: Matrix;
  answers: Answers;
  unknownLabels: string[];
}

function planTest(frames: Matrix, truth: GroundTruth, labelling: Labelling): TestPlan {
  const { classes, byOverlap = false } = labelling;
  const labelled = labelSites(frames, truth, labelling);
  const counted = new Set(labelled.sites);
  const voidNodes = new Set(range(frames.rows).filter((node) => !counted.has(node)));
  const kept = sampled(labelled);
  const labels = new Set(truth.objects().map(({ label }) => label));
  return {
    ...kept,
    frames: takeRows(frames, kept.sites),
    answers: { targets: objectsOf(truth, labelling), voidNodes, side: frames.data[2], byOverlap },
    unknownLabels: [...labels].filter((label) => !isVoid(label) && !classes?.includes(label)),
  };
}

export const scoreTestImages = defineStripOperation(import.meta.url, 'test', {
  preparation: ({ model }: Scoring & { labelling: Labelling }) => preparationOf(unpack(model)),
  async plan(
    image,
    subject,
    { model: shared, labelling, limits },
  ): Promise<{ plan: TestPlan | undefined; layout: StripLayout }> {
    const model = unpack(shared);
    const layout = bandingFor(model, image.size);
    if (model.task === 'classify') return { plan: undefined, layout };
    const truth = await readGroundTruth(subject, image.original, labelling.masks, limits);
    const frames = framesOf(gridsOf(model, image.size), scaleToOriginal(image));
    return { plan: planTest(frames, truth, labelling), layout };
  },
  strip: (context, image, _, { model }) => scoreBand(context, unpack(model), image, true),
  join(context, parts, image, plan, settings): TestScores {
    const model = unpack(settings.model);
    const [scores, ...byDepth] = joinScores(context, model, parts, image.size, true);
    if (!plan || model.task === 'classify') return { scores, byDepth };
    const { sites, answers, unknownLabels, ...rest } = plan;
    return {
      scores: takeRows(scores, sites),
      byDepth: byDepth.map((rows) => takeRows(rows, sites)),
      sites: rest,
      verdicts: matchDetections(detectionsOf(model, image, scores), answers),
      unknownLabels,
    };
  },
});
