// From an image to its fingerprint.

import { crc32 } from 'node:zlib';
import { HyperfeaturesError } from '../base/errors.js';
import { asRow, clamp, type Matrix } from '../base/matrix.js';
import { hasColours, pickChannels } from '../images/channels.js';
import type { OpenImage, Raster, Size } from '../images/pixels.js';
import { planesOf } from '../images/planes.js';
import type { Context } from '../runtime/context.js';
import { type Blob, findBlobs } from './blobs.js';
import type { Facts, Fingerprint } from './fingerprint.js';
import { gaussianWeights } from './gaussian.js';
import { joinKeypoints, KEYPOINT, writeKeypoint } from './keypoints.js';
import { CODE_COLUMNS, modesOf, PATCH_SIDE, standardise } from './modes.js';
import { packPose, WHOLE_PICTURE } from './pose.js';
import { clippedShare, enlargementOf, hasColour } from './quality.js';

/**
 * The pixels of the plane in which blobs are found: a share of the image's, within bounds. A larger
 * image may hold a smaller inset, and its decoding hides the cost.
 */
const WORKING_AREA = { share: 1 / 2, min: 33_000, max: 480 * 320 };
/** One keypoint is kept for so many pixels of that plane, but no fewer than `min` if there are. */
const KEYPOINTS = { pixelsEach: 400, min: 192 };
/** The finest detail of a small image is what resizing changes most, so its thumbnail is smaller. */
const THUMBNAIL_AREA = { share: 1 / 4, min: 32 * 32, max: 80 * 60 };
/** In the thumbnail's own pixels. */
const THUMBNAIL_BLUR = 0.5;
/** The radius of a blob's patch, in units of its σ. */
const PATCH_RADIUS = 5;
/** Up to this many times the working width an image is decoded whole, which shows an enlargement. */
const MIN_DOWNSCALE = 3;
/** An image is blank if its thumbnail's greys span less than this, with white at 1. */
const MIN_CONTRAST = 4 / 255;

const areaOf = ({ width, height }: Size, { share, min, max }: typeof WORKING_AREA) =>
  clamp(share * width * height, min, max);

/** A size of the same shape, with at most about `area` pixels. */
function within({ width, height }: Size, area: number): Size {
  const scale = Math.min(Math.sqrt(area / (width * height)), area / Math.max(width, height), 1);
  const scaled = (side: number) => Math.max(Math.round(scale * side), 1);
  return { width: scaled(width), height: scaled(height) };
}

/** A plane of at most that size, in scratch memory. */
function shrunk(context: Context, name: string, plane: Matrix, { width, height }: Size): Matrix {
  if (plane.cols <= width && plane.rows <= height) return plane;
  const out = context.matrix(name, Math.min(height, plane.rows), Math.min(width, plane.cols));
  context.backend.shrink(plane, out);
  return out;
}

/** Blurred before its last halving, since aliasing would differ from one copy to another. */
function smoothlyShrunk(context: Context, plane: Matrix, size: Size): Matrix {
  const { width, height } = size;
  const double = shrunk(context, 'double', plane, { width: 2 * width, height: 2 * height });
  const blurred = context.matrix('blurred', double.rows, double.cols);
  context.backend.blur(
    double,
    gaussianWeights((THUMBNAIL_BLUR * double.cols) / width),
    blurred.data,
  );
  return shrunk(context, 'thumbnail', blurred, size);
}

function stretched({ data: greys, rows, cols }: Matrix) {
  let low = greys[0];
  let high = greys[0];
  for (let at = 0; at < greys.length; at++) {
    if (greys[at] < low) low = greys[at];
    if (greys[at] > high) high = greys[at];
  }
  const data = new Uint8Array(greys.length);
  const gain = 255 / (high - low);
  for (let at = 0; at < data.length; at++) data[at] = gain * (greys[at] - low) + 0.5;
  return { thumbnail: { data, rows, cols }, contrast: high - low };
}

/** The modes of each blob's patch, in scratch memory. All the blobs are of one octave. */
function modesOfBlobs(context: Context, blobs: Blob[]): Matrix {
  const grids = context.matrix('grids', blobs.length, 3);
  for (let row = 0; row < blobs.length; row++) {
    const { x, y, sigma } = blobs[row];
    const step = (2 * PATCH_RADIUS * sigma) / PATCH_SIDE;
    grids.data[3 * row] = x - (step * (PATCH_SIDE - 1)) / 2;
    grids.data[3 * row + 1] = y - (step * (PATCH_SIDE - 1)) / 2;
    grids.data[3 * row + 2] = step;
  }
  const patches = context.matrix('patches', blobs.length, PATCH_SIDE ** 2);
  context.backend.sampleGrids(blobs[0].octave, grids, PATCH_SIDE, patches);
  return modesOf(context, patches);
}

