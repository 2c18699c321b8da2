// The task anomaly: from a JPEG file to its score and map.

import path from 'node:path';
import { nameOfSize, PHOTO, type Size } from '../data/images.ts';
import { trainModel } from '../data/models.ts';
import { atSizes, defineCase } from '../harness/case.ts';
import { countImages, fewerImages } from './shared.ts';

/** MVTec's bottles, at half size. */
const PART: Size = { width: 450, height: 450 };

/** The most pixels that a model learns from: all the workload's images, or a few large ones. */
const TRAINING_PIXELS = 8e7;

export const anomalyCases = atSizes({ headline: [PART], sweep: [PHOTO] }, (size, tier) =>
  defineCase({
    name: 'anomaly',
    tier,
    async prepare(workload) {
      const good = await workload.jpegs(size, TRAINING_PIXELS);
      const file = path.join(workload.scratch, `anomaly-${nameOfSize(size)}.safetensors`);
      return {
        model: await trainModel(good, { task: 'anomaly' }, file),
        images: await workload.jpegs(size),
      };
    },
    size: ({ model }) =>
      `${nameOfSize(size)} JPEG, ${model.native.inspect().detectors?.length} detectors`,
    images: countImages,
    reduce: (input) => fewerImages(input, 1),
    ...(size === PHOTO && { fallback: false }),
    async run({ model, images }, { backend }) {
      const scores: number[] = [];
      for await (const { prediction, error } of model[backend].predictAll(images)) {
        if (error) throw error;
        scores.push(prediction.score ?? Number.NaN);
      }
      return scores;
    },
    peers: 'anomaly.files',
    quality: {
      name: 'scores within 10% of native',
      isRowByRow: true,
      flatten: (scores: number[]) => Float32Array.from(scores),
      score: (answer, native) =>
        answer.filter((score, at) => Math.abs(score / native[at] - 1) < 0.1).length / answer.length,
    },
  }),
);
