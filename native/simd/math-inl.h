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

// ln x for normal x > 0, within 2e-7 absolutely or relatively, whichever is larger.
HWY_INLINE Floats Log(Floats x) {
  // Splits x into 2^exponent and a factor m within sqrt(2) of 1, whose logarithm is 2 atanh(z).
  const Ints bits = hn::BitCast(kInts, x);
  const Ints exponent = hn::ShiftRight<23>(hn::Sub(bits, hn::BitCast(kInts, Splat(0.70710678f))));
  const Floats m = hn::BitCast(kFloats, hn::Sub(bits, hn::ShiftLeft<23>(exponent)));
  const Floats z = hn::Div(hn::Sub(m, Splat(1.0f)), hn::Add(m, Splat(1.0f)));
  const Floats series = Polynomial(hn::Mul(z, z), 2.0f, 2.0f / 3, 2.0f / 5, 2.0f / 7, 2.0f / 9);
  const Floats octaves = hn::ConvertTo(kFloats, exponent);
  return hn::MulAdd(octaves, Splat(kLn2High),
                    hn::MulAdd(octaves, Splat(kLn2Low), hn::Mul(z, series)));
}

// exp(digamma(x)) as factor * exp(exponent), so that neither a logarithm nor an underflow is
// needed. The recurrence moves x up by 3, where the asymptotic series holds. For x from 1e-9 to
// 1e9, the digamma that this implies is within 2e-6 absolutely or relatively, whichever is larger.
struct ExpDigamma {
  Floats factor;
  Floats exponent;

  HWY_INLINE explicit ExpDigamma(Floats x) {
    const Floats rising = hn::Mul(x, Polynomial(x, 2.0f, 3.0f, 1.0f));  // x (x + 1) (x + 2)
    const Floats y = hn::Add(x, Splat(2.5f));
    const Floats reciprocal = hn::Div(Splat(1.0f), hn::Mul(rising, y));  // one division for two
    const Floats over_y = hn::Mul(reciprocal, rising);
    const Floats series =
        Polynomial(hn::Mul(over_y, over_y), 1.0f / 24, -37.0f / 5760, 10313.0f / 2903040);
    factor = hn::MulAdd(over_y, series, y);
    exponent = hn::Mul(Polynomial(x, -2.0f, -6.0f, -3.0f), hn::Mul(reciprocal, y));
  }
};

HWY_INLINE Floats Digamma(Floats x) {
  const ExpDigamma parts(x);
  return hn::Add(Log(parts.factor), parts.exponent);
}

// ln gamma(x) for x from 1e-9 to 1e9, within 3e-6 absolutely or relatively, whichever is larger:
// Stirling's series at x + 3.
HWY_INLINE Floats LogGamma(Floats x) {
  const Floats y = hn::Add(x, Splat(3.0f));
  const Floats over_y = hn::Div(Splat(1.0f), y);
  const Floats series = Polynomial(hn::Mul(over_y, over_y), 1.0f / 12, -1.0f / 360, 1.0f / 1260);
  const Floats stirling = hn::MulAdd(hn::Sub(y, Splat(0.5f)), Log(y),
                                     hn::MulAdd(over_y, series, hn::Sub(Splat(0.91893853f), y)));
  return hn::Sub(stirling, Log(hn::Mul(x, Polynomial(x, 2.0f, 3.0f, 1.0f))));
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
