// An affine map of rows, out = rows x weights + bias: a projection, or linear classifiers.

#ifndef HYPERFEATURES_CORE_AFFINE_H_
#define HYPERFEATURES_CORE_AFFINE_H_

#include "core/matrix.h"
#include "simd/panels.h"
#include "simd/target.h"

namespace hyperfeatures {

// The floats of caller-owned memory that a packed map needs.
constexpr size_t PackedAffineSize(size_t inputs, size_t outputs) {
  return kMaxLanes + Panels<float>::Size(inputs, outputs);
}

// `weights` is [inputs x outputs] and `bias` is [outputs].
void PackAffine(Matrix<const float> weights, const float* bias, float* packed);

// `out` has a row for each of `rows`, and a column for each output.
void ApplyAffine(Target target, const float* packed, const Rows& rows, Matrix<float> out);

}  // namespace hyperfeatures

#endif  // HYPERFEATURES_CORE_AFFINE_H_
