// What a model's file holds, and the steps that its calls are made of.

import { loadBackend } from '../../dist/backend/load.js';
import { readDocument } from '../../dist/formats/document.js';
import { DEFAULT_LIMITS } from '../../dist/images/limits.js';
import { decodeImage, workingImage } from '../../dist/images/working.js';
import { MODEL_FORMAT } from '../../dist/model/schema.js';
import { contextFor } from '../../dist/runtime/context.js';

export const context = contextFor(loadBackend());

export const definitionOf = (model) => readDocument(MODEL_FORMAT, model.toBuffer(), 'it').tree;

/** The whole working image, in no strips. It is scratch memory. */
export const prepared = async (image, { preparation }) =>
  workingImage(context, await decodeImage(image, preparation, DEFAULT_LIMITS));
