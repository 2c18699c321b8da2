// The gradient votes of core/patches.h, and their sums down columns.

#if defined(HYPERFEATURES_CORE_GRADIENTS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef HYPERFEATURES_CORE_GRADIENTS_INL_H_
#undef HYPERFEATURES_CORE_GRADIENTS_INL_H_
#else
#define HYPERFEATURES_CORE_GRADIENTS_INL_H_
#endif

#include <vector>

#include "core/patches.h"
#include "simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hyperfeatures::HWY_NAMESPACE {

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

struct WeightedRow {
  VoteRing::Row votes;
  float weight;
};

// Sums the votes of `rows` down each column, into four orientations a pixel in each of two lines.
inline void SumColumns(const std::vector<WeightedRow>& rows, size_t width, float* low,
                       float* high) {
  for (size_t x = 0; x < width; x += kLanes) {
    Floats sums[kOrientations];
    for (Floats& sum : sums) sum = hn::Zero(kFloats);
    for (const WeightedRow& row : rows) {
      const Ints bin = hn::Load(kInts, row.votes.bin + x);
      const Floats lower = hn::Mul(hn::Load(kFloats, row.votes.lower + x), Splat(row.weight));
      const Floats upper = hn::Mul(hn::Load(kFloats, row.votes.upper + x), Splat(row.weight));
      for (int o = 0; o < static_cast<int>(kOrientations); ++o) {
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

}  // namespace hyperfeatures::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
