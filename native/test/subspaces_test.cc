// The distance from a mixture of subspaces, and the windows that it is given, against their
// headers.

#include "core/subspaces.h"

#include <numeric>

#include "core/affine.h"
#include "core/cells.h"
#include "test/harness.h"

namespace hyperfeatures::test {
namespace {

double SquaredMahalanobis(const Subspaces& words, size_t word, const float* row) {
  const size_t length = words.means.cols;
  double total = 0;
  std::vector<double> along(kSubspaceRank);
  for (size_t d = 0; d < length; ++d) {
    const double residual = row[d] - words.means.Row(word)[d];
    total += words.precisions[word] * residual * residual;
    for (size_t axis = 0; axis < kSubspaceRank; ++axis) {
      along[axis] += residual * words.axes[(word * length + d) * kSubspaceRank + axis];
    }
  }
  for (const double value : along) total -= value * value;
  return std::max(total, 0.0);
}

void CheckDistances(Target target, size_t count, size_t length, size_t rows) {
  const Table means = Table::Random(count, length, 0, 1);
  const std::vector<float> axes = Uniform(count * length * kSubspaceRank, -0.2f, 0.2f);
  const std::vector<float> precisions = Uniform(count, 1, 3);
  const std::vector<float> log_determinants = Uniform(count, -2, 2);
  const Subspaces words{means.AsMatrix(), axes.data(), precisions.data(), log_determinants.data()};

  // The router passes a key on as it is, so a key is a score for each word.
  std::vector<float> identity(count * count);
  for (size_t word = 0; word < count; ++word) identity[word * (count + 1)] = 1;
  std::vector<float> router(PackedAffineSize(count, count));
  PackAffine({identity.data(), count, count}, std::vector<float>(count).data(), router.data());
  const Table keys = Table::Random(rows, count, -1, 1);
  const Table table = Table::Random(rows, length, 0, 1);
  std::vector<float> out = Unwritten(rows);
  SubspaceDistances(target, words, router.data(), keys.AsMatrix(), table.AsMatrix(), out.data());

  for (size_t row = 0; row < rows; ++row) {
    std::vector<size_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(),
                     [&](size_t a, size_t b) { return keys.At(row, a) > keys.At(row, b); });
    order.resize(std::min<size_t>(count, 3));
    const auto distance = [&](size_t word) {
      return SquaredMahalanobis(words, word, table.AsMatrix().Row(row));
    };
    const size_t best = *std::min_element(order.begin(), order.end(), [&](size_t a, size_t b) {
      return distance(a) + log_determinants[a] < distance(b) + log_determinants[b];
    });
    EXPECT_NEAR(out[row], distance(best) / static_cast<double>(length), 1e-5);
  }
}

TEST(SubspaceDistancesFollowTheirDefinition) {
  for (const size_t count : kSizes) {
    for (const size_t length : kSizes) CheckDistances(target, count, length, 1 + Below(14));
  }
}

TEST(WindowsReachTheLastCell) {
  for (const size_t depth : kSizes) {
    const Table cells = Table::Random(4, 5 * depth, 0, 1);
    const std::vector<int32_t> corners{7};
    std::vector<float> out = Unwritten(9 * depth);
    GatherWindows(target, cells.AsMatrix(), depth, 3, 0, corners.data(),
                  {out.data(), 1, out.size()});
    for (size_t at = 0; at < out.size(); ++at) {
      EXPECT(out[at] == cells.At(1 + at / (3 * depth), 2 * depth + at % (3 * depth)));
    }
  }
}

}  // namespace
}  // namespace hyperfeatures::test
