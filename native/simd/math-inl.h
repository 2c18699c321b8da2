// Elementary functions on vectors. Each states its error; native/test checks the bounds.

#if defined(HYPERFEATURES_SIMD_MATH_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef HYPERFEATURES_SIMD_MATH_INL_H_
#undef HYPERFEATURES_SIMD_MATH_INL_H_
#else
#define HYPERFEATURES_SIMD_MATH_INL_H_
#endif

#include "simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hyperfeatures::HWY_NAMESPACE {

// c0 + c1 x + c2 x² + ..., by Horner's rule.
template <typename... Rest>
HWY_INLINE Floats Polynomial(Floats x, float constant, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return Splat(constant);
  } else {
    return hn::MulAdd(Polynomial(x, rest...), x, Splat(constant));
  }
}

// ln 2 in two parts. The first has so few bits that its product with an exponent is exact.
constexpr float kLn2High = 0.693359375f;
constexpr float kLn2Low = -2.12194440e-4f;

// e^x for x <= 88, with a relative error under 4e-7. Below -87 it returns e^-87, so that no
// subnormal number, which would be slow, is ever made.
HWY_INLINE Floats Exp(Floats x) {
  x = hn::Max(x, Splat(-87.0f));
  const Ints exponent = hn::NearestInt(hn::Mul(x, Splat(1.44269504f)));
  const Floats octaves = hn::ConvertTo(kFloats, exponent);
  Floats rest = hn::NegMulAdd(octaves, Splat(kLn2High), x);
  rest = hn::NegMulAdd(octaves, Splat(kLn2Low), rest);
  const Floats series =
      Polynomial(rest, 1.0f, 1.0f, 1.0f / 2, 1.0f / 6, 1.0f / 24, 1.0f / 120, 1.0f / 720);
  const Ints power = hn::ShiftLeft<23>(hn::Add(exponent, hn::Set(kInts, 127)));
  return hn::Mul(series, hn::BitCast(kFloats, power));
}

// atan2(y, x) in eighths of a turn, within [0, 8] and within 2e-5 of the truth; 0 for (0, 0).
// The polynomial is Abramowitz and Stegun's 4.4.47, scaled by 4 / pi.
HWY_INLINE Floats AngleInEighths(Floats y, Floats x) {
  constexpr float kScale = 1.27323954f;
  const Floats zero = hn::Zero(kFloats);
  const Floats across = hn::Abs(x);
  const Floats down = hn::Abs(y);
  const Floats ratio =
      hn::Div(hn::Min(across, down), hn::Max(hn::Max(across, down), Splat(1e-30f)));
  const Floats series = Polynomial(hn::Mul(ratio, ratio), 0.9998660f * kScale, -0.3302995f * kScale,
                                   0.1801410f * kScale, -0.0851330f * kScale, 0.0208351f * kScale);
  Floats angle = hn::Mul(ratio, series);
  angle = hn::MaskedSubOr(angle, hn::Gt(down, across), Splat(2.0f), angle);
  angle = hn::MaskedSubOr(angle, hn::Lt(x, zero), Splat(4.0f), angle);
  return hn::MaskedSubOr(angle, hn::Lt(y, zero), Splat(8.0f), angle);
}

}  // namespace hyperfeatures::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
