// The operations that take an image file all the way to its features.

import { copyMatrix, isSparse, type Matrix, type Rows, toDense } from '../base/matrix.js';
import type { ImageLimits } from '../images/limits.js';
import { defineImageOperation } from '../images/operations.js';
import type { Size } from '../images/pixels.js';
import { defineStripOperation } from '../images/strips.js';
import {
  decodeImage,
  scaleToOriginal,
  type WorkingImage,
  workingImage,
} from '../images/working.js';
import type { Context } from '../runtime/context.js';
import { move } from '../runtime/operation.js';
import { type Shared, unpack } from '../runtime/shared.js';
import { channelOf } from './descriptors/descriptor.js';
import { climb, type Encoder, encodeImage, sumLevels, vectorsOf } from './levels.js';
import { framesOf } from './nodes.js';
import type { Sums } from './stages/output.js';
import { wholeImage } from './stages/windows.js';
import { stripLayoutOf } from './strips.js';

export interface Encoding {
  model: Shared<{ encoder: Encoder }>;
  limits: ImageLimits;
}

/** An image's vector, or the statistics of one of its strips. */
type EncodedPart = Matrix | Sums[][];

function encodePart(context: Context, encoder: Encoder, image: WorkingImage): EncodedPart {
  const { strip } = image;
  if (!strip) return encodeImage(context, encoder, image);
  const levels = sumLevels(context, encoder, image, { ...wholeImage(image.size), strip });
  return Array.from(levels, (cells) => cells.map((sums) => move(sums.slice())));
}

function joinParts(
  context: Context,
  encoder: Encoder,
  [first, ...rest]: EncodedPart[],
  size: Size,
) {
  if (!Array.isArray(first)) return first;
  const totals = first.flat();
  for (const part of rest as Sums[][][]) {
    for (const [cell, sums] of part.flat().entries()) {
      for (let at = 0; at < sums.length; at++) totals[cell][at] += sums[at];
    }
  }
  return vectorsOf(context, encoder, first, wholeImage(size));
}

/** An operation that encodes each image, and passes its vector to `finish` as a one-row matrix. */
export const defineVectorOperation = <Settings extends { limits: ImageLimits }, Result>(
  module: string,
  name: string,
  encoderIn: (settings: Settings) => Encoder,
  finish: (context: Context, vector: Matrix, settings: Settings) => Result,
) =>
  defineStripOperation(module, name, {
    preparation: (settings: Settings) => encoderIn(settings).preparation,
    layout: (size, settings) => stripLayoutOf(encoderIn(settings), size),
    strip: (context, image, settings) => encodePart(context, encoderIn(settings), image),
    join: (context, parts: EncodedPart[], { size }, settings) =>
      finish(context, joinParts(context, encoderIn(settings), parts, size), settings),
  });

export const encodeImages = defineVectorOperation(
  import.meta.url,
  'encode',
  ({ model }: Encoding) => unpack(model).encoder,
  (_, vector) => vector.data,
);

/** The nodes of one level. */
export interface LocalFeatures {
  descriptor: string;
  /** In a multichannel model: the channel that its stream reads, counted from 1. */
  channel?: number | 'all';
  level: number;
  /**
   * A row for each node: the x and y of its centre and the side of its support, in pixels of the
   * upright original, and its pyramid layer.
   */
  frames: Matrix;
  /** A row for each node: the descriptor or pooled histogram that the level codes, after any PCA. */
  features: Matrix;
  /** A row for each node: its votes for the level's words, which sum to 1. */
  codes: Matrix;
}

/** A copy that moves to the calling thread. */
export function denseCopy(rows: Rows): Matrix {
  const dense = isSparse(rows) ? toDense(rows) : copyMatrix(rows);
  move(dense.data);
  return dense;
}

export const extractLocalFeatures = defineImageOperation(
  import.meta.url,
  'local features',
  async (context, { image }, { model, limits }: Encoding, { warn }) => {
    const { encoder } = unpack(model);
    const working = workingImage(
      context,
      await decodeImage(image, encoder.preparation, limits),
      warn,
    );
    return encoder.streams.flatMap((stream) =>
      Array.from(
        climb(context, stream, working),
        ({ features, codes }, level): LocalFeatures => ({
          descriptor: stream.descriptor.kind,
          ...channelOf(stream.descriptor),
          level,
          frames: framesOf(features.grids, scaleToOriginal(working)),
          features: denseCopy(features.values),
          codes: denseCopy(codes.values),
        }),
      ),
    );
  },
);
