#include "core/sift.h"

#include <cmath>
#include <numeric>
#include <vector>

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/sift.cc"
#include "hwy/foreach_target.h"

#include "simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hyperfeatures::HWY_NAMESPACE {
namespace {

// The votes of the latest rows of pixels, in a ring that stays in the cache.
class VoteRing {
 public:
  struct Row {
    int32_t* bin;  // the orientation at or below the gradient's angle
    float* lower;  // the magnitude's share for that orientation
    float* upper;  // and for the next
  };

  VoteRing(Matrix<const float> layer, size_t capacity)
      : layer_(layer),
        capacity_(capacity),
        stride_(Padded(layer.cols)),
        line_(layer.cols + 2),
        bins_(capacity * stride_),
        lowers_(capacity * stride_),
        uppers_(capacity * stride_) {}

  // Any row after the latest one, or among the `capacity` that end with it.
  Row At(size_t y) {
    const size_t slot = y % capacity_ * stride_;
    const Row row{&bins_[slot], &lowers_[slot], &uppers_[slot]};
    if (y >= next_) {
      Compute(y, row);
      next_ = y + 1;
    }
    return row;
  }

 private:
  void Compute(size_t y, const Row& row) const {
    const size_t width = layer_.cols;
    const float* above = layer_.Row(y == 0 ? y : y - 1);
    const float* below = layer_.Row(y + 1 == layer_.rows ? y : y + 1);
    float* line = line_.data();
    std::copy_n(layer_.Row(y), width, line + 1);
    line[0] = line[1];
    line[width + 1] = line[width];

    ForEachVector(width, [&](size_t x, auto access) HWY_ATTR {
      const Floats dx = hn::Sub(access.Load(line + x + 2), access.Load(line + x));
      const Floats dy = hn::Sub(access.Load(below + x), access.Load(above + x));
      const Floats magnitude = hn::Mul(hn::Sqrt(hn::MulAdd(dx, dx, hn::Mul(dy, dy))), Splat(0.5f));
      const Floats angle = AngleInEighths(dy, dx);
      const Ints bin = hn::ConvertInRangeTo(kInts, angle);
      const Floats upper = hn::Mul(magnitude, hn::Sub(angle, hn::ConvertTo(kFloats, bin)));
      hn::Store(hn::And(bin, hn::Set(kInts, 7)), kInts, row.bin + x);
      hn::Store(hn::Sub(magnitude, upper), kFloats, row.lower + x);
      hn::Store(upper, kFloats, row.upper + x);
    });
  }

