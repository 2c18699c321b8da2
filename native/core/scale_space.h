// The steps of a difference-of-Gaussians detector (Lowe, 2004) that touch every pixel.

#ifndef HYPERFEATURES_CORE_SCALE_SPACE_H_
#define HYPERFEATURES_CORE_SCALE_SPACE_H_

#include "core/matrix.h"
#include "simd/target.h"

namespace hyperfeatures {

// A symmetric filter along both axes, with the border pixels repeated:
//
//   out[y][x] = sum over |i|, |j| < taps of weights[|i|] weights[|j|] source[y + i][x + j].
//
// `out` has the size of `source`, and does not overlap it.
void Blur(Target target, Matrix<const float> source, const float* weights, size_t taps, float* out);

// A row of `layers` is an image that is `width` wide, and D[l] = layers[l + 1] - layers[l]. Lists
// in ascending order the indices into D of the elements that are above `threshold` and above all 26
// neighbours, or below -threshold and below them all. Stops at `capacity`, and returns the count.
size_t FindExtrema(Target target, Matrix<const float> layers, size_t width, float threshold,
                   int32_t* out, size_t capacity);

// Bilinear samples on a `side` x `side` grid for each row of `grids`, which holds the x and y of
// its first sample and its step. Pixel i is at i, and the border pixels repeat for ever.
void SampleGrids(Target target, Matrix<const float> source, Matrix<const float> grids, size_t side,
                 float* out);

}  // namespace hyperfeatures

#endif  // HYPERFEATURES_CORE_SCALE_SPACE_H_
