// Grids of cells, and the square windows of cells that describe patches.
//
// An orientation cell is a histogram of gradient magnitude over 8 orientations. Each pixel's votes
// (core/patches.h) go to the cells around it, by a triangle that falls to zero one cell from the
// cell's centre. Pixels outside the layer do not vote.

#ifndef HYPERFEATURES_CORE_CELLS_H_
#define HYPERFEATURES_CORE_CELLS_H_

#include "core/patches.h"
#include "simd/target.h"

namespace hyperfeatures {

// Writes grid.rows * grid.columns histograms, row by row. A cell is `cell_size` pixels wide.
void OrientationCells(Target target, Matrix<const float> layer, const PatchGrid& grid,
                      size_t cell_size, float* out);

// The cells, `pitch` pixels apart, that cover patches of `side` x `side` cells. The pitch divides
// both the patches' stride and `cell_size`.
inline PatchGrid LatticeOf(const PatchGrid& grid, size_t side, size_t cell_size, size_t pitch) {
  const auto along = [&](size_t patches) {
    return ((patches - 1) * grid.stride + (side - 1) * cell_size) / pitch + 1;
  };
  return {grid.left, grid.top, pitch, along(grid.columns), along(grid.rows)};
}

// A row of `cells` is a line of the grid, with `depth` numbers for each cell. Row i of `out` gets
// the `side` x `side` cells whose first is cell corners[i], counted line by line. It is then
// divided by its length to the power `normalisation`, unless that is 0. A normalised window must
// not be all zeros.
void GatherWindows(Target target, Matrix<const float> cells, size_t depth, size_t side,
                   float normalisation, const int32_t* corners, Matrix<float> out);

}  // namespace hyperfeatures

#endif  // HYPERFEATURES_CORE_CELLS_H_
