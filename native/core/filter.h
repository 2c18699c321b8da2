// A linear filter along one axis of an array, such as a blur or a change of scale:
//
//   out[i] = sum over t < taps of weights[i][t] source[firsts[i] + t].
//
// An element is `depth` numbers, which are filtered alike. Each row of a matrix is one line of
// elements, so a whole image as one row, with its lines as elements, is filtered downwards.

#ifndef HYPERFEATURES_CORE_FILTER_H_
#define HYPERFEATURES_CORE_FILTER_H_

#include "core/matrix.h"
#include "simd/target.h"

namespace hyperfeatures {

struct Filter {
  const int32_t* firsts;
  Matrix<const float> weights;  // [outputs x taps]
};

void FilterLines(Target target, Matrix<const float> source, size_t depth, const Filter& filter,
                 Matrix<float> out);

}  // namespace hyperfeatures

#endif  // HYPERFEATURES_CORE_FILTER_H_
