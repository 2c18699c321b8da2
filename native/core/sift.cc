#include "core/sift.h"

#include <cmath>
#include <numeric>

#include "core/cells.h"
#include "core/steering.h"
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
        hn::StoreU(hn::Mul(weight, hn::LoadU(tag, cell + o)), tag, out + o);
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

// Where the cells of patches lie, in floats.
struct Steps {
  size_t patch_across;
  size_t patch_down;
  size_t cell_across;
  size_t cell_down;
};

// `cells` may be `out` itself, if each patch has cells of its own.
void DescribePatches(const float* cells, const Steps& steps, const PatchGrid& grid,
                     const SiftOptions& options, float* out) {
  // A row of patches is gathered before any is normalised, so that the wide loads of the second
  // step do not wait for the narrow stores of the first.
  const Buffer<float> raw(grid.columns * kSiftLength);
  for (size_t row = 0; row < grid.rows; ++row, cells += steps.patch_down) {
    for (size_t column = 0; column < grid.columns; ++column) {
      GatherCells(cells + column * steps.patch_across, steps.cell_across, steps.cell_down,
                  &raw[column * kSiftLength]);
    }
    for (size_t column = 0; column < grid.columns; ++column, out += kSiftLength) {
      Normalise(options, &raw[column * kSiftLength], out);
    }
  }
}

void DenseSift(Target target, Matrix<const float> layer, const PatchGrid& grid,
               const SiftOptions& options, float* out) {
  if (options.is_steered) {
    SteerPatches(target, layer, grid, options.cell_size, out);
    const Steps steps{kSiftLength, grid.columns * kSiftLength, kOrientations,
                      kSiftCells * kOrientations};
    return DescribePatches(out, steps, grid, options, out);
  }
  // Every cell of every patch lies on one lattice, whose points are `pitch` pixels apart.
  const size_t pitch = std::gcd(grid.stride, options.cell_size);
  const PatchGrid lattice = LatticeOf(grid, kSiftCells, options.cell_size, pitch);
  const size_t line = lattice.columns * kOrientations;
  const Buffer<float> cells(lattice.rows * line);
  hyperfeatures::OrientationCells(target, layer, lattice, options.cell_size, cells.data());
  const size_t per_patch = grid.stride / pitch;
  const size_t per_cell = options.cell_size / pitch;
  const Steps steps{per_patch * kOrientations, per_patch * line, per_cell * kOrientations,
                    per_cell * line};
  DescribePatches(cells.data(), steps, grid, options, out);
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
