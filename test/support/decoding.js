import { DEFAULT_LIMITS } from '../../dist/images/limits.js';
import { decodeImage, workingImage } from '../../dist/images/working.js';
import { Context } from '../../dist/runtime/context.js';
import { targets } from './backends.js';

/** The grey plane that a model would see, which shows faults that SIFT's invariance would hide. */
export async function greyOf(file, { bounds = [320, 240], patch = 1 } = {}) {
  const decoded = await decodeImage(file, { bounds, patch }, DEFAULT_LIMITS);
  return workingImage(new Context(targets[0]), decoded).planes[0];
}
