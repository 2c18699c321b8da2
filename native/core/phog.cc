#include "core/phog.h"

#include <array>
#include <cmath>

#include "core/steering.h"
#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/phog.cc"
#include "hwy/foreach_target.h"

#include "core/gradients-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hyperfeatures::HWY_NAMESPACE {
namespace {

using Edges = std::array<size_t, 5>;

// Where the 2 x 2 cells and the 4 x 4 cells begin in a descriptor.
constexpr size_t kHalves = kOrientations;
constexpr size_t kQuarters = 5 * kOrientations;

// Sums one line of SumColumns over one row of four cells, and adds those to the larger cells.
// `out` points at the line's first orientation in a descriptor.
HWY_INLINE void SumCellRow(const float* line, const Edges& edges, size_t cell_row, float* out) {
  const hn::CappedTag<float, 4> tag;
  for (size_t o = 0; o < 4; o += hn::Lanes(tag)) {
    for (size_t cell = 0; cell < 4; ++cell) {
      auto sum = hn::Zero(tag);
      for (size_t x = edges[cell]; x < edges[cell + 1]; ++x) {
        sum = hn::Add(sum, hn::Load(tag, line + 4 * x + o));
      }
      float* half = out + kHalves + (cell_row / 2 * 2 + cell / 2) * kOrientations + o;
      hn::StoreU(sum, tag, out + kQuarters + (cell_row * 4 + cell) * kOrientations + o);
      hn::StoreU(hn::Add(sum, hn::LoadU(tag, half)), tag, half);
      hn::StoreU(hn::Add(sum, hn::LoadU(tag, out + o)), tag, out + o);
    }
  }
}

HWY_INLINE void Normalise(const PhogOptions& options, float* descriptor) {
  float mean = 0;
  for (size_t o = 0; o < kOrientations; ++o) mean += descriptor[o];
  mean /= static_cast<float>(options.patch_size * options.patch_size);
  if (mean < 1e-15f) {
    std::fill_n(descriptor, kPhogLength, 0.0f);
    return;
  }
  Floats squares = hn::Zero(kFloats);
  ForEachVector(kPhogLength, [&](size_t d, auto access) HWY_ATTR {
    const Floats value = access.Load(descriptor + d);
    squares = options.root ? hn::Add(squares, value) : hn::MulAdd(value, value, squares);
  });
  const float fade = mean * mean / (mean * mean + options.epsilon * options.epsilon);
  const Floats scale = Splat(std::sqrt(fade / hn::ReduceSum(kFloats, squares)));
  ForEachVector(kPhogLength, [&](size_t d, auto access) HWY_ATTR {
    const Floats value = access.Load(descriptor + d);
    access.Store(hn::Mul(options.root ? hn::Sqrt(value) : value, scale), descriptor + d);
  });
}

void SteeredPhog(Target target, Matrix<const float> layer, const PatchGrid& grid,
                 const PhogOptions& options, float* out) {
  const size_t cell_size = options.patch_size / kSteeredSide;
  const size_t patches = grid.rows * grid.columns;
  const Buffer<float> means(patches * kSteeredLength);
  SteerPatches(target, layer, grid, cell_size, means.data());
  for (size_t patch = 0; patch < patches; ++patch, out += kPhogLength) {
    std::fill_n(out, kQuarters, 0.0f);
    for (size_t at = 0; at < kSteeredLength; ++at) {
      const size_t cell = at / kOrientations;
      const size_t o = at % kOrientations;
      const float sum =
          means[patch * kSteeredLength + at] * static_cast<float>(cell_size * cell_size);
      out[kQuarters + at] = sum;
      out[kHalves + (cell / 8 * 2 + cell % 4 / 2) * kOrientations + o] += sum;
      out[o] += sum;
    }
    Normalise(options, out);
  }
}

void DensePhog(Target target, Matrix<const float> layer, const PatchGrid& grid,
               const PhogOptions& options, float* out) {
  if (options.is_steered) return SteeredPhog(target, layer, grid, options, out);
  const size_t side = options.patch_size;
  const Edges edges{0, side / 4, side / 2, side - side / 4, side};
  const Buffer<float> low(4 * Padded(layer.cols));
  const Buffer<float> high(4 * Padded(layer.cols));
  VoteRing ring(layer, side);
  std::vector<WeightedRow> rows;
  for (size_t row = 0; row < grid.rows; ++row, out += grid.columns * kPhogLength) {
    std::fill_n(out, grid.columns * kPhogLength, 0.0f);
    for (size_t cell_row = 0; cell_row < 4; ++cell_row) {
      rows.clear();
      for (size_t y = edges[cell_row]; y < edges[cell_row + 1]; ++y) {
        rows.push_back({ring.At(grid.top + row * grid.stride + y), 1.0f});
      }
      SumColumns(rows, layer.cols, low.data(), high.data());
      for (size_t column = 0; column < grid.columns; ++column) {
        const size_t left = 4 * (grid.left + column * grid.stride);
        SumCellRow(&low[left], edges, cell_row, out + column * kPhogLength);
        SumCellRow(&high[left], edges, cell_row, out + column * kPhogLength + 4);
      }
    }
    for (size_t column = 0; column < grid.columns; ++column) {
      Normalise(options, out + column * kPhogLength);
    }
  }
}

}  // namespace
}  // namespace hyperfeatures::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hyperfeatures {

void DensePhog(Target target, Matrix<const float> layer, const PatchGrid& grid,
               const PhogOptions& options, float* out) {
  ON_TARGET(target, DensePhog)(target, layer, grid, options, out);
}

}  // namespace hyperfeatures
#endif
