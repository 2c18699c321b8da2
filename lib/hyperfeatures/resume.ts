// The checkpoint of online training: the levels so far, and how many batches they have seen.

import { readFile } from 'node:fs/promises';
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { coded, HyperfeaturesError } from '../errors.js';
import { saveFile } from '../formats/atomic.js';
import { type DocumentFormat, readDocument, writeDocument } from '../formats/document.js';
import { type Settings, settingsShape } from '../settings.js';
import type { Encoder } from './levels.js';
import { encoderSchema } from './schema.js';

export interface OnlineState {
  encoder: Encoder;
  batches: number;
}

const FORMAT: DocumentFormat<OnlineState & { settings: Partial<Settings> }> = {
  name: 'hyperfeatures training checkpoint',
  version: 1,
  schema: z.object({
    settings: z.object(settingsShape).partial(),
    batches: z.int().min(0),
    encoder: encoderSchema,
  }),
  codes: { corrupt: 'CHECKPOINT_CORRUPT', tooNew: 'CHECKPOINT_MISMATCH' },
};

export const saveState = (file: string, settings: Settings, state: OnlineState) =>
  saveFile(file, writeDocument(FORMAT, { settings, ...state }));

/** Undefined if there is no such file. */
export async function loadState(
  file: string,
  settings: Settings,
): Promise<OnlineState | undefined> {
  const bytes = await readFile(file).catch((error) => {
    if (error.code !== 'ENOENT') throw coded('CHECKPOINT_CORRUPT', `${file} cannot be read`, error);
  });
  if (!bytes) return undefined;
  const { settings: earlier, ...state } = readDocument(FORMAT, bytes, file).tree;
  for (const [name, value] of Object.entries(earlier)) {
    if (isDeepStrictEqual(value, settings[name as keyof Settings])) continue;
    const message = `${file} was made with ${name} ${value}. Give that again, or delete the file`;
    throw new HyperfeaturesError('CHECKPOINT_MISMATCH', message);
  }
  return state;
}
