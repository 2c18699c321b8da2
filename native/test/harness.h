// A small harness. Every test runs once on each target that the CPU has.
//
// Arguments live in std::vectors of exactly their size, so that AddressSanitizer sees a kernel
// that reads or writes one element too many.

#ifndef HYPERFEATURES_TEST_HARNESS_H_
#define HYPERFEATURES_TEST_HARNESS_H_

#include <cmath>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/matrix.h"
#include "simd/target.h"

namespace hyperfeatures::test {

bool Register(const char* name, void (*run)(Target));

// Defines a test, whose body sees the `target` to run on.
#define TEST(name)                                      \
  void name(Target target);                             \
  const bool name##Registered = Register(#name, &name); \
  void name(Target target)

// Ends the test, which fails.
[[noreturn]] void Fail(const char* file, int line, const char* what);
[[noreturn]] void FailNear(const char* file, int line, double found, double wanted, double bound);

#define EXPECT(condition) ((condition) ? void() : Fail(__FILE__, __LINE__, #condition))

// NaN is near nothing.
inline void ExpectNear(const char* file, int line, double found, double wanted, double bound) {
  if (!(std::abs(found - wanted) <= bound)) FailNear(file, line, found, wanted, bound);
}

#define EXPECT_NEAR(found, wanted, bound) ExpectNear(__FILE__, __LINE__, found, wanted, bound)

// On both sides of every vector width, tile and block.
constexpr size_t kSizes[] = {1, 3, 8, 17, 49, 67};

constexpr double kPi = 3.14159265358979323846;

// The slope of the standard library's log-gamma.
inline double TrueDigamma(double x) {
  const double step = 1e-4 * x;
  return (std::lgamma(x + step) - std::lgamma(x - step)) / (2 * step);
}

// Seeded anew for each test.
std::mt19937& Generator();

inline size_t Below(size_t limit) { return Generator()() % limit; }

inline std::vector<float> Uniform(size_t count, float low, float high) {
  std::vector<float> values(count);
  for (float& value : values) value = low + (high - low) * static_cast<float>(Below(65536)) / 65536;
  return values;
}

// An output that shows any element which a kernel leaves unwritten.
inline std::vector<float> Unwritten(size_t count) { return std::vector<float>(count, NAN); }

// A matrix that can be passed to a kernel as dense rows or as sparse ones.
class Table {
 public:
  Table(size_t rows, size_t cols, std::vector<float> values);

  // Values from `low` to `high`, of which about one in `rarity` is kept and the rest are zero.
  static Table Random(size_t rows, size_t cols, float low, float high, size_t rarity = 1);

  double At(size_t row, size_t col) const { return values_[row * cols_ + col]; }
  Matrix<const float> AsMatrix() const { return {values_.data(), rows_, cols_}; }
  Rows AsRows(bool sparse) const;

 private:
  size_t rows_;
  size_t cols_;
  std::vector<float> values_;
  std::vector<float> entries_;
  std::vector<int32_t> indices_;
  std::vector<int32_t> offsets_;
};

// Room for a kernel's sparse output.
class SparseResult {
 public:
  SparseResult(size_t rows, size_t cols);

  SparseOutput Output() { return {entries_.data(), indices_.data(), offsets_.data()}; }

  // A row, spread out. The test fails unless its columns ascend.
  std::vector<double> Row(size_t row) const;

 private:
  size_t cols_;
  std::vector<float> entries_;
  std::vector<int32_t> indices_;
  std::vector<int32_t> offsets_;
};

}  // namespace hyperfeatures::test

#endif  // HYPERFEATURES_TEST_HARNESS_H_
