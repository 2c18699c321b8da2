// The operation that gives each image's fingerprint, from the cache where it can.

import type { Encoding } from '../features/encode.js';
import { openImage } from '../images/decode.js';
import type { ImageLimits } from '../images/limits.js';
import { defineImageOperation } from '../images/operations.js';
import { move } from '../runtime/operation.js';
import { unpack } from '../runtime/shared.js';
import { cached } from './cache.js';
import { describe } from './describe.js';
import { packFingerprint } from './fingerprint.js';
import { joinKeypoints } from './keypoints.js';
import { originOf } from './origin.js';

export interface Fingerprinting {
  limits: ImageLimits;
  /** A model whose vector gives each image one more code. */
  model?: Encoding['model'];
  cache?: {
    folder: string;
    /** The hash of the model's encoder. Each encoder has entries of its own. */
    encoder?: string;
    /** Whatever else decides a fingerprint, apart from its image. */
    engine: string;
  };
}

export const fingerprintImages = defineImageOperation(
  import.meta.url,
  'fingerprint',
  async (context, { image }, { limits, model, cache }: Fingerprinting) => {
    const origin = originOf(image);

    async function compute(): Promise<Uint8Array> {
      const { bytes = ArrayBuffer.isView(image) ? image.byteLength : 0, modified = 0 } =
        origin ?? {};
      const fingerprint = await describe(context, await openImage(image, limits), {
        bytes,
        modified,
      });
      if (model && fingerprint.keypoints.length > 0) {
        const { modelCodeOf } = await import('./model-code.js');
        const code = await modelCodeOf(context, unpack(model).encoder, image, limits);
        fingerprint.keypoints = joinKeypoints(code, fingerprint.keypoints);
      }
      return packFingerprint(fingerprint);
    }

    const entry = cache &&
      origin?.stamp !== undefined && {
        folder: cache.folder,
        key: `${origin.place} ${cache.encoder}`,
        stamp: `${origin.stamp} ${cache.engine}`,
      };
    const { value, isNew } = entry
      ? await cached(entry, compute)
      : { value: await compute(), isNew: true };
    return { packed: move(value), isNew, place: origin?.place };
  },
);
