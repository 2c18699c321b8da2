// One epoch of dual coordinate descent for a linear SVM (Hsieh, Chang, Lin, Keerthi and
// Sundararajan, 2008). The problem is
//
//   minimise (|v|² + b²) / 2 + sum_i C_i loss(y_i (v . (s x_i) + b))
//
// with s a scale for each column, and the hinge loss or its square. The weights that are kept are
// w = s v, which apply to the unscaled rows. Where the rows are wider than they are many, they can
// be replaced by their Gram matrix; `weights` then holds each row's w . x.

#ifndef HYPERFEATURES_CORE_SVM_H_
#define HYPERFEATURES_CORE_SVM_H_

#include "core/matrix.h"
#include "simd/target.h"

namespace hyperfeatures {

struct SvmProblem {
  Matrix<const float> rows;
  bool is_gram;
  bool is_squared;
  const float* gains;  // [width]: s². Later columns have a scale of zero. Null for all ones.
  size_t width;
  const float* costs;  // [rows]: y_i C_i
};

struct SvmState {
  float* weights;  // [width + 1]: w, then b
  float* alphas;   // [rows]
  float* lengths;  // [rows]: |s x_i|² + 1, or zero where it has not been needed yet
};

// The rows that shrinking has kept, and the range of their projected gradients in the last epoch.
struct ActiveSet {
  int32_t* rows;
  size_t count;
  float least;
  float most;
};

// A row whose squared length reaches this would overflow the update.
constexpr float kLongestRow = 1e30f;

// Visits the active rows in an order drawn from `seed`. A row whose multiplier is at a bound, and
// whose gradient lies beyond the last epoch's range, is shrunk: moved past the end of the set.
// Returns the new set, or an empty one as soon as a row's length is NaN or kLongestRow.
ActiveSet SvmEpoch(Target target, const SvmProblem& problem, const SvmState& state,
                   const ActiveSet& active, uint32_t seed);

// Each row's w . x + b. `weights` is w, then b.
void SvmScores(Target target, Matrix<const float> rows, const float* weights, float* scores);

}  // namespace hyperfeatures

#endif  // HYPERFEATURES_CORE_SVM_H_
