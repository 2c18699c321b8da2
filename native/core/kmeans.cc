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
    size_t best = 0;
    for (size_t entry = 1; entry < list.count; ++entry) {
      best = list.scores[entry] > list.scores[best] ? entry : best;
    }
    out[row] = list.count > 0 ? list.words[best] : -1;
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
