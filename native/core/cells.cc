#include "core/cells.h"

#include <cmath>
#include <vector>

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/cells.cc"
#include "hwy/foreach_target.h"

#include "core/gradients-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hyperfeatures::HWY_NAMESPACE {
namespace {

// The weights of the pixels around a cell along one axis, from cell_size / 2 before its first.
std::vector<float> Triangle(size_t cell_size) {
  std::vector<float> weights(cell_size + cell_size / 2 * 2);
  const float size = static_cast<float>(cell_size);
  const float centre = static_cast<float>(weights.size() - 1) / 2;
  for (size_t tap = 0; tap < weights.size(); ++tap) {
    weights[tap] = (1 - std::abs(static_cast<float>(tap) - centre) / size) / size;
  }
  return weights;
}

// Sums the lines of SumColumns across, into a cell every `pitch` pixels.
void SumAcross(const float* low, const float* high, const std::vector<float>& triangle,
               size_t pitch, size_t count, float* cells) {
  const hn::CappedTag<float, 4> tag;
  for (size_t cell = 0; cell < count; ++cell, cells += kOrientations) {
    for (size_t o = 0; o < 4; o += hn::Lanes(tag)) {
      auto low_sum = hn::Zero(tag);
      auto high_sum = hn::Zero(tag);
      for (size_t tap = 0; tap < triangle.size(); ++tap) {
        const auto weight = hn::Set(tag, triangle[tap]);
        const size_t at = 4 * (cell * pitch + tap) + o;
        low_sum = hn::MulAdd(weight, hn::Load(tag, low + at), low_sum);
        high_sum = hn::MulAdd(weight, hn::Load(tag, high + at), high_sum);
      }
      hn::StoreU(low_sum, tag, cells + o);
      hn::StoreU(high_sum, tag, cells + 4 + o);
    }
  }
}

void OrientationCells(Matrix<const float> layer, const PatchGrid& grid, size_t cell_size,
                      float* out) {
  const std::vector<float> triangle = Triangle(cell_size);
  const size_t margin = cell_size / 2;
  const size_t line_length = 4 * (Padded(layer.cols) + 2 * margin);
  const Buffer<float> low(line_length, 0.0f);
  const Buffer<float> high(line_length, 0.0f);
  VoteRing ring(layer, triangle.size());
  std::vector<WeightedRow> rows;
  for (size_t row = 0; row < grid.rows; ++row, out += grid.columns * kOrientations) {
    rows.clear();
    for (size_t tap = 0; tap < triangle.size(); ++tap) {
      const size_t y = grid.top + row * grid.stride + tap - margin;  // wraps round above the layer
      if (y < layer.rows) rows.push_back({ring.At(y), triangle[tap]});
    }
    SumColumns(rows, layer.cols, &low[4 * margin], &high[4 * margin]);
    SumAcross(&low[4 * grid.left], &high[4 * grid.left], triangle, grid.stride, grid.columns, out);
  }
}

void Normalise(float* values, size_t count, float power) {
  Floats squares = hn::Zero(kFloats);
  ForEachVector(count, [&](size_t at, auto access) HWY_ATTR {
    squares = hn::MulAdd(access.Load(values + at), access.Load(values + at), squares);
  });
  const Floats scale = Exp(hn::Mul(Log(hn::SumOfLanes(kFloats, squares)), Splat(-power / 2)));
  ForEachVector(count, [&](size_t at, auto access) HWY_ATTR {
    access.Store(hn::Mul(access.Load(values + at), scale), values + at);
  });
}

void GatherWindows(Matrix<const float> cells, size_t depth, size_t side, float normalisation,
                   const int32_t* corners, Matrix<float> out) {
  const size_t run = side * depth;
  for (size_t window = 0; window < out.rows; ++window) {
    const float* from = cells.data + static_cast<size_t>(corners[window]) * depth;
    float* to = out.Row(window);
    for (size_t line = 0; line < side; ++line, from += cells.cols, to += run) {
      ForEachVector(run, [&](size_t at, auto access)
                             HWY_ATTR { access.Store(access.Load(from + at), to + at); });
    }
    if (normalisation != 0) Normalise(out.Row(window), out.cols, normalisation);
  }
}

}  // namespace
}  // namespace hyperfeatures::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hyperfeatures {

void OrientationCells(Target target, Matrix<const float> layer, const PatchGrid& grid,
                      size_t cell_size, float* out) {
  ON_TARGET(target, OrientationCells)(layer, grid, cell_size, out);
}

void GatherWindows(Target target, Matrix<const float> cells, size_t depth, size_t side,
                   float normalisation, const int32_t* corners, Matrix<float> out) {
  ON_TARGET(target, GatherWindows)(cells, depth, side, normalisation, corners, out);
}

}  // namespace hyperfeatures
#endif
