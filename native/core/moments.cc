#include "core/moments.h"

#include <numeric>
#include <vector>

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/moments.cc"
#include "hwy/foreach_target.h"

#include "hwy/cache_control.h"
#include "simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hyperfeatures::HWY_NAMESPACE {
namespace {

struct Vote {
  uint32_t row;
  float share;
};

// The codes' entries, grouped by word. Word k's entries end at ends[k], where word k + 1's begin.
struct SortedVotes {
  Buffer<Vote> votes;
  std::vector<uint32_t> ends;

  explicit SortedVotes(const Rows& codes)
      : votes(codes.Begin(codes.rows) - codes.Begin(0)), ends(codes.cols + 1) {
    for (size_t entry = codes.Begin(0); entry < codes.Begin(codes.rows); ++entry) {
      ++ends[static_cast<size_t>(codes.indices[entry]) + 1];
    }
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    for (size_t row = 0, entry = codes.Begin(0); row < codes.rows; ++row) {
      for (const size_t end = codes.End(row); entry < end; ++entry) {
        votes[ends[static_cast<size_t>(codes.indices[entry])]++] = {static_cast<uint32_t>(row),
                                                                    codes.data[entry]};
      }
    }
  }
};

// This many votes are summed in registers, while the rows of the next ones are prefetched.
constexpr size_t kChunk = 12;

double AddMoments(Matrix<const float> means, const Rows& rows, const Rows& codes,
                  const Moments& out) {
  const size_t cols = rows.cols;
  const SortedVotes sorted(codes);
  const size_t total = sorted.ends.back();
  const Buffer<float> scratch(rows.IsSparse() ? kChunk * cols : 0);
  double scatter = 0;
  for (size_t word = 0, begin = 0; word < codes.cols; ++word) {
    while (begin < sorted.ends[word]) {
      const size_t count = std::min(kChunk, sorted.ends[word] - begin);
      const Vote* votes = &sorted.votes[begin];
      begin += count;
      const float* values[kChunk];
      const float* coming[kChunk];
      float mass = 0;
      for (size_t vote = 0; vote < count; ++vote) {
        mass += votes[vote].share;
        if (rows.IsSparse()) {
          coming[vote] = values[vote] = rows.Dense(votes[vote].row, &scratch[vote * cols]);
        } else {
          const size_t later = std::min(begin - count + vote + 2 * kChunk, total - 1);
          values[vote] = rows.data + votes[vote].row * cols;
          coming[vote] = rows.data + sorted.votes[later].row * cols;
        }
      }

      const float* mean = means.Row(word % means.rows);
      float* firsts = out.first + word * cols;
      float* seconds = out.second + word * cols;
      Floats all = hn::Zero(kFloats);
      ForEachVector(cols, [&](size_t d, auto access) HWY_ATTR {
        const Floats centre = access.Load(mean + d);
        Floats first = hn::Zero(kFloats);
        Floats second = hn::Zero(kFloats);
        for (size_t vote = 0; vote < count; ++vote) {
          hwy::Prefetch(coming[vote] + d);
          const Floats gap = hn::Sub(access.Load(values[vote] + d), centre);
          const Floats weighted = hn::Mul(Splat(votes[vote].share), gap);
          first = hn::Add(first, weighted);
          second = hn::MulAdd(weighted, gap, second);
        }
        access.Store(hn::Add(access.Load(firsts + d), first), firsts + d);
        access.Store(hn::Add(access.Load(seconds + d), second), seconds + d);
        all = hn::Add(all, second);
      });
      out.mass[word] += mass;
      scatter += hn::ReduceSum(kFloats, all);
    }
  }
  return scatter;
}

}  // namespace
}  // namespace hyperfeatures::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hyperfeatures {

double AddMoments(Target target, Matrix<const float> means, const Rows& rows, const Rows& codes,
                  const Moments& out) {
  return ON_TARGET(target, AddMoments)(means, rows, codes, out);
}

}  // namespace hyperfeatures
#endif
