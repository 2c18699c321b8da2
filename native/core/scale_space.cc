#include "core/scale_space.h"

#include <vector>

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/scale_space.cc"
#include "hwy/foreach_target.h"

#include "simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hyperfeatures::HWY_NAMESPACE {
namespace {

// Vectors that share each tap's weight and pointers.
constexpr size_t kGroup = 4;

// out[x] = sum over t of weights[t] (before[t][x] + after[t][x]), in which t = 0 counts once.
HWY_INLINE void AddPairs(const float* const* before, const float* const* after,
                         const float* weights, size_t taps, size_t count, float* out) {
  if (count < kGroup * kLanes) {
    return ForEachVector(count, [&](size_t x, auto access) HWY_ATTR {
      Floats sum = hn::Mul(Splat(weights[0]), access.Load(before[0] + x));
      for (size_t tap = 1; tap < taps; ++tap) {
        const Floats pair = hn::Add(access.Load(before[tap] + x), access.Load(after[tap] + x));
        sum = hn::MulAdd(Splat(weights[tap]), pair, sum);
      }
      access.Store(sum, out + x);
    });
  }
  for (size_t next = 0; next < count; next += kGroup * kLanes) {
    const size_t x = std::min(next, count - kGroup * kLanes);  // The last group overlaps.
    const auto load = [x](const float* line, size_t v)
                          HWY_ATTR { return hn::LoadU(kFloats, line + x + v * kLanes); };
    Floats sums[kGroup];
    for (size_t v = 0; v < kGroup; ++v) sums[v] = hn::Mul(Splat(weights[0]), load(before[0], v));
    for (size_t tap = 1; tap < taps; ++tap) {
      for (size_t v = 0; v < kGroup; ++v) {
        const Floats pair = hn::Add(load(before[tap], v), load(after[tap], v));
        sums[v] = hn::MulAdd(Splat(weights[tap]), pair, sums[v]);
      }
    }
    for (size_t v = 0; v < kGroup; ++v) hn::StoreU(sums[v], kFloats, out + x + v * kLanes);
  }
}

void Blur(Matrix<const float> source, const float* weights, size_t taps, float* out) {
  const size_t width = source.cols;
  const size_t margin = Padded(taps);
  const size_t stride = Padded(width) + 2 * margin;
  // A line is read one row after it was written, so that its loads do not stall on pending stores.
  const Buffer<float> lines(2 * stride);
  std::vector<const float*> before(taps);
  std::vector<const float*> after(taps);

  for (size_t y = 0; y <= source.rows; ++y) {
    if (y < source.rows) {
      float* line = &lines[y % 2 * stride + margin];
      for (size_t tap = 0; tap < taps; ++tap) {
        before[tap] = source.Row(y - std::min(tap, y));
        after[tap] = source.Row(std::min(y + tap, source.rows - 1));
      }
      AddPairs(before.data(), after.data(), weights, taps, width, line);
      std::fill_n(line - margin, margin, line[0]);
      std::fill_n(line + width, margin, line[width - 1]);
    }
    if (y > 0) {
      const float* line = &lines[(y - 1) % 2 * stride + margin];
      for (size_t tap = 0; tap < taps; ++tap) {
        before[tap] = line - tap;
        after[tap] = line + tap;
      }
      AddPairs(before.data(), after.data(), weights, taps, width, out + (y - 1) * width);
    }
  }
}

size_t FindExtrema(Matrix<const float> layers, size_t width, float threshold, int32_t* out,
                   size_t capacity) {
  const size_t area = layers.cols;
  size_t count = 0;
  for (size_t layer = 1; layer + 2 < layers.rows; ++layer) {
    // The inner rows are one long run. What it finds in the first and last columns is dropped.
    const size_t first = layer * area + width + 1;
    ForEachVector(area - 2 * width - 2, [&](size_t offset, auto access) HWY_ATTR {
      const float* centre = layers.data + first + offset;
      const auto difference = [&](const float* at) HWY_ATTR {
        return hn::Sub(access.Load(at + area), access.Load(at));
      };
      const Floats value = difference(centre);
      Floats high = Splat(threshold);
      Floats low = Splat(-threshold);
      const auto meet = [&](const float* at) HWY_ATTR {
        const Floats neighbour = difference(at);
        high = hn::Max(high, neighbour);
        low = hn::Min(low, neighbour);
      };
      const auto extrema = [&]()
                               HWY_ATTR { return hn::Or(hn::Gt(value, high), hn::Lt(value, low)); };

      // The six nearest neighbours rule out nearly every vector.
      for (const size_t step : {size_t{1}, width, area}) {
        meet(centre - step);
        meet(centre + step);
      }
      if (hn::AllFalse(kFloats, extrema())) return;
      for (const float* plane : {centre - area, centre, centre + area}) {
        for (const float* row : {plane - width, plane, plane + width}) {
          meet(row - 1);
          if (row != centre) meet(row);
          meet(row + 1);
        }
      }
      HWY_ALIGN int32_t found[2 * kLanes] = {};
      const size_t lanes =
          hn::CompressStore(hn::Iota(kInts, 0), hn::RebindMask(kInts, extrema()), kInts, found);
      for (size_t lane = 0; lane < lanes && count < capacity; ++lane) {
        const size_t index = first + offset + static_cast<size_t>(found[lane]);
        if ((index + 1) % width > 1) out[count++] = static_cast<int32_t>(index);
      }
    });
  }
  return count;
}

// Where a position lies between two pixels. A NaN counts as 0.
struct Between {
  size_t first;
  size_t second;
  float share;  // of the second

