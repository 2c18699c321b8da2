// What the search for copies keeps of an image, and how that is laid out in bytes.

import { bytesOf } from '../base/bytes.js';
import { KEYPOINT } from './keypoints.js';

/** Change it with anything that changes a fingerprint, so that cached ones are made again. */
export const FINGERPRINT_VERSION = 2;

const FACTS = [
  /** Of the upright original. */
  'width',
  'height',
  /** The size of its file, and when that was last changed. Zero where unknown. */
  'bytes',
  'modified',
  /** A hash of the name of its file's format. */
  'format',
  /** 1 if it has colour, or else 0. */
  'colour',
  /** How many times its pixels seem to have been enlarged. */
  'enlargement',
  /** The share of its pixels that are black or white. */
  'clipped',
] as const;

export type Facts = Record<(typeof FACTS)[number], number>;

/** Grey, and stretched to run from 0 to 255. */
export interface Thumbnail {
  data: Uint8Array;
  rows: number;
  cols: number;
}

export interface Fingerprint {
  facts: Facts;
  /** See {@link KEYPOINT}. A blank image has none. */
  keypoints: Int32Array;
  thumbnail: Thumbnail;
}

/** The facts, the count of keypoints, and the thumbnail's rows and columns. */
const HEADER_LENGTH = FACTS.length + 3;

/** The length is a multiple of 8, so that fingerprints stay aligned one after another. */
export function packFingerprint({ facts, keypoints, thumbnail }: Fingerprint): Uint8Array {
  const { data, rows, cols } = thumbnail;
  const count = keypoints.length / KEYPOINT.length;
  const header = Float64Array.of(...FACTS.map((name) => facts[name]), count, rows, cols);
  const start = header.byteLength + keypoints.byteLength;
  const bytes = new Uint8Array(start + 8 * Math.ceil(data.length / 8));
  bytes.set(bytesOf(header));
  bytes.set(bytesOf(keypoints), header.byteLength);
  bytes.set(data, start);
  return bytes;
}

/** The arrays are views of `bytes`. */
export function unpackFingerprint({ buffer, byteOffset }: Uint8Array): Fingerprint {
  const header = new Float64Array(buffer, byteOffset, HEADER_LENGTH);
  const [count, rows, cols] = header.subarray(FACTS.length);
  const keypoints = new Int32Array(buffer, byteOffset + header.byteLength, count * KEYPOINT.length);
  const data = new Uint8Array(buffer, keypoints.byteOffset + keypoints.byteLength, rows * cols);
  const facts = Object.fromEntries(FACTS.map((name, at) => [name, header[at]])) as Facts;
  return { facts, keypoints, thumbnail: { data, rows, cols } };
}
