import { readPalette } from '../annotations/palette.js';
import { BACKGROUND } from '../classify/calibration.js';
import { type Assessment, assess, type Scored } from '../classify/evaluation.js';
import { labelOf } from '../classify/images.js';
import { HyperfeaturesError } from '../errors.js';
import type { Example } from '../images/example.js';
import type { Inputs } from '../images/inputs.js';
import type { Matrix } from '../maths/matrix.js';
import { type Shared, sharedCopy, stackRows } from '../runtime/shared.js';
import type { Run } from '../training.js';
import { type AnnotationOptions, annotatedExamples, collect } from './examples.js';
import { classesOf, type Predictor } from './schema.js';
import { scoreTestImages, type TestScores } from './scoring.js';

/** What `evaluate` returns, and `hyperfeatures evaluate --json` prints. */
export interface Evaluation extends Assessment {
  /** How many images were scored. */
  images: number;
  /** The images that could not be. */
  skipped: { input: string; code: string; message: string }[];
  /** How many images were left out because the model does not know their label. */
  unknownLabels: Record<string, number>;
}

/** The scores of a test set, and where they came from. */
export interface TestSet extends Scored {
  /** The examples that `images` index. */
  examples: Example[];
  /** For sites: each row's frame in its image. */
  frames?: Matrix;
}

/** The images of the model's classes, and a count of the others. */
function ofKnownClasses(examples: Example[], classes: string[]) {
  const unknown = new Map<string, number>();
  const known = examples.filter((example, index) => {
    const label = labelOf(example, index);
    if (!classes.includes(label)) unknown.set(label, (unknown.get(label) ?? 0) + 1);
    return classes.includes(label);
  });
  if (known.length > 0 || unknown.size === 0) return { known, unknown };
  const [theirs, ours] = [[...unknown.keys()], classes].map((labels) =>
    labels.slice(0, 8).join(', '),
  );
  throw new HyperfeaturesError(
    'INVALID_LABELS',
    `The images have the labels ${theirs}, and the model knows ${ours}`,
  );
}

export async function evaluate(
  run: Run,
  model: Predictor,
  shared: Shared<Predictor>,
  inputs: Inputs,
  options: AnnotationOptions,
): Promise<{ evaluation: Evaluation; testSet: TestSet }> {
  const { job } = run;
  const classes = classesOf(model);
  const hasBackground = model.task !== 'classify';
  const { known, unknown } = hasBackground
    ? { known: await job.abortable(annotatedExamples(inputs, options)), unknown: [] }
    : ofKnownClasses(await job.abortable(collect(inputs)), classes);
  const given =
    typeof options.palette === 'string' ? await readPalette(options.palette) : options.palette;
  const labelling = { classes, palette: given ?? (hasBackground ? model.palette : undefined) };

  const examples: Example[] = [];
  const parts: TestScores[] = [];
  const labels: number[] = [];
  const images: number[] = [];
  const indices = new Map<string | undefined, number>(
    classes.map((label, index) => [label, index]),
  );
  for await (const { example, value } of run.mapImages('scoring', scoreTestImages, known, {
    model: shared,
    labelling,
  })) {
    for (const label of value.sites?.labels ?? [`${example.label}`]) {
      labels.push(indices.get(label) ?? BACKGROUND);
      images.push(examples.length);
    }
    examples.push(example);
    parts.push(value);
  }
  if (labels.length === 0) throw run.noImages('evaluate on');

  const stack = (pick: (part: TestScores) => Matrix) => stackRows(parts.map(pick));
  const scored: Scored = {
    classes,
    hasBackground,
    labels: sharedCopy(Int32Array.from(labels)),
    images: sharedCopy(Int32Array.from(images)),
    scores: await stack(({ scores }) => scores),
    byDepth: await Promise.all(
      parts[0].byDepth.map((_, depth) => stack(({ byDepth }) => byDepth[depth])),
    ),
  };
  const frames = hasBackground ? await stack(({ sites }) => sites?.frames as Matrix) : undefined;
  const evaluation: Evaluation = {
    images: examples.length,
    ...(await assess(job, scored)),
    skipped: run.skipped.map(({ name, error: { code, message } }) => ({
      input: name,
      code,
      message,
    })),
    unknownLabels: Object.fromEntries(unknown),
  };
  return { evaluation, testSet: { ...scored, examples, frames } };
}
