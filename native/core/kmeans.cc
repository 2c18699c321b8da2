#include "core/kmeans.h"

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kmeans.cc"
#include "hwy/foreach_target.h"

#include "core/scoring-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hyperfeatures::HWY_NAMESPACE {
namespace {

void Nearest(const Codebook& codebook, const Rows& rows, int32_t* out) {
  const Buffer<int32_t> rivals(Padded(codebook.words.means.rows));
  const Buffer<float> scratch(rows.cols);
  Screen(codebook, rows, [&](size_t row, const Screening& screening) HWY_ATTR {
    out[row] = -1;
    if (!screening.IsFinite()) return;
    const size_t count =
        screening.Survivors(screening.Best() - screening.WorstError(), rivals.data());
    if (count == 1) {
      out[row] = rivals[0];
      return;
    }
    const float* values = rows.Dense(row, scratch.data());
    float best = -std::numeric_limits<float>::infinity();
    for (size_t rival = 0; rival < count; ++rival) {
      const float score = ExactScore(codebook.words, static_cast<size_t>(rivals[rival]), values);
      if (score > best) {
        best = score;
        out[row] = rivals[rival];
      }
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
  ON_TARGET(target, Nearest)(codebook, rows, out);
}

void SquaredDistances(Target target, Matrix<const float> centres, const Rows& rows, float* out) {
  ON_TARGET(target, SquaredDistances)(centres, rows, out);
}

}  // namespace hyperfeatures
#endif
