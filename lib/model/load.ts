import { readFile, stat } from 'node:fs/promises';
import { types } from 'node:util';
import { coded, HyperfeaturesError } from '../errors.js';
import { readDocument } from '../formats/document.js';
import { bytesOf } from '../formats/safetensors.js';
import { checkedPath } from '../images/source.js';
import { integer, MAX_MODEL_BYTES, parseOptions } from '../options.js';
import { Job } from '../runtime/job.js';
import { Model } from './model.js';
import { type ModelOptions, modelShape } from './options.js';
import { MODEL_FORMAT } from './schema.js';

export interface LoadOptions extends ModelOptions {
  /** The most bytes in the model's file. Default: 1 GiB. */
  maxModelBytes?: number;
}

const loadShape = {
  ...modelShape,
  maxModelBytes: integer(1, 2 ** 31 - 1).default(MAX_MODEL_BYTES),
};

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
  const unreadable = (error: unknown): never => {
    throw coded('MODEL_UNREADABLE', `The model ${name} cannot be read`, error);
  };
  const size = types.isUint8Array(file) ? file.length : (await stat(name).catch(unreadable)).size;
  if (size > parsed.maxModelBytes) {
    const limit = `the limit of ${parsed.maxModelBytes} (maxModelBytes, --max-model-bytes)`;
    throw new HyperfeaturesError('MODEL_TOO_LARGE', `${name} has ${size} bytes, over ${limit}`);
  }
  const bytes = types.isUint8Array(file) ? bytesOf(file) : await readFile(name).catch(unreadable);
  job.throwIfAborted();
  const { tree, hash } = readDocument(MODEL_FORMAT, bytes, name);
  return new Model(tree, job, parsed, { hash });
}
