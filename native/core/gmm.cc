#include "core/gmm.h"

#include <utility>

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/gmm.cc"
#include "hwy/foreach_target.h"

#include "core/scoring-inl.h"
#include "simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hyperfeatures::HWY_NAMESPACE {
namespace {

// The matrix product's scores are used as they are if one rounding error changes a log-probability
// by less than this.
constexpr float kHarmlessRounding = 1e-3f;

// The largest of a shortlist's scores.
HWY_INLINE Floats BestOf(const Shortlist& list) {
  const Floats lowest = Splat(std::numeric_limits<float>::lowest());
  Floats best = lowest;
  for (size_t entry = 0; entry < list.count; entry += kLanes) {
    const auto used = hn::FirstN(kFloats, list.count - entry);
    best = hn::Max(best, hn::IfThenElse(used, hn::LoadU(kFloats, list.scores + entry), lowest));
  }
  return hn::MaxOfLanes(kFloats, best);
}

// Writes the words within `reach` of `best`, and their probabilities. Returns how many there are,
// and sets `total` to the sum of their odds against the best.
HWY_INLINE size_t Softmax(const Shortlist& list, Floats best, float reach, float temperature,
                          int32_t* words, float* probabilities, float& total) {
  Floats sum = hn::Zero(kFloats);
  Floats last = sum;
  size_t count = 0;
  size_t last_at = 0;
  for (size_t entry = 0; entry < list.count; entry += kLanes) {
    const Floats gap = hn::Sub(hn::LoadU(kFloats, list.scores + entry), best);
    const auto stays = hn::And(hn::FirstN(kFloats, list.count - entry), hn::Ge(gap, Splat(-reach)));
    const Floats exponent = hn::Mul(hn::IfThenElseZero(stays, gap), Splat(1 / temperature));
    const Floats odds = hn::IfThenElseZero(stays, Exp(exponent));
    const Ints listed = hn::LoadU(kInts, list.words + entry);
    hn::StoreU(hn::Compress(listed, hn::RebindMask(kInts, stays)), kInts, words + count);
    last = hn::Compress(odds, stays);
    last_at = count;
    hn::StoreU(last, kFloats, probabilities + count);
    count += hn::CountTrue(kFloats, stays);
    sum = hn::Add(sum, odds);
  }
  sum = hn::SumOfLanes(kFloats, sum);
  const Floats scale = hn::Div(Splat(1), sum);
  // The last vector, which is usually the only one, is still in its register.
  for (size_t entry = 0; entry < last_at; entry += kLanes) {
    const Floats odds = hn::LoadU(kFloats, probabilities + entry);
    hn::StoreU(hn::Mul(odds, scale), kFloats, probabilities + entry);
  }
  hn::StoreU(hn::Mul(last, scale), kFloats, probabilities + last_at);
  total = hn::GetLane(sum);
  return count;
}

double Posteriors(Target target, const Codebook& codebook, const Rows& rows,
                  const PosteriorOptions& options, const SparseOutput& out) {
  const float temperature = options.temperature;
  const float reach = -temperature * std::log(options.cutoff);
  double objective = 0;
  double odds = 1;  // a product of the rows' totals, which saves a logarithm for each
  size_t end = 0;
  out.offsets[0] = 0;
  const ShortlistOptions wanted{reach, kHarmlessRounding * temperature};
  ForEachShortlist(target, codebook, rows, wanted, [&](size_t row, const Shortlist& list) HWY_ATTR {
    const Floats best = BestOf(list);
    if (hn::GetLane(best) > std::numeric_limits<float>::lowest()) {
      float total = 1;
      end += Softmax(list, best, reach, temperature, out.indices + end, out.data + end, total);
      objective += hn::GetLane(best) + list.shift;
      odds *= total;
    }
    out.offsets[row + 1] = static_cast<int32_t>(end);
    if (odds > 1e200) objective += temperature * std::log(std::exchange(odds, 1));
  });
  return objective + temperature * std::log(odds);
}

}  // namespace
}  // namespace hyperfeatures::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hyperfeatures {

double Posteriors(Target target, const Codebook& codebook, const Rows& rows,
                  const PosteriorOptions& options, const SparseOutput& out) {
  return ON_TARGET(target, Posteriors)(target, codebook, rows, options, out);
}

}  // namespace hyperfeatures
#endif
