// A tree of plain data and float32 arrays, stored as one safetensors file. The tree is JSON in the
// metadata. Each array is stored as a tensor named by its path in the tree, where { "tensor": name
// } takes its place.

import { types } from 'node:util';
import { ZodError, type ZodType } from 'zod';
import { coded, type ErrorCode, HyperfeaturesError } from '../base/errors.js';
import type { Matrix } from '../base/matrix.js';
import { checksumOf, readSafetensors, type Tensor, writeSafetensors } from './safetensors.js';

export interface DocumentFormat<T> {
  name: string;
  /** The version that this release writes, and the latest that it reads. */
  version: number;
  schema: ZodType<T>;
  codes: { corrupt: ErrorCode; tooNew: ErrorCode };
}

/** The file that a tree came from. Writing the tree again may give other bytes, and another hash. */
export interface Stored {
  hash: string;
  version: number;
  /** The file's bytes, in pieces. */
  pieces: Uint8Array[];
}

/** A matrix with further keys is stored as any other object, so that it keeps them. */
function tensorOf(value: object): Tensor | undefined {
  if (types.isFloat32Array(value)) return { data: value, shape: [value.length] };
  const { data, rows, cols } = value as Matrix;
  const isMatrix =
    types.isFloat32Array(data) && Object.keys(value).sort().join() === 'cols,data,rows';
  return isMatrix ? { data, shape: [rows, cols] } : undefined;
}

function extract(value: unknown, path: string[], tensors: Map<string, Tensor>): unknown {
  if (typeof value !== 'object' || value === null) return value;
  const tensor = tensorOf(value);
  if (tensor) {
    tensors.set(path.join('.'), tensor);
    return { tensor: path.join('.') };
  }
  const entries = Object.entries(value).map(
    ([key, part]) => [key, extract(part, [...path, key], tensors)] as const,
  );
  return Array.isArray(value) ? entries.map(([, part]) => part) : Object.fromEntries(entries);
}

/** The schema puts the keys in its own order, so equal trees always give equal bytes. */
export function writeDocument<T>({ name, version, schema }: DocumentFormat<T>, tree: T): Buffer {
  const tensors = new Map<string, Tensor>();
  const content = JSON.stringify(extract(schema.parse(tree, { jitless: true }), [], tensors));
  return writeSafetensors({ metadata: { format: name, version: `${version}`, content }, tensors });
}

function restore(content: string, tensors: Map<string, Tensor>): unknown {
  return JSON.parse(content, (_, value) => {
    const tensor = tensors.get(value?.tensor);
    if (!tensor) return value;
    const { data, shape } = tensor;
    return shape.length === 2 ? { data, rows: shape[0], cols: shape[1] } : data;
  });
}

/** `file` names the bytes in messages. */
export function readDocument<T>(format: DocumentFormat<T>, bytes: Buffer, file: string) {
  try {
    const { metadata, readTensors, piecesOf } = readSafetensors(bytes);
    if (metadata.format !== format.name) throw new Error('it was written by something else');
    if (Number(metadata.version) > format.version) {
      throw new HyperfeaturesError(
        format.codes.tooNew,
        `${file} has format version ${metadata.version}, and this release reads up to ` +
          `${format.version}: upgrade hyperfeatures`,
      );
    }
    const tensors = readTensors();
    const hash = checksumOf(bytes);
    if (metadata.sha256 !== hash) throw new Error('its checksum does not match, so it is damaged');
    const stored: Stored = { hash, version: Number(metadata.version), pieces: piecesOf(tensors) };
    return {
      tree: format.schema.parse(restore(metadata.content, tensors), { jitless: true }),
      stored,
    };
  } catch (error) {
    const [issue] = error instanceof ZodError ? error.issues : [];
    const cause = issue ? new Error(`${issue.path.join('.')} is malformed`) : error;
    throw coded(format.codes.corrupt, `${file} is not a valid ${format.name}`, cause);
  }
}
