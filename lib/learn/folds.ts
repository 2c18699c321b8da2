// Cross-validation's folds: the one way in which anything is held out.

import { range } from '../base/matrix.js';
import { type RowLabel, strataOf } from './labels.js';

/** The folds of validation within training. More would cost time, and change few choices. */
export const FOLDS = 4;

/** One thing to be held out, such as an image. */
export interface Unit {
  /** The folds get equal shares of each stratum, such as a class. */
  stratum: unknown;
  /** The units of a group share a fold. */
  group?: string;
}

/**
 * Stratified group k-fold, of units that are in random order. Each unit or group goes to the fold
 * where its stratum is rarest, and of those to the one with fewest groups.
 */
export function stratifiedGroupKFold(units: Unit[], count: number): number[] {
  const strata = new Map<unknown, { start: number; counts: Int32Array }>();
  const foldOfGroup = new Map<string | undefined, number>();
  const groups = new Int32Array(count);
  return units.map(({ stratum, group }) => {
    const own = strata.get(stratum) ?? { start: strata.size, counts: new Int32Array(count) };
    strata.set(stratum, own);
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

export interface ValidationUnit extends Unit {
  /** What can be learned from it, as a warning names that: 'the class cat'. Undefined for nothing. */
  shows?: string;
  /** What the copies of one unit share. They are in one group too. */
  copyOf?: string;
}

/**
 * The folds within training. Where the groups put all that shows something in one fold, the others could
 * learn nothing of it. The groups are then ignored, and only copies stay together.
 */
export function validationFolds(
  warn: (message: string) => void,
  units: ValidationUnit[],
): number[] {
  const folds = stratifiedGroupKFold(units, FOLDS);
  const countOf = (members: number[], keyOf: (index: number) => unknown) =>
    new Set(members.map(keyOf)).size;
  const [stranded] =
    [...Map.groupBy(units.keys(), (index) => units[index].shows)].find(
      ([shown, members]) =>
        shown !== undefined &&
        countOf(members, (index) => folds[index]) === 1 &&
        countOf(members, (index) => units[index].copyOf ?? index) > 1,
    ) ?? [];
  if (stranded === undefined) return folds;
  const ungrouped = stratifiedGroupKFold(
    units.map(({ stratum, copyOf }) => ({ stratum, group: copyOf })),
    FOLDS,
  );
  if (ungrouped.every((fold, index) => fold === folds[index])) return folds;
  warn(
    `Too few groups hold ${stranded}, so training was validated by image. ` +
      'Its probabilities and threshold may be too bold for a new group.',
  );
  return ungrouped;
}

/** {@link validationFolds} for a classifier of whole rows or images. */
export function classFolds(
  warn: (message: string) => void,
  labels: RowLabel[],
  units: Pick<ValidationUnit, 'group' | 'copyOf'>[],
): number[] {
  const named = strataOf(labels).map((stratum, index) => {
    const { group, copyOf } = units[index];
    return { stratum, shows: stratum && `the class ${stratum}`, group, copyOf };
  });
  return validationFolds(warn, named);
}

/** Where only one fold is held out: which units are in the first fold that has something to learn. */
export function holdOut(warn: (message: string) => void, units: ValidationUnit[]): boolean[] {
  const folds = validationFolds(warn, units);
  const held = folds.reduce(
    (first, fold, index) => (units[index].shows === undefined ? first : Math.min(first, fold)),
    FOLDS,
  );
  return folds.map((fold) => fold === held);
}
