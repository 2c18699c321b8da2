import { HyperfeaturesError } from '../base/errors.js';
import { type Matrix, mean } from '../base/matrix.js';
import {
  type AnnotationOptions,
  annotatedExamples,
  collect,
  maskSchemeFor,
} from '../datasets/examples.js';
import type { Inputs } from '../datasets/inputs.js';
import type { Example } from '../images/example.js';
import type { Run } from '../images/run.js';
import { BACKGROUND } from '../learn/calibration.js';
import { classesOf, type Localiser, type Predictor } from '../model/schema.js';
import { type Shared, sharedCopy, stackRows } from '../runtime/shared.js';
import { labelOf } from '../tasks/classify/train.js';
import { scoreTestImages, type TestScores } from '../tasks/shared/localiser-testing.js';
import { type Assessment, assess, type Scored } from './assessment.js';
import type { Labelling } from './sites.js';

export interface ObjectFigures {
  /** How many boxes, instances or connected parts of masks there are. */
  objects: number;
  /** The share of them that a detection finds. Null if there are none. */
  objectRecall: number | null;
}

/** For regions and clouds, at the model's threshold. */
export interface DetectionFigures extends ObjectFigures {
  falseAlarmsPerImage: number;
  objectsByClass: Record<string, ObjectFigures>;
  /** Whether the other figures saw only a sample of the background, as in very large images. */
  isBackgroundSampled: boolean;
}

/** What `evaluate` returns, and `hyperfeatures evaluate --json` prints. */
export interface Evaluation extends Assessment, Partial<DetectionFigures> {
  /** How many images were scored. */
  images: number;
  /** The images that could not be. */
  skipped: { input: string; code: string; message: string }[];
  /** Such as of images that lie far outside what the model has seen. */
  warnings: string[];
  /**
   * How many images have each label that the model does not know. When classifying they are left
   * out; otherwise those annotations count as background.
   */
  unknownLabels: Record<string, number>;
}

/** The scores of a test set, and where they came from. */
export interface TestSet extends Scored {
  /** The examples that `images` index. */
  examples: Example[];
  /** For sites: each row's frame in its image. */
  frames?: Matrix;
}

function countEach(labels: string[]): Record<string, number> {
  const counts = new Map<string, number>();
  for (const label of labels) counts.set(label, (counts.get(label) ?? 0) + 1);
  return Object.fromEntries(counts);
}

function checkSomeKnown(hasKnown: boolean, unknown: string[], classes: string[], cure = ''): void {
  if (hasKnown || unknown.length === 0) return;
  const [theirs, ours] = [[...new Set(unknown)], classes].map((labels) =>
    labels.slice(0, 8).join(', '),
  );
  throw new HyperfeaturesError(
    'INVALID_LABELS',
    `The images have the labels ${theirs}, and the model knows ${ours}${cure}`,
  );
}

/** One image's scores, and the threshold of the model that gave them. */
export interface Tested extends TestScores {
  example: Example;
  threshold: number;
}

/** A model, and its copy for the threads. */
export interface ModelOnTest {
  model: Predictor;
  shared: Shared<Predictor>;
}

export async function testImages(
  run: Run,
  stage: string,
  { model, shared }: ModelOnTest,
  examples: Example[],
  given: Labelling,
): Promise<Tested[]> {
  const { byOverlap = false, threshold = 0 } = model.task === 'classify' ? {} : model.detector;
  const labelling = { ...given, byOverlap };
  const tested: Tested[] = [];
  for await (const { example, value } of run.mapImages(stage, scoreTestImages, examples, {
    model: shared,
    labelling,
  })) {
    tested.push({ ...value, example, threshold });
  }
  return tested;
}

export function detectionFigures(tested: Tested[], classes: string[]): DetectionFigures {
  const objects = tested.flatMap(({ verdicts, threshold }) =>
    (verdicts?.objects ?? []).map(({ label, score }) => ({
      label,
      isFound: score > 0 && score >= threshold,
    })),
  );
  const recallOf = (some: typeof objects): ObjectFigures => ({
    objects: some.length,
    objectRecall:
      some.length > 0 ? some.filter(({ isFound }) => isFound).length / some.length : null,
  });
  const alarms = tested.map(
    ({ verdicts, threshold }) =>
      verdicts?.falseAlarms.filter((score) => score >= threshold).length ?? 0,
  );
  return {
    ...recallOf(objects),
    falseAlarmsPerImage: mean(alarms),
    objectsByClass: Object.fromEntries(
      classes.map((name) => [name, recallOf(objects.filter(({ label }) => label === name))]),
    ),
    isBackgroundSampled: tested.some(({ sites }) => sites?.isSampled),
  };
}

