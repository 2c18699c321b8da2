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

/** `row` is the index of its vector in a store, if it is there. */
export type StoredExample = Example & { row?: number };

/** Parts the outputs of `encode` from the other inputs. Without an encoder, none can be used. */
export async function splitInputs(inputs: Inputs, gave?: GivenEncoder['gave']) {
  const items = typeof inputs === 'string' || inputs instanceof URL ? [inputs] : inputs;
  if (!Array.isArray(items)) return { outputs: [], others: inputs };
  const outputs: StoredFeatures[] = [];
  const others: (ImageInput | Example)[] = [];
  for (const item of items) {
    const file = typeof item === 'string' || item instanceof URL ? pathOf(item) : '';
    const output = await openFeatures(file);
    if (output && gave?.(output)) outputs.push(output);
    // A CSV of features is also a list of images.
    else if (!output || extensionOf(file) === 'csv') others.push(item);
    else if (gave)
      throw new HyperfeaturesError('INVALID_DATA', `${file} was made with another encoder`);
    else
      throw new HyperfeaturesError(
        'INVALID_OPTION',
        `${file} holds features: give the model that made them as \`encoder\``,
      );
  }
  // Beside an output, a folder is one of several inputs, and so its name is a label.
  return { outputs, others: outputs.length > 0 ? others.values() : inputs };
}

/**
 * The stored rows, and then the listed images that have none. Where a listed image has a row, its
 * label replaces the row's. A row with no label is left out, unless that can mean "none of them".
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
  const examples: StoredExample[] = [];
  let [read, unlabelled, unlisted] = [0, 0, 0];
  for (const output of outputs) {
    for await (const { path: image, vector, ...stored } of output.rows()) {
      run.job.throwIfAborted();
      run.progress('reading features', ++read);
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
      } else if (stored.label === undefined && !(isMultiLabel && listed.length === 0)) {
        unlabelled++;
      } else {
        unlisted++;
        examples.push({ image, ...stored, row: await store.add(vector) });
      }
    }
  }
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
