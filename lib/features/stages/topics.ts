// The topics stage: recodes a level's words as LDA topics.

import { digamma } from '../../base/gamma.js';
import {
  addColumnSums,
  type Matrix,
  type SparseMatrix,
  sum,
  toSparse,
  zeros,
} from '../../base/matrix.js';
import { inferGamma, type Lda } from '../../learn/lda.js';
import { project } from '../../learn/projection.js';
import type { Context } from '../../runtime/context.js';
import type { Nodes } from '../nodes.js';
import { type Extent, pool } from './pooling.js';

/** What counts as one document. */
export const DOCUMENTS = ['neighbourhood', 'image'] as const;
export type DocumentKind = (typeof DOCUMENTS)[number];

export interface TopicStage {
  document: DocumentKind;
  lda: Lda;
}

/** The word counts of an image's documents. */
export function documentsOf(
  context: Context,
  kind: DocumentKind,
  codes: Nodes<SparseMatrix>,
  neighbourhood: Extent,
): Nodes<SparseMatrix> {
  if (kind === 'neighbourhood') return pool(context, codes, neighbourhood, 'sum', 'documents');
  const counts = zeros(1, codes.values.cols);
  addColumnSums(codes.values, counts.data);
  return { grids: codes.grids, values: toSparse(counts) };
}

/** A topic with a smaller share of a node's vote is dropped, which keeps the next level sparse. */
const MIN_SHARE = 1e-3;

/** Subtracts `offsets` from each row, scales it to sum to 1, and drops its small entries. */
function sparseShares(context: Context, { data, rows, cols }: Matrix, offsets: Float32Array) {
  const out = context.sparse('topics', rows, cols);
  let end = 0;
  out.offsets[0] = 0;
  for (let row = 0; row < rows; row++) {
    const start = row * cols;
    let total = 0;
    for (let k = 0; k < cols; k++) total += data[start + k] - offsets[k];
    const cutoff = Math.max(MIN_SHARE * total, Number.MIN_VALUE);
    for (let k = 0; k < cols; k++) {
      const value = data[start + k] - offsets[k];
      if (value < cutoff) continue;
      out.indices[end] = k;
      out.data[end++] = value / total;
    }
    out.offsets[row + 1] = end;
  }
  return out;
}

/** φ: each word's probability of each topic, within a document whose posterior is γ. */
function wordTopics({ beta }: Lda, gamma: Float32Array): Matrix {
  const logWeights = Array.from(gamma, digamma);
  const largest = Math.max(...logWeights);
  const weights = logWeights.map((value) => Math.exp(value - largest));
  const phi = zeros(beta.rows, beta.cols);
  for (let word = 0; word < beta.rows; word++) {
    const joint = weights.map((weight, k) => weight * beta.data[word * beta.cols + k]);
    const total = sum(joint);
    phi.data.set(
      joint.map((value) => value / total),
      word * beta.cols,
    );
  }
  return phi;
}

/**
 * Votes for topics, as scratch memory. With neighbourhoods as documents, each neighbourhood votes
 * with γ - α, normalised, so the votes are pooled already. With the image as the document, each
 * node votes with the topics of its own words.
 */
export function topicVotes(
  context: Context,
  { document, lda }: TopicStage,
  codes: Nodes<SparseMatrix>,
  documents: Nodes<SparseMatrix>,
): Nodes<SparseMatrix> {
  const gamma = inferGamma(context, lda, documents.values);
  if (document === 'neighbourhood') {
    return { grids: documents.grids, values: sparseShares(context, gamma, lda.alpha) };
  }
  const bias = new Float32Array(gamma.cols);
  const recoded = project(
    context,
    { weights: wordTopics(lda, gamma.data), bias },
    codes.values,
    'recoded',
  );
  return { grids: codes.grids, values: sparseShares(context, recoded, bias) };
}
