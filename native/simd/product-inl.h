// The one matrix product: rows x weights + bias, for dense and for sparse rows.
//
// Every element is summed in the order of the depth, whatever tile it falls in, so a row's result
// does not depend on the rows around it.

#if defined(HYPERFEATURES_SIMD_PRODUCT_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef HYPERFEATURES_SIMD_PRODUCT_INL_H_
#undef HYPERFEATURES_SIMD_PRODUCT_INL_H_
#else
#define HYPERFEATURES_SIMD_PRODUCT_INL_H_
#endif

#include <type_traits>

#include "simd/panels.h"
#include "simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hyperfeatures::HWY_NAMESPACE {

// A tile's sums stay in registers: 24 of the 32 on AVX-512 and NEON, 12 or 8 of 16 elsewhere.
constexpr size_t kTileRows = HWY_TARGET == HWY_SSE2 ? 4 : 6;
constexpr size_t kTileVectors = HWY_REGISTERS >= 32 ? 4 : 2;

// The rows of one call of MultiplyDense: enough to pay for bringing the weights into the cache.
constexpr size_t kBlockRows = 48;

// Calls visit(width) with `vectors`, at most kMaxVectors, as a compile-time constant.
template <size_t kMaxVectors, typename Visit>
HWY_INLINE void WithWidth(size_t vectors, const Visit& visit) {
  if constexpr (kMaxVectors > 1) {
    if (vectors < kMaxVectors) return WithWidth<kMaxVectors - 1>(vectors, visit);
  }
  visit(std::integral_constant<size_t, kMaxVectors>());
}

// Cuts `columns` into blocks of at most kMaxVectors vectors, and calls visit(first column, width).
// The blocks are nearly equal, because a narrow one has too few independent sums to fill the
// pipeline.
template <size_t kMaxVectors, typename Visit>
HWY_INLINE void ForEachColumnBlock(size_t columns, const Visit& visit) {
  const size_t vectors = DivideUp(columns, kLanes);
  size_t done = 0;
  for (size_t blocks = DivideUp(vectors, kMaxVectors); blocks > 0; --blocks) {
    const size_t width = DivideUp(vectors - done, blocks);
    WithWidth<kMaxVectors>(width, [&](auto constant) HWY_ATTR { visit(done * kLanes, constant); });
    done += width;
  }
}

// kTileRows rows times the kVectors vectors of columns from `column`, to the start of `out`. With
// kAddsTransposed, the rows are stored as columns, and the product is added to `out`, with no bias.
template <size_t kVectors, bool kAddsTransposed = false>
HWY_NOINLINE void MultiplyTile(const float* HWY_RESTRICT rows, size_t stride,
                               const Panels<const float>& weights, size_t column,
                               float* HWY_RESTRICT out, size_t out_stride) {
  const float* panels[kVectors];
  Floats sums[kTileRows][kVectors];
  for (size_t v = 0; v < kVectors; ++v) {
    panels[v] = weights.Weight(0, column + v * kLanes);
    const Floats bias = hn::Load(kFloats, weights.Bias(column + v * kLanes));
    for (size_t r = 0; r < kTileRows; ++r) {
      sums[r][v] = kAddsTransposed ? hn::Load(kFloats, out + r * out_stride + v * kLanes) : bias;
    }
  }
  const size_t depth = weights.depth;
  for (size_t d = 0; d < depth; ++d) {
    Floats factors[kVectors];
    for (size_t v = 0; v < kVectors; ++v) factors[v] = hn::Load(kFloats, panels[v] + d * kMaxLanes);
    for (size_t r = 0; r < kTileRows; ++r) {
      const Floats value = Splat(rows[kAddsTransposed ? d * stride + r : r * stride + d]);
      for (size_t v = 0; v < kVectors; ++v) sums[r][v] = hn::MulAdd(value, factors[v], sums[r][v]);
    }
  }
  for (size_t r = 0; r < kTileRows; ++r) {
    for (size_t v = 0; v < kVectors; ++v) {
      hn::Store(sums[r][v], kFloats, out + r * out_stride + v * kLanes);
    }
  }
}

// Multiplies `count` <= kBlockRows rows, `stride` apart. Both `rows` and `out` hold whole tiles of
// rows; `out` is aligned and its rows are Padded(weights.columns) apart.
inline void MultiplyDense(const float* rows, size_t count, size_t stride,
                          const Panels<const float>& weights, float* out) {
  const size_t out_stride = Padded(weights.columns);
  ForEachColumnBlock<kTileVectors>(weights.columns, [&](size_t column, auto width) HWY_ATTR {
    for (size_t r = 0; r < count; r += kTileRows) {
      MultiplyTile<width()>(rows + r * stride, stride, weights, column,
                            out + r * out_stride + column, out_stride);
    }
  });
}

// Adds the product of a transpose to `out`, which is laid out as for MultiplyDense. `matrix` has
// weights.depth rows, `stride` apart, and its `count` columns are padded to whole tiles.
inline void AddTransposedProduct(const float* matrix, size_t count, size_t stride,
                                 const Panels<const float>& weights, float* out) {
  const size_t out_stride = Padded(weights.columns);
  ForEachColumnBlock<kTileVectors>(weights.columns, [&](size_t column, auto width) HWY_ATTR {
    for (size_t r = 0; r < count; r += kTileRows) {
      MultiplyTile<width(), true>(matrix + r, stride, weights, column,
                                  out + r * out_stride + column, out_stride);
    }
  });
}

// Multiplies one row, given as `count` entries, into the aligned and padded `out`.
inline void MultiplySparse(const int32_t* indices, const float* values, size_t count,
                           const Panels<const float>& weights, float* out) {
  ForEachColumnBlock<8>(weights.columns, [&](size_t column, auto width) HWY_ATTR {
    constexpr size_t kVectors = width();
    const float* panels[kVectors];
    Floats sums[kVectors];
    for (size_t v = 0; v < kVectors; ++v) {
      panels[v] = weights.Weight(0, column + v * kLanes);
      sums[v] = hn::Load(kFloats, weights.Bias(column + v * kLanes));
    }
    for (size_t entry = 0; entry < count; ++entry) {
      const Floats value = Splat(values[entry]);
      const size_t offset = static_cast<size_t>(indices[entry]) * kMaxLanes;
      for (size_t v = 0; v < kVectors; ++v) {
        sums[v] = hn::MulAdd(value, hn::Load(kFloats, panels[v] + offset), sums[v]);
      }
    }
    for (size_t v = 0; v < kVectors; ++v) hn::Store(sums[v], kFloats, out + column + v * kLanes);
  });
}

}  // namespace hyperfeatures::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
