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

// A score that at least kCandidates words reach: that of the third best of the lanes' own best.
HWY_INLINE Floats LowerBound(const float* scores, size_t count) {
  Floats best = Splat(kLowest);
  for (size_t word = 0; word < count; word += kLanes) {
    best = hn::Max(best, hn::Load(kFloats, scores + word));
  }
  for (size_t rank = 1; rank < kCandidates; ++rank) {
    best = hn::IfThenElse(hn::Eq(best, hn::MaxOfLanes(kFloats, best)), Splat(kLowest), best);
  }
  return hn::MaxOfLanes(kFloats, best);
}

// The words with the highest scores, best first. `scores` is padded with kLowest. With too few
// words, or scores that are not finite, word 0 fills the list.
HWY_INLINE Candidates BestWords(const float* scores, size_t count, Floats bound) {
  Candidates chosen{};
  float best[kCandidates] = {kLowest, kLowest, kLowest};
  for (size_t first = 0; first < count; first += 64) {
    uint64_t reached = 0;
    for (size_t at = 0; at < 64 && first + at < count; at += kLanes) {
      const auto mask = hn::Ge(hn::Load(kFloats, scores + first + at), bound);
      reached |= hn::BitsFromMask(kFloats, mask) << at;
    }
    for (; reached != 0; reached &= reached - 1) {
      size_t word = first + hwy::Num0BitsBelowLS1Bit_Nonzero64(reached);
      float score = scores[word];
      // An insertion sort without branches, which the processor could not predict.
      for (size_t rank = 0; rank < kCandidates; ++rank) {
        const size_t swap = (chosen[rank] ^ word) & (size_t{0} - (score > best[rank]));
        chosen[rank] ^= swap;
        word ^= swap;
        const float lower = std::min(score, best[rank]);
        best[rank] = std::max(score, best[rank]);
        score = lower;
      }
    }
  }
  return chosen;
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
    // Each step is done for a tile of rows, so that one row's waits overlap another's work.
    Floats bounds[kTileRows];
    Candidates chosen[kTileRows];
    for (size_t r = 0; r < height; ++r) {
      std::fill(&scores[r * stride] + count, &scores[r * stride] + stride, kLowest);
    }
    for (size_t r = 0; r < height; ++r) bounds[r] = LowerBound(&scores[r * stride], count);
    for (size_t r = 0; r < height; ++r)
      chosen[r] = BestWords(&scores[r * stride], count, bounds[r]);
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
