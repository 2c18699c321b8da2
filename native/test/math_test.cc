// The error bounds that simd/math-inl.h states.

#include "test/harness.h"

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "test/math_test.cc"
#include "hwy/foreach_target.h"

#include "simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hyperfeatures::HWY_NAMESPACE {
namespace {

void ExpOfEach(const float* x, size_t count, float* out) {
  ForEachVector(count, [&](size_t at, auto access)
                           HWY_ATTR { access.Store(Exp(access.Load(x + at)), out + at); });
}

// Writes the logarithm, the digamma and the log-gamma of each x.
void GammasOfEach(const float* x, size_t count, float* logs, float* digammas, float* log_gammas) {
  ForEachVector(count, [&](size_t at, auto access) HWY_ATTR {
    access.Store(Log(access.Load(x + at)), logs + at);
    access.Store(Digamma(access.Load(x + at)), digammas + at);
    access.Store(LogGamma(access.Load(x + at)), log_gammas + at);
  });
}

void AngleOfEach(const float* y, const float* x, size_t count, float* out) {
  ForEachVector(count, [&](size_t at, auto access) HWY_ATTR {
    access.Store(AngleInEighths(access.Load(y + at), access.Load(x + at)), out + at);
  });
}

}  // namespace
}  // namespace hyperfeatures::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hyperfeatures::test {
namespace {

constexpr size_t kPoints = 200'001;

// Evenly spaced, with both ends.
std::vector<float> Sweep(double low, double high) {
  std::vector<float> points(kPoints);
  for (size_t at = 0; at < kPoints; ++at) {
    points[at] = static_cast<float>(low + (high - low) * static_cast<double>(at) / (kPoints - 1));
  }
  return points;
}

std::vector<float> Exps(Target target, const std::vector<float>& x) {
  std::vector<float> out = Unwritten(x.size());
  ON_TARGET(target, ExpOfEach)(x.data(), x.size(), out.data());
  return out;
}

std::vector<float> Angles(Target target, const std::vector<float>& y, const std::vector<float>& x) {
  std::vector<float> out = Unwritten(x.size());
  ON_TARGET(target, AngleOfEach)(y.data(), x.data(), x.size(), out.data());
  return out;
}

TEST(ExpKeepsItsBound) {
  for (const std::vector<float>& x : {Sweep(-87, 88), Sweep(-1, 1)}) {
    const std::vector<float> found = Exps(target, x);
    for (size_t at = 0; at < x.size(); ++at) {
      EXPECT_NEAR(found[at] / std::exp(double{x[at]}), 1, 4e-7);
    }
  }
}

TEST(ExpMakesNoSubnormal) {
  for (const float found : Exps(target, {-87.5f, -104, -1e30f, -INFINITY})) {
    EXPECT_NEAR(found / std::exp(-87.0), 1, 4e-7);
  }
}

TEST(LogAndGammasKeepTheirBounds) {
  for (std::vector<float> x : {Sweep(-9, 9), Sweep(-1, 1)}) {
    for (float& value : x) value = std::pow(10.0f, value);
    std::vector<float> logs = Unwritten(kPoints);
    std::vector<float> digammas = logs;
    std::vector<float> log_gammas = logs;
    ON_TARGET(target, GammasOfEach)
    (x.data(), kPoints, logs.data(), digammas.data(), log_gammas.data());
    for (size_t at = 0; at < kPoints; ++at) {
      const auto expect = [](double found, double wanted, double bound) {
        EXPECT_NEAR(found, wanted, bound * std::max(1.0, std::abs(wanted)));
      };
      expect(logs[at], std::log(double{x[at]}), 2e-7);
      expect(digammas[at], TrueDigamma(x[at]), 2e-6);
      expect(log_gammas[at], std::lgamma(double{x[at]}), 3e-6);
    }
  }
}

TEST(AngleKeepsItsBound) {
  const std::vector<float> radians = Sweep(0, 2 * kPi);
  for (const float radius : {1e-12f, 1.0f, 65535.0f}) {
    std::vector<float> y(kPoints);
    std::vector<float> x(kPoints);
    for (size_t at = 0; at < kPoints; ++at) {
      y[at] = radius * std::sin(radians[at]);
      x[at] = radius * std::cos(radians[at]);
    }
    const std::vector<float> found = Angles(target, y, x);
    for (size_t at = 0; at < kPoints; ++at) {
      const double wanted = std::atan2(double{y[at]}, double{x[at]}) * 4 / kPi;
      EXPECT(found[at] >= 0 && found[at] <= 8);
      EXPECT_NEAR(std::remainder(found[at] - wanted, 8), 0, 2e-5);
    }
  }
}

TEST(AngleIsExactOnTheAxes) {
  const std::vector<float> found = Angles(target, {0, 0, 1, 0, -1}, {0, 1, 0, -1, 0});
  EXPECT((found == std::vector<float>{0, 0, 2, 4, 6}));
}

}  // namespace
}  // namespace hyperfeatures::test
#endif
