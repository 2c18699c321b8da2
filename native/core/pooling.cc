#include "core/pooling.h"

#include <utility>

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/pooling.cc"
#include "hwy/foreach_target.h"

#include "simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hyperfeatures::HWY_NAMESPACE {
namespace {

// Histograms are filled several at a time, so that their vector loads come long after the scalar
// stores that they depend on, and do not stall.
constexpr size_t kBatch = 8;

// With more words than this, most SIMD vectors of a neighbourhood's histogram stay empty, so it
// pays to track the others in a bit mask.
constexpr size_t kFewWords = 32 * kLanes;
constexpr size_t kBinsOfMarks = 64 * kLanes;

// Adds the codes of one neighbourhood to `histogram`, and returns its number of nodes.
template <bool kMarks>
HWY_INLINE size_t Vote(const Rows& codes, const Neighbourhoods& neighbourhoods, size_t index,
                       float* HWY_RESTRICT histogram, uint64_t* HWY_RESTRICT marks) {
  const int32_t* HWY_RESTRICT words = codes.indices;
  const float* HWY_RESTRICT votes = codes.data;
  int32_t nodes = 0;
  for (int32_t run = neighbourhoods.offsets[index]; run < neighbourhoods.offsets[index + 1];
       ++run) {
    const int32_t* ends = neighbourhoods.runs + 2 * static_cast<size_t>(run);
    nodes += ends[1] - ends[0];
    const int32_t end = codes.offsets[ends[1]];
    for (int32_t entry = codes.offsets[ends[0]]; entry < end; ++entry) {
      const size_t word = static_cast<size_t>(words[entry]);
      histogram[word] += votes[entry];
      if (kMarks) marks[word / kBinsOfMarks] |= uint64_t{1} << (word / kLanes % 64);
    }
  }
  return static_cast<size_t>(nodes);
}

// Moves the bins that are not empty to `words` and `values`, and returns their number.
template <bool kMarks>
HWY_INLINE size_t Drain(float* histogram, uint64_t* marks, size_t bins, int32_t* words,
                        float* values) {
  const Floats zero = hn::Zero(kFloats);
  size_t count = 0;
  const auto drain = [&](size_t bin) HWY_ATTR {
    const Floats sums = hn::Load(kFloats, histogram + bin);
    const auto used = hn::Gt(sums, zero);
    const Ints indices = hn::Iota(kInts, static_cast<int32_t>(bin));
    hn::StoreU(hn::Compress(indices, hn::RebindMask(kInts, used)), kInts, words + count);
    hn::StoreU(hn::Compress(sums, used), kFloats, values + count);
    hn::Store(zero, kFloats, histogram + bin);
    count += hn::CountTrue(kFloats, used);
  };
  if (!kMarks) {
    for (size_t bin = 0; bin < bins; bin += kLanes) drain(bin);
    return count;
  }
  for (size_t first = 0; first < bins; first += kBinsOfMarks) {
    for (uint64_t left = std::exchange(*marks++, 0); left != 0; left &= left - 1) {
      drain(first + hwy::Num0BitsBelowLS1Bit_Nonzero64(left) * kLanes);
    }
  }
  return count;
}

template <bool kMarks>
void PoolBatches(const Rows& codes, const Neighbourhoods& neighbourhoods, Pooling pooling,
                 const SparseOutput& out) {
  const size_t stride = Padded(codes.cols);
  const Buffer<float> histograms(kBatch * stride, 0.0f);
  const size_t mark_stride = DivideUp(codes.cols, kBinsOfMarks);
  const Buffer<uint64_t> marks(kBatch * mark_stride, 0);
  out.offsets[0] = 0;
  for (size_t first = 0; first < neighbourhoods.count; first += kBatch) {
    const size_t batch = std::min(kBatch, neighbourhoods.count - first);
    int32_t* offsets = out.offsets + first;
    size_t nodes[kBatch];
    for (size_t n = 0; n < batch; ++n) {
      nodes[n] = Vote<kMarks>(codes, neighbourhoods, first + n, &histograms[n * stride],
                              &marks[n * mark_stride]);
    }
    for (size_t n = 0; n < batch; ++n) {
      const size_t count =
          Drain<kMarks>(&histograms[n * stride], &marks[n * mark_stride], codes.cols,
                        out.indices + offsets[n], out.data + offsets[n]);
      offsets[n + 1] = offsets[n] + static_cast<int32_t>(count);
    }
    if (pooling == Pooling::kSum) continue;
    for (size_t n = 0; n < batch; ++n) {
      float* values = out.data + offsets[n];
      const size_t count = static_cast<size_t>(offsets[n + 1] - offsets[n]);
      const Floats share = Splat(1.0f / static_cast<float>(std::max<size_t>(nodes[n], 1)));
      ForEachVector(count, [&](size_t entry, auto access) HWY_ATTR {
        const Floats mean = hn::Mul(access.Load(values + entry), share);
        access.Store(pooling == Pooling::kRoot ? hn::Sqrt(mean) : mean, values + entry);
      });
    }
  }
}

void Pool(const Rows& codes, const Neighbourhoods& neighbourhoods, Pooling pooling,
          const SparseOutput& out) {
  (codes.cols > kFewWords ? PoolBatches<true> : PoolBatches<false>)(codes, neighbourhoods, pooling,
                                                                    out);
}

}  // namespace
}  // namespace hyperfeatures::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hyperfeatures {

void Pool(Target target, const Rows& codes, const Neighbourhoods& neighbourhoods, Pooling pooling,
          const SparseOutput& out) {
  ON_TARGET(target, Pool)(codes, neighbourhoods, pooling, out);
}

}  // namespace hyperfeatures
#endif
