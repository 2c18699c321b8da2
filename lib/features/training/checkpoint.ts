// The checkpoint of online training: the levels so far, and how many batches they have seen.

import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { coded, HyperfeaturesError } from '../../base/errors.js';
import { schemasOf } from '../../base/settings.js';
import { saveFile } from '../../formats/atomic.js';
import { type DocumentFormat, readDocument, writeDocument } from '../../formats/document.js';
import { type Example, memoryOf, nameOf } from '../../images/example.js';
import { LEARNING } from '../../learn/settings.js';
import type { Encoder } from '../levels.js';
import { encoderSchema } from '../schema.js';
import { ENCODER_GROUPS, type EncoderSettings } from '../settings.js';

export interface OnlineState {
  /** The fingerprint of the first images. */
  start: string;
  encoder: Encoder;
  batches: number;
}

const FORMAT: DocumentFormat<OnlineState & { settings: Partial<EncoderSettings> }> = {
  name: 'hyperfeatures training checkpoint',
  version: 2,
  schema: z.object({
    settings: z.object(schemasOf(...ENCODER_GROUPS, LEARNING)).partial(),
    start: z.string(),
    batches: z.int().min(0),
    encoder: encoderSchema,
  }),
  codes: { corrupt: 'CHECKPOINT_CORRUPT', tooNew: 'CHECKPOINT_MISMATCH' },
};

/**
 * Identifies a training set by its first few images, which are a random sample. Only base names
 * count, so that the folder may move.
 */
export function fingerprintOf(examples: Example[]): string {
  const hash = createHash('sha256');
  for (const [index, { image, name, id }] of examples.entries()) {
    hash.update(memoryOf({ image }) ?? `${path.basename(nameOf({ image, name, id }, index))}\n`);
  }
  return hash.digest('hex');
}

export const saveState = (file: string, settings: EncoderSettings, state: OnlineState) =>
  saveFile(file, writeDocument(FORMAT, { settings, ...state }));

/** Undefined if there is no such file. */
export async function loadState(
  file: string,
  settings: EncoderSettings,
  start: string,
): Promise<OnlineState | undefined> {
  const bytes = await readFile(file).catch((error) => {
    if (error.code !== 'ENOENT') throw coded('CHECKPOINT_CORRUPT', `${file} cannot be read`, error);
  });
  if (!bytes) return undefined;
  const { settings: earlier, ...state } = readDocument(FORMAT, bytes, file).tree;
  for (const [name, value] of Object.entries(earlier)) {
    const wanted = settings[name as keyof EncoderSettings];
    if (isDeepStrictEqual(value, wanted) || (wanted === 'auto' && typeof value === 'number'))
      continue;
    const message = `${file} was made with ${name} ${value}. Give that again, or delete the file`;
    throw new HyperfeaturesError('CHECKPOINT_MISMATCH', message);
  }
  if (state.start === start) return state;
  const message = `${file} was made from other images. Give those again, or delete the file`;
  throw new HyperfeaturesError('CHECKPOINT_MISMATCH', message);
}
