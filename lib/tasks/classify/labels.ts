// The labels of whole images.

import { HyperfeaturesError, invalid } from '../../base/errors.js';
import { isReserved } from '../../datasets/annotations/labels.js';
import { type Example, nameOf } from '../../images/example.js';

/** An example with its label, or with the list of them. */
export type Labelled<Item> = Item & { target: string | string[] };

function labelOf(example: Example, index: number): string {
  const { label, labels } = example;
  if (typeof label === 'string' || typeof label === 'number') return `${label}`;
  const advice = labels
    ? 'Its `labels` need `multiLabel`.'
    : 'Put each class in a sub-folder of its own, or give a CSV list with the columns path and label. If an image may have several labels or none, use `multiLabel`.';
  throw new HyperfeaturesError(
    'INVALID_LABELS',
    `${nameOf(example, index)} has no label. ${advice}`,
  );
}

/** A space is no separator, since a label may be several words. */
const SEPARATOR = /[;|,]/;

/** What is left of a list that Python or JSON wrote into one cell. */
const LIST_MARKS = /^[\s[\]'"]+|[\s[\]'"]+$/g;

function labelsOf(example: Example, index: number): string[] {
  const { label = '', labels, boxes } = example;
  if (labels !== undefined && !Array.isArray(labels)) {
    throw invalid(`the labels of ${nameOf(example, index)}`, 'a list', labels, 'INVALID_LABELS');
  }
  if (labels) return labels.map((one) => `${one}`.normalize());
  if (boxes?.length) return boxes.map((box) => box.label).filter((one) => !isReserved(one));
  return `${label}`
    .split(SEPARATOR)
    .map((part) => part.replace(LIST_MARKS, ''))
    .filter(Boolean);
}

export const withTargets = <Item extends Example>(
  examples: Item[],
  isMultiLabel = false,
): Labelled<Item>[] =>
  examples.map((example, index) => ({
    ...example,
    target: (isMultiLabel ? labelsOf : labelOf)(example, index),
  }));

export const labelsIn = (examples: Labelled<Example>[]) => examples.flatMap(({ target }) => target);

/** An image with one label is left out if that is not wanted. One with a list only loses that label. */
export const ofClasses = <Item>(
  examples: Labelled<Item>[],
  wanted: Set<string>,
): Labelled<Item>[] =>
  examples.flatMap((example) => {
    const { target } = example;
    if (typeof target === 'string') return wanted.has(target) ? [example] : [];
    return [{ ...example, target: target.filter((label) => wanted.has(label)) }];
  });

/** Each image once, with the labels of all its lines and copies. `imageOf` tells the images apart. */
export const mergeCopies = <Item>(
  examples: Labelled<Item>[],
  imageOf: (example: Item, index: number) => unknown,
): Labelled<Item>[] =>
  Array.from(Map.groupBy(examples, imageOf).values(), (copies) => ({
    ...copies[0],
    target: [...new Set(copies.flatMap(({ target }) => target))].sort(),
  }));
