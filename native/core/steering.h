// Windows of 4 x 4 orientation cells (core/cells.h) that are turned and mirrored into a standard
// pose, so that they do not depend on how the image lies.
//
// With h the window's histogram, whose inner cells count double along each axis, and a_o the angle
// of orientation o, let m_k = sum_o h_o exp(i k a_o). Half the angle of m_2 is the axis along which
// the gradients lie, and is rounded to a 32nd of a turn. The window's x axis is that axis, and its
// y axis is at right angles. Each points the way that m_1, the mean gradient, does.
//
// Cells are interpolated bilinearly, and those at the border repeat. Orientations are interpolated
// by a quadratic B-spline, which blurs them equally at every angle.

#ifndef HYPERFEATURES_CORE_STEERING_H_
#define HYPERFEATURES_CORE_STEERING_H_

#include "core/patches.h"
#include "simd/target.h"

namespace hyperfeatures {

constexpr size_t kSteeredSide = 4;
constexpr size_t kSteeredLength = kSteeredSide * kSteeredSide * kOrientations;

// A row of `cells` is a line of their grid. A window's cells are `spacing` apart, and row i of
// `out` gets the window that would start at cell corners[i] if it were upright.
void SteerWindows(Target target, Matrix<const float> cells, size_t spacing, const int32_t* corners,
                  Matrix<float> out);

// Writes the steered window of each of a layer's patches, which are 4 cells wide.
void SteerPatches(Target target, Matrix<const float> layer, const PatchGrid& grid, size_t cell_size,
                  float* out);

}  // namespace hyperfeatures

#endif  // HYPERFEATURES_CORE_STEERING_H_
