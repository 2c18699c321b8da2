import { createReadStream } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { types } from 'node:util';
import { bytesOf } from '../base/bytes.js';
import { coded, HyperfeaturesError } from '../base/errors.js';
import { integer, MAX_MODEL_BYTES, parseOptions } from '../base/options.js';
import { readDocument } from '../formats/document.js';
import { checkedPath } from '../images/source.js';
import { Job } from '../runtime/job.js';
import { Model } from './model.js';
import { type ModelOptions, modelShape } from './options.js';
import { MODEL_FORMAT } from './schema.js';

export interface LoadOptions extends ModelOptions {
  /** The most bytes in the model's file. Default: 1 GiB. */
  maxModelBytes?: number;
}

export const loadShape = {
  ...modelShape,
  maxModelBytes: integer(1, 2 ** 31 - 1).default(MAX_MODEL_BYTES),
};

function checkSize(name: string, bytes: number, maxBytes: number): void {
  if (bytes <= maxBytes) return;
  const limit = `the limit of ${maxBytes} (maxModelBytes, --max-model-bytes)`;
  throw new HyperfeaturesError('MODEL_TOO_LARGE', `${name} has ${bytes} bytes, over ${limit}`);
}

async function readModelFile(file: string, maxBytes: number): Promise<Buffer> {
  const status = await stat(file);
  checkSize(file, status.size, maxBytes);
  if (status.isFile()) return readFile(file);
  // A pipe has no size, so it is read to one byte past the limit.
  return Buffer.concat(await createReadStream(file, { end: maxBytes }).toArray());
}

/**
 * Opens a model from its file, or from the file's bytes. Loading runs no code from the file.
 *
 * @example
 * const model = await loadModel('model.safetensors', { threads: 4 });
 */
export async function loadModel(
  file: string | URL | Uint8Array,
  options?: LoadOptions,
): Promise<Model> {
  const parsed = parseOptions(loadShape, options);
  const job = Job.start(parsed);
  const name = types.isUint8Array(file) ? 'The buffer' : checkedPath('the model file', file);
  const bytes = types.isUint8Array(file)
    ? bytesOf(file)
    : await readModelFile(name, parsed.maxModelBytes).catch((error) => {
        throw coded('MODEL_UNREADABLE', `The model ${name} cannot be read`, error);
      });
  checkSize(name, bytes.length, parsed.maxModelBytes);
  job.throwIfAborted();
  const { tree, stored } = readDocument(MODEL_FORMAT, bytes, name);
  return new Model(tree, job, parsed, { stored });
}
