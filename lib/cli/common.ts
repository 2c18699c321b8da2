// What the commands share: opening the model, guarding files, and stopping on Ctrl-C.

import { constants } from 'node:fs';
import { access, mkdir, stat } from 'node:fs/promises';
import path from 'node:path';
import { HyperfeaturesError, invalid } from '../base/errors.js';
import { writing } from '../formats/atomic.js';
import { type LoadOptions, loadModel } from '../model/load.js';
import type { Model } from '../model/model.js';

export interface RunFlags extends Omit<LoadOptions, 'signal'> {
  quiet?: boolean;
}

export function openModel(file: string, flags: RunFlags): Promise<Model> {
  const { threads, backend, maxPixels, maxFileBytes, maxModelBytes } = flags;
  return loadModel(file, { threads, backend, maxPixels, maxFileBytes, maxModelBytes });
}

/** Refuses, before any work is done, outputs that cannot be written or that would replace an input. */
export async function checkOutputs(outputs: string[], inputs: string[]): Promise<void> {
  for (const output of outputs) {
    await writing(output, async () => {
      await mkdir(path.dirname(output), { recursive: true });
      await access(path.dirname(output), constants.W_OK);
    });
    const existing = await stat(output, { bigint: true }).catch(() => undefined);
    if (!existing) continue;
    if (!existing.isFile()) {
      throw new HyperfeaturesError('INVALID_OPTION', `The output ${output} is not a regular file`);
    }
    for (const input of inputs) {
      const read = await stat(input === '-' ? '/dev/stdin' : input, { bigint: true }).catch(
        () => undefined,
      );
      if (read?.dev !== existing.dev || read.ino !== existing.ino) continue;
      const message = `Writing ${output} would replace the input ${input}: choose another name`;
      throw new HyperfeaturesError('INVALID_OPTION', message);
    }
  }
}

export async function checkReport(report: string, inputs: string[]): Promise<void> {
  if (!/\.html?$/i.test(report)) throw invalid('report', 'an .html file', report);
  await checkOutputs([report], inputs);
}

/** Aborts at the first Ctrl-C or SIGTERM, so that the command can tidy up. A second one kills. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM']) process.once(name, () => controller.abort());
  return controller.signal;
}
