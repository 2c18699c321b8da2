// The tasks that take an image file all the way to its features.

import type { ImageLimits } from '../images/limits.js';
import { defineImageTask } from '../images/stream.js';
import { decodeImage, scaleToOriginal, workingImage } from '../images/working.js';
import { isSparse, type Matrix, type Rows, toDense } from '../maths/matrix.js';
import { type Shared, unpack } from '../runtime/shared.js';
import { move } from '../runtime/task.js';
import { framesOf } from '../stages/nodes.js';
import { climb, type Encoder, encodeImage } from './levels.js';

export interface Encoding {
  model: Shared<{ encoder: Encoder }>;
  limits: ImageLimits;
}

export const encodeImages = defineImageTask(
  import.meta.url,
  'encode',
  async (context, { image }, { model, limits }: Encoding) => {
    const { encoder } = unpack(model);
    const decoded = await decodeImage(image, encoder.preparation, limits);
    return encodeImage(context, encoder, workingImage(context, decoded)).data;
  },
);

/** The nodes of one level. */
export interface LocalFeatures {
  descriptor: string;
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

function denseCopy(rows: Rows): Matrix {
  const dense = isSparse(rows) ? toDense(rows) : { ...rows, data: rows.data.slice() };
  move(dense.data);
  return dense;
}

export const extractLocalFeatures = defineImageTask(
  import.meta.url,
  'local features',
  async (context, { image }, { model, limits }: Encoding) => {
    const { encoder } = unpack(model);
    const working = workingImage(context, await decodeImage(image, encoder.preparation, limits));
    return encoder.streams.flatMap((stream) =>
      Array.from(
        climb(context, stream, working),
        ({ features, codes }, level): LocalFeatures => ({
          descriptor: stream.descriptor.kind,
          level,
          frames: framesOf(features.grids, scaleToOriginal(working)),
          features: denseCopy(features.values),
          codes: denseCopy(codes.values),
        }),
      ),
    );
  },
);
