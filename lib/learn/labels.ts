// The labels of rows, and what they must have for a classifier to be learned.

import { HyperfeaturesError } from '../base/errors.js';
import { range } from '../base/matrix.js';
import { LABEL_SEPARATOR } from '../base/wording.js';

/** The label of a row that belongs to no class. Its logit is always zero. */
export const BACKGROUND = -1;

/** A class's name, or undefined for the background. Multi-label rows each have a list. */
export type RowLabel = string | undefined | readonly string[];

export interface Labels {
  /** Each row's class, or BACKGROUND. With `labelSets`, it is the index of the row's set. */
  labels: Int32Array;
  /** For multi-label rows: each combination of classes that occurs. */
  labelSets?: number[][];
}

/** A name that is not among the classes is background. */
export function indexLabels(given: RowLabel[], classes: string[]): Labels {
  const indices = new Map<unknown, number>(classes.map((name, index) => [name, index]));
  if (!Array.isArray(given[0])) {
    return { labels: Int32Array.from(given, (name) => indices.get(name) ?? BACKGROUND) };
  }
  const sets = (given as string[][]).map((names) =>
    names.flatMap((name) => indices.get(name) ?? []).sort((a, b) => a - b),
  );
  const rowsOfSets = [...Map.groupBy(sets.keys(), (row) => sets[row].join()).values()];
  const labels = new Int32Array(given.length);
  for (const [set, rows] of rowsOfSets.entries()) for (const row of rows) labels[row] = set;
  return { labels, labelSets: rowsOfSets.map(([row]) => sets[row]) };
}

export const classesOfRow = ({ labels, labelSets }: Labels, row: number) =>
  labelSets?.[labels[row]] ?? (labels[row] === BACKGROUND ? [] : [labels[row]]);

/** The rows of each class, in rising order. */
export function rowsOfClasses(labelled: Labels, classes: number): Int32Array[] {
  const rows = range(classes).map((): number[] => []);
  for (const row of labelled.labels.keys()) {
    for (const own of classesOfRow(labelled, row)) rows[own].push(row);
  }
  return rows.map((own) => Int32Array.from(own));
}

/** The labels of one class against the rest: 0 for its rows, and BACKGROUND for the others. */
export function binaryLabels(positives: Int32Array, rows: number): Int32Array {
  const labels = new Int32Array(rows).fill(BACKGROUND);
  for (const row of positives) labels[row] = 0;
  return labels;
}

/** How many rows have each of so many labels; the background's count comes first. */
export function countLabels(labels: Int32Array, kinds: number): Float64Array {
  const counts = new Float64Array(kinds + 1);
  for (const label of labels) counts[label + 1]++;
  return counts;
}

/** What validation must keep in view of each row: its class, or the rarest of its classes. */
export function strataOf(given: RowLabel[]): (string | undefined)[] {
  const rowsOf = Map.groupBy(given.flat(), (name) => name);
  const countOf = (name: string) => rowsOf.get(name)?.length ?? 0;
  return given.map((own) =>
    typeof own === 'object' ? own.toSorted((a, b) => countOf(a) - countOf(b))[0] : own,
  );
}

/** A row's labels as one text. Undefined for none. */
export const textOfLabels = (label: RowLabel) =>
  typeof label === 'object' ? label.join(LABEL_SEPARATOR) || undefined : label;

/** `found` are the labels of every `thing`. Undefined is the background. */
export function checkClasses(found: Set<string | undefined>, thing: string): void {
  if (found.size >= 2) return;
  const [only] = found;
  const has = only === undefined ? 'no label' : `the label ${only}`;
  const message = `A classifier needs two classes, and every ${thing} has ${has}`;
  throw new HyperfeaturesError('INVALID_LABELS', message);
}

/** Refuses a class that was asked for, and is not among the labels. */
export function checkPresent(wanted: string[] | undefined, labels: readonly string[]): void {
  const found = new Set(labels);
  const absent = wanted?.find((label) => !found.has(label));
  if (absent === undefined) return;
  const others = found.size > 0 ? `. They have ${[...found].sort().slice(0, 20).join(', ')}` : '';
  const message = `Nothing in the training images has the label ${absent}${others}`;
  throw new HyperfeaturesError('INVALID_LABELS', message);
}
