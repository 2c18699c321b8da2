import type { Example } from '../images/example.js';

/** The folds of cross-validation within training. */
export const FOLDS = 4;

/**
 * Deals examples, already shuffled, into folds. Each label is spread evenly, and a group stays
 * together.
 */
export function dealFolds(examples: Example[], count: number): number[] {
  const nextOfLabel = new Map<string | undefined, number>();
  const foldOfGroup = new Map<string | undefined, number>();
  return examples.map(({ label, group }) => {
    let fold = group === undefined ? undefined : foldOfGroup.get(group);
    if (fold !== undefined) return fold;
    fold = (nextOfLabel.get(label) ?? nextOfLabel.size) % count;
    nextOfLabel.set(label, fold + 1);
    foldOfGroup.set(group, fold);
    return fold;
  });
}
