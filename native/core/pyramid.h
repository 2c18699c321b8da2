// From decoded pixels to the grey planes of a pyramid.

#ifndef HYPERFEATURES_CORE_PYRAMID_H_
#define HYPERFEATURES_CORE_PYRAMID_H_

#include "core/matrix.h"
#include "simd/target.h"

namespace hyperfeatures {

// BT.601 luma of interleaved pixels, with `white` scaled to 1. One or two channels are grey, three
// or four are RGB; a second or fourth is straight alpha, up to `opaque`, over a white background.
// T is uint8_t, uint16_t or float.
template <typename T>
void Luma(Target target, const T* pixels, size_t channels, float white, float opaque,
          Matrix<float> out);

// Area averaging: a pixel of `out` is the mean of the rectangle that it covers in `source`, which
// is at least as large on both sides.
void Shrink(Target target, Matrix<const float> source, Matrix<float> out);

}  // namespace hyperfeatures

#endif  // HYPERFEATURES_CORE_PYRAMID_H_
