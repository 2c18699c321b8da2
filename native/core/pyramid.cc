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

// Mixes kLanes pixels.
template <typename T>
HWY_INLINE Floats Mixed(const T* pixels, size_t channels, const Mix& mix) {
  const hn::Rebind<T, FloatTag> tag;
  auto red = hn::Zero(tag);
  auto green = red;
  auto blue = red;
  auto alpha = red;
  if (channels == 1) red = hn::LoadU(tag, pixels);
  if (channels == 2) hn::LoadInterleaved2(tag, pixels, red, alpha);
  if (channels == 3) hn::LoadInterleaved3(tag, pixels, red, green, blue);
  if (channels == 4) hn::LoadInterleaved4(tag, pixels, red, green, blue, alpha);

  const Floats base = ToFloats(red);
  Floats value = hn::Mul(base, Splat(mix.total));
  if (channels >= 3) {
    // Written as differences, so that a grey pixel gives the same bits in one channel or three.
    value = hn::MulAdd(hn::Sub(ToFloats(green), base), Splat(mix.green), value);
    value = hn::MulAdd(hn::Sub(ToFloats(blue), base), Splat(mix.blue), value);
  }
  value = hn::Mul(value, Splat(1.0f / mix.white));
  if (channels % 2 == 1) return value;
  const Floats clear =
      hn::Mul(hn::Sub(Splat(mix.opaque), ToFloats(alpha)), Splat(1.0f / mix.opaque));
  return hn::MulAdd(clear, hn::Sub(Splat(mix.total), value), value);
}

template <typename T>
void MixChannels(const T* pixels, size_t channels, const Mix mix, Matrix<float> out) {
  const size_t count = out.rows * out.cols;
  size_t done = 0;
  for (; done + kLanes <= count; done += kLanes) {
    hn::StoreU(Mixed(pixels + done * channels, channels, mix), kFloats, out.data + done);
  }
  T rest[4 * kLanes] = {};
  std::copy_n(pixels + done * channels, (count - done) * channels, rest);
  hn::StoreN(Mixed(rest, channels, mix), kFloats, out.data + done, count - done);
}

// The source pixels under each output pixel along one axis, and their shares of it.
struct Footprints {
  size_t taps;
  size_t stride;
  bool is_near;  // whether the footprints of a vector of outputs all begin within two vectors
  Buffer<int32_t> first;  // [output]
  Buffer<float> shares;   // [tap][output], rows `stride` apart; zero past a footprint's end

  // Lengths are counted in 1 / `outputs` of a source pixel, so that they are exact integers.
  Footprints(size_t sources, size_t outputs)
      : taps(DivideUp(sources, outputs) + (sources % outputs == 0 ? 0 : 1)),
        stride(Padded(outputs)),
        is_near(sources <= 2 * outputs),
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
    std::fill(&first[outputs], &first[stride], first[outputs - 1]);
  }
};

// Averages a line across, into one row of the result.
HWY_INLINE void ShrinkLine(const float* line, const Footprints& across, size_t width, float* out) {
  ForEachVector(width, [&](size_t x, auto access) HWY_ATTR {
    const size_t start = static_cast<size_t>(across.first[x]);
    const Ints left = hn::Load(kInts, &across.first[x]);
    Floats sum = hn::Zero(kFloats);
    const auto add = [&](size_t tap, Floats values) HWY_ATTR {
      sum = hn::MulAdd(hn::Load(kFloats, &across.shares[tap * across.stride + x]), values, sum);
    };
    if (across.is_near) {
      // A shuffle of two vectors is several times faster than a gather.
      const auto places =
          hn::IndicesFromVec(kFloats, hn::Sub(left, hn::Set(kInts, across.first[x])));
      for (size_t tap = 0; tap < across.taps; ++tap) {
        const float* from = line + start + tap;
        add(tap, hn::TwoTablesLookupLanes(kFloats, hn::LoadU(kFloats, from),
                                          hn::LoadU(kFloats, from + kLanes), places));
      }
    } else {
      for (size_t tap = 0; tap < across.taps; ++tap) {
        add(tap, hn::GatherIndex(kFloats, line + tap, left));
      }
    }
    access.Store(sum, out + x);
  });
}

void Shrink(Matrix<const float> source, size_t first_row, size_t height, Matrix<float> out) {
  const Footprints down(source.rows, height);
  const Footprints across(source.cols, out.cols);
  // A line is read one row after it was written, so that its loads do not stall on pending stores.
  const size_t stride = Padded(source.cols + across.taps) + 2 * kMaxLanes;
  const Buffer<float> lines(2 * stride, 0.0f);

  for (size_t y = 0; y <= out.rows; ++y) {
    if (y < out.rows) {
      const size_t top = static_cast<size_t>(down.first[first_row + y]);
      const size_t taps = std::min(down.taps, source.rows - top);
      const float* shares = &down.shares[first_row + y];
      float* line = &lines[y % 2 * stride];
      ForEachVector(source.cols, [&](size_t x, auto access) HWY_ATTR {
        Floats sum = hn::Zero(kFloats);
        for (size_t tap = 0; tap < taps; ++tap) {
          sum = hn::MulAdd(Splat(shares[tap * down.stride]), access.Load(source.Row(top + tap) + x),
                           sum);
        }
        hn::Store(sum, kFloats, line + x);
      });
    }
    if (y > 0) ShrinkLine(&lines[(y - 1) % 2 * stride], across, out.cols, out.Row(y - 1));
  }
}

}  // namespace
}  // namespace hyperfeatures::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hyperfeatures {

template <typename T>
void MixChannels(Target target, const T* pixels, size_t channels, const Mix& mix,
                 Matrix<float> out) {
  ON_TARGET(target, MixChannels<T>)(pixels, channels, mix, out);
}

template void MixChannels(Target, const uint8_t*, size_t, const Mix&, Matrix<float>);
template void MixChannels(Target, const uint16_t*, size_t, const Mix&, Matrix<float>);
template void MixChannels(Target, const float*, size_t, const Mix&, Matrix<float>);

void Shrink(Target target, Matrix<const float> source, size_t top, size_t height,
            Matrix<float> out) {
  ON_TARGET(target, Shrink)(source, top, height, out);
}

}  // namespace hyperfeatures
#endif
