#include "core/sift.h"

#include <cmath>
#include <numeric>

#include "core/cells.h"
#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/sift.cc"
#include "hwy/foreach_target.h"

#include "simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hyperfeatures::HWY_NAMESPACE {
namespace {

// Writes the raw descriptor of the patch whose cells are `across` and `down` floats apart.
HWY_INLINE void GatherCells(const float* cells, size_t across, size_t down, float* out) {
  // exp(-d² / 8) at d = 1.5 and 0.5 cells from the patch's centre.
  constexpr float kWindow[kSiftCells] = {0.7548396f, 0.9692332f, 0.9692332f, 0.7548396f};
  const hn::CappedTag<float, kOrientations> tag;
  for (size_t row = 0; row < kSiftCells; ++row) {
    for (size_t column = 0; column < kSiftCells; ++column) {
      const auto weight = hn::Set(tag, kWindow[row] * kWindow[column]);
      const float* cell = cells + row * down + column * across;
      for (size_t o = 0; o < kOrientations; o += hn::Lanes(tag)) {
        hn::StoreU(hn::Mul(weight, hn::Load(tag, cell + o)), tag, out + o);
      }
      out += kOrientations;
    }
  }
}

HWY_INLINE void Normalise(const SiftOptions& options, const float* raw, float* out) {
  constexpr size_t kVectors = kSiftLength / kLanes;
  Floats values[kVectors];
  Floats sum = hn::Zero(kFloats);
  for (size_t v = 0; v < kVectors; ++v) {
    values[v] = hn::Load(kFloats, raw + v * kLanes);
    sum = hn::MulAdd(values[v], values[v], sum);
  }
  const float squared = hn::ReduceSum(kFloats, sum);
  if (squared < 1e-30f) {
    std::fill_n(out, kSiftLength, 0.0f);
    return;
  }

  const Floats ceiling = Splat(0.2f * std::sqrt(squared));
  sum = hn::Zero(kFloats);
  for (Floats& value : values) {
    value = hn::Min(value, ceiling);
    if (options.root) value = hn::Sqrt(value);
    sum = hn::MulAdd(value, value, sum);
  }
  const float fade = squared / (squared + options.epsilon * options.epsilon);
  const Floats scale = Splat(std::sqrt(fade / hn::ReduceSum(kFloats, sum)));
  for (size_t v = 0; v < kVectors; ++v) {
    hn::StoreU(hn::Mul(values[v], scale), kFloats, out + v * kLanes);
  }
}

void DenseSift(Target target, Matrix<const float> layer, const PatchGrid& grid,
               const SiftOptions& options, float* out) {
  // Every cell of every patch lies on one lattice, whose points are `pitch` pixels apart.
  const size_t pitch = std::gcd(grid.stride, options.cell_size);
  const size_t per_patch = grid.stride / pitch;
  const size_t per_cell = options.cell_size / pitch;
  const size_t span = (kSiftCells - 1) * per_cell + 1;
  const size_t lattice_columns = (grid.columns - 1) * per_patch + span;
  const size_t lattice_rows = (grid.rows - 1) * per_patch + span;
  const size_t lattice_stride = lattice_columns * kOrientations;
  const Buffer<float> lattice(lattice_rows * lattice_stride);
  hyperfeatures::OrientationCells(target, layer,
                                  {grid.left, grid.top, pitch, lattice_columns, lattice_rows},
                                  options.cell_size, lattice.data());

  // A row of patches is gathered before any is normalised, so that the wide loads of the second
  // step do not wait for the narrow stores of the first.
  const Buffer<float> raw(grid.columns * kSiftLength);
  for (size_t row = 0; row < grid.rows; ++row) {
    const float* cells = &lattice[row * per_patch * lattice_stride];
    for (size_t column = 0; column < grid.columns; ++column) {
      GatherCells(cells + column * per_patch * kOrientations, per_cell * kOrientations,
                  per_cell * lattice_stride, &raw[column * kSiftLength]);
    }
    for (size_t column = 0; column < grid.columns; ++column, out += kSiftLength) {
      Normalise(options, &raw[column * kSiftLength], out);
    }
  }
}

}  // namespace
}  // namespace hyperfeatures::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hyperfeatures {

void DenseSift(Target target, Matrix<const float> layer, const PatchGrid& grid,
               const SiftOptions& options, float* out) {
  ON_TARGET(target, DenseSift)(target, layer, grid, options, out);
}

}  // namespace hyperfeatures
#endif
