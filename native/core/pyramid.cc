#include "core/pyramid.h"

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/pyramid.cc"
#include "hwy/foreach_target.h"

#include "simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hyperfeatures::HWY_NAMESPACE {
namespace {

template <typename V>
HWY_INLINE Floats ToFloats(V samples) {
  if constexpr (hwy::IsFloat<hn::TFromV<V>>()) {
    return samples;
  } else {
    return hn::ConvertTo(kFloats, hn::PromoteTo(kInts, samples));
  }
}

// The luma of kLanes pixels.
template <typename T>
HWY_INLINE Floats LumaOf(const T* pixels, size_t channels, float white, float opaque) {
  const hn::Rebind<T, FloatTag> tag;
  auto red = hn::Zero(tag);
  auto green = red;
  auto blue = red;
  auto alpha = red;
  if (channels == 1) red = hn::LoadU(tag, pixels);
  if (channels == 2) hn::LoadInterleaved2(tag, pixels, red, alpha);
  if (channels == 3) hn::LoadInterleaved3(tag, pixels, red, green, blue);
  if (channels == 4) hn::LoadInterleaved4(tag, pixels, red, green, blue, alpha);

  Floats luma = ToFloats(red);
  if (channels >= 3) {
    // Written as differences, so that a grey pixel gives the same bits in one channel or three.
    const Floats base = luma;
    luma = hn::MulAdd(hn::Sub(ToFloats(green), base), Splat(0.587f), luma);
    luma = hn::MulAdd(hn::Sub(ToFloats(blue), base), Splat(0.114f), luma);
  }
  luma = hn::Mul(luma, Splat(1.0f / white));
  if (channels % 2 == 1) return luma;
  const Floats clear = hn::Mul(hn::Sub(Splat(opaque), ToFloats(alpha)), Splat(1.0f / opaque));
  return hn::MulAdd(clear, hn::Sub(Splat(1.0f), luma), luma);
}

template <typename T>
void Luma(const T* pixels, size_t channels, float white, float opaque, Matrix<float> out) {
  const size_t count = out.rows * out.cols;
  size_t done = 0;
  for (; done + kLanes <= count; done += kLanes) {
    hn::StoreU(LumaOf(pixels + done * channels, channels, white, opaque), kFloats, out.data + done);
  }
  T rest[4 * kLanes] = {};
  std::copy_n(pixels + done * channels, (count - done) * channels, rest);
  hn::StoreN(LumaOf(rest, channels, white, opaque), kFloats, out.data + done, count - done);
}

// The source pixels under each output pixel along one axis, and their shares of it.
struct Footprints {
  size_t taps;
  size_t stride;
  Buffer<int32_t> first;  // [output]
  Buffer<float> shares;   // [tap][output], rows `stride` apart; zero past a footprint's end

  // Lengths are counted in 1 / `outputs` of a source pixel, so that they are exact integers.
  Footprints(size_t sources, size_t outputs)
      : taps(DivideUp(sources, outputs) + (sources % outputs == 0 ? 0 : 1)),
        stride(Padded(outputs)),
        first(stride, 0),
        shares(taps * stride, 0.0f) {
    const float unit = 1.0f / static_cast<float>(sources);
    size_t pixel = 0;
    for (size_t output = 0; output < outputs; ++output) {
      first[output] = static_cast<int32_t>(pixel);
      const size_t end = (output + 1) * sources;
      for (size_t at = output * sources, tap = 0; at < end; ++tap) {
        const size_t edge = (pixel + 1) * outputs;
        const size_t next = std::min(edge, end);
        shares[tap * stride + output] = static_cast<float>(next - at) * unit;
        at = next;
        if (next == edge) ++pixel;
      }
    }
  }
};

void Shrink(Matrix<const float> source, Matrix<float> out) {
  const Footprints down(source.rows, out.rows);
  const Footprints across(source.cols, out.cols);
  const Buffer<float> line(source.cols + across.taps, 0.0f);

  for (size_t y = 0; y < out.rows; ++y) {
    const size_t top = static_cast<size_t>(down.first[y]);
    const size_t taps = std::min(down.taps, source.rows - top);
    ForEachVector(source.cols, [&](size_t x, auto access) HWY_ATTR {
      Floats sum = hn::Zero(kFloats);
      for (size_t tap = 0; tap < taps; ++tap) {
        const Floats share = Splat(down.shares[tap * down.stride + y]);
        sum = hn::MulAdd(share, access.Load(source.Row(top + tap) + x), sum);
      }
      hn::Store(sum, kFloats, &line[x]);
    });
    ForEachVector(out.cols, [&](size_t x, auto access) HWY_ATTR {
      const Ints left = hn::Load(kInts, &across.first[x]);
      Floats sum = hn::Zero(kFloats);
      for (size_t tap = 0; tap < across.taps; ++tap) {
        const Floats share = hn::Load(kFloats, &across.shares[tap * across.stride + x]);
        sum = hn::MulAdd(share, hn::GatherIndex(kFloats, &line[tap], left), sum);
      }
      access.Store(sum, out.Row(y) + x);
    });
  }
}

}  // namespace
}  // namespace hyperfeatures::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hyperfeatures {

template <typename T>
void Luma(Target target, const T* pixels, size_t channels, float white, float opaque,
          Matrix<float> out) {
  ON_TARGET(target, Luma<T>)(pixels, channels, white, opaque, out);
}

template void Luma(Target, const uint8_t*, size_t, float, float, Matrix<float>);
template void Luma(Target, const uint16_t*, size_t, float, float, Matrix<float>);
template void Luma(Target, const float*, size_t, float, float, Matrix<float>);

void Shrink(Target target, Matrix<const float> source, Matrix<float> out) {
  ON_TARGET(target, Shrink)(source, out);
}

}  // namespace hyperfeatures
#endif
