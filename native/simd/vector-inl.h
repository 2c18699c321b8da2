// The vector types of the target being compiled, and the loops that many kernels share.

#if defined(HYPERFEATURES_SIMD_VECTOR_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef HYPERFEATURES_SIMD_VECTOR_INL_H_
#undef HYPERFEATURES_SIMD_VECTOR_INL_H_
#else
#define HYPERFEATURES_SIMD_VECTOR_INL_H_
#endif

#include "simd/buffer.h"

#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace hyperfeatures::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::ScalableTag<float>;
using IntTag = hn::RebindToSigned<FloatTag>;
using Floats = hn::Vec<FloatTag>;
using Ints = hn::Vec<IntTag>;

constexpr FloatTag kFloats{};
constexpr IntTag kInts{};
constexpr size_t kLanes = hn::MaxLanes(kFloats);

HWY_INLINE Floats Splat(float value) { return hn::Set(kFloats, value); }

// Loads and stores that stop at the end of an array. Lanes past the end read as zero.
struct PartialAccess {
  size_t count;
  HWY_INLINE Floats Load(const float* from) const { return hn::LoadN(kFloats, from, count); }
  HWY_INLINE void Store(Floats values, float* to) const { hn::StoreN(values, kFloats, to, count); }
};

struct WholeAccess {
  HWY_INLINE Floats Load(const float* from) const { return hn::LoadU(kFloats, from); }
  HWY_INLINE void Store(Floats values, float* to) const { hn::StoreU(values, kFloats, to); }
};

// Calls visit(index, access) for each vector of `count` elements. Callers' arrays have no padding,
// so the last call may get a PartialAccess; the loop's body is written once for both.
template <typename Visit>
HWY_INLINE void ForEachVector(size_t count, const Visit& visit) {
  size_t index = 0;
  for (; index + kLanes <= count; index += kLanes) visit(index, WholeAccess{});
  if (index < count) visit(index, PartialAccess{count - index});
}

}  // namespace hyperfeatures::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
