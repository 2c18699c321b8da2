// What the task reads of an image: a few planes at full resolution for their gradients, and every
// channel at a quarter of it for its colour. So many channels take little more memory than one.

import { type Matrix, range } from '../../base/matrix.js';
import { magnitudeOf } from '../../images/intensity.js';
import type { ImageLimits } from '../../images/limits.js';
import { defineImageOperation, type Sample } from '../../images/operations.js';
import type { Raster, Size } from '../../images/pixels.js';
import { planesOf } from '../../images/planes.js';
import { decodeImage, type Preparation } from '../../images/working.js';
import type { Context } from '../../runtime/context.js';

/** The side of the smallest cell, in pixels. */
export const CELL = 4;

export interface Scene {
  size: Size;
  /** The luma, or the channels. */
  greys: Matrix[];
  /** With a pixel for each cell: the luma and two planes of chroma, or the channels. */
  colours: Matrix[];
  isMultichannel: boolean;
}

/** The most planes of each kind. Where there are more channels, neighbouring ones are averaged. */
const MAX_PLANES = { greys: 4, colours: 64 };

export function countPlanes({ intensity }: Preparation) {
  const channels = intensity?.channels?.length;
  return {
    greys: Math.min(channels ?? 1, MAX_PLANES.greys),
    colours: Math.min(channels ?? 3, MAX_PLANES.colours),
  };
}

/** Scratch planes for a scene of some size. */
export function planesFor(
  context: Context,
  name: string,
  { width, height }: Size,
  counts: Record<'greys' | 'colours', number>,
) {
  const planes = (kind: keyof typeof counts, cell: number) =>
    range(counts[kind]).map((index) =>
      context.matrix(
        `${name} ${kind} ${index}`,
        Math.floor(height / cell),
        Math.floor(width / cell),
      ),
    );
  return { greys: planes('greys', 1), colours: planes('colours', CELL) };
}

function addScaled({ data }: Matrix, scale: number, out: Matrix): void {
  for (let at = 0; at < data.length; at++) out.data[at] += scale * data[at];
}

/** The result is scratch memory. */
function sceneOf(context: Context, raster: Raster, preparation: Preparation): Scene {
  const { intensity } = preparation;
  const { channels } = intensity ?? {};
  const size = { width: raster.width, height: raster.height };
  const { greys, colours } = planesFor(context, 'scene', size, countPlanes(preparation));
  const source = planesOf(context, raster, {
    channels: channels?.length,
    wantsChroma: true,
    camera: intensity,
  });
  for (const { data } of channels ? [...greys, ...colours] : colours) data.fill(0);

  const cells = context.matrix('channel cells', colours[0].rows, colours[0].cols);
  for (const index of range(source.count)) {
    const plane =
      channels || index > 0 ? context.matrix('full plane', size.height, size.width) : greys[0];
    source.write(index, plane);
    context.backend.shrink(plane, channels ? cells : colours[index]);
    if (!channels) continue;
    // Every channel counts alike, whatever its units.
    const scale = source.white / (magnitudeOf(channels[index]) || source.white) / channels.length;
    const addTo = (planes: Matrix[], from: Matrix) =>
      addScaled(
        from,
        scale * planes.length,
        planes[Math.floor((index * planes.length) / channels.length)],
      );
    addTo(greys, plane);
    addTo(colours, cells);
  }
  return { size, greys, colours, isMultichannel: channels !== undefined };
}

export interface SceneCall {
  sample: Sample;
  warn(message: string): void;
}

/** Decodes an image. The scene is scratch memory, so it is made by a call after the last await. */
export async function decodeScene(
  context: Context,
  { sample, warn }: SceneCall,
  preparation: Preparation,
  limits: ImageLimits,
) {
  const { raster, original, warning } = await decodeImage(sample.image, preparation, limits);
  if (warning) warn(warning);
  return { size: original, scene: () => sceneOf(context, raster as Raster, preparation) };
}

/** An operation on each image's scene. */
export const defineSceneOperation = <Settings extends object, Result>(
  module: string,
  name: string,
  preparationIn: (settings: Settings) => Preparation,
  run: (context: Context, scene: Scene, settings: Settings, call: SceneCall) => Result,
) =>
  defineImageOperation(
    module,
    name,
    async (context, sample, settings: Settings & { limits: ImageLimits }, { warn }) => {
      const call = { sample, warn };
      const { scene } = await decodeScene(context, call, preparationIn(settings), settings.limits);
      return run(context, scene(), settings, call);
    },
  );
