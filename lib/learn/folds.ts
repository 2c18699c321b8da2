import { groupBy } from '../base/collections.js';
import { range } from '../base/matrix.js';
import { type Example, isAnnotated, nameOf } from '../images/example.js';
import { splitPage } from '../images/names.js';
import type { Training } from '../images/run.js';

/** The folds of cross-validation within training. */
export const FOLDS = 4;

/** An example, as a split sees it. Its `group` also holds every copy of its image. */
export interface GroupedExample extends Example {
  /** What its copies share, if its image appears more than once. */
  copyOf?: string;
}

/** The pages of a stack are near copies, so a stack that has no group is one. */
function groupOf(example: Example): string | undefined {
  const { file, page } = splitPage(nameOf(example, 0));
  return example.group ?? (page === undefined ? undefined : `stack ${file}`);
}

/** Puts an image's copies in one group, with all the groups that any of them was in. */
export function groupCopies(examples: Example[], originals: number[]): GroupedExample[] {
  const parents = range(examples.length);
  function rootOf(index: number): number {
    let root = index;
    while (parents[root] !== root) {
      parents[root] = parents[parents[root]];
      root = parents[root];
    }
    return root;
  }
  const byImage = groupBy(examples.keys(), (index) => originals[index]);
  const groups = examples.map(groupOf);
  const byGroup = groupBy(examples.keys(), (index) => groups[index] ?? Symbol());
  for (const members of [...byImage.values(), ...byGroup.values()]) {
    for (const member of members) parents[rootOf(member)] = rootOf(members[0]);
  }
  return examples.map((example, index) => {
    const isCopied = byImage.get(originals[index])?.length !== 1;
    const group = isCopied || groups[index] !== undefined ? `${rootOf(index)}` : undefined;
    return { ...example, group, copyOf: isCopied ? `${originals[index]}` : undefined };
  });
}

/**
 * Deals examples, already shuffled, into folds. A group stays together. Each example or group goes
 * where its label is rarest, and among those where there are fewest groups. Without a label, what
 * counts is whether it is annotated.
 */
export function stratifiedGroupKFold(examples: Example[], count: number): number[] {
  const ofLabels = new Map<string | boolean, { start: number; counts: Int32Array }>();
  const foldOfGroup = new Map<string | undefined, number>();
  const groups = new Int32Array(count);
  return examples.map((example) => {
    const { label = isAnnotated(example), group } = example;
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
 * where they put all of a lesson in one fold, which the others could then say nothing about. The
 * copies of an image never are.
 */
export function dealInnerFolds(
  training: Training,
  examples: GroupedExample[],
  lessonOf: (example: Example) => string | undefined,
): number[] {
  const folds = stratifiedGroupKFold(examples, FOLDS);
  const countOf = (members: number[], keyOf: (index: number) => unknown) =>
    new Set(members.map(keyOf)).size;
  const [stranded] =
    [...groupBy(examples.keys(), (index) => lessonOf(examples[index]))].find(
      ([lesson, members]) =>
        lesson !== undefined &&
        countOf(members, (index) => folds[index]) === 1 &&
        countOf(members, (index) => examples[index].copyOf ?? index) > 1,
    ) ?? [];
  if (stranded === undefined) return folds;
  const byImage = stratifiedGroupKFold(
    examples.map((example) => ({ ...example, group: example.copyOf })),
    FOLDS,
  );
  if (byImage.every((fold, index) => fold === folds[index])) return folds;
  training.warn(
    `Too few groups hold ${stranded}, so training was validated by image. ` +
      'Its probabilities and threshold may be too bold for a new group.',
  );
  return byImage;
}

export const dealAnnotated = (training: Training, examples: GroupedExample[]) =>
  dealInnerFolds(training, examples, (one) => (isAnnotated(one) ? 'the annotations' : undefined));
