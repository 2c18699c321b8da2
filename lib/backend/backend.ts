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

interface Invariance {
  /** Whether each patch is first turned and mirrored into a standard pose, as by `steerWindows`. */
  isInvariant?: boolean;
}

export interface SiftOptions extends Invariance {
  cellSize: number;
  epsilon: number;
  root: boolean;
}

/** An invariant patch's side is a multiple of 4. */
export interface PhogOptions extends Invariance {
  patchSize: number;
  epsilon: number;
  root: boolean;
}

/** A square of `side` x `side` cells, each of `depth` numbers. */
export interface WindowShape {
  depth: number;
  side: number;
  /** Unless this is 0, a window is divided by its length to this power, and must not be all zeros. */
  normalisation: number;
}

export const SIFT_CELLS = 4;
export const ORIENTATIONS = 8;
export const SIFT_LENGTH = SIFT_CELLS * SIFT_CELLS * ORIENTATIONS;

/** A histogram for the whole patch, for its 2 x 2 cells and for its 4 x 4 cells. */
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

/** Words, with the lookup tables that one backend precomputed for either sparse or dense rows. */
export interface Codebook extends Words {
  tables: Float32Array;
  sparse: boolean;
}

export const SUBSPACE_RANK = 16;

/**
 * Gaussians with low-rank covariances. A row's squared Mahalanobis distance from a word is
 * precision |r|² - |r axes|², r being the row minus the word's mean.
 */
export interface Subspaces {
  means: Matrix;
  /** [words x dimensions x {@link SUBSPACE_RANK}] */
  axes: Float32Array;
  precisions: Float32Array;
  /** Of each word's covariance. */
  logDeterminants: Float32Array;
}

export interface PosteriorOptions {
  /** Divides the scores. */
  temperature: number;
  /** A word whose posterior is below this fraction of the row's largest gets no entry. */
  cutoff: number;
}

/** Sums over rows of r, r (x - mean) and r (x - mean)², with r a row's code for the word. */
export interface Moments<Sums = Float32Array> {
  mass: Sums;
  first: Sums;
  second: Sums;
}

/**
 * Each neighbourhood as runs of consecutive nodes. Neighbourhood n has the runs from offsets[n] up
 * to offsets[n + 1], and run r has the nodes from runs[2 r] up to runs[2 r + 1].
 */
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

/** The largest total count in a document. More would overflow inference's float32. */
export const MAX_WORDS = 1e9;

export interface InferenceOptions {
  /** The maximum number of iterations for one document. */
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
  /** The samples or, with `isGram`, their Gram matrix. */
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

/** A row whose squared length reaches this would overflow an SVM's update. */
export const MAX_SQUARED_LENGTH = 1e30;

export interface SvmState {
  /** [width + 1]: the weights (with `isGram`, each row's product with them), then the bias. */
  weights: Float32Array;
  /** The dual variables. */
  alphas: Float32Array;
  /** Each row's squared length plus 1, which the kernel fills in where it is zero. */
  lengths: Float32Array;
}

/**
 * The rows that shrinking has not removed, which are the first `count` of `rows`. Their projected
 * gradients ran from `least` to `most` in the last epoch.
 */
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
 * For each root in one grid, a rectangle of candidate nodes in another. `across` holds a [first,
 * end) pair of node columns for each column of roots, and `down` the same for rows. Both bounds are
 * non-decreasing along an axis.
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

/** M, the number of anchors in each model. It is 1 if there are no parts. */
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

/** A sparse output needs room for every entry, and for one last store of the widest SIMD vector. */
export const sparseCapacity = (rows: number, cols: number) => rows * cols + 16;

/** Output i is the sum of some consecutive inputs from `firsts[i]` on, weighted by row i of `weights`. */
export interface Filter {
  firsts: Int32Array;
  weights: Matrix;
}

/** Cells that span an image evenly, line after line, with `depth` numbers each. */
export interface CellGrid {
  data: Float32Array;
  columns: number;
  rows: number;
  depth: number;
}

/** An affine map of the `side` x `side` cells around each cell, which are listed column by column. */
export interface Convolution extends Affine {
  side: number;
  /** Whether negative outputs become zero. */
  isRectified: boolean;
}

/** The gradient of a loss with respect to each thing that a convolution reads. */
export interface ConvolutionGradients {
  weights: Float32Array;
  bias: Float32Array;
  input?: Float32Array;
}

export interface IntegerMatrix extends Omit<Matrix, 'data'> {
  data: Int32Array;
}

export interface ExtremaOptions {
  /** The width of a layer. */
  width: number;
  /** What an extremum's magnitude must exceed. */
  threshold: number;
  /** The most extrema that are listed. */
  capacity: number;
}

export interface Backend {
  readonly name: BackendName;
  /** The instruction set in use, or 'none'. */
  readonly simd: string;