/** `size` is that of the original, whose shape the octaves have only to within a pixel. */
function codesOfBlobs(context: Context, blobs: Blob[], size: Size): Int32Array {
  const keypoints = new Int32Array(blobs.length * KEYPOINT.length);
  const side = Math.max(size.width, size.height);
  for (const [octave, places] of Map.groupBy(blobs.keys(), (place) => blobs[place].octave)) {
    const own = places.map((place) => blobs[place]);
    const { data: modes, cols } = modesOfBlobs(context, own);
    const across = size.width / side / octave.cols;
    const down = size.height / side / octave.rows;
    for (let row = 0; row < own.length; row++) {
      const { x, y, sigma } = own[row];
      const values = modes.subarray(row * cols, (row + 1) * cols);
      const { angle, isMirrored } = standardise(values);
      const pose = {
        x: (x + 0.5) * across,
        y: (y + 0.5) * down,
        sigma: sigma * across,
        angle,
        isMirrored,
      };
      writeKeypoint(values, CODE_COLUMNS, packPose(pose), keypoints, places[row] * KEYPOINT.length);
    }
  }
  return keypoints;
}

/**
 * Codes for a picture with too few blobs: all of it is stretched to one patch. It is coded as it
 * lies as well as in the standard pose, which is unsteady if the picture is symmetric.
 */
function codesOfWhole(context: Context, plane: Matrix): Int32Array {
  const patch = shrunk(context, 'whole', plane, { width: PATCH_SIDE, height: PATCH_SIDE });
  // A plane that is smaller than a patch is repeated.
  const samples = context.floats('whole patch', PATCH_SIDE ** 2);
  for (let at = 0; at < samples.length; at++) samples[at] = patch.data[at % patch.data.length];
  const modes = modesOf(context, asRow(samples)).data;
  const keypoints = new Int32Array(2 * KEYPOINT.length);
  writeKeypoint(modes, CODE_COLUMNS, WHOLE_PICTURE, keypoints, 0);
  standardise(modes);
  writeKeypoint(modes, CODE_COLUMNS, WHOLE_PICTURE, keypoints, KEYPOINT.length);
  return keypoints;
}

const firstChannelOf = (raster: Raster): Raster => ({
  ...raster,
  ...pickChannels(raster, [0]),
  alpha: false,
});

export async function describe(
  context: Context,
  image: OpenImage,
  file: Pick<Facts, 'bytes' | 'modified'>,
): Promise<Fingerprint> {
  const { width, height, format = '', isAnimated } = image;
  if (isAnimated) {
    const message = 'An animation cannot be compared, since only its first frame is read';
    throw new HyperfeaturesError('IMAGE_UNSUPPORTED', message);
  }
  const working = within(image, areaOf(image, WORKING_AREA));
  const size = width >= MIN_DOWNSCALE * working.width ? working : undefined;
  const raster = await image.read({ size, isDraft: true });
  const full = context.matrix('full plane', raster.height, raster.width);
  planesOf(context, hasColours(raster) ? raster : firstChannelOf(raster), {}).write(0, full);
  const plane = shrunk(context, 'plane 0', full, working);
  const small = smoothlyShrunk(context, plane, within(image, areaOf(image, THUMBNAIL_AREA)));
  const { thumbnail, contrast } = stretched(small);
  const facts = {
    width,
    height,
    ...file,
    format: crc32(format),
    colour: Number(hasColour(raster)),
    enlargement: raster.width === width ? enlargementOf(full) : 1,
    clipped: clippedShare(small),
  };
  if (!(contrast >= MIN_CONTRAST)) return { facts, thumbnail, keypoints: new Int32Array() };

  const count = Math.max(Math.round(plane.data.length / KEYPOINTS.pixelsEach), KEYPOINTS.min);
  const local = codesOfBlobs(context, findBlobs(context, plane, contrast, count), image);
  return { facts, thumbnail, keypoints: joinKeypoints(codesOfWhole(context, small), local) };
}
