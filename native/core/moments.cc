#include "core/moments.h"

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/moments.cc"
#include "hwy/foreach_target.h"

#include "simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hyperfeatures::HWY_NAMESPACE {
namespace {

void AddMoments(Matrix<const float> means, const Rows& rows, const Rows& codes,
                const Moments& out) {
  const Buffer<float> scratch(rows.cols);
  const auto words = static_cast<uint32_t>(means.rows);
  const bool is_repeated = codes.cols > means.rows;
  for (size_t row = 0; row < rows.rows; ++row) {
    const float* values = rows.Dense(row, scratch.data());
    for (size_t entry = codes.Begin(row); entry < codes.End(row); ++entry) {
      const size_t word = static_cast<size_t>(codes.indices[entry]);
      const Floats share = Splat(codes.data[entry]);
      const float* mean = means.Row(is_repeated ? static_cast<uint32_t>(word) % words : word);
      float* first = out.first + word * rows.cols;
      float* second = out.second + word * rows.cols;
      out.mass[word] += codes.data[entry];
      ForEachVector(rows.cols, [&](size_t d, auto access) HWY_ATTR {
        const Floats gap = hn::Sub(access.Load(values + d), access.Load(mean + d));
        const Floats weighted = hn::Mul(share, gap);
        access.Store(hn::Add(access.Load(first + d), weighted), first + d);
        access.Store(hn::MulAdd(weighted, gap, access.Load(second + d)), second + d);
      });
    }
  }
}

}  // namespace
}  // namespace hyperfeatures::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hyperfeatures {

void AddMoments(Target target, Matrix<const float> means, const Rows& rows, const Rows& codes,
                const Moments& out) {
  ON_TARGET(target, AddMoments)(means, rows, codes, out);
}

}  // namespace hyperfeatures
#endif
