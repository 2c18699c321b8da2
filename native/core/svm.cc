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

// Rows come in random order, which the processor cannot foresee, so each product also asks for a
// row that is `ahead` in the order.
constexpr size_t kRowsAhead = 3;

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

ActiveSet SvmEpoch(const SvmProblem& problem, const SvmState& state, const ActiveSet& active) {
  const size_t width = problem.width;
  const Buffer<float> aligned(width, 0.0f);
  float* weights = std::copy_n(state.weights, width, aligned.data()) - width;
  float bias = state.weights[width];
  const float above = active.most > 0 ? active.most : kInfinity;
  const float below = active.least < 0 ? active.least : -kInfinity;

  ActiveSet next{active.rows, 0, kInfinity, -kInfinity};
  for (size_t turn = 0; turn < active.count; ++turn) {
    const size_t i = static_cast<size_t>(active.rows[turn]);
    const size_t later = std::min(turn + kRowsAhead, active.count - 1);
    const float* row = problem.rows.Row(i);
    const float* ahead = problem.rows.Row(static_cast<size_t>(active.rows[later]));
    const float sign = std::copysign(1.0f, problem.costs[i]);
    const float cost = std::abs(problem.costs[i]);
    const float ceiling = problem.is_squared ? kInfinity : cost;
    const float ridge = problem.is_squared ? 0.5f / cost : 0.0f;
    const float alpha = state.alphas[i];
    const float score = problem.is_gram ? weights[i] : Dot(row, weights, width, ahead);
    const float gradient = sign * (score + bias) - 1 + ridge * alpha;
    if ((alpha == 0 && gradient > above) || (alpha == ceiling && gradient < below)) continue;
    std::swap(active.rows[next.count++], active.rows[turn]);

    const bool is_held = (alpha == 0 && gradient > 0) || (alpha == ceiling && gradient < 0);
    next.least = std::min(next.least, is_held ? 0.0f : gradient);
    next.most = std::max(next.most, is_held ? 0.0f : gradient);
    if (is_held) continue;

    float& length = state.lengths[i];
    if (length == 0) length = 1 + (problem.is_gram ? row[i] : SquaredLength(problem, row));
    state.alphas[i] = std::clamp(alpha - gradient / (length + ridge), 0.0f, ceiling);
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

}  // namespace
}  // namespace hyperfeatures::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hyperfeatures {

ActiveSet SvmEpoch(Target target, const SvmProblem& problem, const SvmState& state,
                   const ActiveSet& active) {
  return ON_TARGET(target, SvmEpoch)(problem, state, active);
}

}  // namespace hyperfeatures
#endif
