import { findOriginals } from '../../datasets/copies.js';
import { collect } from '../../datasets/examples.js';
import { type GroupedExample, groupAndShuffle } from '../../datasets/groups.js';
import type { Inputs } from '../../datasets/inputs.js';
import { checkCopies } from '../../datasets/label-checks.js';
import { encodeImages } from '../../features/encode.js';
import type { EncoderSettings } from '../../features/settings.js';
import { learnEncoder } from '../../features/training/learn.js';
import type { Run } from '../../images/run.js';
import { validationFolds } from '../../learn/folds.js';
import type { SvmSettings } from '../../learn/settings.js';
import { learnClassifier } from '../../learn/svm/classifier.js';
import { TrainingSetBuilder } from '../../learn/svm/training-set.js';
import { sharing } from '../../runtime/shared.js';
import { trainAndValidate } from '../shared/cross-validation.js';
import { levelColumnsOf } from '../shared/head.js';
import type { TrainingOptions } from '../task.js';
import { labelledExamples } from './labels.js';
import type { ImageClassifier } from './model.js';
import { testClassifier } from './testing.js';

type Settings = EncoderSettings & SvmSettings;

async function learn(
  run: Run,
  settings: Settings,
  examples: GroupedExample[],
  checkpoint?: string,
) {
  const encoder = await learnEncoder(run, settings, {
    list: () => examples,
    isRepeatable: true,
    checkpoint,
  });
  const units = examples.map((one) => ({
    ...one,
    stratum: one.label,
    shows: `the class ${one.label}`,
  }));
  const folds = validationFolds(run.warn, units);
  const rows = new TrainingSetBuilder(run.job, levelColumnsOf(encoder), settings.memory);
  try {
    await sharing({ encoder }, async (model) => {
      for await (const { index, example, value: data } of run.mapImages(
        'encoding',
        encodeImages,
        examples,
        { model },
      )) {
        await rows.add({ data, rows: 1, cols: data.length }, [example.label], folds[index]);
      }
    });
    const { classifier, heldOut } = await learnClassifier(run, settings, await rows.finish(false));
    if (!heldOut) return { learned: { encoder, classifier } };
    const { rows: images, ...figures } = heldOut;
    return { learned: { encoder, classifier }, heldOut: { images, ...figures } };
  } finally {
    await rows.close();
  }
}

export async function trainClassifier(
  run: Run,
  inputs: Inputs,
  settings: Settings,
  options: TrainingOptions,
) {
  const listed = labelledExamples(await run.job.abortable(collect(inputs)), options.classes);
  const originals = await findOriginals(run, listed);
  checkCopies(run, listed, originals, ({ label }) => label);
  return trainAndValidate<ImageClassifier, GroupedExample>(
    run,
    groupAndShuffle(listed, originals, settings.seed),
    options,
    {
      stratumOf: ({ label }) => label,
      shortfallOf: (examples) =>
        new Set(examples.map(({ label }) => label)).size > 1 ? undefined : 'only one class',
      learn: (fold, examples, checkpoint) => learn(fold, settings, examples, checkpoint),
      classesOf: ({ classifier }) => classifier.classes,
      test: testClassifier,
    },
  );
}
