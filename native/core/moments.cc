#include "core/moments.h"

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/moments.cc"
#include "hwy/foreach_target.h"

#include "simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hyperfeatures::HWY_NAMESPACE {
namespace {

// Where one word's mean and sums are.
struct Word {
  const float* mean;
  float* first;
  float* second;
};

template <typename Find>
HWY_INLINE void AddRows(const Rows& rows, const Rows& codes, float* mass, const Find& find) {
  const Buffer<float> scratch(rows.cols);
  const size_t cols = rows.cols;
  for (size_t row = 0; row < rows.rows; ++row) {
    const float* values = rows.Dense(row, scratch.data());
    for (size_t entry = codes.Begin(row); entry < codes.End(row); ++entry) {
      const size_t index = static_cast<size_t>(codes.indices[entry]);
      const Floats share = Splat(codes.data[entry]);
      const Word word = find(index);
      mass[index] += codes.data[entry];
      ForEachVector(cols, [&](size_t d, auto access) HWY_ATTR {
        const Floats gap = hn::Sub(access.Load(values + d), access.Load(word.mean + d));
        const Floats weighted = hn::Mul(share, gap);
        access.Store(hn::Add(access.Load(word.first + d), weighted), word.first + d);
        access.Store(hn::MulAdd(weighted, gap, access.Load(word.second + d)), word.second + d);
      });
    }
  }
}

void AddMoments(Matrix<const float> means, const Rows& rows, const Rows& codes,
                const Moments& out) {
  const size_t cols = rows.cols;
  const auto given = [&](size_t word) {
    const uint32_t mean = static_cast<uint32_t>(word) % static_cast<uint32_t>(means.rows);
    return Word{means.Row(mean), out.first + word * cols, out.second + word * cols};
  };
  // A vector that straddles two cache lines is slow to store, so many votes pay for a copy.
  if (codes.Begin(codes.rows) - codes.Begin(0) < 8 * codes.cols) {
    return AddRows(rows, codes, out.mass, given);
  }
  const size_t stride = Padded(cols);
  const Buffer<float> copy(3 * stride * codes.cols, 0.0f);
  const auto aligned = [&](size_t word) {
    float* start = &copy[3 * stride * word];
    return Word{start, start + stride, start + 2 * stride};
  };
  for (size_t word = 0; word < codes.cols; ++word) {
    std::copy_n(given(word).mean, cols, &copy[3 * stride * word]);
  }
  AddRows(rows, codes, out.mass, aligned);
  for (size_t word = 0; word < codes.cols; ++word) {
    const Word from = aligned(word);
    const Word to = given(word);
    ForEachVector(cols, [&](size_t d, auto access) HWY_ATTR {
      access.Store(hn::Add(access.Load(to.first + d), access.Load(from.first + d)), to.first + d);
      access.Store(hn::Add(access.Load(to.second + d), access.Load(from.second + d)),
                   to.second + d);
    });
  }
}

}  // namespace
}  // namespace hyperfeatures::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hyperfeatures {

void AddMoments(Target target, Matrix<const float> means, const Rows& rows, const Rows& codes,
                const Moments& out) {
  ON_TARGET(target, AddMoments)(means, rows, codes, out);
}

}  // namespace hyperfeatures
#endif