  /**
   * Mixes interleaved samples into one plane, composited over white and scaled so that white is 1.
   */
  mixChannels(samples: Samples, mix: Mix, out: Matrix): void;
  /**
   * Downscales by area averaging, to the size of `out`. With a `strip`, the result is `height` rows
   * high, and `out` gets only the rows from `top` on.
   */
  shrink(source: Matrix, out: Matrix, strip?: { top: number; height: number }): void;
  /** x -> sign(x) ln(1 + scale |x|), in place. */
  signedLogarithm(values: Matrix, scale: number): void;
  /** x -> √(x + offset). */
  squareRoots(values: Matrix, offset: number, out: Float32Array): void;
  /** Filters each row, whose elements are `depth` numbers each. */
  filterLines(source: Matrix, depth: number, filter: Filter, out: Matrix): void;
  /** A histogram of gradients over {@link ORIENTATIONS} for each cell, which is `size` pixels wide. */
  orientationCells(layer: Matrix, grid: PatchGrid, size: number, out: Float32Array): void;
  /** A row of `cells` is a line of their grid. `corners` has the index of each window's first cell. */
  gatherWindows(cells: Matrix, shape: WindowShape, corners: Int32Array, out: Matrix): void;
  /**
   * Windows of 4 x 4 orientation cells, `spacing` apart, each turned and mirrored into a standard
   * pose. `cells` and `corners` are as for `gatherWindows`. native/core/steering.h defines the pose.
   */
  steerWindows(cells: Matrix, spacing: number, corners: Int32Array, out: Matrix): void;
  sift(layer: Matrix, grid: PatchGrid, options: SiftOptions, out: Float32Array): void;
  phog(layer: Matrix, grid: PatchGrid, options: PhogOptions, out: Float32Array): void;

  /** Packs an affine map in the layout that this backend's `applyAffine` reads. */
  packAffine(affine: Affine): Float32Array;
  applyAffine(packed: Float32Array, rows: Rows, out: Matrix): void;

  /** Makes a {@link Codebook}'s tables. */
  tabulate(words: Words, sparse: boolean): Float32Array;
  /** Each row's best word. Ties go to the lowest index, and a row that is not finite gets -1. */
  nearest(codebook: Codebook, rows: Rows, out: Int32Array): void;
  /** From each of a few centres to each row: [centres x rows]. */
  squaredDistances(centres: Matrix, rows: Rows, out: Float32Array): void;
  /** Returns the log-likelihood. A row that is not finite gets no entries. */
  posteriors(codebook: Codebook, rows: Rows, options: PosteriorOptions, out: SparseMatrix): number;
  /**
   * Adds to `out`, and returns the total that it added to the second moments. The codes may have a
   * multiple of as many words as there are means: word k then uses mean k modulo their number.
   */
  addMoments(means: Matrix, rows: Rows, codes: SparseMatrix, out: Moments): number;

  /**
   * Each row's squared Mahalanobis distance, divided by its length, from the likeliest of three
   * words: those to which `router`, a packed affine map, gives the highest scores for the row's key.
   */
  subspaceDistances(
    words: Subspaces,
    router: Float32Array,
    keys: Matrix,
    rows: Matrix,
    out: Float32Array,
  ): void;

