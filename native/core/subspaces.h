// The distance of a row from a mixture of probabilistic PCA (Tipping and Bishop, 1999).
//
// Word k is a Gaussian with variance λ_j along each of 16 orthonormal axes u_j, and a smaller
// variance σ² in every other direction. For the residual r = x - mean, its squared Mahalanobis
// distance is
//
//   m_k(x) = |r|² / σ² - sum_j (w_j . r)²,    with w_j = u_j sqrt(1 / σ² - 1 / λ_j).
//
// Scoring every word would cost too much, so a short key of the row picks three candidates: the
// words whose centres are nearest to it. The likeliest of those, which has the least
// m_k + log det Σ_k, gives the result: m_k divided by the row's length.

#ifndef HYPERFEATURES_CORE_SUBSPACES_H_
#define HYPERFEATURES_CORE_SUBSPACES_H_

#include "core/matrix.h"
#include "simd/target.h"

namespace hyperfeatures {

constexpr size_t kSubspaceRank = 16;

struct Subspaces {
  Matrix<const float> means;      // [words x dimensions]
  const float* axes;              // w: [words x dimensions x kSubspaceRank]
  const float* precisions;        // 1 / σ²: [words]
  const float* log_determinants;  // [words]
};

// `router` is a packed affine map (core/affine.h) from a key to each word's score, which is highest
// for the nearest centre. Writes a distance for each row.
void SubspaceDistances(Target target, const Subspaces& words, const float* router,
                       Matrix<const float> keys, Matrix<const float> rows, float* out);

}  // namespace hyperfeatures

#endif  // HYPERFEATURES_CORE_SUBSPACES_H_
