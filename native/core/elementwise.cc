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

}  // namespace
}  // namespace hyperfeatures::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hyperfeatures {

void Exponentiate(Target target, float* values, size_t count, float scale) {
  ON_TARGET(target, Exponentiate)(values, count, scale);
}

}  // namespace hyperfeatures
#endif