  /** Adds the softmax of row i of `scores` to row bins[i] of `out`. */
  addSoftmax(scores: Matrix, bins: Int32Array, out: Matrix): void;

  /** Writes the zeros too, because JavaScript's own fill() is slow on shared memory. */
  densify(codes: SparseMatrix, out: Float32Array): void;
  pool(codes: SparseMatrix, around: Neighbourhoods, pooling: Pooling, out: SparseMatrix): void;

  /**
   * Refines each document's γ in place. A γ whose first entry is zero is initialised uniformly. A
   * document with a negative count, a NaN or a total over {@link MAX_WORDS} gets NaN.
   */
  inferTopics(topics: Topics, documents: Rows, options: InferenceOptions, gamma: Matrix): void;
  /**
   * Writes each document's variational bound, without the term that depends only on α, and adds its
   * sufficient statistics to `statistics`.
   */
  scoreTopics(
    topics: Topics,
    documents: Rows,
    gamma: Matrix,
    bounds: Float32Array,
    statistics?: TopicStatistics,
  ): void;

  /**
   * One epoch of dual coordinate descent over the active rows, shuffled by `seed`. It updates
   * `state` and `active`. If a row's squared length is NaN or reaches {@link MAX_SQUARED_LENGTH},
   * it stops and empties `active`.
   */
  svmEpoch(problem: SvmProblem, state: SvmState, active: ActiveSet, seed: number): void;
  /** Each row's w . x + b. `weights` is w, then b. */
  svmScores(rows: Matrix, weights: Float32Array, out: Float32Array): void;

  /** The squared distance from every cloud to every anchor, minimised over the cloud's parts. */
  searchClouds(clouds: Clouds, anchors: Anchors, out: CloudMatches): void;
  /** The same by exhaustive scan, from some clouds to the anchors of their assigned models only. */
  scanClouds(clouds: Clouds, anchors: Anchors, assignment: Assignment, out: CloudMatches): void;
  /** x -> exp(scale x), in place. */
  exponentiate(values: Matrix, scale: number): void;

  /** `out` gets a grid of the input's size. Cells outside the input are zero. */
  convolve(layer: Convolution, input: CellGrid, out: Float32Array): void;
  /** `output` is what `convolve` wrote, and `gradient` is the loss's gradient with respect to it. */
  backpropagate(
    layer: Convolution,
    input: CellGrid,
    output: Float32Array,
    gradient: Float32Array,
    out: ConvolutionGradients,
  ): void;
  /** Each cell of `out` is `scale` times the sum of the 2 x 2 cells of `fine` that it covers. */
  halveGrid(fine: Float32Array, scale: number, out: CellGrid): void;
  /** The transpose of `halveGrid`: each cell of `fine`, plus `scale` times the coarse one that covers it. */
  addDoubledGrid(coarse: CellGrid, scale: number, fine: Float32Array, out: Float32Array): void;

  /**
   * A symmetric filter along both axes, with the border pixels repeated. `weights` is one row, from
   * the centre outwards.
   */
  blur(source: Matrix, weights: Matrix, out: Float32Array): void;
  /**
   * A row of `layers` is an image, and D[l] = layers[l + 1] - layers[l]. Lists the indices into D of
   * the positive maxima and negative minima among 26 neighbours, and returns their count.
   */
  findExtrema(layers: Matrix, options: ExtremaOptions, out: Int32Array): number;
  /**
   * Bilinear samples on a `side` x `side` grid for each row of `grids`, which holds the x and y of
   * its first sample and its step. Pixel i is at i, and the border pixels repeat for ever.
   */
  sampleGrids(source: Matrix, grids: Matrix, side: number, out: Matrix): void;
  /**
   * A code is the first two integers of a row. A row of `scans` holds a query, and the first and the
   * end of the entries to compare it with. Each pair within `maxDistance` bits gets a row of `out`,
   * while there is room: its query, its entry and its distance. Returns how many rows it wrote.
   */
  matchCodes(
    queries: IntegerMatrix,
    entries: IntegerMatrix,
    scans: IntegerMatrix,
    maxDistance: number,
    out: IntegerMatrix,
  ): number;
}
