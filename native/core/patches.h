// What the descriptors of patches share.
//
// Gradients are central differences, with the border pixels repeated. A pixel votes with its
// gradient's magnitude, split linearly between the two nearest of 8 orientations around the full
// circle. Orientation 0 points right, and orientation 2 down.

#ifndef HYPERFEATURES_CORE_PATCHES_H_
#define HYPERFEATURES_CORE_PATCHES_H_

#include "core/matrix.h"

namespace hyperfeatures {

constexpr size_t kOrientations = 8;

// Patches on a regular grid, all inside the layer. Distances are in the layer's pixels.
struct PatchGrid {
  size_t left;
  size_t top;
  size_t stride;
  size_t columns;
  size_t rows;
};

}  // namespace hyperfeatures

#endif  // HYPERFEATURES_CORE_PATCHES_H_
