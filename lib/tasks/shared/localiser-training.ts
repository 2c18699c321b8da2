// What the training of localisers shares: reading the annotations, and choosing the threshold.

import { invalid } from '../../base/errors.js';
import { FLOATS_PER_MEGABYTE } from '../../base/matrix.js';
import type { ValuesOf } from '../../base/settings.js';
import type { GroupedExample } from '../../datasets/groups.js';
import type { Inputs } from '../../datasets/inputs.js';
import { checkReadsPictures } from '../../features/descriptors/descriptor.js';
import type { IMAGE, SIZE } from '../../features/settings.js';
import { type Example, isAnnotated, nameOf } from '../../images/example.js';
import type { Run } from '../../images/run.js';
import type { ValidationUnit } from '../../learn/folds.js';
import { checkPresent } from '../../learn/labels.js';
import type { LEARNING } from '../../learn/settings.js';
import { atThreshold, type DetectionFigures, detectionFigures } from '../../scoring/matching.js';
import type { Labelling } from '../../scoring/sites.js';
import { chooseThreshold, costliestImage } from '../../scoring/threshold.js';
import type { Trained, TrainingOptions } from '../task.js';
import { annotatedStrata, readAnnotatedExamples, stratumOf } from './annotated-set.js';
import type { BoxModel } from './boxes/fitting.js';
import { selectBoxModel } from './boxes/selection.js';
import { trainAndValidate } from './cross-validation.js';
import { chooseGeometry, type Geometry, type Wanted } from './geometry.js';
import type { DETECTIONS, Localiser } from './localiser.js';
import { type HeldOutImage, type SiteTester, withThreshold } from './localiser-testing.js';

type LocaliserSettings = ValuesOf<
  typeof SIZE | typeof IMAGE | typeof LEARNING | typeof DETECTIONS
> &
  Partial<Wanted>;

/** Annotated examples in random order, and what their annotations decide. */
export interface AnnotatedSet {
  examples: GroupedExample[];
  labelling: Labelling;
  geometry: Geometry;
}

export async function readAnnotatedSet(
  run: Run,
  inputs: Inputs,
  settings: LocaliserSettings,
  options: TrainingOptions,
): Promise<AnnotatedSet> {
  checkReadsPictures(settings.descriptor, 'for a task that locates objects');
  if (settings.trim) throw invalid('trim', 'off, for a task that locates objects', true);
  const { examples, masks } = await readAnnotatedExamples(run, inputs, settings.seed, options);
  const labelling = { masks, classes: options.classes, keepsSmall: settings.labelBy === 'auto' };
  const geometry = await chooseGeometry(run, examples, labelling, { region: 'auto', ...settings });
  return {
    examples,
    labelling: { ...labelling, byOverlap: geometry.labelBy === 'overlap' },
    geometry,
  };
}

export const annotatedUnits = (examples: GroupedExample[]): ValidationUnit[] =>
  examples.map((example) => ({
    ...example,
    stratum: stratumOf(example),
    shows: isAnnotated(example) ? 'the annotations' : undefined,
  }));

/** The fields that every localiser has, before its threshold is chosen. */
export const localiserOf = ({ masks, byOverlap = false }: Labelling): Localiser => ({
  palette: masks?.palette,
  instances: masks?.instances,
  detector: { threshold: 0, byOverlap },
});

function warnOfMisses(run: Run, { objects, objectRecall, objectsByClass }: DetectionFigures) {
  const advice = 'Check the annotations, add images, or allow more `falseAlarmsPerImage`.';
  const missed = Object.keys(objectsByClass).filter(
    (label) => objectsByClass[label].objectRecall === 0,
  );
  if (objectRecall === 0) {
    run.warn(
      `The model finds nothing in held-out images: it missed all ${objects} objects. ${advice}`,
    );
  } else if (missed.length > 0) {
    run.warn(`The model finds no held-out object of the class ${missed.join(', ')}. ${advice}`);
  }
}

