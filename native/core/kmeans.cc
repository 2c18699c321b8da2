#include "core/kmeans.h"

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kmeans.cc"
#include "hwy/foreach_target.h"

#include "core/scoring-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hyperfeatures::HWY_NAMESPACE {
namespace {

void Nearest(Target target, const Codebook& codebook, const Rows& rows, int32_t* out) {
  ForEachShortlist(target, codebook, rows, {0, 0}, [&](size_t row, const Shortlist& list) HWY_ATTR {
    const Floats best = BestOf(list);
    out[row] = -1;
    for (size_t entry = 0; entry < list.count; entry += kLanes) {
      const auto is_best = hn::And(hn::FirstN(kFloats, list.count - entry),
                                   hn::Eq(hn::LoadU(kFloats, list.scores + entry), best));
      if (hn::AllFalse(kFloats, is_best)) continue;
      out[row] = list.words[entry + hn::FindKnownFirstTrue(kFloats, is_best)];
      return;
    }
  });
}

void SquaredDistances(Matrix<const float> centres, const Rows& rows, float* out) {
  const Buffer<float> scratch(rows.cols);
  for (size_t row = 0; row < rows.rows; ++row) {
    const float* values = rows.Dense(row, scratch.data());
    for (size_t centre = 0; centre < centres.rows; ++centre) {
      out[centre * rows.rows + row] =
          SquaredDistance(values, centres.Row(centre), nullptr, rows.cols);
    }
  }
}

}  // namespace
}  // namespace hyperfeatures::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hyperfeatures {

void Nearest(Target target, const Codebook& codebook, const Rows& rows, int32_t* out) {
  ON_TARGET(target, Nearest)(target, codebook, rows, out);
}

void SquaredDistances(Target target, Matrix<const float> centres, const Rows& rows, float* out) {
  ON_TARGET(target, SquaredDistances)(centres, rows, out);
}

}  // namespace hyperfeatures
#endif
