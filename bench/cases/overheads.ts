// What surrounds the arithmetic: starting the command, crossing threads, and feeding the pool.

import { execFile } from 'node:child_process';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { loadBackend } from '../../dist/backend/load.js';
import { encodeImage } from '../../dist/features/levels.js';
import { DEFAULT_LIMITS } from '../../dist/images/limits.js';
import { decodeImage, workingImage } from '../../dist/images/working.js';
import { contextFor } from '../../dist/runtime/context.js';
import { nameOfSize, THUMBNAIL, WORKING_SIZE } from '../data/images.ts';
import { encoderOf } from '../data/models.ts';
import { atSizes, defineCase } from '../harness/case.ts';
import { encodeAll } from './pipeline.ts';
import { countImages } from './shared.ts';

const COMMAND = fileURLToPath(new URL('../../dist/cli/bin.cjs', import.meta.url));

const node = (...parameters: string[]) => promisify(execFile)(process.execPath, parameters);

const coldStart = defineCase({
  name: 'cold-start',
  tier: 'headline',
  clock: 'wall',
  prepare: async (workload) => ({
    image: workload.files[0],
    model: (await workload.model({ preset: 'default' })).file,
    output: path.join(workload.scratch, 'cold-start.npy'),
  }),
  size: () => 'encode one file, wall time',
  run: ({ image, model, output }, { backend }) =>
    node(COMMAND, 'encode', image, '-m', model, '-o', output, '--backend', backend),
  extras: [{ name: 'Node.js alone', run: () => node('--eval', '') }],
});

// The overhead is a small difference of two times, so a thumbnail shows it most exactly.
const oneCall = atSizes({ headline: [THUMBNAIL, WORKING_SIZE], sweep: [] }, (size, tier) =>
  defineCase({
    name: 'encode-call',
    tier,
    fallback: false,
    async prepare(workload) {
      const model = await workload.model({ preset: 'default' });
      const encoder = await encoderOf(model);
      const [image] = await workload.pictures(size, 'rgb');
      const decoded = await decodeImage(image, encoder.preparation, DEFAULT_LIMITS);
      return { model, encoder, image, decoded, context: contextFor(loadBackend('native')) };
    },
    size: () => `${nameOfSize(size)} RGB`,
    run: ({ model, image }) => model.native.encode(image),
    extras: [
      {
        name: 'bare work',
        run: ({ context, encoder, decoded }) =>
          encodeImage(context, encoder, workingImage(context, decoded)),
      },
    ],
    remark: (medians) =>
      `model.encode adds ${(medians.native - medians['bare work']).toFixed(2)} ms`,
  }),
);

/** Long enough for the batches, which start small, to reach their full size. */
const STREAM_LENGTH = 512;

const feeding = (['default', 'fast'] as const).map((preset) =>
  defineCase({
    name: 'calling-thread',
    tier: 'headline',
    clock: 'calling thread',
    fallback: false,
    async prepare(workload) {
      const { files } = workload;
      const images = Array.from({ length: STREAM_LENGTH }, (_, at) => files[at % files.length]);
      return { model: (await workload.model({ preset })).native, images };
    },
    size: () => `encodeAll, files, ${preset}`,
    images: countImages,
    run: ({ model, images }) => encodeAll(model, images),
    extras: [
      { name: 'all threads', clock: 'cpu', run: ({ model, images }) => encodeAll(model, images) },
    ],
    remark: (medians) =>
      `one calling thread can feed ${Math.floor(medians['all threads'] / medians.native - 1)} cores`,
  }),
);

export const overheadCases = [coldStart, ...oneCall, ...feeding];
