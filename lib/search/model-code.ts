// A code for the whole picture from a model's vector, by random hyperplanes (Charikar, 2002).

import { HyperfeaturesError } from '../base/errors.js';
import { range } from '../base/matrix.js';
import { Random } from '../base/random.js';
import { type Encoder, encodeImage } from '../features/levels.js';
import type { ImageLimits } from '../images/limits.js';
import type { ImageSource } from '../images/pixels.js';
import { decodeImage, workingImage } from '../images/working.js';
import type { Context } from '../runtime/context.js';
import { CODE_BITS, KEYPOINT, writeKeypoint } from './keypoints.js';
import { WHOLE_PICTURE } from './pose.js';

/** The long and short side at most, so that even a model of native size needs no strips. */
const MAX_BOUNDS = [640, 480];

const BITS = Int32Array.from(range(CODE_BITS));

/** A count sketch: each number is added to one projection, with a random sign. */
function projected(vector: Float32Array): Float32Array {
  const random = new Random(0);
  const projections = new Float32Array(CODE_BITS);
  for (let at = 0; at < vector.length; at++) {
    projections[at % CODE_BITS] += random.below(2) ? vector[at] : -vector[at];
  }
  return projections;
}

/** One keypoint, or none for an image that the model cannot take. */
export async function modelCodeOf(
  context: Context,
  encoder: Encoder,
  image: ImageSource,
  limits: ImageLimits,
) {
  const [long, short] = encoder.preparation.bounds.map((side, at) =>
    Math.min(side, MAX_BOUNDS[at]),
  );
  try {
    const decoded = await decodeImage(
      image,
      { ...encoder.preparation, bounds: [long, short] },
      limits,
    );
    const { data } = encodeImage(context, encoder, workingImage(context, decoded));
    const keypoint = new Int32Array(KEYPOINT.length);
    writeKeypoint(projected(data), BITS, WHOLE_PICTURE, keypoint, 0);
    return keypoint;
  } catch (error) {
    const code = error instanceof HyperfeaturesError && error.code;
    if (code === 'IMAGE_TOO_SMALL' || code === 'IMAGE_MISMATCH') return new Int32Array();
    throw error;
  }
}
