import type { ImageLimits } from '../images/limits.js';
import { defineImageTask } from '../images/stream.js';
import { decodeImage, workingImage } from '../images/working.js';
import { type Shared, unpack } from '../runtime/shared.js';
import { type Encoder, encodeImage } from './levels.js';

export interface EncodeSettings {
  encoder: Shared<Encoder>;
  limits: ImageLimits;
}

/** From a file to its feature vector. */
export const encodeImages = defineImageTask(
  import.meta.url,
  'encode',
  async (context, { image }, settings: EncodeSettings) => {
    const encoder = unpack(settings.encoder);
    const decoded = await decodeImage(image, encoder.preparation, settings.limits);
    return encodeImage(context, encoder, workingImage(context, decoded));
  },
);
