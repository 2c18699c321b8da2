// Runs the tests, and prints a line of TAP for each:
//   core_test [TARGETS]
// TARGETS, such as "avx2,sse2", is what dispatch must find on this CPU.

#include "test/harness.h"

#include <cstdio>
#include <functional>
#include <utility>

namespace hyperfeatures::test {
namespace {

std::vector<std::pair<std::string, void (*)(Target)>>& Tests() {
  static std::vector<std::pair<std::string, void (*)(Target)>> tests;
  return tests;
}

std::string SupportedNames() {
  std::string names;
  for (const Target target : SupportedTargets()) {
    names += (names.empty() ? "" : ",") + std::string(TargetName(target));
  }
  return names;
}

int RunAll(const char* expected_targets) {
  int count = 0;
  int failures = 0;
  const auto run = [&](const std::string& name, const std::function<void()>& body) {
    Generator().seed(1);
    try {
      body();
      std::printf("ok %d - %s\n", ++count, name.c_str());
    } catch (const std::exception& error) {
      ++failures;
      std::printf("not ok %d - %s: %s\n", ++count, name.c_str(), error.what());
    }
    std::fflush(stdout);
  };

  if (expected_targets) {
    run("Dispatch finds " + SupportedNames(),
        [&] { EXPECT(SupportedNames() == expected_targets); });
  }
  for (const auto& test : Tests()) {
    for (const Target target : SupportedTargets()) {
      run(test.first + " on " + TargetName(target), [&] { test.second(target); });
    }
  }
  std::printf("1..%d\n", count);
  return failures == 0 ? 0 : 1;
}

}  // namespace

bool Register(const char* name, void (*run)(Target)) {
  Tests().emplace_back(name, run);
  return true;
}

void Fail(const char* file, int line, const char* what) {
  throw std::runtime_error(std::string(file) + ":" + std::to_string(line) + ": expected " + what);
}

void FailNear(const char* file, int line, double found, double wanted, double bound) {
  char what[100];
  std::snprintf(what, sizeof what, "%.9g within %.3g, found %.9g", wanted, bound, found);
  Fail(file, line, what);
}

std::mt19937& Generator() {
  static std::mt19937 generator;
  return generator;
}

Table::Table(size_t rows, size_t cols, std::vector<float> values)
    : rows_(rows), cols_(cols), values_(std::move(values)), offsets_(rows + 1) {
  for (size_t row = 0; row < rows; ++row) {
    for (size_t col = 0; col < cols; ++col) {
      if (At(row, col) == 0) continue;
      entries_.push_back(values_[row * cols + col]);
      indices_.push_back(static_cast<int32_t>(col));
    }
    offsets_[row + 1] = static_cast<int32_t>(entries_.size());
  }
  entries_.shrink_to_fit();
  indices_.shrink_to_fit();
}

Table Table::Random(size_t rows, size_t cols, float low, float high, size_t rarity) {
  std::vector<float> values = Uniform(rows * cols, low, high);
  for (float& value : values) {
    if (Below(rarity) != 0) value = 0;
  }
  return {rows, cols, std::move(values)};
}

Rows Table::AsRows(bool sparse) const {
  if (!sparse) return {values_.data(), rows_, cols_};
  return {entries_.data(), rows_, cols_, offsets_.data(), indices_.data()};
}

SparseResult::SparseResult(size_t rows, size_t cols)
    : cols_(cols),
      entries_(Unwritten(SparseOutput::Capacity(rows, cols))),
      indices_(entries_.size(), -1),
      offsets_(rows + 1, -1) {}

std::vector<double> SparseResult::Row(size_t row) const {
  EXPECT(offsets_[0] == 0 && offsets_[row] <= offsets_[row + 1]);
  std::vector<double> values(cols_);
  int32_t previous = -1;
  for (int32_t entry = offsets_[row]; entry < offsets_[row + 1]; ++entry) {
    const int32_t col = indices_.at(static_cast<size_t>(entry));
    EXPECT(col > previous);
    values.at(static_cast<size_t>(col)) = entries_[static_cast<size_t>(entry)];
    previous = col;
  }
  return values;
}

}  // namespace hyperfeatures::test

int main(int count, char** arguments) {
  return hyperfeatures::test::RunAll(count > 1 ? arguments[1] : nullptr);
}