/** The figures of images that have been scored for these classes. */
export async function summariseTests(run: Run, classes: string[], tested: Tested[]) {
  const indices = new Map<string | undefined, number>(
    classes.map((label, index) => [label, index]),
  );
  const labelsOfImages = tested.map(({ sites, example }) => sites?.labels ?? [`${example.label}`]);
  const labels = labelsOfImages.flat().map((label) => indices.get(label) ?? BACKGROUND);
  if (labels.length === 0) throw run.noImages('evaluate on');

  const hasBackground = tested[0].sites !== undefined;
  const stack = (pick: (part: TestScores) => Matrix) => stackRows(tested.map(pick));
  const scored: Scored = {
    classes,
    hasBackground,
    labels: sharedCopy(Int32Array.from(labels)),
    images: sharedCopy(
      Int32Array.from(labelsOfImages.flatMap((own, image) => own.map(() => image))),
    ),
    scores: await stack(({ scores }) => scores),
    byDepth: await Promise.all(
      tested[0].byDepth.map((_, depth) => stack(({ byDepth }) => byDepth[depth])),
    ),
  };
  const frames = hasBackground ? await stack(({ sites }) => sites?.frames as Matrix) : undefined;
  const evaluation: Evaluation = {
    images: tested.length,
    ...(hasBackground && detectionFigures(tested, classes)),
    ...(await assess(run.job, scored)),
    skipped: run.skipped.map(({ name, error: { code, message } }) => ({
      input: name,
      code,
      message,
    })),
    warnings: [...run.warnings],
    unknownLabels: {},
  };
  const testSet: TestSet = { ...scored, examples: tested.map(({ example }) => example), frames };
  return { evaluation, testSet };
}

export interface TestOptions extends AnnotationOptions {
  /** For 'regions' and 'cloud': the least score of a detection. Default: the one that training chose. */
  threshold?: number;
}

/** Images of other labels are left out. */
async function testWholeImages(run: Run, subject: ModelOnTest, inputs: Inputs) {
  const classes = classesOf(subject.model);
  const examples = await run.job.abortable(collect(inputs));
  const labels = examples.map(labelOf);
  const known = examples.filter((_, index) => classes.includes(labels[index]));
  const unknown = labels.filter((label) => !classes.includes(label));
  checkSomeKnown(known.length > 0, unknown, classes);
  return { tested: await testImages(run, 'scoring', subject, known, { classes }), unknown };
}

const MASK_CURE =
  ". Name the masks' values in a `palette`, or give `instances` if they number objects";

async function testSites(run: Run, subject: ModelOnTest, inputs: Inputs, options: TestOptions) {
  const model = subject.model as Localiser;
  const { threshold = model.detector.threshold } = options;
  const classes = classesOf(model);
  const examples = await run.job.abortable(annotatedExamples(inputs, options));
  const masks = await maskSchemeFor(run, examples, { ...options, classes }, model);
  const tested = await testImages(run, 'scoring', subject, examples, { classes, masks });
  const unknown = tested.flatMap(({ unknownLabels = [] }) => unknownLabels);
  checkSomeKnown(
    tested.some(({ verdicts }) => verdicts?.objects.length),
    unknown,
    classes,
    examples.some(({ mask }) => mask) ? MASK_CURE : '',
  );
  return { tested: tested.map((one) => ({ ...one, threshold })), unknown };
}

export async function evaluate(
  run: Run,
  subject: ModelOnTest,
  inputs: Inputs,
  options: TestOptions,
): Promise<{ evaluation: Evaluation; testSet: TestSet }> {
  const { model } = subject;
  const test = model.task === 'classify' ? testWholeImages : testSites;
  const { tested, unknown } = await test(run, subject, inputs, options);
  const { evaluation, testSet } = await summariseTests(run, classesOf(model), tested);
  return { evaluation: { ...evaluation, unknownLabels: countEach(unknown) }, testSet };
}
