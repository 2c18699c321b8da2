// From the scores of test images to what `evaluate` returns.

import { HyperfeaturesError } from '../base/errors.js';
import type { Matrix } from '../base/matrix.js';
import type { Example } from '../images/example.js';
import { nameOf } from '../images/example.js';
import type { Run } from '../images/run.js';
import { softmax } from '../learn/calibration.js';
import { indexLabels, type RowLabel } from '../learn/labels.js';
import type { Job } from '../runtime/job.js';
import { sharedCopy, stackRows } from '../runtime/shared.js';
import { type Assessment, assess, type Scored } from './assessment.js';
import { type Comparison, type LocationFigures, locationFigures } from './comparison.js';
import type { InspectionFigures, Verdict } from './inspection.js';
import type { Matches } from './matching.js';
import { findMistakes, labelsOfRow } from './mistakes.js';

/** What a task scores within an image. */
export type SiteUnit = 'regions' | 'patches' | 'pixels';

/** What `evaluate` returns, and `hyperfeatures evaluate --json` prints. */
export interface Evaluation
  extends Assessment,
    Partial<LocationFigures>,
    Partial<InspectionFigures> {
  /** How many images were scored. */
  images: number;
  /** What `accuracy`, `classes`, `confusion` and the other figures of the scores count. */
  unit: 'images' | SiteUnit;
  /** With detections: whether the other figures saw only a sample of the background, or of the pixels. */
  isBackgroundSampled?: boolean;
  /** The images that could not be scored. */
  skipped: { input: string; code: string; message: string }[];
  /** Such as of images that lie far outside what the model has seen. */
  warnings: string[];
  /** How many images have each label that the model does not know. */
  unknownLabels: Record<string, number>;
  /** How many images were left out for such a label. In the others it counts as background. */
  leftOut: number;
}

/** An image whose label disagrees with a model that did not learn from it. */
export interface SuspectLabel {
  input: string;
  /** Several labels are joined by semicolons. Absent for none. */
  label?: string;
  predicted?: string;
  /** The model's probability of its own answer, where the only other choice is the label. */
  confidence: number;
}

export interface CrossValidation extends Evaluation {
  /** The likeliest wrong labels, worst first. */
  suspectLabels: SuspectLabel[];
}

/** The scores of an image whose ground truth is known. */
export interface ImageScores {
  /** A row for the image, or for each of its sites. */
  scores: Matrix;
  /** The same from the classifiers that use levels 0 to d, for each d. */
  byDepth: Matrix[];
  /** Each row's true label. */
  labels: RowLabel[];
  /** Where the rows are sites: their frames, and how the image's prediction fared. */
  sites?: Comparison & { unit: SiteUnit; frames: Matrix; isSampled: boolean; matches: Matches };
}

export type Tested = ImageScores & { example: Example };

/** The scores of a test set, and where they came from. */
export interface TestSet extends Scored {
  /** The examples that `images` index. */
  examples: Example[];
  /** For sites: each row's frame in its image. */
  frames?: Matrix;
  /** For pass-or-fail inspection: what became of each image, and the square around its highest score. */
  inspection?: {
    threshold: number;
    verdicts: (Verdict & { worst: [x: number, y: number, side: number] })[];
  };
}

export interface Evaluated {
  evaluation: Evaluation;
  testSet: TestSet;
}

/** Refuses a test set that shares no label with the model. */
export function checkSomeKnown(
  hasKnown: boolean,
  unknown: string[],
  classes: string[],
  advice = '',
): void {
  if (hasKnown || unknown.length === 0) return;
  const [theirs, ours] = [[...new Set(unknown)], classes].map((labels) =>
    labels.slice(0, 8).join(', '),
  );
  throw new HyperfeaturesError(
    'INVALID_LABELS',
    `The images have the labels ${theirs}, and the model knows ${ours}${advice}`,
  );
}

/** `unknown` has an entry for each image with each label that is not a class. */
export async function evaluationOf(
  run: Run,
  classes: string[],
  tested: Tested[],
  { unknown = [] as string[], leftOut = 0 } = {},
): Promise<Evaluated> {
  const { labels, labelSets } = indexLabels(
    tested.flatMap((image) => image.labels),
    classes,
  );
  if (labels.length === 0) throw run.noImages('evaluate on');

  const sites = tested.flatMap((image) => image.sites ?? []);
  const hasBackground = sites.length > 0;
  const stack = (pick: (image: Tested) => Matrix) => stackRows(tested.map(pick));
  const scored: Scored = {
    classes,
    hasBackground,
    labels: sharedCopy(labels),
    labelSets,
    images: sharedCopy(
      Int32Array.from(tested.flatMap((image, index) => image.labels.map(() => index))),
    ),
    scores: await stack(({ scores }) => scores),
    byDepth: await Promise.all(
      tested[0].byDepth.map((_, depth) => stack(({ byDepth }) => byDepth[depth])),
    ),
  };
  const evaluation: Evaluation = {
    images: tested.length,
    unit: sites[0]?.unit ?? 'images',
    ...(hasBackground && {
      ...locationFigures(sites, classes),
      isBackgroundSampled: sites.some(({ isSampled }) => isSampled),
    }),
    ...(await assess(run.job, scored)),
    skipped: run.skipped.map(({ name, error: { code, message } }) => ({
      input: name,
      code,
      message,
    })),
    warnings: [...run.warnings],
    unknownLabels: Object.fromEntries(
      Array.from(
        Map.groupBy(unknown, (label) => label),
        ([label, images]) => [label, images.length],
      ),
    ),
    leftOut,
  };
  const frames = hasBackground ? await stackRows(sites.map((one) => one.frames)) : undefined;
  return {
    evaluation,
    testSet: { ...scored, examples: tested.map(({ example }) => example), frames },
  };
}

export async function suspectLabelsOf(job: Job, { examples, frames: _, ...scored }: TestSet) {
  const mistakes = await job.run(findMistakes, scored);
  return mistakes.map(({ row, margin }): SuspectLabel => {
    const image = scored.images[row];
    const [confidence] = softmax([margin], true);
    return { input: nameOf(examples[image], image), ...labelsOfRow(scored, row), confidence };
  });
}
