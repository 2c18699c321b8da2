// The safetensors container: the header's length in 8 bytes, a JSON header, then the tensors. Ours
// hold only float32, and carry the SHA-256 of the whole file, computed with that field zeroed.

import { createHash } from 'node:crypto';
import { z } from 'zod';
import { bytesOf } from '../base/bytes.js';

export interface Tensor {
  data: Float32Array;
  shape: number[];
}

interface Container {
  metadata: Record<string, string>;
  tensors: Map<string, Tensor>;
}

const LENGTH_BYTES = 8;

// The checksum opens the header, so that it has a fixed place.
const HEADER_START = '{"__metadata__":{"sha256":"';
const BLANK_CHECKSUM = '0'.repeat(64);
const CHECKSUM_AT = LENGTH_BYTES + HEADER_START.length;

/** The checksum that the bytes should carry. */
export function checksumOf(bytes: Buffer): string {
  return createHash('sha256')
    .update(bytes.subarray(0, CHECKSUM_AT))
    .update(BLANK_CHECKSUM)
    .update(bytes.subarray(CHECKSUM_AT + BLANK_CHECKSUM.length))
    .digest('hex');
}

export function writeSafetensors({ metadata, tensors }: Container): Buffer {
  const header: Record<string, unknown> = { __metadata__: { sha256: BLANK_CHECKSUM, ...metadata } };
  let end = 0;
  for (const [name, { data, shape }] of tensors) {
    header[name] = { dtype: 'F32', shape, data_offsets: [end, end + data.byteLength] };
    end += data.byteLength;
  }
  const json = Buffer.from(JSON.stringify(header));
  const padding = Buffer.alloc(-json.length & 7, ' ');
  const length = Buffer.alloc(LENGTH_BYTES);
  length.writeBigUInt64LE(BigInt(json.length + padding.length));
  const data = Array.from(tensors.values(), (tensor) => bytesOf(tensor.data));
  const bytes = Buffer.concat([length, json, padding, ...data]);
  bytes.write(checksumOf(bytes), CHECKSUM_AT);
  return bytes;
}

const size = z.int().min(0);
const headerSchema = z
  .object({ __metadata__: z.record(z.string(), z.string()).default({}) })
  .catchall(z.unknown());
const entrySchema = z.object({
  dtype: z.literal('F32'),
  shape: z.array(size),
  data_offsets: z.tuple([size, size]),
});

/** Reads the metadata at once, and the tensors when asked. Both throw on a malformed file. */
export function readSafetensors(bytes: Buffer) {
  if (bytes[LENGTH_BYTES] !== '{'.charCodeAt(0)) throw new Error('it is not a safetensors file');
  const start = LENGTH_BYTES + Number(bytes.readBigUInt64LE());
  if (start > bytes.length) throw new Error('it is truncated');
  const json = JSON.parse(bytes.toString('utf8', LENGTH_BYTES, start));
  const { __metadata__: metadata, ...entries } = headerSchema.parse(json, { jitless: true });

  function readTensors(): Map<string, Tensor> {
    const tensors = new Map<string, Tensor>();
    let next = 0;
    for (const [name, entry] of Object.entries(entries)) {
      const { shape, data_offsets: offsets } = entrySchema.parse(entry, { jitless: true });
      const length = shape.reduce((product, side) => product * side, 1);
      if (offsets[0] !== next || offsets[1] !== next + 4 * length) {
        throw new Error(`the tensor ${name} does not fit its place`);
      }
      next = offsets[1];
      if (start + next > bytes.length) throw new Error('it is truncated');
      const data = new Float32Array(length);
      bytes.copy(bytesOf(data), 0, start + offsets[0]);
      tensors.set(name, { data, shape });
    }
    return tensors;
  }

  /** The file's bytes as pieces that share the tensors' memory, so that `bytes` can be freed. */
  function piecesOf(tensors: Map<string, Tensor>): Uint8Array[] {
    const data = Array.from(tensors.values(), (tensor) => bytesOf(tensor.data));
    const end = data.reduce((at, { length }) => at + length, start);
    return [new Uint8Array(bytes.subarray(0, start)), ...data, new Uint8Array(bytes.subarray(end))];
  }

  return { metadata, readTensors, piecesOf };
}
