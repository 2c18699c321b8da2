// Configures Highway; include it before any Highway header. We use Highway's headers without its
// compiled library, so its own dynamic dispatch is not available and ON_TARGET stands in for it.

#ifndef HYPERFEATURES_SIMD_DISPATCH_H_
#define HYPERFEATURES_SIMD_DISPATCH_H_

#include "simd/target.h"

#define HWY_HEADER_ONLY
#define HWY_DISABLE_PCLMUL_AES

#if defined(__x86_64__) || defined(_M_X64)

#define HWY_BASELINE_TARGETS HWY_SSE2

// Only a file that multiplies bytes gains from VNNI, and asks to be compiled for it as well.
#ifdef HYPERFEATURES_USES_VNNI
#define HWY_DISABLED_TARGETS (~(HWY_AVX3_DL | HWY_AVX3 | HWY_AVX2 | HWY_SSE2))
#define VNNI_NAMESPACE N_AVX3_DL
#else
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_SSE2))
#define VNNI_NAMESPACE N_AVX3
#endif

// The copy of `function` that was compiled for `target`.
#define ON_TARGET(target, function)                            \
  ((target) == Target::kAvx512Vnni ? &VNNI_NAMESPACE::function \
   : (target) == Target::kAvx512   ? &N_AVX3::function         \
   : (target) == Target::kAvx2     ? &N_AVX2::function         \
                                   : &N_SSE2::function)

#else

// The kernels keep vectors in arrays, which the sizeless vectors of SVE and RVV do not allow.
#define HWY_DISABLED_TARGETS (HWY_ALL_SVE | HWY_RVV)
#define HWY_COMPILE_ONLY_STATIC

namespace hyperfeatures {
template <typename Function>
constexpr Function* OnOnlyTarget(Target, Function* function) {
  return function;
}
}  // namespace hyperfeatures

#define ON_TARGET(target, function) OnOnlyTarget(target, &HWY_STATIC_DISPATCH(function))

#endif

#include "hwy/base.h"

#endif  // HYPERFEATURES_SIMD_DISPATCH_H_
