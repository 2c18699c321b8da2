// The kernels: the only code that exists twice, in native/ and in ./typescript/. They are
// synchronous and write into arrays that the caller owns. Each header in native/core/ opens with
// its kernel's definition.

import type { Matrix, Rows, SparseMatrix } from '../base/matrix.js';

export type BackendName = 'native' | 'typescript';

/** Interleaved samples: grey, grey and alpha, RGB or RGBA. */
export interface Samples {
  data: Uint8Array | Uint16Array | Float32Array;
  channels: number;
}

/** The sample values that mean white and fully opaque. */
interface SampleRange {
  white: number;
  opaque: number;
}

/** A weighted sum of red, green and blue. The weights sum to `total`: 1 for luma, 0 for chroma. */
export interface Mix extends SampleRange {
  total: number;
  green: number;
  blue: number;
}

/** Patches on a regular grid, in one layer's pixels. */
export interface PatchGrid {
  left: number;
  top: number;
  stride: number;
  columns: number;
  rows: number;
}

export interface SiftOptions {
  cellSize: number;
  epsilon: number;
  root: boolean;
}

export interface PhogOptions {
  patchSize: number;
  epsilon: number;
  root: boolean;
}

export const SIFT_CELLS = 4;
export const ORIENTATIONS = 8;
export const SIFT_LENGTH = SIFT_CELLS * SIFT_CELLS * ORIENTATIONS;

export const PHOG_LENGTH = (1 + 4 + 16) * ORIENTATIONS;

/** x -> x weights + bias, with weights of [inputs x outputs]. */
export interface Affine {
  weights: Matrix;
  bias: Float32Array;
}

/** Word k scores a row x as constants[k] - 1/2 sum_d precisions[k, d] (x[d] - means[k, d])². */
export interface Words {
  means: Matrix;
  /** All ones if absent. */
  precisions?: Float32Array;
  /** All zeros if absent. */
  constants?: Float32Array;
}

/** Words, with the tables that one backend made of them for sparse rows or for dense ones. */
export interface Codebook extends Words {
  tables: Float32Array;
  sparse: boolean;
}

export interface PosteriorOptions {
  /** Divides the scores. */
  temperature: number;
  /** Words less likely than this share of the likeliest get no entry. */
  cutoff: number;
}

/** Sums over rows of r, r (x - mean) and r (x - mean)², with r a row's code for the word. */
export interface Moments<Sums = Float32Array> {
  mass: Sums;
  first: Sums;
  second: Sums;
}

/** Neighbourhood n is runs offsets[n] up to offsets[n + 1]; a run is a first node and an end. */
export interface Neighbourhoods {
  offsets: Int32Array;
  runs: Int32Array;
  count: number;
}

/** The sum of a neighbourhood's codes, their mean, or the square root of their mean. */
export type Pooling = 'sum' | 'mean' | 'root';

export interface Topics {
  /** β: [words x topics]. Each column sums to 1, and no entry is below 1e-12. */
  beta: Matrix;
  /** α: [topics], none below 1e-6. */
  alpha: Float32Array;
}

/** A longer document would overflow the float32 that inference works in. */
export const MAX_WORDS = 1e9;

export interface InferenceOptions {
  /** The most rounds for one document. */
  iterations: number;
  /** The mean absolute change of γ at which a document stops. */
  tolerance: number;
}

export interface TopicStatistics<Sums = Float32Array> {
  /** [words x topics]: the expected counts, divided by β. */
  counts: Sums;
  /** [topics]: the sum of E[log θ]. */
  logProportions: Sums;
}

export interface SvmProblem {
  /** The examples or, with `isGram`, their products with each other. */
  rows: Matrix;
  isGram: boolean;
  /** Whether the hinge loss is squared. */
  isSquared: boolean;
  /** How many leading columns are used. */
  width: number;
  /** The square of each used column's scale. All ones if absent. */
  gains?: Float32Array;
  /** Each row's C, negated for a negative example. */
  costs: Float32Array;
}

/** A squared length from which an SVM's update would overflow. */
export const LONGEST_ROW = 1e30;

export interface SvmState {
  /** [width + 1]: the weights (with `isGram`, each row's product with them), then the bias. */
  weights: Float32Array;
  /** The dual variables. */
  alphas: Float32Array;
  /** Each row's squared length plus 1, which the kernel fills in where it is zero. */
  lengths: Float32Array;
}

/** The first `count` of `rows` are in play. Their projected gradients span `least` to `most`. */
export interface ActiveSet {
  rows: Int32Array;
  count: number;
  least: number;
  most: number;
}

/** The nodes of one grid, stored row after row from `first`. */
export interface NodeBlock {
  first: number;
  columns: number;
  rows: number;
}

/**
 * For each root of one grid, a rectangle of another: its first column and its end for each column
 * of roots, and likewise its rows. Neither bound ever falls along an axis.
 */
