// Settles `invariance`, `coordinates` and `colourWeight` by validation.

import { mean, sum } from '../../base/matrix.js';
import { kindOf } from '../../features/descriptors/descriptor.js';
import { checkSettings, colourWeightOf } from '../../features/plan.js';
import type { EncoderSettings } from '../../features/settings.js';
import type { Run } from '../../images/run.js';
import { classFolds } from '../../learn/folds.js';
import { areSurelyLower, heldOutErrors } from '../../learn/kernel-ridge.js';
import type { Trained } from '../task.js';
import { labelsIn } from './labels.js';
import { type Choice, type Item, runPilot } from './pilot.js';

/** With fewer images to validate on, any difference could be chance. */
const MIN_IMAGES = 16;

/** What the usual weight of colour is multiplied by. Each way is followed while it helps. */
const COLOUR_STEPS = [
  [2, 4],
  [0.5, 0.25],
];

/** The ways to treat direction and position. The first is the preset's own. */
function candidatesFor({ invariance, coordinates }: EncoderSettings): Choice[] {
  if (invariance !== 'auto') return [{}];
  const withPosition = (choice: Choice) =>
    coordinates.some(Boolean) ? [{ ...choice, coordinates }] : [];
  return [
    ...withPosition({ invariance: 'none' }),
    { invariance: 'none', coordinates: [0] },
    { invariance: 'rotation', coordinates: [0] },
    ...withPosition({ invariance: 'rotation' }),
  ];
}

/** The regression from a sample's images to their classes, and its errors if it saw no image. */
function regressionOn(sample: Item[]) {
  const labels = sample.map(({ target }) => target);
  const classes = [...new Set(labelsIn(sample))];
  const targets = labels.map((own) => classes.map((label) => Number([own].flat().includes(label))));
  const shares = classes.map((_, at) => mean(targets.map((row) => row[at])));
  return {
    targets,
    // The real training warns of too few groups.
    folds: classFolds(() => {}, labels, sample),
    blindErrors: targets.map((row) => sum(row.map((target, at) => (target - shares[at]) ** 2))),
  };
}

/** What a pilot finds for the settings that are 'auto'. Undefined if there are none, or it cannot tell. */
async function chooseByPilot(run: Run, settings: EncoderSettings, examples: Item[]) {
  const candidates = candidatesFor(settings);
  // A checkpoint of online training must find the same weight when it resumes.
  const weighsColour =
    settings.colourWeight === 'auto' && settings.colour.some(Boolean) && !settings.online;
  const readsPictures = kindOf({ kind: settings.descriptor }).needs !== 'maps';
  if (!readsPictures || (candidates.length === 1 && !weighsColour)) return undefined;
  for (const candidate of candidates) checkSettings({ ...settings, ...candidate });
  if (examples.length < MIN_IMAGES) return undefined;

  const { sample, grams } = await runPilot(run, settings, candidates, examples);
  const { blindErrors, ...regression } = regressionOn(sample);
  if (sample.length < MIN_IMAGES || new Set(regression.folds).size < 2 || sum(blindErrors) === 0)
    return undefined;
  async function trial(candidate: number, weight: number) {
    const problem = { ...regression, grams: grams[candidate], gains: [1, weight ** 2] };
    return { candidate, weight, errors: await run.job.run(heldOutErrors, problem) };
  }
  /** Of two that have both learned nothing, one is still the better at fitting noise. */
  const isBetter = ({ errors }: { errors: number[] }, other: { errors: number[] }) =>
    areSurelyLower(errors, other.errors) && areSurelyLower(errors, blindErrors);

  const usual = colourWeightOf(settings);
  const trials = await Array.fromAsync(
    run.job.ordered(candidates.keys(), (candidate) => trial(candidate, usual)),
  );
  let best = trials.reduce((kept, next) => (isBetter(next, kept) ? next : kept));
  for (const steps of weighsColour ? COLOUR_STEPS : []) {
    for (const step of steps) {
      const next = await trial(best.candidate, step * usual);
      if (!isBetter(next, best)) break;
      best = next;
    }
    if (best.weight !== usual) break;
  }
  return { ...candidates[best.candidate], ...(weighsColour && { colourWeight: best.weight }) };
}

function describeChoice({ invariance, coordinates, colourWeight }: Choice): string {
  const direction = invariance === 'none' ? 'direction is kept' : 'the images have no up';
  const position = coordinates?.some(Boolean) ? 'position is kept' : 'position does not matter';
  const parts = [
    invariance && `${direction} (\`invariance\` ${invariance})`,
    coordinates && `${position} (\`coordinates\` ${coordinates})`,
    colourWeight && `colour is weighed (\`colourWeight\` ${colourWeight})`,
  ];
  return `By validation, ${parts.filter(Boolean).join(', ')}`;
}

/**
 * A pilot is too small to see every cue that direction gives. So an invariant model with a lower
 * held-out accuracy than this must also beat an upright one.
 */
const TRUSTED_ACCURACY = 0.9;

/** Trains with the values that validation finds. `isRetrial` is true when `learn` runs a second time. */
export async function learnWithChoices<Learned>(
  run: Run,
  settings: EncoderSettings,
  examples: Item[],
  learn: (choice: Choice, isRetrial?: boolean) => Promise<Trained<Learned>>,
): Promise<Trained<Learned>> {
  const choice = await chooseByPilot(run, settings, examples);
  if (!choice) return learn({});
  const noted = (trained: Trained<Learned>, made: Choice) => ({
    ...trained,
    notes: [describeChoice(made)],
  });
  const accuracyOf = ({ heldOut }: Trained<Learned>) => heldOut?.meanClassAccuracy ?? 0;

  const first = noted(await learn(choice), choice);
  if (choice.invariance !== 'rotation' || accuracyOf(first) >= TRUSTED_ACCURACY) return first;
  const upright = { ...choice, ...candidatesFor(settings)[0] };
  const second = noted(await learn(upright, true), upright);
  return accuracyOf(second) >= accuracyOf(first) ? second : first;
}
