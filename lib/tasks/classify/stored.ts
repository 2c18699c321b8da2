// Examples whose vectors an earlier `encode` has stored.

import path from 'node:path';
import { HyperfeaturesError } from '../../base/errors.js';
import { counted } from '../../base/wording.js';
import type { Inputs } from '../../datasets/inputs.js';
import { openFeatures, type StoredFeatures } from '../../formats/tables/features.js';
import type { Example } from '../../images/example.js';
import { extensionOf } from '../../images/formats.js';
import type { ImageInput } from '../../images/pixels.js';
import type { Run } from '../../images/run.js';
import { pathOf } from '../../images/source.js';
import type { VectorStore } from '../../runtime/vector-store.js';
import type { GivenEncoder } from '../task.js';

export interface StoredExample extends Example {
  /** The index of its vector in a store, if it is there. */
  row?: number;
  /** Whether only a stored output names it. */
  isUnlisted?: boolean;
}

/** Separates the outputs of `encode` from the other inputs. Without an encoder, none can be used. */
export async function splitInputs(
  run: Run,
  inputs: Inputs,
  isSourceOf?: GivenEncoder['isSourceOf'],
) {
  const items = typeof inputs === 'string' || inputs instanceof URL ? [inputs] : inputs;
  if (!Array.isArray(items)) return { outputs: [], others: inputs };
  const outputs: StoredFeatures[] = [];
  const others: (ImageInput | Example)[] = [];
  for (const item of items) {
    const file = typeof item === 'string' || item instanceof URL ? pathOf(item) : '';
    const output = await openFeatures(file);
    if (!output) {
      others.push(item);
    } else if (isSourceOf?.(output)) {
      outputs.push(output);
    } else if (extensionOf(file) === 'csv') {
      if (isSourceOf)
        run.warn(`${file} was made with another encoder, so it is read as a list of images.`);
      others.push(item);
    } else if (isSourceOf) {
      throw new HyperfeaturesError('INVALID_DATA', `${file} was made with another encoder`);
    } else {
      const message = `${file} holds features: give the model that made them as \`encoder\``;
      throw new HyperfeaturesError('INVALID_OPTION', message);
    }
  }
  // A folder beside an output is one of several inputs, so its name is a label. An iterator counts
  // as several, where an array of one would not.
  return { outputs, others: outputs.length > 0 ? others.values() : inputs };
}

/** Whether a listed image says anything that its stored row does not. */
const isInformative = ({ label, labels, boxes, group, id }: Example) =>
  [label, labels, boxes, group, id].some((value) => value !== undefined);

/**
 * The stored rows, and then the listed images that have none. Where a listed image has a row, its
 * label replaces the row's. A row with no label is left out, unless it is multi-label and other stored
 * rows have labels: it then has none of them.
 */
export async function withStoredRows(
  run: Run,
  store: VectorStore,
  outputs: StoredFeatures[],
  listed: Example[],
  isMultiLabel = false,
): Promise<StoredExample[]> {
  const unmatched = Map.groupBy(listed, ({ image, name = image }) =>
    typeof name === 'string' ? path.resolve(name) : name,
  );
  const matched = new Set<string>();
  let examples: StoredExample[] = [];
  let [read, unlabelled, hasLabels] = [0, 0, false];
  for (const output of outputs) {
    for await (const { path: image, vector, ...stored } of output.rows()) {
      run.job.throwIfAborted();
      run.progress('reading features', ++read);
      hasLabels ||= stored.label !== undefined;
      const lines = unmatched.get(image);
      if (lines) {
        const row = await store.add(vector);
        for (const line of lines) {
          const label = isMultiLabel ? line.label : (line.label ?? stored.label);
          examples.push({
            ...line,
            label,
            group: line.group ?? stored.group,
            id: line.id ?? stored.id,
            row,
          });
        }
        unmatched.delete(image);
        matched.add(image);
      } else if (matched.has(image)) {
        // Its lines have been used already.
      } else if (stored.label === undefined && !isMultiLabel) {
        unlabelled++;
      } else {
        examples.push({ image, ...stored, row: await store.add(vector), isUnlisted: true });
      }
    }
  }
  if (matched.size > 0 && !isMultiLabel && !listed.some(isInformative)) {
    const message = 'The list beside the stored features has no column named "label"';
    throw new HyperfeaturesError('INVALID_LABELS', message);
  }
  if (isMultiLabel && !hasLabels) {
    const named = examples.filter(({ isUnlisted }) => !isUnlisted);
    unlabelled = examples.length - named.length;
    examples = named;
  }
  const unlisted = examples.filter(({ isUnlisted }) => isUnlisted).length;
  if (unlabelled > 0 && examples.length + unmatched.size === 0) {
    const message =
      'The stored rows have no labels. Give a CSV list with the columns path and label beside them.';
    throw new HyperfeaturesError('INVALID_LABELS', message);
  }
  if (unlabelled > 0)
    run.warn(`${counted(unlabelled, 'stored row')} had no label, and could not be used.`);
  if (matched.size > 0 && unlisted > 0) {
    run.warn(
      `The list does not name ${counted(unlisted, 'stored row')}, whose labels stay as they were.`,
    );
  }
  const rest = new Set([...unmatched.values()].flat());
  return [...examples, ...listed.filter((example) => rest.has(example))];
}