function warnOfCostlyImage(run: Run, tested: HeldOutImage[], perImage: number): void {
  const costly = costliestImage(
    tested.map(({ matches }) => matches),
    perImage,
  );
  if (!costly) return;
  const [recall, without] = [costly.recall, costly.without].map((share) => Math.round(100 * share));
  run.warn(
    `The false alarms in ${nameOf(tested[costly.index].example, costly.index)} alone lower the recall from ${without}% to ${recall}%. ` +
      'If it has objects that are not marked, mark them and train again.',
  );
}

/** A model whose threshold is still zero, and models like it, each with the images that it did not see. */
export interface Candidate<Model> {
  model: Model;
  trials: { model: Model; examples: Example[] }[];
  /** The classes for which the trials did see those images. */
  untested?: string[];
}

type TrialSettings = Pick<LocaliserSettings, 'falseAlarmsPerImage' | 'seed'>;

/** The scenes that boxes are learned from take 256 MB at most: about 1,700 images of the usual size. */
const MAX_SCENE_FLOATS = 256 * FLOATS_PER_MEGABYTE;

/**
 * Runs each trial on its held-out images. With several trials those are enough to learn boxes from,
 * and if such boxes do better, the outcomes are theirs.
 */
async function tryTrials<Model extends Localiser>(
  run: Run,
  tester: SiteTester<Model>,
  trials: Candidate<Model>['trials'],
  labelling: Labelling,
  settings: TrialSettings,
): Promise<{ tested: HeldOutImage[]; boxes?: BoxModel }> {
  const maxFloats = trials.length > 1 ? MAX_SCENE_FLOATS / trials.length : 0;
  const folds: HeldOutImage[][] = [];
  for (const [index, { model, examples }] of trials.entries()) {
    const stage = `choosing the threshold, part ${index + 1}`;
    folds.push(await tester.holdOut(maxFloats, run, stage, model, examples, labelling));
  }
  const halves = [0, 1].map((half) =>
    folds
      .filter((_, index) => index % 2 === half)
      .flat()
      .filter((image): image is Required<HeldOutImage> => image.scene !== undefined),
  );
  const selected = await selectBoxModel(run, halves, settings);
  return { tested: selected?.images ?? folds.flat(), boxes: selected?.model };
}

export function trainLocaliser<Model extends Localiser>(
  whole: Run,
  { examples: all, labelling }: AnnotatedSet,
  options: TrainingOptions & TrialSettings,
  tester: SiteTester<Model>,
  fit: (run: Run, examples: GroupedExample[], checkpoint?: string) => Promise<Candidate<Model>>,
): Promise<Trained<Model>> {
  const rate = options.falseAlarmsPerImage;
  async function learn(run: Run, examples: GroupedExample[], checkpoint?: string) {
    const { model, trials, untested = [] } = await fit(run, examples, checkpoint);
    const classes = tester.classesOf(model);
    checkPresent(labelling.classes, classes);
    const { tested, boxes } = await tryTrials(
      run,
      tester,
      trials,
      { ...labelling, classes },
      options,
    );
    const matches = tested.map((image) => image.matches);
    const threshold = chooseThreshold(matches, rate);
    warnOfCostlyImage(run, tested, rate);
    const figures = detectionFigures(
      matches.map((image) => atThreshold(image, threshold)),
      classes,
    );
    warnOfMisses(run, figures);
    if (untested.length > 0) {
      run.warn(
        `Too few images hold ${untested.join(', ')} for any to be held out. ` +
          'The threshold was chosen on images that were learned from, and may be too bold.',
      );
    }
    const { objects, objectRecall, falseAlarmsPerImage } = figures;
    const isHeldOut = tested.length > 0 && untested.length === 0;
    return {
      learned: withThreshold({ ...model, boxes }, threshold),
      heldOut: isHeldOut
        ? { images: tested.length, objects, objectRecall, falseAlarmsPerImage }
        : undefined,
    };
  }

  return trainAndValidate(whole, all, options, {
    ...annotatedStrata,
    learn,
    classesOf: tester.classesOf,
    test: (run, model, examples, classes) =>
      tester.test(run, 'scoring', model, examples, { ...labelling, classes }),
  });
}
