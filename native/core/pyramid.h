// From decoded pixels to the planes of a pyramid.

#ifndef HYPERFEATURES_CORE_PYRAMID_H_
#define HYPERFEATURES_CORE_PYRAMID_H_

#include "core/matrix.h"
#include "simd/target.h"

namespace hyperfeatures {

// What a pixel becomes: a weighted sum of its red, green and blue, each divided by `white`.
struct Mix {
  float total;  // of the three weights: 1 for luma, and 0 for chroma
  float green;
  float blue;
  float white;
  float opaque;  // the alpha of a pixel that hides the white background
};

// One plane from interleaved pixels. One or two channels are grey, three or four are RGB; a second
// or fourth is straight alpha. T is uint8_t, uint16_t or float.
template <typename T>
void MixChannels(Target target, const T* pixels, size_t channels, const Mix& mix,
                 Matrix<float> out);

// Area averaging: a pixel of the result is the mean of the rectangle that it covers in `source`,
// which is at least as large on both sides. The result is `height` rows high, and `out` holds those
// from `top` on.
void Shrink(Target target, Matrix<const float> source, size_t top, size_t height,
            Matrix<float> out);

}  // namespace hyperfeatures

#endif  // HYPERFEATURES_CORE_PYRAMID_H_