  HWY_INLINE Between(float position, size_t length) {
    const float inside = position > 0 ? std::min(position, static_cast<float>(length - 1)) : 0;
    first = std::min(static_cast<size_t>(static_cast<int64_t>(inside)), length - 1);
    second = std::min(first + 1, length - 1);
    share = inside - static_cast<float>(static_cast<int64_t>(first));
  }
};

void SampleGrids(Matrix<const float> source, Matrix<const float> grids, size_t side, float* out) {
  const size_t stride = Padded(source.cols);
  const Buffer<float> lines(side * stride);
  for (size_t grid = 0; grid < grids.rows; ++grid, out += side * side) {
    const float* place = grids.Row(grid);
    const auto along = [&](size_t axis, size_t sample) HWY_ATTR {
      const float position = place[axis] + static_cast<float>(static_cast<int>(sample)) * place[2];
      return Between(position, axis == 0 ? source.cols : source.rows);
    };
    // Interpolates down the columns that the grid spans, and then across.
    const size_t left = std::min(along(0, 0).first, along(0, side - 1).first);
    const size_t span = std::max(along(0, 0).second, along(0, side - 1).second) + 1 - left;
    const size_t count = std::min(DivideUp(span, kLanes) * kLanes, source.cols - left);
    const size_t pitch = Padded(span);
    for (size_t row = 0; row < side; ++row) {
      const Between y = along(1, row);
      ForEachVector(count, [&](size_t x, auto access) HWY_ATTR {
        const Floats upper = access.Load(source.Row(y.first) + left + x);
        const Floats lower = access.Load(source.Row(y.second) + left + x);
        hn::Store(hn::MulAdd(Splat(y.share), hn::Sub(lower, upper), upper), kFloats,
                  &lines[row * pitch + x]);
      });
    }
    for (size_t column = 0; column < side; ++column) {
      const Between x = along(0, column);
      // Only a grid that is not finite can leave its span.
      const float* first = &lines[std::min(x.first - left, span - 1)];
      const float* second = &lines[std::min(x.second - left, span - 1)];
      for (size_t row = 0; row < side; ++row) {
        const float value = first[row * pitch];
        out[row * side + column] = value + x.share * (second[row * pitch] - value);
      }
    }
  }
}

}  // namespace
}  // namespace hyperfeatures::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hyperfeatures {

void Blur(Target target, Matrix<const float> source, const float* weights, size_t taps,
          float* out) {
  ON_TARGET(target, Blur)(source, weights, taps, out);
}

size_t FindExtrema(Target target, Matrix<const float> layers, size_t width, float threshold,
                   int32_t* out, size_t capacity) {
  return ON_TARGET(target, FindExtrema)(layers, width, threshold, out, capacity);
}

void SampleGrids(Target target, Matrix<const float> source, Matrix<const float> grids, size_t side,
                 float* out) {
  ON_TARGET(target, SampleGrids)(source, grids, side, out);
}

}  // namespace hyperfeatures
#endif
