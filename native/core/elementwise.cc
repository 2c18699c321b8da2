#include "core/elementwise.h"

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/elementwise.cc"
#include "hwy/foreach_target.h"

#include "simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hyperfeatures::HWY_NAMESPACE {
namespace {

void Exponentiate(float* values, size_t count, float scale) {
  ForEachVector(count, [&](size_t index, auto access) HWY_ATTR {
    access.Store(Exp(hn::Mul(access.Load(values + index), Splat(scale))), values + index);
  });
}

void SignedLogarithm(float* values, size_t count, float scale) {
  ForEachVector(count, [&](size_t index, auto access) HWY_ATTR {
    const Floats x = access.Load(values + index);
    access.Store(hn::CopySign(Log(hn::MulAdd(hn::Abs(x), Splat(scale), Splat(1))), x),
                 values + index);
  });
}

void SquareRoots(const float* values, size_t count, float offset, float* out) {
  ForEachVector(count, [&](size_t index, auto access) HWY_ATTR {
    access.Store(hn::Sqrt(hn::Add(access.Load(values + index), Splat(offset))), out + index);
  });
}

void AddSoftmax(Matrix<const float> scores, const int32_t* bins, Matrix<float> out) {
  // The padding is so far below any score that it gets no share.
  const size_t width = Padded(scores.cols);
  const Buffer<float> padded(width, -1e30f);
  const Buffer<float> shares(width);
  for (size_t row = 0; row < scores.rows; ++row) {
    std::copy_n(scores.Row(row), scores.cols, padded.data());
    Floats best = Splat(-1e30f);
    for (size_t at = 0; at < width; at += kLanes)
      best = hn::Max(best, hn::Load(kFloats, &padded[at]));
    best = hn::MaxOfLanes(kFloats, best);
    Floats total = hn::Zero(kFloats);
    for (size_t at = 0; at < width; at += kLanes) {
      // A share below e^-40 is lost in the sum, and products of smaller ones would be subnormal.
      const Floats share = Exp(hn::Max(hn::Sub(hn::Load(kFloats, &padded[at]), best), Splat(-40)));
      hn::Store(share, kFloats, &shares[at]);
      total = hn::Add(total, share);
    }
    const Floats scale = hn::Div(Splat(1), hn::SumOfLanes(kFloats, total));
    float* sums = out.Row(static_cast<size_t>(bins[row]));
    ForEachVector(scores.cols, [&](size_t at, auto access) HWY_ATTR {
      access.Store(hn::MulAdd(hn::Load(kFloats, &shares[at]), scale, access.Load(sums + at)),
                   sums + at);
    });
  }
}

}  // namespace
}  // namespace hyperfeatures::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hyperfeatures {

void Exponentiate(Target target, float* values, size_t count, float scale) {
  ON_TARGET(target, Exponentiate)(values, count, scale);
}

void SignedLogarithm(Target target, float* values, size_t count, float scale) {
  ON_TARGET(target, SignedLogarithm)(values, count, scale);
}

void SquareRoots(Target target, const float* values, size_t count, float offset, float* out) {
  ON_TARGET(target, SquareRoots)(values, count, offset, out);
}

void AddSoftmax(Target target, Matrix<const float> scores, const int32_t* bins, Matrix<float> out) {
  ON_TARGET(target, AddSoftmax)(scores, bins, out);
}

}  // namespace hyperfeatures
#endif
