// The first look at the training images: their channels, their size, and how they are aligned.

import { quantile } from '../../base/matrix.js';
import { learnStatistics } from '../../features/training/survey.js';
import type { Example } from '../../images/example.js';
import type { Size } from '../../images/pixels.js';
import type { Run } from '../../images/run.js';
import { NATIVE_BOUNDS } from '../../images/working.js';
import { type Silhouette, silhouetteOf } from './alignment.js';
import { MIN_SIDE, type Reading } from './model.js';
import { defineSceneOperation } from './scene.js';
import { learnAlignment } from './template.js';

/** Enough to show every angle, and to outvote a few bad images. */
const SURVEYED_IMAGES = 48;

const outline = defineSceneOperation(
  import.meta.url,
  'outline',
  ({ preparation }: Reading) => preparation,
  (context, scene) => ({ size: scene.size, silhouette: silhouetteOf(context, scene) }),
);

export interface Survey {
  reading: Reading;
  /** The usual size of what is inspected. */
  size: Size;
  /** The size of the images, if they have but one. */
  imageSize?: Size;
  /** Whether neither the direction nor the place of anything counts. Parts then need no alignment. */
  isInvariant?: boolean;
}

export async function surveyImages(
  run: Run,
  examples: Example[],
  isInvariant?: boolean,
): Promise<Survey> {
  const native = { bounds: NATIVE_BOUNDS, patch: MIN_SIDE };
  const { intensity } = await learnStatistics(run, native, examples);
  const preparation = { ...native, intensity };
  const seen: { size: Size; silhouette: Silhouette }[] = [];
  for await (const { value } of run.mapImages('aligning', outline, examples, { preparation })) {
    if (seen.push(value) === SURVEYED_IMAGES) break;
  }
  if (seen.length === 0) throw run.noImages('train on');
  const [width, height] = (['width', 'height'] as const).map((side) =>
    quantile(
      seen.map(({ size }) => size[side]),
      0.5,
    ),
  );
  const usual = { width, height };
  const alignment = isInvariant
    ? undefined
    : await run.job.run(learnAlignment, {
        silhouettes: seen.map(({ silhouette }) => silhouette),
        size: usual,
      });
  const isUniform = seen.every(({ size }) => size.width === width && size.height === height);
  return {
    reading: { preparation, alignment },
    size: alignment?.frame ?? usual,
    imageSize: isUniform ? usual : undefined,
    isInvariant,
  };
}
