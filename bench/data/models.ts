// The models that cases encode with.

import { readFile } from 'node:fs/promises';
import {
  type BackendName,
  type Inputs,
  loadModel,
  type Model,
  type TrainOptions,
  train,
} from 'hyperfeatures';
import type { Encoder } from '../../dist/features/levels.js';
import { readDocument } from '../../dist/formats/document.js';
import { MODEL_FORMAT } from '../../dist/model/schema.js';

export const PAPER_WORDS = [200, 100, 100, 100];

/** What the peers' pipeline computes, spelled out so that no change to a preset can move it. */
export const PLAIN_SETTINGS = {
  words: PAPER_WORDS,
  size: '320x240',
  layers: 10,
  layersPerOctave: 3,
  stride: 8,
  cellSize: 4,
  epsilon: 0.005,
  rootSift: false,
  neighbourhood: '3x3x3',
  pca: 0,
  coordinates: 0,
  ignoreBlanks: 'none',
  temperature: 8,
  cutoff: 0.01,
  varianceFloor: 0.2,
  squareRoots: true,
} satisfies TrainOptions;

/** One model, loaded on one thread of each backend. A peer gets only its file. */
export interface Trained extends Record<BackendName, Model> {
  file: string;
  toJSON(): string;
}

export async function trainModel(images: Inputs, options: TrainOptions, file: string) {
  const model = await train(images, { ...options, backend: 'native' });
  await model.save(file);
  await model.close();
  const native = await loadModel(file, { backend: 'native', threads: 1 });
  const typescript = await loadModel(file, { backend: 'typescript', threads: 1 });
  return { file, native, typescript, toJSON: () => file } satisfies Trained;
}

/** A model's stages, for the cases that go beneath the public calls. */
export async function encoderOf({ file }: Trained) {
  return (readDocument(MODEL_FORMAT, await readFile(file), file).tree as { encoder: Encoder })
    .encoder;
}
