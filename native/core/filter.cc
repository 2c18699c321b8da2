#include "core/filter.h"

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/filter.cc"
#include "hwy/foreach_target.h"

#include "simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hyperfeatures::HWY_NAMESPACE {
namespace {

// Each sum waits for its last tap, so a deep element is filtered this many vectors at a time.
constexpr size_t kGroup = 4;

void FilterLines(Matrix<const float> source, size_t depth, const Filter filter, Matrix<float> out) {
  for (size_t line = 0; line < source.rows; ++line) {
    for (size_t element = 0; element < filter.weights.rows; ++element) {
      const float* from = source.Row(line) + static_cast<size_t>(filter.firsts[element]) * depth;
      const float* weights = filter.weights.Row(element);
      float* to = out.Row(line) + element * depth;
      for (size_t groups = depth / (kGroup * kLanes); groups > 0; --groups) {
        Floats sums[kGroup];
        for (Floats& sum : sums) sum = hn::Zero(kFloats);
        for (size_t tap = 0; tap < filter.weights.cols; ++tap) {
          for (size_t v = 0; v < kGroup; ++v) {
            const Floats values = hn::LoadU(kFloats, from + tap * depth + v * kLanes);
            sums[v] = hn::MulAdd(Splat(weights[tap]), values, sums[v]);
          }
        }
        for (size_t v = 0; v < kGroup; ++v) hn::StoreU(sums[v], kFloats, to + v * kLanes);
        from += kGroup * kLanes;
        to += kGroup * kLanes;
      }
      ForEachVector(depth % (kGroup * kLanes), [&](size_t at, auto access) HWY_ATTR {
        Floats sum = hn::Zero(kFloats);
        for (size_t tap = 0; tap < filter.weights.cols; ++tap) {
          sum = hn::MulAdd(Splat(weights[tap]), access.Load(from + tap * depth + at), sum);
        }
        access.Store(sum, to + at);
      });
    }
  }
}

}  // namespace
}  // namespace hyperfeatures::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hyperfeatures {

void FilterLines(Target target, Matrix<const float> source, size_t depth, const Filter& filter,
                 Matrix<float> out) {
  ON_TARGET(target, FilterLines)(source, depth, filter, out);
}

}  // namespace hyperfeatures
#endif
