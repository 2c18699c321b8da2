// What the two searches share: their options, and the model that they may be given.

import { z } from 'zod';
import { callback, type parseOptions } from '../base/options.js';
import { Run } from '../images/run.js';
import { type LoadOptions, loadModel, loadShape } from '../model/load.js';
import { Model } from '../model/model.js';
import { Job, type Progress } from '../runtime/job.js';

export interface SearchOptions extends Omit<LoadOptions, 'maxQueue'> {
  onProgress?: (progress: Progress) => void;
}

export type GivenModel = Model | string | URL;

export const path = (expected = 'a path') =>
  z.union([z.string().min(1, expected), z.instanceof(URL)], expected);

export const givenModel = z.custom<GivenModel>(
  (value) => value instanceof Model || path().safeParse(value).success,
  'a model, or its path',
);

const { maxQueue: _, ...loading } = loadShape;
export const searchShape = { ...loading, onProgress: callback<Progress>().optional() };

type Parsed = ReturnType<typeof parseOptions<typeof searchShape>>;

export const startRun = ({ maxPixels, maxFileBytes, onProgress, ...options }: Parsed) =>
  new Run(Job.start(options), { maxPixels, maxFileBytes }, onProgress);

/** A model that is given by its path is closed when `resources` is disposed of. */
export async function modelOf(
  given: GivenModel,
  { backend, maxModelBytes }: Parsed,
  resources: AsyncDisposableStack,
) {
  if (given instanceof Model) return given;
  return resources.adopt(await loadModel(given, { backend, maxModelBytes }), (model) =>
    model.close(),
  );
}
