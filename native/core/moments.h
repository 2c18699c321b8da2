// The sufficient statistics of coded rows, for the updates of k-means and of EM. With r_ik the
// code of row i for word k:
//
//   mass_k = sum_i r_ik
//   first_k = sum_i r_ik (x_i - mean_k)
//   second_k = sum_i r_ik (x_i - mean_k)²
//
// They are taken about each word's mean, because a variance from raw moments cancels in float32.

#ifndef HYPERFEATURES_CORE_MOMENTS_H_
#define HYPERFEATURES_CORE_MOMENTS_H_

#include "core/matrix.h"
#include "simd/target.h"

namespace hyperfeatures {

struct Moments {
  float* mass;    // [words]
  float* first;   // [words x dimensions]
  float* second;  // [words x dimensions]
};

// Adds to `out`. `codes` is sparse, with a row for each of `rows` and a column for each word.
// There may be several times as many words as means, which then repeat. Returns the sum of all that
// it adds to `second`: for hard codes, the inertia.
double AddMoments(Target target, Matrix<const float> means, const Rows& rows, const Rows& codes,
                  const Moments& out);

}  // namespace hyperfeatures

#endif  // HYPERFEATURES_CORE_MOMENTS_H_
