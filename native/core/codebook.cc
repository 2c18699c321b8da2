#include "core/codebook.h"

#include <cmath>
#include <limits>
#include <vector>

#include "core/shortlists.h"

namespace hyperfeatures {
namespace {

void WriteMeanRow(Matrix<const float> rows, float* out) {
  std::vector<double> sums(rows.cols);
  for (size_t row = 0; row < rows.rows; ++row) {
    for (size_t d = 0; d < rows.cols; ++d) sums[d] += rows.Row(row)[d];
  }
  for (size_t d = 0; d < rows.cols; ++d) {
    out[d] = static_cast<float>(sums[d] / static_cast<double>(rows.rows));
  }
}

}  // namespace

void Tabulate(Target target, const Words& words, bool sparse, float* memory) {
  std::fill_n(memory, Tables<float>::Size(words), 0.0f);
  const Tables<float> tables(words, memory);
  if (!sparse) WriteMeanRow(words.means, tables.origin);

  const size_t count = words.means.rows;
  const size_t dimensions = words.means.cols;
  for (size_t word = 0; word < count; ++word) {
    float* definition = tables.definitions.Row(word);
    std::copy_n(words.means.Row(word), dimensions, definition);
    if (words.precisions) {
      std::copy_n(words.precisions + word * dimensions, dimensions,
                  definition + Padded(dimensions));
    }

    float* weights = tables.weights.Weight(0, word);
    double distance = 0;
    double linear = 0;
    double quadratic = 0;
    for (size_t d = 0; d < dimensions; ++d) {
      const double offset = static_cast<double>(words.means.Row(word)[d]) - tables.origin[d];
      const double precision = words.precisions ? words.precisions[word * dimensions + d] : 1.0;
      const double slope = precision * offset;
      weights[d * kMaxLanes] = static_cast<float>(slope);
      distance += slope * offset;
      linear += slope * slope;
      if (!words.precisions) continue;
      weights[(dimensions + d) * kMaxLanes] = static_cast<float>(-precision / 2);
      quadratic += precision * precision / 4;
    }
    const double bias = (words.constants ? words.constants[word] : 0.0) - distance / 2;
    *tables.weights.Bias(word) = static_cast<float>(bias);
    const auto record = [&](size_t bound, double length) {
      tables.lengths.Row(bound)[word] = static_cast<float>(length);
      tables.bounds[bound] = std::max(tables.bounds[bound], static_cast<float>(length));
    };
    record(tables.kLinear, std::sqrt(linear));
    record(tables.kQuadratic, std::sqrt(quadratic));
    record(tables.kBias, std::abs(bias));
  }

  // The padding scores below every word, so that scans need no special last vector.
  std::fill(tables.weights.Bias(count), tables.weights.Bias(Padded(count)),
            -std::numeric_limits<float>::infinity());
  if (!sparse) TabulateBytes(target, words, tables);
}

}  // namespace hyperfeatures
