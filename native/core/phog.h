// A pyramid of histograms of oriented gradients (Bosch, Zisserman and Munoz, 2007) for each patch
// of one layer.
//
// The 168 numbers are the sums of the pixels' votes (core/patches.h) over the whole patch, over its
// 2 x 2 cells and over its 4 x 4 cells, each ordered [cell row][cell column][orientation]. The
// outer cells of the 4 x 4 are a quarter of the side, rounded down, and the inner ones share the
// rest. The vector is scaled to unit length, and then by n / sqrt(n² + epsilon²), n being the
// patch's mean gradient magnitude, so that blank patches go to zero.

#ifndef HYPERFEATURES_CORE_PHOG_H_
#define HYPERFEATURES_CORE_PHOG_H_

#include "core/patches.h"
#include "simd/target.h"

namespace hyperfeatures {

constexpr size_t kPhogLength = (1 + 4 + 16) * kOrientations;

struct PhogOptions {
  size_t patch_size;  // at least 4
  float epsilon;
  bool root;  // take square roots before scaling
  // Whether the 4 x 4 cells are those of core/steering.h. The patch's side is then a multiple of 4.
  bool is_steered = false;
};

// Writes grid.rows * grid.columns descriptors, row by row.
void DensePhog(Target target, Matrix<const float> layer, const PatchGrid& grid,
               const PhogOptions& options, float* out);

}  // namespace hyperfeatures

#endif  // HYPERFEATURES_CORE_PHOG_H_
