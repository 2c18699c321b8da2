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

}  // namespace hyperfeatures
#endif
