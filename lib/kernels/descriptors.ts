import { movableCopy, type Pixels, type Raster, rasterOf } from '../images/pixels.js';
import { workingImage, workingSize } from '../images/working.js';
import { type Matrix, zeros } from '../maths/matrix.js';
import { parseOptions, runShape } from '../options.js';
import { Job, type RunOptions } from '../runtime/job.js';
import { defineTask, move } from '../runtime/task.js';
import { PRESETS, settingsShape } from '../settings.js';
import { type Descriptor, describe, patchOf } from '../stages/descriptor.js';
import { framesOf } from '../stages/nodes.js';

export interface PyramidOptions extends RunOptions {
  /** The most layers; those too small for a patch are left out. */
  layers?: number;
  /** Layers for each halving of the image. */
  layersPerOctave?: number;
  /** Between patches, in each layer's own pixels. */
  stride?: number;
}

/** The defaults are the paper's: 10 layers, 3 to an octave, and a patch every 8 pixels. */
export interface SiftOptions extends PyramidOptions {
  /** The side of a cell in pixels. A patch is 4 cells wide. Default: 4. */
  cellSize?: number;
  /** The contrast below which a descriptor fades to zero; 0 gives unit lengths. */
  epsilon?: number;
  /** Root SIFT. Default: false. */
  root?: boolean;
}

export interface Descriptors {
  /** A row for each patch: layer by layer from the finest, and row by row within a layer. */
  descriptors: Matrix;
  /** For each patch: the x and y of its centre and its side, in the image's pixels, and its layer. */
  frames: Matrix;
}

const describeRaster = defineTask(
  import.meta.url,
  'describe',
  (context, { raster, descriptor }: { raster: Raster; descriptor: Descriptor }): Descriptors => {
    const image = workingImage(context, { raster, original: raster, working: raster });
    const { grids, values } = describe(context, descriptor, image, zeros);
    const frames = framesOf(grids);
    move(values.data);
    move(frames.data);
    return { descriptors: values, frames };
  },
);

/** Roughly the multiply-adds that describing one pixel of the image is worth. */
const COST_OF_A_PIXEL = 600;

async function describePixels(pixels: Pixels, descriptor: Descriptor, options: RunOptions) {
  const given = rasterOf(pixels);
  const unbounded = [Number.POSITIVE_INFINITY, Number.POSITIVE_INFINITY] as const;
  workingSize(given, { bounds: unbounded, patch: patchOf(descriptor) });
  const density = Math.max(1, (8 / descriptor.stride) ** 2);
  const job = Job.start(options).sized(given.width * given.height * COST_OF_A_PIXEL * density);
  const raster = job.isInline ? given : { ...given, data: movableCopy(given.data) };
  return job.run(describeRaster, { raster, descriptor });
}

const { paper } = PRESETS;
const siftShape = {
  ...runShape,
  layers: settingsShape.layers.default(paper.layers),
  layersPerOctave: settingsShape.layersPerOctave.default(paper.layersPerOctave),
  stride: settingsShape.stride.default(paper.stride),
  cellSize: settingsShape.cellSize.default(paper.cellSize),
  epsilon: settingsShape.epsilon.default(paper.epsilon),
  root: settingsShape.rootSift.default(false),
};

/**
 * Upright SIFT on a grid, over the whole pyramid of an image at its own size.
 *
 * @example
 * const { descriptors } = await denseSift({ data, width: 320, height: 240 });
 */
export async function denseSift(pixels: Pixels, options?: SiftOptions): Promise<Descriptors> {
  const { threads, backend, signal, ...sift } = parseOptions(siftShape, options);
  return describePixels(pixels, { kind: 'sift', ...sift }, { threads, backend, signal });
}
