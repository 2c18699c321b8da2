// The hyperfeature stack in use: the paper's Algorithm 1, without its learning step.

import type { Affine } from '../backend/backend.js';
import {
  copyMatrix,
  type Matrix,
  normaliseRows,
  rowOf,
  type SparseMatrix,
  zeros,
} from '../base/matrix.js';
import type { Preparation, WorkingImage } from '../images/working.js';
import { type Coder, code } from '../learn/coder.js';
import { project } from '../learn/projection.js';
import type { Context } from '../runtime/context.js';
import { type Descriptor, describe } from './descriptors/descriptor.js';
import type { Allocate } from './descriptors/pyramid.js';
import type { Nodes } from './nodes.js';
import { fadeBlanks } from './stages/blanks.js';
import {
  type Coded,
  type Output,
  outputLength,
  type Sums,
  sumOutput,
  writeLevel,
} from './stages/output.js';
import { asPooled, type Extent, pool } from './stages/pooling.js';
import { type Preprocessing, projectNodes } from './stages/preprocessing.js';
import { documentsOf, type TopicStage, topicVotes } from './stages/topics.js';
import { countWindows, type Windows, wholeImage } from './stages/windows.js';

/** One level: project, code, pool, topics, output. */
export interface Level extends Preprocessing {
  coder: Coder;
  /** Whether blank patches lose their votes. */
  ignoresBlanks: boolean;
  neighbourhood: Extent;
  topics?: TopicStage;
  output: Output;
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
  /** The weight of the mirror image's outputs, which are averaged with the image's own. */
  mirror?: number;
  /** Takes the levels' outputs to a shorter vector, which is then scaled to unit length. */
  reduction?: Affine;
}

/** One level of one image. All of it is scratch memory, which the next level reuses. */
export interface LevelState extends Coded {
  level: Level;
  /** With topics, the word counts of each document. */
  documents?: Nodes<SparseMatrix>;
  /** Computes F(l + 1). */
  next(): Nodes;
}

export function applyLevel(context: Context, level: Level, input: Nodes): LevelState {
  const { coder, neighbourhood, topics } = level;
  const features = projectNodes(context, level, input);
  const codes = { grids: input.grids, values: code(context, coder, features.values) };
  if (level.ignoresBlanks) fadeBlanks(context, codes.values, input);
  const documents = topics && documentsOf(context, topics.document, codes, neighbourhood);
  const votes = topics && documents ? topicVotes(context, topics, codes, documents) : codes;
  const pooling = level.squareRoots ? 'root' : 'mean';
  const next = () =>
    topics?.document === 'neighbourhood'
      ? asPooled(context, votes, pooling)
      : pool(context, votes, neighbourhood, pooling);
  return { level, features, codes, documents, votes, next };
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

/**
 * Yields each level's statistics, stream by stream, then the same for any mirror image. They are
 * scratch memory.
 */
export function* sumLevels(
  context: Context,
  encoder: Encoder,
  image: WorkingImage,
  windows: Windows,
) {
  for (const view of encoder.mirror ? [image, { ...image, isMirrored: true }] : [image]) {
    for (const stream of encoder.streams) {
      for (const state of climb(context, stream, view))
        yield sumOutput(context, state.level, state, windows);
    }
  }
}

/**
 * Averages in the mirror image's rows. The windows are symmetric, so each line of them is reversed.
 */
function addMirrored(own: Matrix, mirrored: Matrix, weight: number, { x }: Windows): void {
  const across = x.from.length;
  const share = weight / (1 + weight);
  for (let row = 0; row < own.rows; row++) {
    const [to, from] = [rowOf(own, row), rowOf(mirrored, row + across - 1 - 2 * (row % across))];
    for (let col = 0; col < own.cols; col++) to[col] += share * (from[col] - to[col]);
  }
}

/** 3. Return H(l), the output of every level, in a row for each window. */
export function vectorsOf(
  context: Context,
  encoder: Encoder,
  sums: Iterable<Sums[]>,
  windows: Windows,
  allocate: Allocate = zeros,
) {
  const { mirror, reduction } = encoder;
  const layout = layoutOf(encoder);
  const matrix = allocate(countWindows(windows), layout[layout.length - 1].end);
  const mirrored = context.matrix('mirrored', mirror ? matrix.rows : 0, matrix.cols);
  let index = 0;
  for (const ofLevel of sums) {
    const place = layout[index % layout.length];
    writeLevel(context, place.level, ofLevel, index++ < layout.length ? matrix : mirrored, place);
  }
  if (mirror) addMirrored(matrix, mirrored, mirror, windows);
  if (!reduction) return matrix;
  const reduced = project(context, reduction, matrix);
  return normaliseRows(copyMatrix(reduced));
}

export const encodeImage = (
  context: Context,
  encoder: Encoder,
  image: WorkingImage,
  windows = wholeImage(image.size),
  allocate?: Allocate,
): Matrix =>
  vectorsOf(context, encoder, sumLevels(context, encoder, image, windows), windows, allocate);

/** The width of the features that a level passes up. */
export const voteLength = ({ coder, topics }: Level) =>
  topics ? topics.lda.alpha.length : coder.mixture.means.rows;

/** Each level of each stream, with the columns that it fills before any reduction. */
export function layoutOf({ streams }: Pick<Encoder, 'streams'>) {
  let end = 0;
  return streams.flatMap(({ descriptor, levels }) =>
    levels.map((level, depth) => {
      const start = end;
      end += outputLength(level, voteLength(level));
      return { descriptor, level, depth, start, end };
    }),
  );
}

export const vectorLength = (encoder: Pick<Encoder, 'streams' | 'reduction'>) =>
  encoder.reduction?.weights.cols ?? layoutOf(encoder).at(-1)?.end ?? 0;
