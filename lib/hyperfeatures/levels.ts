// The hyperfeature stack in use: the paper's Algorithm 1, without its learning step.

import type { Affine } from '../backend/backend.js';
import type { Preparation, WorkingImage } from '../images/working.js';
import { type SparseMatrix, sum } from '../maths/matrix.js';
import type { Context } from '../runtime/context.js';
import { type Coder, code } from '../stages/coder.js';
import { type Descriptor, describe } from '../stages/descriptor.js';
import type { Nodes } from '../stages/nodes.js';
import { writeHistogram } from '../stages/output.js';
import { type Extent, pool } from '../stages/pooling.js';
import { project } from '../stages/projection.js';

/** One level: project, code, pool, output. */
export interface Level {
  projection?: Affine;
  coder: Coder;
  neighbourhood: Extent;
  /** Whether the pooled histograms and the output take square roots. */
  squareRoots: boolean;
}

/** A descriptor, and the levels stacked on it. */
export interface Stream {
  descriptor: Descriptor;
  levels: Level[];
}

/** Everything that turns an image into its feature vector. */
export interface Encoder {
  preparation: Preparation;
  streams: Stream[];
}

/** One level of one image. All of it is scratch memory, which the next level reuses. */
export interface LevelState {
  level: Level;
  /** F(l), after any projection. */
  features: Nodes;
  /** Each node's votes for the level's words. */
  codes: Nodes<SparseMatrix>;
  /** Computes F(l + 1). */
  next(): Nodes;
}

export function applyLevel(context: Context, level: Level, input: Nodes): LevelState {
  const { grids } = input;
  const values = level.projection ? project(context, level.projection, input.values) : input.values;
  const codes = { grids, values: code(context, level.coder, values) };
  const next = () => pool(context, codes, level.neighbourhood, level.squareRoots ? 'root' : 'mean');
  return { level, features: { grids, values }, codes, next };
}

/** Takes an image up through the levels of a stream. */
export function* climb(context: Context, stream: Stream, image: WorkingImage) {
  // 1. F(0) is the base feature at each position and scale.
  let features: Nodes = describe(context, stream.descriptor, image);
  // 2. For l = 0, ..., N: code F(l) against the level's codebook...
  for (const level of stream.levels) {
    const state = applyLevel(context, level, features);
    yield state;
    // ...and if l < N, make F(l + 1) by accumulating the votes over each neighbourhood.
    if (level !== stream.levels.at(-1)) features = state.next();
  }
}

export const outputLength = (level: Level) => level.coder.mixture.means.rows;

export const levelsOf = ({ streams }: Encoder) => streams.flatMap(({ levels }) => levels);

export const vectorLength = (encoder: Encoder) => sum(levelsOf(encoder).map(outputLength));

/** 3. Return H(l), the global histogram, of every level. */
export function encodeImage(context: Context, encoder: Encoder, image: WorkingImage): Float32Array {
  const vector = new Float32Array(vectorLength(encoder));
  let start = 0;
  for (const stream of encoder.streams) {
    for (const { level, codes } of climb(context, stream, image)) {
      const end = start + outputLength(level);
      writeHistogram(codes.values, level.squareRoots, vector.subarray(start, end));
      start = end;
    }
  }
  return vector;
}
