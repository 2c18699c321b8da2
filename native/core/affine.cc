#include "core/affine.h"

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/affine.cc"
#include "hwy/foreach_target.h"

#include "simd/product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hyperfeatures::HWY_NAMESPACE {
namespace {

void ApplyAffine(const float* packed, const Rows& rows, Matrix<float> out) {
  const Panels<const float> weights{Aligned(packed), rows.cols, out.cols};
  const size_t stride = Padded(out.cols);
  const Buffer<float> products(kBlockRows * stride);
  for (size_t first = 0; first < rows.rows; first += kBlockRows) {
    const size_t count = std::min(kBlockRows, rows.rows - first);
    if (rows.IsSparse()) {
      for (size_t r = 0; r < count; ++r) {
        const size_t begin = rows.Begin(first + r);
        MultiplySparse(rows.indices + begin, rows.data + begin, rows.End(first + r) - begin,
                       weights, &products[r * stride]);
      }
    } else if (count % kTileRows == 0) {
      MultiplyDense(rows.data + first * rows.cols, count, rows.cols, weights, products.data());
    } else {
      const Buffer<float> tiles(DivideUp(count, kTileRows) * kTileRows * rows.cols, 0.0f);
      std::copy_n(rows.data + first * rows.cols, count * rows.cols, tiles.data());
      MultiplyDense(tiles.data(), count, rows.cols, weights, products.data());
    }
    for (size_t r = 0; r < count; ++r) {
      std::copy_n(&products[r * stride], out.cols, out.Row(first + r));
    }
  }
}

}  // namespace
}  // namespace hyperfeatures::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hyperfeatures {

void PackAffine(Matrix<const float> weights, const float* bias, float* packed) {
  std::fill_n(packed, PackedAffineSize(weights.rows, weights.cols), 0.0f);
  const Panels<float> panels{Aligned(packed), weights.rows, weights.cols};
  std::copy_n(bias, weights.cols, panels.Bias(0));
  for (size_t output = 0; output < weights.cols; output += kMaxLanes) {
    const size_t width = std::min(kMaxLanes, weights.cols - output);
    for (size_t input = 0; input < weights.rows; ++input) {
      std::copy_n(weights.Row(input) + output, width, panels.Weight(input, output));
    }
  }
}

void ApplyAffine(Target target, const float* packed, const Rows& rows, Matrix<float> out) {
  ON_TARGET(target, ApplyAffine)(packed, rows, out);
}

}  // namespace hyperfeatures
#endif
