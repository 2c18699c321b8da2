// The SVM's epochs must close the duality gap, which only the optimum does.

#include "core/svm.h"

#include <numeric>

#include "test/harness.h"

namespace hyperfeatures::test {
namespace {

void ExpectNoGap(Target target, size_t count, size_t cols, bool is_squared) {
  const Table rows = Table::Random(count, cols, -1, 1);
  const std::vector<float> gains = Uniform(cols, 0.5f, 2);
  std::vector<float> costs = Uniform(count, 0.05f, 0.2f);
  for (float& cost : costs) cost *= Below(2) ? 1.0f : -1.0f;
  std::vector<float> weights(cols + 1);
  std::vector<float> alphas(count);
  std::vector<float> lengths(count);
  std::vector<int32_t> order(count);
  std::iota(order.begin(), order.end(), 0);

  const SvmProblem problem{rows.AsMatrix(), false, is_squared, gains.data(), cols, costs.data()};
  const SvmState state{weights.data(), alphas.data(), lengths.data()};
  for (size_t restart = 0; restart < 30; ++restart) {
    ActiveSet active{order.data(), count, 0, 0};
    for (size_t epoch = 0; epoch < 10; ++epoch) {
      active = SvmEpoch(target, problem, state, active, static_cast<uint32_t>(Generator()()));
    }
  }
  std::vector<float> scores = Unwritten(count);
  SvmScores(target, rows.AsMatrix(), weights.data(), scores.data());

  double gap = weights[cols] * weights[cols];
  for (size_t d = 0; d < cols; ++d) gap += weights[d] * weights[d] / gains[d];
  for (size_t i = 0; i < count; ++i) {
    double score = weights[cols];
    for (size_t d = 0; d < cols; ++d) score += weights[d] * rows.At(i, d);
    EXPECT_NEAR(scores[i], score, 1e-5);
    const double cost = std::abs(costs[i]);
    const double slack = std::max(0.0, 1 - std::copysign(1.0, costs[i]) * score);
    gap += cost * (is_squared ? slack * slack : slack) - alphas[i];
    if (is_squared) gap += alphas[i] * alphas[i] / (4 * cost);
  }
  EXPECT_NEAR(gap, 0, 2e-3);
}

TEST(SvmEpochsReachTheOptimum) {
  for (const size_t count : kSizes) {
    for (const size_t cols : kSizes) {
      ExpectNoGap(target, count, cols, false);
      ExpectNoGap(target, count, cols, true);
    }
  }
}

}  // namespace
}  // namespace hyperfeatures::test
