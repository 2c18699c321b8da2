import { type Example, hasTargets } from '../images/example.js';
import { range } from '../maths/matrix.js';
import type { Training } from '../training.js';

/** The folds of cross-validation within training. */
export const FOLDS = 4;

/**
 * Deals examples, already shuffled, into folds. A group stays together. Each example or group goes
 * where its label is rarest, and among those where there are fewest groups.
 */
export function dealFolds(examples: Example[], count: number): number[] {
  const ofLabels = new Map<string | undefined, { start: number; counts: Int32Array }>();
  const foldOfGroup = new Map<string | undefined, number>();
  const groups = new Int32Array(count);
  return examples.map(({ label, group }) => {
    const own = ofLabels.get(label) ?? { start: ofLabels.size, counts: new Int32Array(count) };
    ofLabels.set(label, own);
    const isEmptier = (one: number, other: number) =>
      (own.counts[one] - own.counts[other] || groups[one] - groups[other]) < 0;
    const fold =
      foldOfGroup.get(group) ??
      range(count)
        .map((turn) => (own.start + turn) % count)
        .reduce((best, next) => (isEmptier(next, best) ? next : best));
    own.counts[fold]++;
    if (group !== undefined && !foldOfGroup.has(group)) {
      foldOfGroup.set(group, fold);
      groups[fold]++;
    }
    return fold;
  });
}

/**
 * The folds within training. `lessonOf` names what an example teaches, if anything. Groups are split
 * where they put all of a lesson in one fold, which the others could then say nothing about.
 */
export function dealInnerFolds(
  training: Training,
  examples: Example[],
  lessonOf: (example: Example) => string | undefined,
): number[] {
  const folds = dealFolds(examples, FOLDS);
  const spreads = new Map<string, number[]>();
  for (const [index, example] of examples.entries()) {
    const lesson = lessonOf(example);
    if (lesson === undefined) continue;
    const spread = spreads.get(lesson) ?? [];
    spreads.set(lesson, spread);
    spread.push(folds[index]);
  }
  const [stranded] =
    [...spreads].find(([, spread]) => spread.length > 1 && new Set(spread).size === 1) ?? [];
  if (stranded === undefined || examples.every(({ group }) => group === undefined)) return folds;
  training.warn(
    `Too few groups hold ${stranded}, so training was validated by image. ` +
      'Its probabilities and threshold may be too bold for a new group.',
  );
  return dealFolds(
    examples.map((example) => ({ ...example, group: undefined })),
    FOLDS,
  );
}

export const dealAnnotated = (training: Training, examples: Example[]) =>
  dealInnerFolds(training, examples, (one) => (hasTargets(one) ? 'the annotations' : undefined));
