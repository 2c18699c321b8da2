import { asRow, joinRows, type Matrix, sliceRows } from '../../base/matrix.js';
import { findOriginals } from '../../datasets/copies.js';
import { collect } from '../../datasets/examples.js';
import type { Inputs } from '../../datasets/inputs.js';
import { vectorLength } from '../../features/levels.js';
import type { Example } from '../../images/example.js';
import type { Run } from '../../images/run.js';
import { checkClasses } from '../../learn/labels.js';
import { LEARNING } from '../../learn/settings.js';
import type { Classifier } from '../../learn/svm/classifier.js';
import { defineOperation } from '../../runtime/operation.js';
import { type Shared, sharing, unpack } from '../../runtime/shared.js';
import { VectorStore } from '../../runtime/vector-store.js';
import { checkSomeKnown, evaluationOf, type Tested } from '../../scoring/evaluation.js';
import { scoreRows } from '../shared/head.js';
import type { GivenEncoder } from '../task.js';
import { type Labelled, labelsIn, mergeCopies, ofClasses, withTargets } from './labels.js';
import type { ImageClassifier } from './model.js';
import { type StoredExample, splitInputs, withStoredRows } from './stored.js';
import { encodedBy, readFrom, storeAll, type Vectors } from './vectors.js';

const scoreVectors = defineOperation(
  import.meta.url,
  'score',
  (context, { classifier, rows }: { classifier: Shared<Classifier>; rows: Matrix }) =>
    scoreRows(context, unpack(classifier), rows),
);

/** Vectors go to the pool in batches of about this many numbers. */
const BATCH_FLOATS = 2 ** 18;

export const testClassifier = (
  run: Run,
  given: Classifier,
  vectors: Vectors,
  examples: Labelled<StoredExample>[],
) =>
  sharing(given, async (classifier) => {
    const tested: Tested[] = [];
    const waiting: { row: Matrix; example: Labelled<Example> }[] = [];
    async function scoreWaiting(): Promise<void> {
      const all = await run.job.run(scoreVectors, {
        classifier,
        rows: joinRows(waiting.map(({ row }) => row)),
      });
      for (const [index, { example }] of waiting.splice(0).entries()) {
        const [scores, ...byDepth] = all.map((matrix) => sliceRows(matrix, index, index + 1));
        tested.push({ example, scores, byDepth, labels: [example.target] });
      }
    }
    await vectors(run, 'scoring', examples, async (vector, example) => {
      if (waiting.push({ row: asRow(vector), example }) * vector.length >= BATCH_FLOATS)
        await scoreWaiting();
    });
    if (waiting.length > 0) await scoreWaiting();
    return tested;
  });

export async function evaluateClassifier(
  run: Run,
  { encoder, classifier }: ImageClassifier,
  inputs: Inputs,
  isSourceOf: GivenEncoder['isSourceOf'],
) {
  const { classes, isMultiLabel } = classifier;
  const { outputs, others } = await splitInputs(run, inputs, isSourceOf);
  const listed = await run.job.abortable(collect(others));
  await using store = new VectorStore(vectorLength(encoder), LEARNING.settings.memory.default);
  const labelled = withTargets(
    await withStoredRows(run, store, outputs, listed, isMultiLabel),
    isMultiLabel,
  );
  const stored = outputs.length > 0 ? await storeAll(run, encoder, store, labelled) : undefined;
  const vectors = stored ? readFrom(store) : encodedBy(encoder);
  let all: Labelled<StoredExample>[] = stored?.examples ?? labelled;
  if (isMultiLabel) {
    const originals = stored?.originals ?? (await findOriginals(run, all));
    all = mergeCopies(all, (_, index) => originals[index]);
  }
  const known = new Set(classes);
  const examples = ofClasses(all, known);
  const unknown = labelsIn(all).filter((label) => !known.has(label));
  checkSomeKnown(labelsIn(examples).length > 0, unknown, classes);
  if (examples.length > 0 && labelsIn(examples).length === 0)
    checkClasses(new Set([undefined]), 'image');
  const tested = await testClassifier(run, classifier, vectors, examples);
  return evaluationOf(run, classes, tested, { unknown, leftOut: all.length - examples.length });
}
