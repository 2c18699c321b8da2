// Functions of every element of an array.

#ifndef HYPERFEATURES_CORE_ELEMENTWISE_H_
#define HYPERFEATURES_CORE_ELEMENTWISE_H_

#include <cstddef>

#include "simd/target.h"

namespace hyperfeatures {

// x <- exp(scale x), for scale x <= 88. It never falls below exp(-87).
void Exponentiate(Target target, float* values, size_t count, float scale);

// x <- sign(x) ln(1 + scale |x|), for scale >= 0 and a finite product.
void SignedLogarithm(Target target, float* values, size_t count, float scale);

}  // namespace hyperfeatures

#endif  // HYPERFEATURES_CORE_ELEMENTWISE_H_