  Matrix<const float> layer_;
  size_t capacity_;
  size_t stride_;
  size_t next_ = 0;
  Buffer<float> line_;
  Buffer<int32_t> bins_;
  Buffer<float> lowers_;
  Buffer<float> uppers_;
};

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

struct WeightedRow {
  VoteRing::Row votes;
  float weight;
};

// Sums the votes of `rows` down each column, into four orientations a pixel in each of two lines.
void SumColumns(const std::vector<WeightedRow>& rows, size_t width, float* low, float* high) {
  for (size_t x = 0; x < width; x += kLanes) {
    Floats sums[kSiftOrientations];
    for (Floats& sum : sums) sum = hn::Zero(kFloats);
    for (const WeightedRow& row : rows) {
      const Ints bin = hn::Load(kInts, row.votes.bin + x);
      const Floats lower = hn::Mul(hn::Load(kFloats, row.votes.lower + x), Splat(row.weight));
      const Floats upper = hn::Mul(hn::Load(kFloats, row.votes.upper + x), Splat(row.weight));
      for (int o = 0; o < static_cast<int>(kSiftOrientations); ++o) {
        const auto here = hn::RebindMask(kFloats, hn::Eq(bin, hn::Set(kInts, o)));
        Floats& next = sums[(o + 1) & 7];
#if HWY_TARGET <= HWY_AVX3
        sums[o] = hn::MaskedAddOr(sums[o], here, sums[o], lower);
        next = hn::MaskedAddOr(next, here, next, upper);
#else  // Without mask registers, an AND is cheaper than the blend that MaskedAddOr becomes.
        sums[o] = hn::Add(sums[o], hn::IfThenElseZero(here, lower));
        next = hn::Add(next, hn::IfThenElseZero(here, upper));
#endif
      }
    }
    hn::StoreInterleaved4(sums[0], sums[1], sums[2], sums[3], kFloats, low + 4 * x);
    hn::StoreInterleaved4(sums[4], sums[5], sums[6], sums[7], kFloats, high + 4 * x);
  }
}

// Sums the lines of SumColumns across, into a cell every `pitch` pixels.
void SumAcross(const float* low, const float* high, const std::vector<float>& triangle,
               size_t pitch, size_t count, float* cells) {
  const hn::CappedTag<float, 4> tag;
  for (size_t cell = 0; cell < count; ++cell, cells += kSiftOrientations) {
    for (size_t o = 0; o < 4; o += hn::Lanes(tag)) {
      auto low_sum = hn::Zero(tag);
      auto high_sum = hn::Zero(tag);
      for (size_t tap = 0; tap < triangle.size(); ++tap) {
        const auto weight = hn::Set(tag, triangle[tap]);
        const size_t at = 4 * (cell * pitch + tap) + o;
        low_sum = hn::MulAdd(weight, hn::Load(tag, low + at), low_sum);
        high_sum = hn::MulAdd(weight, hn::Load(tag, high + at), high_sum);
      }
      hn::Store(low_sum, tag, cells + o);
      hn::Store(high_sum, tag, cells + 4 + o);
    }
  }
}

// Writes the raw descriptor of the patch whose cells are `across` and `down` floats apart.
HWY_INLINE void GatherCells(const float* cells, size_t across, size_t down, float* out) {
  // exp(-d² / 8) at d = 1.5 and 0.5 cells from the patch's centre.
  constexpr float kWindow[kSiftCells] = {0.7548396f, 0.9692332f, 0.9692332f, 0.7548396f};
  const hn::CappedTag<float, kSiftOrientations> tag;
  for (size_t row = 0; row < kSiftCells; ++row) {
    for (size_t column = 0; column < kSiftCells; ++column) {
      const auto weight = hn::Set(tag, kWindow[row] * kWindow[column]);
      const float* cell = cells + row * down + column * across;
      for (size_t o = 0; o < kSiftOrientations; o += hn::Lanes(tag)) {
        hn::StoreU(hn::Mul(weight, hn::Load(tag, cell + o)), tag, out + o);
      }
      out += kSiftOrientations;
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

void DenseSift(Matrix<const float> layer, const PatchGrid& grid, const SiftOptions& options,
               float* out) {
  // Every cell of every patch lies on one lattice, whose points are `pitch` pixels apart.
  const size_t pitch = std::gcd(grid.stride, options.cell_size);
  const size_t per_patch = grid.stride / pitch;
  const size_t per_cell = options.cell_size / pitch;
  const size_t span = (kSiftCells - 1) * per_cell + 1;
  const size_t lattice_columns = (grid.columns - 1) * per_patch + span;
  const size_t lattice_rows = (grid.rows - 1) * per_patch + span;
  const size_t lattice_stride = lattice_columns * kSiftOrientations;
  const Buffer<float> lattice(lattice_rows * lattice_stride);

  const std::vector<float> triangle = Triangle(options.cell_size);
  const size_t margin = options.cell_size / 2;
  const size_t line_length = 4 * (Padded(layer.cols) + 2 * margin);
  const Buffer<float> low(line_length, 0.0f);
  const Buffer<float> high(line_length, 0.0f);
  VoteRing ring(layer, triangle.size());
  std::vector<WeightedRow> rows;
  for (size_t row = 0; row < lattice_rows; ++row) {
    rows.clear();
    for (size_t tap = 0; tap < triangle.size(); ++tap) {
      const size_t y = grid.top + row * pitch + tap - margin;  // wraps round above the layer
      if (y < layer.rows) rows.push_back({ring.At(y), triangle[tap]});
    }
    SumColumns(rows, layer.cols, &low[4 * margin], &high[4 * margin]);
    SumAcross(&low[4 * grid.left], &high[4 * grid.left], triangle, pitch, lattice_columns,
              &lattice[row * lattice_stride]);
  }

  // A row of patches is gathered before any is normalised, so that the wide loads of the second
  // step do not wait for the narrow stores of the first.
  const Buffer<float> raw(grid.columns * kSiftLength);
  for (size_t row = 0; row < grid.rows; ++row) {
    const float* cells = &lattice[row * per_patch * lattice_stride];
    for (size_t column = 0; column < grid.columns; ++column) {
      GatherCells(cells + column * per_patch * kSiftOrientations, per_cell * kSiftOrientations,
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
  ON_TARGET(target, DenseSift)(layer, grid, options, out);
}

}  // namespace hyperfeatures
#endif
