// Warnings of labels that are probably not what their author meant.

import { type Example, nameOf } from '../images/example.js';
import type { Run } from '../images/run.js';
import { isReserved } from './annotations/labels.js';

/** Enough to show the kind of slip, without burying the other warnings. */
const MAX_WARNINGS = 10;

/** Each set of two or more labels that have one key. */
const alikeBy = (labels: string[], keyOf: (label: string) => string) =>
  [...Map.groupBy(labels, keyOf).values()].filter((alike) => alike.length > 1);

/** A separator between digits, or a sign before one, changes a number. */
const withoutSpelling = (label: string) =>
  label
    .normalize('NFKC')
    .toLowerCase()
    .trim()
    .replace(/(?<=\p{L})[\s_-]+|[\s_-]+(?=\p{L})/gu, '');

const SPLIT =
  /(?<!\p{L})(train(ing|val)?|test(ing)?|val(id|idation)?|dev|eval)(?=set|data|\P{L}|$)/iu;

/** `labels` are those of the classes. */
export function checkLabels(run: Run, labels: Iterable<string>): void {
  const classes = [...new Set(labels)].filter((label) => !isReserved(label)).sort();
  const quoted = (some: string[]) => some.map((label) => JSON.stringify(label)).join(' and ');
  for (const alike of alikeBy(classes, withoutSpelling).slice(0, MAX_WARNINGS)) {
    run.warn(
      `The labels ${quoted(alike)} differ only in case or spacing, and are separate classes.`,
    );
  }
  const joined = classes.find((label) => /[;|]/.test(label)); // A comma is too common in one name.
  if (joined)
    run.warn(`${quoted([joined])} is one class. If it is several labels, give \`multiLabel\`.`);
  // One such name is not enough: a train is a class in Pascal VOC.
  const splitLike = classes.filter((label) => SPLIT.test(label));
  const [splits] = alikeBy(splitLike, (label) => label.toLowerCase().replace(SPLIT, ''));
  if (!splits) return;
  run.warn(
    `The classes ${quoted(splits)} look like the parts of a data set. An image's label is the ` +
      'first sub-folder above it, so give only the folder of the training part.',
  );
}

/** What an example says of its image, for the tasks that learn from boxes and masks. */
export function annotationOf({ boxes = [], mask }: Example): string {
  const labels = [...new Set(boxes.map(({ label }) => label))].sort();
  return mask ? 'a mask' : labels.join(' and ') || 'background';
}

/** `originals` says which examples are the same image. */
export function checkCopies(
  run: Run,
  examples: Example[],
  originals: number[],
  labelOf: (example: Example) => string | undefined,
): void {
  const differs = (index: number) =>
    labelOf(examples[index]) !== labelOf(examples[originals[index]]);
  const conflicts = Map.groupBy([...examples.keys()].filter(differs), (index) => originals[index]);
  const [first] = conflicts;
  if (!first) return;
  const [one, other] = [first[0], first[1][0]].map(
    (index) => `${nameOf(examples[index], index)} (${labelOf(examples[index])})`,
  );
  const more = conflicts.size > 1 ? `, as do ${conflicts.size - 1} more` : '';
  run.warn(`An image has two labels${more}: ${one} is the same image as ${other}.`);
}
