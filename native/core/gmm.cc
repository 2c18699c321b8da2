#include "core/gmm.h"

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/gmm.cc"
#include "hwy/foreach_target.h"

#include "core/scoring-inl.h"
#include "simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hyperfeatures::HWY_NAMESPACE {
namespace {

// The product's scores are kept where one rounding moves a log-probability by less than this.
constexpr float kHarmlessRounding = 1e-3f;

// The words that a row gives a probability to.
struct Shortlist {
  int32_t* words;
  float* scores;
  size_t count;
  float best;
};

// Scores the list from the definition, and keeps the words within `reach` of the best.
void Rescore(const Words& words, const float* row, float reach, Shortlist& list) {
  list.best = std::numeric_limits<float>::lowest();
  for (size_t entry = 0; entry < list.count; ++entry) {
    list.scores[entry] = ExactScore(words, static_cast<size_t>(list.words[entry]), row);
    list.best = std::max(list.best, list.scores[entry]);
  }
  size_t kept = 0;
  for (size_t entry = 0; entry < list.count; ++entry) {
    list.words[kept] = list.words[entry];
    list.scores[kept] = list.scores[entry];
    kept += list.scores[entry] >= list.best - reach;
  }
  list.count = kept;
}

// Turns the list's scores into probabilities, and returns their sum before normalising.
HWY_INLINE float Softmax(const Shortlist& list, float temperature) {
  Floats sum = hn::Zero(kFloats);
  for (size_t entry = 0; entry < list.count; entry += kLanes) {
    const auto used = hn::FirstN(kFloats, list.count - entry);
    const Floats gap = hn::Sub(hn::LoadU(kFloats, list.scores + entry), Splat(list.best));
    const Floats exponent = hn::Mul(hn::IfThenElseZero(used, gap), Splat(1 / temperature));
    const Floats odds = hn::IfThenElseZero(used, Exp(exponent));
    hn::StoreU(odds, kFloats, list.scores + entry);
    sum = hn::Add(sum, odds);
  }
  const float total = hn::ReduceSum(kFloats, sum);
  for (size_t entry = 0; entry < list.count; entry += kLanes) {
    const Floats odds = hn::LoadU(kFloats, list.scores + entry);
    hn::StoreU(hn::Mul(odds, Splat(1 / total)), kFloats, list.scores + entry);
  }
  return total;
}

double Posteriors(const Codebook& codebook, const Rows& rows, const PosteriorOptions& options,
                  const SparseOutput& out) {
  const float reach = -options.temperature * std::log(options.cutoff);
  const Buffer<float> scratch(rows.cols);
  double objective = 0;
  out.offsets[0] = 0;
  Screen(codebook, rows, [&](size_t row, const Screening& screening) HWY_ATTR {
    const int32_t begin = out.offsets[row];
    out.offsets[row + 1] = begin;
    if (!screening.IsFinite()) return;

    Shortlist list{out.indices + begin, out.data + begin, 0, screening.Best()};
    float shift = 0;
    if (screening.rounding < kHarmlessRounding * options.temperature) {
      list.count = screening.Survivors(list.best - reach, list.words);
      for (size_t entry = 0; entry < list.count; ++entry) {
        list.scores[entry] = screening.scores[list.words[entry]];
      }
      shift = screening.shift;
    } else {
      list.count = screening.Survivors(list.best - reach - screening.WorstError(), list.words);
      Rescore(codebook.words, rows.Dense(row, scratch.data()), reach, list);
    }
    if (list.count == 0) return;

    objective += list.best + shift;
    if (list.count == 1) {
      list.scores[0] = 1;
    } else {
      objective += options.temperature * std::log(Softmax(list, options.temperature));
    }
    out.offsets[row + 1] += static_cast<int32_t>(list.count);
  });
  return objective;
}

}  // namespace
}  // namespace hyperfeatures::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hyperfeatures {

double Posteriors(Target target, const Codebook& codebook, const Rows& rows,
                  const PosteriorOptions& options, const SparseOutput& out) {
  return ON_TARGET(target, Posteriors)(codebook, rows, options, out);
}

}  // namespace hyperfeatures
#endif
