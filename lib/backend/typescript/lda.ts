import { digamma, logGamma } from '../../base/gamma.js';
import {
  isSparse,
  type Matrix,
  type Rows,
  range,
  rowOf,
  type SparseMatrix,
  sum,
  toSparse,
} from '../../base/matrix.js';
import { type InferenceOptions, MAX_WORDS, type TopicStatistics, type Topics } from '../backend.js';

// As in native/core/lda.h and lda.cc, which explain them.
const TOPICS_FOR_ONE_AWAKE = 6;
const MIN_GAMMA_TO_SLEEP = 0.05;
const MIN_EXPONENT = -50;

const largestOf = (values: Float32Array) => values.reduce((a, b) => Math.max(a, b));

/** One document at a time, with its posterior. */
class Workspace {
  readonly all: number[];
  /** exp(digamma(γ) - shift) */
  readonly weights: Float64Array;
  readonly #sums: Float64Array;
  readonly #documents: SparseMatrix;
  words: Int32Array = new Int32Array(0);
  counts: Float32Array = new Float32Array(0);
  gamma: Float32Array = new Float32Array(0);

  constructor(
    private readonly topics: Topics,
    documents: Rows,
  ) {
    this.all = range(topics.beta.cols);
    this.weights = new Float64Array(topics.beta.cols);
    this.#sums = new Float64Array(topics.beta.cols);
    this.#documents = isSparse(documents) ? documents : toSparse(documents);
  }

  load(row: number, gammas: Matrix): void {
    const { offsets, indices, data } = this.#documents;
    this.words = indices.subarray(offsets[row], offsets[row + 1]);
    this.counts = data.subarray(offsets[row], offsets[row + 1]);
    this.gamma = rowOf(gammas, row);
  }

  /** About digamma of the largest γ. Subtracting it keeps the largest weight from underflowing. */
  shift(): number {
    return -1 / largestOf(this.gamma);
  }

  weigh(chosen: number[], shift: number): void {
    for (const k of chosen) {
      this.weights[k] = Math.exp(Math.max(digamma(this.gamma[k]) - shift, MIN_EXPONENT));
    }
  }

  /** The chosen topics' contribution to the normaliser of φ, for the document's word `entry`. */
  norm(entry: number, chosen: number[]): number {
    const { data, cols } = this.topics.beta;
    const start = this.words[entry] * cols;
    let norm = 0;
    for (let i = 0; i < chosen.length; i++)
      norm += this.weights[chosen[i]] * data[start + chosen[i]];
    return norm;
  }

  /**
   * One update of the chosen topics' γ, which returns its total change. `rests` is what the other
   * topics contribute to each word's normaliser.
   */
  round(chosen: number[], shift: number, rests?: number[]): number {
    const { beta, alpha } = this.topics;
    const sums = this.#sums.fill(0);
    this.weigh(chosen, shift);
    for (let entry = 0; entry < this.words.length; entry++) {
      const start = this.words[entry] * beta.cols;
      const ratio = this.counts[entry] / (this.norm(entry, chosen) + (rests ? rests[entry] : 0));
      for (let i = 0; i < chosen.length; i++) sums[i] += ratio * beta.data[start + chosen[i]];
    }
    let change = 0;
    for (const [i, k] of chosen.entries()) {
      const next = alpha[k] + this.weights[k] * sums[i];
      change += Math.abs(next - this.gamma[k]);
      this.gamma[k] = next;
    }
    return change;
  }
}

function infer(workspace: Workspace, alpha: Float32Array, options: InferenceOptions): void {
  const { all, gamma, words } = workspace;
  const enough = options.tolerance * all.length;
  const isAwake = (k: number) => gamma[k] - alpha[k] >= options.tolerance;
  for (let left = options.iterations; left-- > 0;) {
    if (workspace.round(all, workspace.shift()) < enough) return;
    const awake = all.filter(isAwake);
    const isFew = awake.length * TOPICS_FOR_ONE_AWAKE <= all.length;
    if (left <= 1 || !isFew || largestOf(gamma) < MIN_GAMMA_TO_SLEEP) continue;

    const shift = workspace.shift();
    const asleep = all.filter((k) => !isAwake(k));
    workspace.weigh(asleep, shift);
    const rests = range(words.length).map((entry) => workspace.norm(entry, asleep));
    do {
      left--;
    } while (workspace.round(awake, shift, rests) >= enough && left > 1);
  }
}

export function inferTopics(
  topics: Topics,
  documents: Rows,
  options: InferenceOptions,
  gammas: Matrix,
): void {
  const { alpha } = topics;
  const workspace = new Workspace(topics, documents);
  for (let row = 0; row < documents.rows; row++) {
    workspace.load(row, gammas);
    const { counts, gamma } = workspace;
    const total = sum(counts);
    if (!(total <= MAX_WORDS) || counts.some((count) => count < 0)) {
      gamma.fill(Number.NaN);
      continue;
    }
    if (gamma[0] === 0) gamma.set(alpha.map((prior) => prior + total / alpha.length));
    infer(workspace, alpha, options);
  }
}

export function scoreTopics(
  topics: Topics,
  documents: Rows,
  gammas: Matrix,
  bounds: Float32Array,
  statistics?: TopicStatistics,
): void {
  const workspace = new Workspace(topics, documents);
  const { all, weights } = workspace;
  for (let row = 0; row < documents.rows; row++) {
    workspace.load(row, gammas);
    const { words, counts, gamma } = workspace;
    const shift = workspace.shift();
    workspace.weigh(all, shift);
    const totalDigamma = digamma(sum(gamma));
    let bound = -logGamma(sum(gamma));
    for (const k of all) {
      const expected = digamma(gamma[k]) - totalDigamma;
      bound += (topics.alpha[k] - gamma[k]) * expected + logGamma(gamma[k]);
      if (statistics) statistics.logProportions[k] += expected;
    }
    for (let entry = 0; entry < words.length; entry++) {
      const norm = workspace.norm(entry, all);
      bound += counts[entry] * (Math.log(norm) + shift - totalDigamma);
      for (let k = 0; statistics && k < all.length; k++) {
        statistics.counts[words[entry] * all.length + k] += (counts[entry] / norm) * weights[k];
      }
    }
    bounds[row] = bound;
  }
}
