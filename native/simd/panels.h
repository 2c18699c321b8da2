// The layout of the right-hand matrix of a product: panels of kMaxLanes columns, each stored row
// after row, so that the product streams whole cache lines. It is the same on every target.

#ifndef HYPERFEATURES_SIMD_PANELS_H_
#define HYPERFEATURES_SIMD_PANELS_H_

#include "simd/buffer.h"

namespace hyperfeatures {

// A [depth x columns] matrix of weights, followed by one bias for each column.
template <typename T>
struct Panels {
  T* data;  // aligned; Size(depth, columns) floats, finite in the padding columns too
  size_t depth;
  size_t columns;

  static constexpr size_t Size(size_t depth, size_t columns) {
    return (depth + 1) * Padded(columns);
  }

  T* Weight(size_t row, size_t column) const {
    return data + (column / kMaxLanes * depth + row) * kMaxLanes + column % kMaxLanes;
  }

  T* Bias(size_t column) const { return data + depth * Padded(columns) + column; }
};

// Weights in bytes use the same panels: an element holds the bits of four, and each run of
// elements has one more before it. See simd/byte_product-inl.h.
constexpr size_t kQuadsInRun = 16;

constexpr size_t ByteDepth(size_t depth) {
  return DivideUp(depth, 4) + DivideUp(depth, 4 * kQuadsInRun);
}

}  // namespace hyperfeatures

#endif  // HYPERFEATURES_SIMD_PANELS_H_
