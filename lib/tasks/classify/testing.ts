import { collect } from '../../datasets/examples.js';
import type { Inputs } from '../../datasets/inputs.js';
import { defineVectorOperation } from '../../features/encode.js';
import type { Example } from '../../images/example.js';
import type { Run } from '../../images/run.js';
import { sharing, unpack } from '../../runtime/shared.js';
import { checkSomeKnown, evaluationOf, type Tested } from '../../scoring/evaluation.js';
import { scoreRows } from '../shared/head.js';
import type { Predicting } from '../task.js';
import { labelOf } from './labels.js';
import type { ImageClassifier } from './model.js';

type Testing = Predicting<ImageClassifier>;

const scoreImages = defineVectorOperation(
  import.meta.url,
  'test',
  ({ model }: Testing) => unpack(model).encoder,
  (context, vector, { model }) => scoreRows(context, unpack(model).classifier, vector),
);

export const testClassifier = (run: Run, learned: ImageClassifier, examples: Example[]) =>
  sharing(learned, async (model) => {
    const tested: Tested[] = [];
    for await (const { example, value } of run.mapImages('scoring', scoreImages, examples, {
      model,
    })) {
      const [scores, ...byDepth] = value;
      tested.push({ example, scores, byDepth, labels: [`${example.label}`] });
    }
    return tested;
  });

/** Images of other labels are left out. */
export async function evaluateClassifier(run: Run, model: ImageClassifier, inputs: Inputs) {
  const { classes } = model.classifier;
  const examples = await run.job.abortable(collect(inputs));
  const labels = examples.map(labelOf);
  const known = examples.filter((_, index) => classes.includes(labels[index]));
  const unknown = labels.filter((label) => !classes.includes(label));
  checkSomeKnown(known.length > 0, unknown, classes);
  return evaluationOf(run, classes, await testClassifier(run, model, known), {
    unknown,
    leftOut: unknown.length,
  });
}
