// The layers of a convolutional network, and their gradients.
//
// A convolution applies one affine map to the square window of cells around each cell. Cells
// outside the grid are zero. With r = (side - 1) / 2,
//
//   out[y][x][o] = bias[o] + sum over i, j < side and c < depth of
//                  input[y + j - r][x + i - r][c] weights[(i side + j) depth + c][o],
//
// and a rectified convolution gives max(out, 0). A cell's result does not depend on the size of the
// grid around its window.

#ifndef HYPERFEATURES_CORE_CONVOLUTION_H_
#define HYPERFEATURES_CORE_CONVOLUTION_H_

#include "core/matrix.h"
#include "simd/target.h"

namespace hyperfeatures {

// Cells line after line, with `depth` numbers each.
template <typename T>
struct CellGrid {
  T* data;
  size_t columns;
  size_t rows;
  size_t depth;

  T* Cell(size_t x, size_t y) const { return data + (y * columns + x) * depth; }
};

struct Convolution {
  Matrix<const float> weights;  // [side * side * depth x outputs]
  const float* bias;
  size_t side;  // odd
  bool is_rectified;
};

void Convolve(Target target, const Convolution& layer, CellGrid<const float> input, float* out);

// The gradient of a loss with respect to each thing that a convolution reads.
struct ConvolutionGradients {
  float* weights;
  float* bias;
  float* input;  // null if it is not wanted
};

// `output` is what Convolve wrote, and `gradient` is the loss's gradient with respect to it.
void Backpropagate(Target target, const Convolution& layer, CellGrid<const float> input,
                   const float* output, const float* gradient, const ConvolutionGradients& out);

// Each cell of `out` is `scale` times the sum of the 2 x 2 cells of `fine` that it covers.
void HalveGrid(Target target, const float* fine, float scale, CellGrid<float> out);

// The transpose of HalveGrid: each cell of `out` is that of `fine`, plus `scale` times the cell of
// `coarse` that covers it. `out` may be `fine`.
void AddDoubledGrid(Target target, CellGrid<const float> coarse, float scale, const float* fine,
                    float* out);

}  // namespace hyperfeatures

#endif  // HYPERFEATURES_CORE_CONVOLUTION_H_
