#include "core/svm.h"

#include <cmath>
#include <limits>

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/svm.cc"
#include "hwy/foreach_target.h"

#include "hwy/cache_control.h"
#include "simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hyperfeatures::HWY_NAMESPACE {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

// It is 5 modulo 8, so the generator has the longest period that 32 bits allow.
constexpr uint32_t kShuffleMultiplier = 0x93d765dd;

// Rows come in random order, which defeats the hardware prefetcher, so each product also prefetches
// the row that is about this many numbers ahead in the order.
constexpr size_t kNumbersAhead = 1024;
constexpr size_t kMaxRowsAhead = 12;

HWY_INLINE float Dot(const float* row, const float* weights, size_t width, const float* ahead) {
  Floats sums[4];
  for (Floats& sum : sums) sum = hn::Zero(kFloats);
  size_t done = 0;
  for (; done + 4 * kLanes <= width; done += 4 * kLanes) {
    for (size_t v = 0, d = done; v < 4; ++v, d += kLanes) {
      if (v * kLanes % kMaxLanes == 0) hwy::Prefetch(ahead + d);
      sums[v] = hn::MulAdd(hn::LoadU(kFloats, row + d), hn::Load(kFloats, weights + d), sums[v]);
    }
  }
  ForEachVector(width - done, [&](size_t d, auto access) HWY_ATTR {
    hwy::Prefetch(ahead + done + d);
    sums[0] = hn::MulAdd(access.Load(row + done + d), access.Load(weights + done + d), sums[0]);
  });
  return hn::ReduceSum(kFloats, hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3])));
}

// Calls visit(d, values, values times the gains) for each vector of a row.
template <typename Visit>
HWY_INLINE void ForEachScaled(const SvmProblem& problem, const float* row, const Visit& visit) {
  const float* gains = problem.gains;
  ForEachVector(problem.width, [&](size_t d, auto access) HWY_ATTR {
    const Floats values = access.Load(row + d);
    visit(d, values, gains ? hn::Mul(values, access.Load(gains + d)) : values);
  });
}

HWY_INLINE float SquaredLength(const SvmProblem& problem, const float* row) {
  Floats sum = hn::Zero(kFloats);
  ForEachScaled(problem, row, [&](size_t, Floats values, Floats scaled) HWY_ATTR {
    sum = hn::MulAdd(values, scaled, sum);
  });
  return hn::ReduceSum(kFloats, sum);
}

// Fisher and Yates's shuffle, from a multiplicative congruential generator's high bits.
void Shuffle(int32_t* items, size_t count, uint32_t seed) {
  uint32_t bits = seed | 1;
  for (size_t left = count; left > 1; --left) {
    bits *= kShuffleMultiplier;
    const double share = static_cast<double>(bits) * 0x1p-32;
    std::swap(items[left - 1], items[static_cast<int32_t>(share * static_cast<int32_t>(left))]);
  }
}

ActiveSet SvmEpoch(const SvmProblem problem, const SvmState state, const ActiveSet active,
                   uint32_t seed) {
  Shuffle(active.rows, active.count, seed);
  const size_t width = problem.width;
  const Buffer<float> aligned(width, 0.0f);
  float* weights = std::copy_n(state.weights, width, aligned.data()) - width;
  float bias = state.weights[width];
  const float above = active.most > 0 ? active.most : kInfinity;
  const float below = active.least < 0 ? active.least : -kInfinity;

  const size_t lead = std::min(kNumbersAhead / (width + 1) + 1, kMaxRowsAhead);
  ActiveSet next{active.rows, 0, kInfinity, -kInfinity};
  for (size_t turn = 0; turn < active.count; ++turn) {
    const size_t i = static_cast<size_t>(active.rows[turn]);
    const size_t later = static_cast<size_t>(active.rows[std::min(turn + lead, active.count - 1)]);
    hwy::Prefetch(problem.costs + later);
    hwy::Prefetch(state.alphas + later);
    hwy::Prefetch(state.lengths + later);
    const float* row = problem.rows.Row(i);
    const float* ahead = problem.rows.Row(later);
    const float sign = std::copysign(1.0f, problem.costs[i]);
    const float cost = std::abs(problem.costs[i]);
    const float ceiling = problem.is_squared ? kInfinity : cost;
    const float ridge = problem.is_squared ? 0.5f / cost : 0.0f;
    const float alpha = state.alphas[i];
    const float score = problem.is_gram ? weights[i] : Dot(row, weights, width, ahead);
    float& length = state.lengths[i];
    if (length == 0) {
      length = 1 + (problem.is_gram ? row[i] : SquaredLength(problem, row));
      if (!(length < kLongestRow)) return {active.rows, 0, 0, 0};
    }

    const float gradient = sign * (score + bias) - 1 + ridge * alpha;
    if ((alpha == 0 && gradient > above) || (alpha == ceiling && gradient < below)) continue;
    std::swap(active.rows[next.count++], active.rows[turn]);

    const bool is_held = (alpha == 0 && gradient > 0) || (alpha == ceiling && gradient < 0);
    next.least = std::min(next.least, is_held ? 0.0f : gradient);
    next.most = std::max(next.most, is_held ? 0.0f : gradient);
    if (is_held) continue;

    // The reciprocal does not wait for the last row's update, as a division by it would.
    const float rate = 1 / (length + ridge);
    state.alphas[i] = std::min(std::max(alpha - gradient * rate, 0.0f), ceiling);
    const float step = sign * (state.alphas[i] - alpha);
    bias += step;
    ForEachScaled(problem, row, [&](size_t d, Floats, Floats scaled) HWY_ATTR {
      const Floats moved = hn::MulAdd(Splat(step), scaled, hn::Load(kFloats, weights + d));
      hn::Store(moved, kFloats, weights + d);
    });
  }
  std::copy_n(weights, width, state.weights);
  state.weights[width] = bias;
  return next;
}

void SvmScores(Matrix<const float> rows, const float* weights, float* scores) {
  const Buffer<float> aligned(rows.cols, 0.0f);
  std::copy_n(weights, rows.cols, aligned.data());
  for (size_t i = 0; i < rows.rows; ++i) {
    const float* ahead = rows.Row(std::min(i + 1, rows.rows - 1));
    scores[i] = Dot(rows.Row(i), aligned.data(), rows.cols, ahead) + weights[rows.cols];
  }
}

}  // namespace
}  // namespace hyperfeatures::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hyperfeatures {

ActiveSet SvmEpoch(Target target, const SvmProblem& problem, const SvmState& state,
                   const ActiveSet& active, uint32_t seed) {
  return ON_TARGET(target, SvmEpoch)(problem, state, active, seed);
}

void SvmScores(Target target, Matrix<const float> rows, const float* weights, float* scores) {
  ON_TARGET(target, SvmScores)(rows, weights, scores);
}

}  // namespace hyperfeatures
#endif
