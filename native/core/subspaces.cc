#include "core/subspaces.h"

#include <array>
#include <limits>

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/subspaces.cc"
#include "hwy/foreach_target.h"

#include "simd/product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hyperfeatures::HWY_NAMESPACE {
namespace {

constexpr size_t kCandidates = 3;
using Candidates = std::array<size_t, kCandidates>;

constexpr float kLowest = std::numeric_limits<float>::lowest();

// The words with the highest scores. `scores` is padded with kLowest, and is overwritten.
//
// Each lane first keeps its own best score and where that was. The best of the lanes is the first
// candidate, and only its lane has to be searched again for the next one.
HWY_INLINE Candidates BestWords(float* scores, size_t count) {
  Floats best = Splat(kLowest);
  Floats starts = hn::Zero(kFloats);
  Floats start = starts;
  for (size_t word = 0; word < count; word += kLanes) {
    const Floats own = hn::Load(kFloats, scores + word);
    starts = hn::IfThenElse(hn::Gt(own, best), start, starts);
    best = hn::Max(best, own);
    start = hn::Add(start, Splat(kLanes));
  }
  Floats words = hn::Add(starts, hn::Iota(kFloats, 0));

  Candidates chosen{};
  for (size_t rank = 0;; ++rank) {
    const auto is_best = hn::Eq(best, hn::MaxOfLanes(kFloats, best));
    const Floats first = hn::MinOfLanes(kFloats, hn::IfThenElse(is_best, words, Splat(1e9f)));
    // With fewer words than candidates, or a key that is not finite, this is no word.
    const size_t word = static_cast<size_t>(hn::GetLane(first));
    chosen[rank] = word < count ? word : chosen[0];
    if (rank + 1 == kCandidates) return chosen;

    scores[chosen[rank]] = kLowest;
    size_t next = chosen[rank] % kLanes;
    float score = kLowest;
    for (size_t other = next; other < count; other += kLanes) {
      next = scores[other] > score ? other : next;
      score = std::max(score, scores[other]);
    }
    const auto is_taken = hn::Eq(words, first);
    best = hn::IfThenElse(is_taken, Splat(score), best);
    words = hn::IfThenElse(is_taken, Splat(static_cast<float>(next)), words);
  }
}

// The candidates are scored together, so that their sums fill the pipeline.
HWY_INLINE float LikeliestDistance(const Subspaces& words, const Candidates& chosen,
                                   const float* row, Matrix<float> residuals) {
  constexpr size_t kVectors = kSubspaceRank / kLanes;
  const size_t length = words.means.cols;
  const float* axes[kCandidates];
  Floats squares[kCandidates];
  Floats sums[kCandidates][kVectors];
  for (size_t c = 0; c < kCandidates; ++c) {
    const float* mean = words.means.Row(chosen[c]);
    squares[c] = hn::Zero(kFloats);
    ForEachVector(length, [&](size_t d, auto access) HWY_ATTR {
      const Floats residual = hn::Sub(access.Load(row + d), access.Load(mean + d));
      squares[c] = hn::MulAdd(residual, residual, squares[c]);
      hn::Store(residual, kFloats, residuals.Row(c) + d);
    });
    axes[c] = words.axes + chosen[c] * length * kSubspaceRank;
    for (Floats& sum : sums[c]) sum = hn::Zero(kFloats);
  }
  for (size_t d = 0; d < length; ++d) {
    HWY_UNROLL(3)
    for (size_t c = 0; c < kCandidates; ++c) {
      const Floats residual = Splat(residuals.Row(c)[d]);
      for (size_t v = 0; v < kVectors; ++v) {
        const Floats weights = hn::LoadU(kFloats, axes[c] + d * kSubspaceRank + v * kLanes);
        sums[c][v] = hn::MulAdd(residual, weights, sums[c][v]);
      }
    }
  }

  float least = 0;
  float result = 0;
  for (size_t c = 0; c < kCandidates; ++c) {
    Floats terms = hn::Mul(squares[c], Splat(words.precisions[chosen[c]]));
    for (const Floats sum : sums[c]) terms = hn::NegMulAdd(sum, sum, terms);
    const float distance = std::max(hn::ReduceSum(kFloats, terms), 0.0f);
    const float cost = distance + words.log_determinants[chosen[c]];
    const bool is_likelier = c == 0 || cost < least;
    least = is_likelier ? cost : least;
    result = is_likelier ? distance : result;
  }
  return result / static_cast<float>(length);
}

void SubspaceDistances(const Subspaces& words, const float* router, Matrix<const float> keys,
                       Matrix<const float> rows, float* out) {
  const size_t count = words.means.rows;
  const Panels<const float> weights{Aligned(router), keys.cols, count};
  const size_t stride = Padded(count);
  const Buffer<float> tile(kTileRows * keys.cols, 0.0f);
  const Buffer<float> scores(kTileRows * stride, 0.0f);
  const Buffer<float> memory(kCandidates * Padded(rows.cols));
  const Matrix<float> residuals{memory.data(), kCandidates, Padded(rows.cols)};
  for (size_t first = 0; first < rows.rows; first += kTileRows) {
    const size_t height = std::min(kTileRows, rows.rows - first);
    std::copy_n(keys.Row(first), height * keys.cols, tile.data());
    MultiplyDense(tile.data(), height, keys.cols, weights, scores.data());
    Candidates chosen[kTileRows];
    for (size_t r = 0; r < height; ++r) {
      std::fill(&scores[r * stride] + count, &scores[r * stride] + stride, kLowest);
      chosen[r] = BestWords(&scores[r * stride], count);
    }
    for (size_t r = 0; r < height; ++r) {
      out[first + r] = LikeliestDistance(words, chosen[r], rows.Row(first + r), residuals);
    }
  }
}

}  // namespace
}  // namespace hyperfeatures::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hyperfeatures {

void SubspaceDistances(Target target, const Subspaces& words, const float* router,
                       Matrix<const float> keys, Matrix<const float> rows, float* out) {
  ON_TARGET(target, SubspaceDistances)(words, router, keys, rows, out);
}

}  // namespace hyperfeatures
#endif
