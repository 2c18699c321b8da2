import { HyperfeaturesError } from '../../base/errors.js';
import { asRow } from '../../base/matrix.js';
import { findOriginals } from '../../datasets/copies.js';
import { collect } from '../../datasets/examples.js';
import { type GroupedExample, groupAndShuffle } from '../../datasets/groups.js';
import type { Inputs } from '../../datasets/inputs.js';
import { checkCopies } from '../../datasets/label-checks.js';
import { type Encoder, vectorLength } from '../../features/levels.js';
import type { EncoderSettings } from '../../features/settings.js';
import { learnEncoder } from '../../features/training/learn.js';
import type { Run } from '../../images/run.js';
import { classFolds } from '../../learn/folds.js';
import { checkClasses, checkPresent, strataOf, textOfLabels } from '../../learn/labels.js';
import type { SvmSettings } from '../../learn/settings.js';
import { learnClassifier } from '../../learn/svm/classifier.js';
import { TrainingSetBuilder } from '../../learn/svm/training-set.js';
import { VectorStore } from '../../runtime/vector-store.js';
import { trainAndValidate } from '../shared/cross-validation.js';
import { levelColumnsOf } from '../shared/head.js';
import type { Trained, TrainingOptions } from '../task.js';
import { learnWithChoices } from './choices.js';
import { FamiliarityLearner } from './familiarity.js';
import { type Labelled, labelsIn, mergeCopies, ofClasses, withTargets } from './labels.js';
import type { ImageClassifier } from './model.js';
import { type StoredExample, splitInputs, withStoredRows } from './stored.js';
import { testClassifier } from './testing.js';
import { encodedBy, readFrom, storeAll, type Vectors } from './vectors.js';

type Settings = EncoderSettings & SvmSettings;
type Item = Labelled<StoredExample & GroupedExample>;

/** The examples of the wanted classes. It refuses, before any work, what cannot be learned. */
function labelledExamples(examples: StoredExample[], { classes, multiLabel }: TrainingOptions) {
  const all = withTargets(examples, multiLabel);
  if (multiLabel && all.length > 0 && labelsIn(all).length === 0) {
    const advice = 'A list gives them in one column named "labels", as in "cat;dog"';
    throw new HyperfeaturesError('INVALID_LABELS', `No image has a label. ${advice}`);
  }
  checkPresent(classes, labelsIn(all));
  const kept = classes ? ofClasses(all, new Set(classes)) : all;
  if (kept.length > 0)
    checkClasses(new Set(kept.map(({ target }) => textOfLabels(target))), 'image');
  return kept;
}

/** The examples in random order, with their copies grouped, or merged if they are multi-label. */
function arrange(
  run: Run,
  listed: Labelled<StoredExample>[],
  originals: number[],
  { seed }: Settings,
  isMultiLabel = false,
): Item[] {
  const grouped = groupAndShuffle(listed, originals, seed);
  if (isMultiLabel) return mergeCopies(grouped, ({ copyOf }, index) => copyOf ?? index);
  checkCopies(run, listed, originals, ({ label }) => label);
  return grouped;
}

async function learnHead(
  run: Run,
  settings: Settings,
  encoder: Encoder,
  vectors: Vectors,
  examples: Item[],
): Promise<Trained<ImageClassifier>> {
  const targets = examples.map(({ target }) => target);
  const folds = classFolds(run.warn, targets, examples);
  await using rows = new TrainingSetBuilder(run.job, levelColumnsOf(encoder), settings.memory);
  const familiar = new FamiliarityLearner(encoder, strataOf(targets));
  await vectors(run, 'encoding', examples, (vector, example, index) => {
    familiar.add(index, vector, example.group);
    return rows.add(asRow(vector), [example.target], folds[index]);
  });
  const { classifier, heldOut } = await learnClassifier(
    run,
    settings,
    await rows.finish('usable image'),
  );
  const learned = { encoder, classifier, familiarity: await familiar.learn(run.job) };
  if (!heldOut) return { learned };
  const { rows: images, ...figures } = heldOut;
  return { learned, heldOut: { images, ...figures } };
}

export async function trainClassifier(
  run: Run,
  inputs: Inputs,
  settings: Settings,
  options: TrainingOptions,
) {
  const { encoder: given, multiLabel } = options;
  const { outputs, others } = await splitInputs(run, inputs, given?.isSourceOf);
  const listed = await run.job.abortable(collect(others));

  /** Without `stored` vectors, each fold learns its own encoder, and encodes the images again. */
  const trainOn = (all: Item[], stored?: Vectors) =>
    trainAndValidate<ImageClassifier, Item>(run, all, options, {
      strataOf: (examples) => strataOf(examples.map(({ target }) => target)),
      shortfallOf: (examples) =>
        new Set(examples.map(({ target }) => textOfLabels(target))).size > 1
          ? undefined
          : 'only one class',
      learn(fold, examples, checkpoint) {
        if (given && stored) return learnHead(fold, settings, given.encoder, stored, examples);
        return learnWithChoices(fold, settings, examples, async (choice, isRetrial) => {
          const chosen = options.settingsWith<Settings>(choice);
          const encoder = await learnEncoder(fold, chosen, {
            list: () => examples,
            isRepeatable: true,
            checkpoint: isRetrial ? undefined : checkpoint,
          });
          return {
            ...(await learnHead(fold, chosen, encoder, encodedBy(encoder), examples)),
            chosen,
          };
        });
      },
      classesOf: ({ classifier }) => classifier.classes,
      test: (fold, { encoder, classifier }, examples) =>
        testClassifier(fold, classifier, stored ?? encodedBy(encoder), examples),
    });

  if (!given) {
    const labelled = labelledExamples(listed, options);
    return trainOn(
      arrange(run, labelled, await findOriginals(run, labelled), settings, multiLabel),
    );
  }
  await using store = new VectorStore(vectorLength(given.encoder), settings.memory);
  const labelled = labelledExamples(
    await withStoredRows(run, store, outputs, listed, multiLabel),
    options,
  );
  const { examples, originals } = await storeAll(run, given.encoder, store, labelled);
  if (examples.length === 0) throw run.noImages('train on');
  return await trainOn(arrange(run, examples, originals, settings, multiLabel), readFrom(store));
}
