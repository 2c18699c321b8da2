// The hyperfeature stack in use: the paper's Algorithm 1, without its learning step.

import type { Affine } from '../backend/backend.js';
import type { Preparation, WorkingImage } from '../images/working.js';
import { type Matrix, type SparseMatrix, zeros } from '../maths/matrix.js';
import type { Context } from '../runtime/context.js';
import { type Coder, code } from '../stages/coder.js';
import { type Descriptor, describe } from '../stages/descriptor.js';
import type { Nodes } from '../stages/nodes.js';
import { writeHistograms } from '../stages/output.js';
import { asPooled, type Extent, pool } from '../stages/pooling.js';
import { project } from '../stages/projection.js';
import { documentsOf, type TopicStage, topicVotes } from '../stages/topics.js';
import { countWindows, type Windows } from '../stages/windows.js';

/** One level: project, code, pool, topics, output. */
export interface Level {
  projection?: Affine;
  coder: Coder;
  neighbourhood: Extent;
  topics?: TopicStage;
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
  /** With topics, the word counts of each document. */
  documents?: Nodes<SparseMatrix>;
  /** The votes that the level passes on: for its topics if it has any, or else the codes. */
  votes: Nodes<SparseMatrix>;
  /** Computes F(l + 1). */
  next(): Nodes;
}

export function applyLevel(context: Context, level: Level, input: Nodes): LevelState {
  const { projection, coder, neighbourhood, topics } = level;
  const { grids } = input;
  const values = projection ? project(context, projection, input.values) : input.values;
  const codes = { grids, values: code(context, coder, values) };
  const documents = topics && documentsOf(context, topics.document, codes, neighbourhood);
  const votes = topics && documents ? topicVotes(context, topics, codes, documents) : codes;
  const pooling = level.squareRoots ? 'root' : 'mean';
  const next = () =>
    topics?.document === 'neighbourhood'
      ? asPooled(context, votes, pooling)
      : pool(context, votes, neighbourhood, pooling);
  return { level, features: { grids, values }, codes, documents, votes, next };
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

/** 3. Return H(l), the histogram of every level: one row for the image, or one for each window. */
export function encodeImage(
  context: Context,
  encoder: Encoder,
  image: WorkingImage,
  windows?: Windows,
): Matrix {
  const matrix = zeros(countWindows(windows), vectorLength(encoder));
  let column = 0;
  for (const stream of encoder.streams) {
    for (const { level, votes } of climb(context, stream, image)) {
      writeHistograms(context, votes, windows, level.squareRoots, { matrix, column });
      column += outputLength(level);
    }
  }
  return matrix;
}

/** The width of the features that a level passes up. */
export const voteLength = ({ coder, topics }: Level) =>
  topics ? topics.lda.alpha.length : coder.mixture.means.rows;

export const outputLength = voteLength;

/** Each level of each stream, with the columns of the feature vector that it fills. */
export function layoutOf({ streams }: Pick<Encoder, 'streams'>) {
  let end = 0;
  return streams.flatMap(({ descriptor, levels }) =>
    levels.map((level, depth) => {
      const start = end;
      end += outputLength(level);
      return { descriptor, level, depth, start, end };
    }),
  );
}

export const vectorLength = (encoder: Pick<Encoder, 'streams'>) =>
  layoutOf(encoder).at(-1)?.end ?? 0;
