// Functions of every element of an array, or of every row.

#ifndef HYPERFEATURES_CORE_ELEMENTWISE_H_
#define HYPERFEATURES_CORE_ELEMENTWISE_H_

#include <cstddef>

#include "core/matrix.h"
#include "simd/target.h"

namespace hyperfeatures {

// x <- exp(scale x), for scale x <= 88. It never falls below exp(-87).
void Exponentiate(Target target, float* values, size_t count, float scale);

// x <- sign(x) ln(1 + scale |x|), for scale >= 0 and a finite product.
void SignedLogarithm(Target target, float* values, size_t count, float scale);

// out = sqrt(x + offset). `out` may be `values`.
void SquareRoots(Target target, const float* values, size_t count, float offset, float* out);

// Adds the softmax of row i of `scores`, exp(s) / sum(exp(s)), to row bins[i] of `out`.
void AddSoftmax(Target target, Matrix<const float> scores, const int32_t* bins, Matrix<float> out);

}  // namespace hyperfeatures

#endif  // HYPERFEATURES_CORE_ELEMENTWISE_H_
