// Dense SIFT on one layer of a pyramid.
//
// A patch is 4 x 4 orientation cells (core/cells.h). A Gaussian as wide as half the patch weighs
// whole cells, so a cell does not depend on the patch that it is in: it is computed once and
// shared.
//
// The 128 numbers, ordered [cell row][cell column][orientation], are scaled to unit length,
// clipped at 0.2, scaled to unit length again, and then by n / sqrt(n² + epsilon²), n being their
// raw length. That last factor takes blank patches to zero instead of stretching their noise.

#ifndef HYPERFEATURES_CORE_SIFT_H_
#define HYPERFEATURES_CORE_SIFT_H_

#include "core/patches.h"
#include "simd/target.h"

namespace hyperfeatures {

constexpr size_t kSiftCells = 4;  // along each side of a patch
constexpr size_t kSiftLength = kSiftCells * kSiftCells * kOrientations;

struct SiftOptions {
  size_t cell_size;         // the side of a cell, in pixels
  float epsilon;            // the raw length below which a descriptor fades
  bool root;                // in place of the second unit length, the square root of unit sum
  bool is_steered = false;  // whether each patch takes its standard pose (core/steering.h)
};

// Writes grid.rows * grid.columns descriptors, row by row.
void DenseSift(Target target, Matrix<const float> layer, const PatchGrid& grid,
               const SiftOptions& options, float* out);

}  // namespace hyperfeatures

#endif  // HYPERFEATURES_CORE_SIFT_H_
