// The one loader of training samples: it decodes images, crops the large ones, and keeps what a
// task makes of each crop until a budget is met.

import { sum } from '../../base/matrix.js';
import { Random, seedFor } from '../../base/random.js';
import { type GroundTruth, readGroundTruth } from '../../datasets/annotations/ground-truth.js';
import type { MaskScheme } from '../../datasets/annotations/mask.js';
import type { Example } from '../../images/example.js';
import type { ImageLimits } from '../../images/limits.js';
import { defineImageOperation } from '../../images/operations.js';
import type { Run } from '../../images/run.js';
import {
  decodeImage,
  type Preparation,
  scaleToOriginal,
  workingImage,
} from '../../images/working.js';
import type { Context } from '../../runtime/context.js';
import { type Crop, cropsOf, isLarge } from './crops.js';

export interface Loading {
  preparation: Preparation;
  masks?: MaskScheme;
  /** About how many pixels of a large image to keep. */
  pixels: number;
  seed: number;
  /** Loading stops after the image that reaches either of these. */
  budget: { images: number; bytes: number };
}

/** The image that a crop is from. */
interface CropOrigin {
  /** The index of its example. */
  index: number;
  /** The factors that convert lengths in the crop to the original's pixels. */
  scale: { x: number; y: number };
  groundTruth: GroundTruth;
}

interface Keeper<Options, Kept> {
  /**
   * Whether `keep` reads the ground truth. If not, it is loaded only to place a large image's
   * crops.
   */
  needsGroundTruth: boolean;
  /** The crop may be scratch memory, and the result must not be. */
  keep(context: Context, crop: Crop, origin: CropOrigin, options: Options): Kept;
  bytesOf(kept: Kept): number;
}

export function defineLoader<Options, Kept>(
  module: string,
  stage: string,
  keeper: Keeper<Options, Kept>,
) {
  type Settings = Loading & { options: Options; limits: ImageLimits };
  const operation = defineImageOperation(
    module,
    stage,
    async (context, sample, settings: Settings, { warn }) => {
      const { preparation, masks, pixels, seed, limits } = settings;
      const { image: source, index } = sample;
      const decoded = await decodeImage(source, preparation, limits);
      const isCropped = isLarge(decoded.working);
      const annotated = keeper.needsGroundTruth || isCropped ? sample : { image: source, index };
      const groundTruth = await readGroundTruth(annotated, decoded.original, masks, limits);
      const image = workingImage(context, decoded, warn);
      const random = new Random(seedFor(seed, 'crops', index));
      const objects = isCropped ? groundTruth.objects() : [];
      const origin = { index, scale: scaleToOriginal(image), groundTruth };
      return cropsOf(image, { patch: preparation.patch, pixels, objects, random }).map((crop) =>
        keeper.keep(context, crop, origin, settings.options),
      );
    },
  );

  /** Bad images are reported and passed over. `images` counts those that were used. */
  return async (run: Run, examples: Example[], loading: Loading, options: Options) => {
    const kept: Kept[] = [];
    let [images, bytes] = [0, 0];
    for await (const { value } of run.mapImages(stage, operation, examples, {
      ...loading,
      options,
    })) {
      kept.push(...value);
      bytes += sum(value.map(keeper.bytesOf));
      if (++images === loading.budget.images || bytes >= loading.budget.bytes) break;
    }
    if (images === 0) throw run.noImages('train on');
    return { kept, images };
  };
}
