// Scoring rows against a codebook, in two steps: the matrix product screens every word, and where
// its rounding could change the answer, the survivors are scored again from the definition.

#if defined(HYPERFEATURES_CORE_SCORING_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef HYPERFEATURES_CORE_SCORING_INL_H_
#undef HYPERFEATURES_CORE_SCORING_INL_H_
#else
#define HYPERFEATURES_CORE_SCORING_INL_H_
#endif

#include <cmath>
#include <limits>

#include "core/codebook.h"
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

HWY_INLINE float ExactScore(const Words& words, size_t word, const float* row) {
  const size_t dimensions = words.means.cols;
  const float* precisions = words.precisions ? words.precisions + word * dimensions : nullptr;
  const float constant = words.constants ? words.constants[word] : 0.0f;
  return constant - SquaredDistance(row, words.means.Row(word), precisions, dimensions) / 2;
}

// One row's scores from the matrix product.
struct Screening {
  const float* scores;  // aligned, and padded with -infinity
  size_t words;
  float shift;     // what to add to every score to get the defined one
  float rounding;  // one rounding of the largest partial sum; not finite if the row is not
  size_t terms;    // in each sum

  bool IsFinite() const { return std::isfinite(rounding); }

  // No difference of two scores is further than this from the truth.
  float WorstError() const { return 2 * static_cast<float>(terms + 4) * rounding; }

  float Best() const {
    Floats best = hn::Load(kFloats, scores);
    for (size_t k = kLanes; k < words; k += kLanes) {
      best = hn::Max(best, hn::Load(kFloats, scores + k));
    }
    return hn::ReduceMax(kFloats, best);
  }

  // Lists the words that score at least `least`, in order, and returns their number.
  size_t Survivors(float least, int32_t* out) const {
    const Floats threshold = Splat(std::max(least, std::numeric_limits<float>::lowest()));
    size_t count = 0;
    for (size_t first = 0; first < words; first += 64) {
      uint64_t bits = 0;
      for (size_t k = first; k < std::min(first + 64, words); k += kLanes) {
        const auto survives = hn::Ge(hn::Load(kFloats, scores + k), threshold);
        bits |= hn::BitsFromMask(kFloats, survives) << (k - first);
      }
      for (; bits != 0; bits &= bits - 1) {
        out[count++] = static_cast<int32_t>(first + hwy::Num0BitsBelowLS1Bit_Nonzero64(bits));
      }
    }
    return count;
  }
};

// Writes y = x - origin and, for a codebook with precisions, y² after it. A null origin is zero.
HWY_INLINE Screening Expand(const Codebook& codebook, const float* x, const float* origin,
                            size_t count, float* terms, const float* scores) {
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
  float largest = tables.bounds[tables.kBias] + std::sqrt(squared) * tables.bounds[tables.kLinear];
  if (quadratic) {
    // The fourth powers overflow long before the squares, whose sum also bounds their root.
    const float length = std::min(squared, std::sqrt(hn::ReduceSum(kFloats, fourths)));
    largest += length * tables.bounds[tables.kQuadratic];
  }
  return {scores, codebook.words.means.rows, quadratic ? 0 : -squared / 2, largest * 0x1p-24f,
          quadratic ? 2 * count : count};
}

// Calls visit(row, screening) for every row, in order.
template <typename Visit>
void Screen(const Codebook& codebook, const Rows& rows, const Visit& visit) {
  const Panels<const float>& weights = codebook.tables.weights;
  const size_t words = Padded(weights.columns);
  const size_t stride = Padded(weights.depth);

  if (rows.IsSparse()) {
    const Buffer<float> scores(words);
    const Buffer<float> terms(stride);
    const Buffer<int32_t> indices(2 * rows.cols);
    for (size_t row = 0; row < rows.rows; ++row) {
      const size_t begin = rows.Begin(row);
      const size_t count = rows.End(row) - begin;
      const Screening screening =
          Expand(codebook, rows.data + begin, nullptr, count, terms.data(), scores.data());
      for (size_t entry = 0; entry < count; ++entry) {
        indices[entry] = rows.indices[begin + entry];
        indices[count + entry] = indices[entry] + static_cast<int32_t>(rows.cols);
      }
      MultiplySparse(indices.data(), terms.data(), screening.terms, weights, scores.data());
      visit(row, screening);
    }
    return;
  }

  const Buffer<float> scores(kBlockRows * words);
  const Buffer<float> terms(kBlockRows * stride, 0.0f);
  Screening block[kBlockRows];
  for (size_t first = 0; first < rows.rows; first += kBlockRows) {
    const size_t count = std::min(kBlockRows, rows.rows - first);
    for (size_t r = 0; r < count; ++r) {
      block[r] = Expand(codebook, rows.data + (first + r) * rows.cols, codebook.tables.origin,
                        rows.cols, &terms[r * stride], &scores[r * words]);
    }
    MultiplyDense(terms.data(), count, stride, weights, scores.data());
    for (size_t r = 0; r < count; ++r) visit(first + r, block[r]);
  }
}

}  // namespace hyperfeatures::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