export interface Rectangles {
  roots: NodeBlock;
  nodes: NodeBlock;
  across: Int32Array;
  down: Int32Array;
}

/** The nodes that may fill one part of each root's cloud: the union of some rectangles, or lists. */
export type Candidates = Rectangles[] | Neighbourhoods;

/** The clouds of one image: each node's descriptor φ, and the candidates of each latent part. */
export interface Clouds {
  nodes: Matrix;
  parts: Candidates[];
}

/** K models of M anchors z each. A model's anchors share their root. */
export interface Anchors {
  /** [K x dimensions] */
  roots: Matrix;
  /** For each latent part, [K M x dimensions]. */
  parts: Matrix[];
}

/** M. Without parts, a model's anchors are all one. */
export const anchorsEach = ({ roots, parts }: Anchors) => (parts[0] ?? roots).rows / roots.rows;

/** Some roots, and a model for each. */
export interface Assignment {
  roots: Int32Array;
  models: Int32Array;
}

/** [roots x anchors] */
export interface CloudMatches {
  distances: Matrix;
  /** For each part, the first of the nearest candidates, or -1 for the all-zero stand-in. */
  choices?: Int32Array[];
}

/** The entries that a sparse output needs room for: all, and the spare lanes of a last vector. */
export const sparseCapacity = (rows: number, cols: number) => rows * cols + 16;

export interface Backend {
  readonly name: BackendName;
  /** The instruction set in use, or 'none'. */
  readonly simd: string;

  /** One plane of a picture over a white background, in which white samples count as 1. */
  mixChannels(samples: Samples, mix: Mix, out: Matrix): void;
  /** Area averaging down to the size of `out`, or to a `height` of which it is the rows from `top`. */
  shrink(source: Matrix, out: Matrix, strip?: { top: number; height: number }): void;
  sift(layer: Matrix, grid: PatchGrid, options: SiftOptions, out: Float32Array): void;
  phog(layer: Matrix, grid: PatchGrid, options: PhogOptions, out: Float32Array): void;

  /** Lays a map out for this backend's `applyAffine`. */
  packAffine(affine: Affine): Float32Array;
  applyAffine(packed: Float32Array, rows: Rows, out: Matrix): void;

  /** Makes a {@link Codebook}'s tables. */
  tabulate(words: Words, sparse: boolean): Float32Array;
  /** Each row's best word: the first of equals, or -1 if the row is not finite. */
  nearest(codebook: Codebook, rows: Rows, out: Int32Array): void;
  /** From each of a few centres to each row: [centres x rows]. */
  squaredDistances(centres: Matrix, rows: Rows, out: Float32Array): void;
  /** Returns the log-likelihood. A row that is not finite gets no entries. */
  posteriors(codebook: Codebook, rows: Rows, options: PosteriorOptions, out: SparseMatrix): number;
  /**
   * If the codes have more words than there are means, the means repeat. Returns the sum of what it
   * adds to the second moments.
   */
  addMoments(means: Matrix, rows: Rows, codes: SparseMatrix, out: Moments): number;

  /** Writes every entry, zeros too. JavaScript clears shared memory one number at a time. */
  densify(codes: SparseMatrix, out: Float32Array): void;
  pool(codes: SparseMatrix, around: Neighbourhoods, pooling: Pooling, out: SparseMatrix): void;

  /**
   * Improves each document's γ in place; one that begins with zero starts evenly. A document with a
   * negative count, NaN or over {@link MAX_WORDS} gets NaN.
   */
  inferTopics(topics: Topics, documents: Rows, options: InferenceOptions, gamma: Matrix): void;
  /** Writes each document's bound, less the term in α alone, and adds to any statistics. */
  scoreTopics(
    topics: Topics,
    documents: Rows,
    gamma: Matrix,
    bounds: Float32Array,
    statistics?: TopicStatistics,
  ): void;

  /**
   * One pass of dual coordinate descent over the active rows, shuffled by `seed`. It updates `state`
   * and `active`, which it empties at a row whose length is NaN or {@link LONGEST_ROW}.
   */
  svmEpoch(problem: SvmProblem, state: SvmState, active: ActiveSet, seed: number): void;
  /** Each row's w . x + b. `weights` is w, then b. */
  svmScores(rows: Matrix, weights: Float32Array, out: Float32Array): void;

  /** The least squared distance from every cloud to every anchor. */
  searchClouds(clouds: Clouds, anchors: Anchors, out: CloudMatches): void;
  /** The same, one candidate at a time, from some clouds to the anchors of their own models. */
  scanClouds(clouds: Clouds, anchors: Anchors, assignment: Assignment, out: CloudMatches): void;
  /** x -> exp(scale x), in place. */
  exponentiate(values: Matrix, scale: number): void;
}
