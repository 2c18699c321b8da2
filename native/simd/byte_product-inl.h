// The matrix product in bytes, which is three to four times as fast as in floats where the
// processor has instructions for it. Results are exact integers.
//
// Four consecutive terms make a quad, which fills one 32-bit lane. The instructions take one factor
// unsigned, so rows are stored plus 128, and each sum starts at -128 times the sum of its weights.

#if defined(HYPERFEATURES_SIMD_BYTE_PRODUCT_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef HYPERFEATURES_SIMD_BYTE_PRODUCT_INL_H_
#undef HYPERFEATURES_SIMD_BYTE_PRODUCT_INL_H_
#else
#define HYPERFEATURES_SIMD_BYTE_PRODUCT_INL_H_
#endif

#include <cstring>

#include "simd/product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hyperfeatures::HWY_NAMESPACE {

constexpr bool kMultipliesBytes = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2;

// Without VNNI, a lane is two 16-bit sums, which are widened after each run of quads. They may wrap
// on the way, but a pair of products must not saturate, and each sum must end within 16 bits.
constexpr bool kHasWideSums = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL;
constexpr float kLargestWeight = kHasWideSums ? 127 : 64;
constexpr float kLargestTerm = 127;

// Euclidean lengths, before rounding, that keep a 16-bit sum in range: 127 x 258 < 2^15. Rounding
// lengthens the 32 numbers of one sum by less than 3.
constexpr float kLongestWeights = 124;  // of one sum
constexpr float kLongestRow = 255;

using Shorts = hn::Vec<hn::RepartitionToNarrow<IntTag>>;
constexpr hn::RepartitionToNarrow<IntTag> kShorts{};

// sums + the products of each lane's four terms with its four weights.
HWY_INLINE Ints AddQuads(Ints terms, Ints weights, Ints sums) {
  const auto unsigned_terms = hn::BitCast(hn::Repartition<uint8_t, IntTag>(), terms);
  const auto signed_weights = hn::BitCast(hn::Repartition<int8_t, IntTag>(), weights);
  // With the intrinsics, GCC keeps each sum twice, under two vector types, and runs out of
  // registers.
#if HWY_COMPILER_GCC_ACTUAL && HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL
  asm("vpdpbusd %2, %1, %0" : "+v"(sums.raw) : "v"(unsigned_terms.raw), "v"(signed_weights.raw));
  return sums;
#elif HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL
  return hn::SumOfMulQuadAccumulate(kInts, unsigned_terms, signed_weights, sums);
#else
  const Shorts pairs = hn::SatWidenMulPairwiseAdd(kShorts, unsigned_terms, signed_weights);
#if HWY_COMPILER_GCC_ACTUAL && HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  asm("vpaddw %1, %0, %0" : "+v"(sums.raw) : "v"(pairs.raw));
  return sums;
#else
  return hn::BitCast(kInts, hn::Add(hn::BitCast(kShorts, sums), pairs));
#endif
#endif
}

HWY_INLINE Ints Widened(Ints sums) {
  if constexpr (kHasWideSums) {
    return sums;
  } else {
    return hn::WidenMulPairwiseAdd(kInts, hn::BitCast(kShorts, sums), hn::Set(kShorts, 1));
  }
}

// The initial value of a run's sums, given their value for an all-zero row.
HWY_INLINE Ints StartFor(Ints sums) {
  return kHasWideSums ? hn::Neg(sums) : hn::BitCast(kInts, hn::Neg(hn::BitCast(kShorts, sums)));
}

// The quads in each run. In the panels, a run's quads follow the start of its sums.
constexpr size_t RunLength(size_t quads) { return kHasWideSums ? quads : kQuadsInRun; }

// Multiplies kTileRows rows of `quads` quads, `stride` bytes apart, by kVectors vectors of columns
// from `column`. It writes each product's bits to `out`.
template <size_t kVectors>
HWY_NOINLINE void MultiplyByteTile(const uint8_t* HWY_RESTRICT rows, size_t stride, size_t quads,
                                   const Panels<const float>& weights, size_t column,
                                   float* HWY_RESTRICT out, size_t out_stride) {
  const float* panels[kVectors];
  for (size_t v = 0; v < kVectors; ++v) panels[v] = weights.Weight(0, column + v * kLanes);
  const auto load = [](const float* from)
                        HWY_ATTR { return hn::BitCast(kInts, hn::Load(kFloats, from)); };

  for (size_t quad = 0, line = 0; quad < quads;) {
    const bool is_first = quad == 0;
    Ints sums[kTileRows][kVectors];
    for (size_t v = 0; v < kVectors; ++v) {
      for (size_t r = 0; r < kTileRows; ++r) sums[r][v] = load(panels[v] + line);
    }
    line += kMaxLanes;
    const size_t end = std::min(quad + RunLength(quads), quads);
    do {
      Ints factors[kVectors];
      for (size_t v = 0; v < kVectors; ++v) factors[v] = load(panels[v] + line);
      for (size_t r = 0; r < kTileRows; ++r) {
        int32_t terms;
        std::memcpy(&terms, rows + r * stride + 4 * quad, sizeof(terms));
        for (size_t v = 0; v < kVectors; ++v) {
          sums[r][v] = AddQuads(hn::Set(kInts, terms), factors[v], sums[r][v]);
        }
      }
      line += kMaxLanes;
    } while (++quad < end);

    for (size_t r = 0; r < kTileRows; ++r) {
      for (size_t v = 0; v < kVectors; ++v) {
        float* to = out + r * out_stride + v * kLanes;
        Ints total = Widened(sums[r][v]);
        if (!kHasWideSums && !is_first) total = hn::Add(total, load(to));
        hn::Store(hn::BitCast(kFloats, total), kFloats, to);
      }
    }
  }
}

// As MultiplyDense. Before each tile it calls meanwhile().
template <typename Meanwhile>
void MultiplyBytes(const uint8_t* rows, size_t count, size_t stride, size_t quads,
                   const Panels<const float>& weights, float* out, const Meanwhile& meanwhile) {
  const size_t out_stride = Padded(weights.columns);
  ForEachColumnBlock<kTileVectors>(weights.columns, [&](size_t column, auto width) HWY_ATTR {
    for (size_t r = 0; r < count; r += kTileRows) {
      meanwhile();
      MultiplyByteTile<width()>(rows + r * stride, stride, quads, weights, column,
                                out + r * out_stride + column, out_stride);
    }
  });
}

}  // namespace hyperfeatures::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
