// Scoring rows against a codebook in floats: by the definition, and by the matrix product.

#if defined(HYPERFEATURES_CORE_SCORING_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef HYPERFEATURES_CORE_SCORING_INL_H_
#undef HYPERFEATURES_CORE_SCORING_INL_H_
#else
#define HYPERFEATURES_CORE_SCORING_INL_H_
#endif

#include <cmath>
#include <limits>

#include "core/shortlists.h"
#include "simd/product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hyperfeatures::HWY_NAMESPACE {

// sum_d weights_d (a_d - b_d)², with weights of one where `weights` is null.
HWY_INLINE float SquaredDistance(const float* a, const float* b, const float* weights,
                                 size_t count) {
  Floats sum = hn::Zero(kFloats);
  ForEachVector(count, [&](size_t d, auto access) HWY_ATTR {
    const Floats gap = hn::Sub(access.Load(a + d), access.Load(b + d));
    sum = hn::MulAdd(weights ? hn::Mul(gap, access.Load(weights + d)) : gap, gap, sum);
  });
  return hn::ReduceSum(kFloats, sum);
}

// A word's score, from the definition. `row` is aligned, and padded with zeros.
HWY_INLINE float ExactScore(const Codebook& codebook, size_t word, const float* row) {
  const size_t width = Padded(codebook.words.means.cols);
  const float* mean = codebook.tables.definitions.Row(word);
  Floats sums[2] = {hn::Zero(kFloats), hn::Zero(kFloats)};
  const auto add = [&](size_t d, Floats& sum) HWY_ATTR {
    const Floats gap = hn::Sub(hn::Load(kFloats, row + d), hn::Load(kFloats, mean + d));
    const Floats weighted =
        codebook.words.precisions ? hn::Mul(gap, hn::Load(kFloats, mean + width + d)) : gap;
    sum = hn::MulAdd(weighted, gap, sum);
  };
  size_t d = 0;
  for (; d + 2 * kLanes <= width; d += 2 * kLanes) {
    add(d, sums[0]);
    add(d + kLanes, sums[1]);
  }
  if (d < width) add(d, sums[0]);
  const float constant = codebook.words.constants ? codebook.words.constants[word] : 0.0f;
  return constant - hn::ReduceSum(kFloats, hn::Add(sums[0], sums[1])) / 2;
}

// One row's scores from the matrix product.
struct Screening {
  float* scores;  // aligned, and padded with -infinity
  size_t words;
  float shift;      // what to add to every score to get the defined one
  float linear;     // the length of y
  float quadratic;  // at least that of y², or 0 if there are no such terms
  float rounding;   // one rounding of the largest partial sum; not finite if the row is not
  size_t terms;     // in each sum

  bool IsFinite() const { return std::isfinite(rounding); }

  // A bound on the rounding error in the difference of any two scores.
  float WorstError() const { return 2 * static_cast<float>(terms + 4) * rounding; }

  float Best() const {
    Floats best = hn::Load(kFloats, scores);
    for (size_t k = kLanes; k < words; k += kLanes) {
      best = hn::Max(best, hn::Load(kFloats, scores + k));
    }
    return hn::ReduceMax(kFloats, best);
  }

  // Raises each score by its own worst error, and returns a lower bound on the best. That matters
  // where a few words are far sharper than the rest, as is a Gaussian that holds only blanks.
  float BoundEachWord(const Tables<const float>& tables) const {
    const Floats share = Splat(static_cast<float>(terms + 4) * 0x1p-24f);
    Floats best = Splat(std::numeric_limits<float>::lowest());
    for (size_t k = 0; k < words; k += kLanes) {
      const auto own = [&](size_t bound)
                           HWY_ATTR { return hn::Load(kFloats, tables.lengths.Row(bound) + k); };
      Floats largest = hn::MulAdd(own(tables.kLinear), Splat(linear), own(tables.kBias));
      largest = hn::MulAdd(own(tables.kQuadratic), Splat(quadratic), largest);
      const Floats score = hn::Load(kFloats, scores + k);
      hn::Store(hn::MulAdd(largest, share, score), kFloats, scores + k);
      best = hn::Max(best, hn::NegMulAdd(largest, share, score));
    }
    return hn::ReduceMax(kFloats, best);
  }
};

// Writes y = x - origin and, for a codebook with precisions, y² after it. A null origin is zero.
HWY_INLINE Screening Expand(const Codebook& codebook, const float* x, const float* origin,
                            size_t count, float* terms, float* scores) {
  const bool quadratic = codebook.words.precisions != nullptr;
  Floats squares = hn::Zero(kFloats);
  Floats fourths = hn::Zero(kFloats);
  ForEachVector(count, [&](size_t d, auto access) HWY_ATTR {
    Floats y = access.Load(x + d);
    if (origin) y = hn::Sub(y, access.Load(origin + d));
    const Floats square = hn::Mul(y, y);
    access.Store(y, terms + d);
    squares = hn::Add(squares, square);
    if (!quadratic) return;
    access.Store(square, terms + count + d);
    fourths = hn::MulAdd(square, square, fourths);
  });

  const auto& tables = codebook.tables;
  const float squared = hn::ReduceSum(kFloats, squares);
  const float length = std::sqrt(squared);
  // The fourth powers overflow long before the squares, whose sum also bounds their root.
  const float of_squares =
      quadratic ? std::min(squared, std::sqrt(hn::ReduceSum(kFloats, fourths))) : 0;
  const float largest = tables.bounds[tables.kBias] + length * tables.bounds[tables.kLinear] +
                        of_squares * tables.bounds[tables.kQuadratic];
  return {scores,     codebook.words.means.rows, quadratic ? 0 : -squared / 2, length,
          of_squares, largest * 0x1p-24f,        quadratic ? 2 * count : count};
}

// Calls visit(row, shortlist) for every row, in order.
template <typename Visit>
HWY_INLINE void ForEachShortlist(Target target, const Codebook& codebook, const Rows& rows,
                                 const ShortlistOptions& options, const Visit& visit) {
  ShortlistBlock block(codebook, rows);
  for (size_t first = 0; first < rows.rows; first += block.kRows) {
    FindShortlists(target, codebook, rows, first, options, block);
    for (size_t row = first; row < std::min(first + block.kRows, rows.rows); ++row) {
      visit(row, block.lists[row - first]);
    }
  }
}

}  // namespace hyperfeatures::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
