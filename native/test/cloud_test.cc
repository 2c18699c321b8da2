// PHOG, the latent search and the exponential, against the definitions in their headers.

#include <algorithm>

#include "core/elementwise.h"
#include "core/latent_search.h"
#include "core/phog.h"
#include "test/harness.h"

namespace hyperfeatures::test {
namespace {

std::vector<double> PhogOf(const Table& layer, size_t left, size_t top, size_t side) {
  const size_t last_row = layer.AsMatrix().rows - 1;
  const size_t last_col = layer.AsMatrix().cols - 1;
  const auto cell_of = [&](size_t at) {
    return size_t{at >= side / 4} + size_t{at >= side / 2} + size_t{at >= side - side / 4};
  };
  std::vector<double> sums(kPhogLength);
  for (size_t y = top; y < top + side; ++y) {
    for (size_t x = left; x < left + side; ++x) {
      const double dx = layer.At(y, std::min(x + 1, last_col)) - layer.At(y, x > 0 ? x - 1 : 0);
      const double dy = layer.At(std::min(y + 1, last_row), x) - layer.At(y > 0 ? y - 1 : 0, x);
      const double eighths = std::atan2(dy, dx) * 4 / kPi + 8;
      const auto bin = static_cast<size_t>(eighths);
      const double share = eighths - std::floor(eighths);
      const size_t row = cell_of(y - top);
      const size_t col = cell_of(x - left);
      for (const size_t cell : {size_t{0}, 1 + row / 2 * 2 + col / 2, 5 + row * 4 + col}) {
        sums[8 * cell + bin % 8] += std::hypot(dx, dy) * (1 - share);
        sums[8 * cell + (bin + 1) % 8] += std::hypot(dx, dy) * share;
      }
    }
  }
  double squares = 0;
  for (const double sum : sums) squares += sum * sum;
  for (double& sum : sums) sum /= std::sqrt(squares);
  return sums;
}

TEST(PhogSumsVotesOverThreeLevels) {
  for (const size_t side : {size_t{4}, size_t{7}, size_t{30}}) {
    for (const size_t stride : {size_t{1}, size_t{10}, size_t{33}}) {
      const PatchGrid grid{Below(3), Below(3), stride, 1 + Below(4), 1 + Below(3)};
      const Table layer = Table::Random(grid.top + (grid.rows - 1) * stride + side,
                                        grid.left + (grid.columns - 1) * stride + side, 0, 1);
      std::vector<float> out = Unwritten(grid.rows * grid.columns * kPhogLength);
      DensePhog(target, layer.AsMatrix(), grid, {side, 0, false}, out.data());
      for (size_t patch = 0; patch < grid.rows * grid.columns; ++patch) {
        const std::vector<double> wanted = PhogOf(layer, grid.left + patch % grid.columns * stride,
                                                  grid.top + patch / grid.columns * stride, side);
        for (size_t d = 0; d < kPhogLength; ++d) {
          EXPECT_NEAR(out[patch * kPhogLength + d], wanted[d], 1e-4);
        }
      }
    }
  }
}

// Small integers make the arithmetic exact, and ties common.
Table WholeNumbers(size_t rows, size_t cols, float offset) {
  std::vector<float> values(rows * cols);
  for (float& value : values) value = offset + static_cast<float>(Below(3));
  return {rows, cols, values};
}

// Windows whose ends never fall, but which may be empty.
std::vector<int32_t> Windows(size_t count, size_t items) {
  std::vector<int32_t> bounds(2 * count);
  for (size_t at = 0; at < bounds.size(); ++at) {
    const size_t last = at < 2 ? at * Below(4) : static_cast<size_t>(bounds[at - 2]);
    bounds[at] = static_cast<int32_t>(std::min(last + Below(3), items));
  }
  return bounds;
}

double Distance(const Table& nodes, int32_t node, const Table& anchors, size_t anchor) {
  double total = 0;
  for (size_t d = 0; d < nodes.AsMatrix().cols; ++d) {
    const double value = node < 0 ? 0 : nodes.At(static_cast<size_t>(node), d);
    total += (value - anchors.At(anchor, d)) * (value - anchors.At(anchor, d));
  }
  return total;
}

// The first of the nearest nodes in a root's rectangle, or -1.
int32_t Choice(const Rectangles& view, size_t root, const Table& nodes, const Table& anchors,
               size_t anchor) {
  if (root >= view.roots.End()) return -1;
  const int32_t* across = view.across + 2 * (root % view.roots.columns);
  const int32_t* down = view.down + 2 * (root / view.roots.columns);
  int32_t best = -1;
  for (int32_t y = down[0]; y < down[1]; ++y) {
    for (int32_t x = across[0]; x < across[1]; ++x) {
      const int32_t node =
          static_cast<int32_t>(view.nodes.first) + y * static_cast<int32_t>(view.nodes.columns) + x;
      if (best < 0 ||
          Distance(nodes, node, anchors, anchor) < Distance(nodes, best, anchors, anchor)) {
        best = node;
      }
    }
  }
  return best;
}

// The roots of one grid look into a second, whose own nodes have no candidates.
void CheckSearch(Target target, size_t cols, size_t models, size_t each, float offset) {
  const NodeBlock first{0, 1 + Below(7), 1 + Below(5)};
  const NodeBlock second{first.End(), 1 + Below(9), 1 + Below(7)};
  const size_t count = second.End();
  const std::vector<int32_t> across = Windows(first.columns, second.columns);
  const std::vector<int32_t> down = Windows(first.rows, second.rows);
  const Rectangles view{first, second, across.data(), down.data()};
  const Table nodes = WholeNumbers(count, cols, offset);
  const Table roots = WholeNumbers(models, cols, offset);
  const Table parts = WholeNumbers(models * each, cols, offset);
  const Clouds clouds{nodes.AsMatrix(), {{{view}, {}}}};
  const Anchors anchors{roots.AsMatrix(), {parts.AsMatrix()}};

  std::vector<float> searched = Unwritten(count * models * each);
  std::vector<int32_t> chosen(searched.size(), -2);
  SearchClouds(target, clouds, anchors, {{searched.data(), count, models * each}, {chosen.data()}});
  for (size_t at = 0; at < searched.size(); ++at) {
    const size_t root = at / (models * each);
    const size_t anchor = at % (models * each);
    EXPECT(chosen[at] == Choice(view, root, nodes, parts, anchor));
    const double own = Distance(nodes, static_cast<int32_t>(root), roots, anchor / each);
    EXPECT_NEAR(searched[at], own + Distance(nodes, chosen[at], parts, anchor), 0);
  }

  std::vector<int32_t> of_roots;
  std::vector<int32_t> of_models;
  for (size_t pair = 0; pair < count * models; ++pair) {
    of_roots.push_back(static_cast<int32_t>(pair / models));
    of_models.push_back(static_cast<int32_t>(pair % models));
  }
  std::vector<float> scanned = Unwritten(searched.size());
  std::vector<int32_t> picked(searched.size(), -2);
  ScanClouds(target, clouds, anchors, of_roots.data(), of_models.data(),
             {{scanned.data(), count * models, each}, {picked.data()}});
  EXPECT(scanned == searched && picked == chosen);
}

TEST(SearchAndScanFindTheFirstNearestCandidate) {
  for (const size_t cols : kSizes) {
    for (const size_t models : kSizes) {
      CheckSearch(target, cols, models, 1 + Below(3), Below(2) == 0 ? 0.0f : 100.0f);
    }
  }
}

TEST(ExponentiateScalesAndStopsAtTheEnd) {
  for (const size_t count : kSizes) {
    const std::vector<float> given = Uniform(count, 0, 10);
    std::vector<float> values = given;
    Exponentiate(target, values.data(), count, -2);
    for (size_t at = 0; at < count; ++at) {
      EXPECT_NEAR(values[at] / std::exp(-2.0 * given[at]), 1, 1e-6);
    }
  }
}

}  // namespace
}  // namespace hyperfeatures::test
