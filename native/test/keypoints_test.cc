// The kernels that find and match keypoints, against their headers.

#include <bitset>

#include "core/hamming.h"
#include "core/scale_space.h"
#include "test/harness.h"

namespace hyperfeatures::test {
namespace {

double PixelAt(const Table& image, double y, double x) {
  const auto inside = [](double at, size_t length) {
    return static_cast<size_t>(std::clamp(at, 0.0, static_cast<double>(length - 1)));
  };
  return image.At(inside(y, image.AsMatrix().rows), inside(x, image.AsMatrix().cols));
}

TEST(BlurRepeatsTheBorder) {
  const std::vector<float> weights = Uniform(4, 0, 0.3f);
  const auto weight = [&](int tap) { return double{weights[static_cast<size_t>(std::abs(tap))]}; };
  for (const size_t cols : kSizes) {
    const size_t rows = 1 + Below(9);
    const Table image = Table::Random(rows, cols, 0, 1);
    std::vector<float> out = Unwritten(rows * cols);
    Blur(target, image.AsMatrix(), weights.data(), weights.size(), out.data());
    for (size_t at = 0; at < out.size(); ++at) {
      const double y = static_cast<double>(at / cols);
      const double x = static_cast<double>(at % cols);
      double wanted = 0;
      for (int i = -3; i <= 3; ++i) {
        for (int j = -3; j <= 3; ++j)
          wanted += weight(i) * weight(j) * PixelAt(image, y + i, x + j);
      }
      EXPECT_NEAR(out[at], wanted, 1e-5);
    }
  }
}

TEST(ExtremaAreThePlantedOnes) {
  const size_t height = 5;
  for (const size_t width : {size_t{7}, size_t{17}, size_t{67}}) {
    const size_t area = height * width;
    std::vector<float> layers(4 * area);
    // A step between the middle two layers is a spike in the middle difference.
    const auto plant = [&](size_t y, size_t x, float value) {
      layers[2 * area + y * width + x] = layers[3 * area + y * width + x] = value;
      return static_cast<int32_t>(area + y * width + x);
    };
    const std::vector<int32_t> wanted{plant(1, 1, 2), plant(3, width - 2, -2)};
    plant(1, width - 1, 9);  // On the border.
    plant(1, 3, 0.5f);       // Too faint.
    plant(3, 1, 2);          // A tie.
    plant(3, 2, 2);
    for (const size_t capacity : {size_t{1}, size_t{9}}) {
      std::vector<int32_t> out(capacity);
      const size_t count =
          FindExtrema(target, {layers.data(), 4, area}, width, 1, out.data(), capacity);
      EXPECT(count == std::min(capacity, wanted.size()));
      for (size_t at = 0; at < count; ++at) EXPECT(out[at] == wanted[at]);
    }
  }
}

TEST(GridsAreBilinear) {
  const size_t side = 5;
  for (const size_t cols : kSizes) {
    const Table image = Table::Random(9, cols, 0, 1);
    const Table grids = Table::Random(20, 3, -3, 9);
    std::vector<float> out = Unwritten(20 * side * side);
    SampleGrids(target, image.AsMatrix(), grids.AsMatrix(), side, out.data());
    for (size_t at = 0; at < out.size(); ++at) {
      const size_t grid = at / (side * side);
      const double x = grids.At(grid, 0) + grids.At(grid, 2) * static_cast<double>(at % side);
      const double y =
          grids.At(grid, 1) + grids.At(grid, 2) * static_cast<double>(at / side % side);
      double wanted = 0;
      for (const double row : {std::floor(y), std::floor(y) + 1}) {
        for (const double col : {std::floor(x), std::floor(x) + 1}) {
          wanted += (1 - std::abs(row - y)) * (1 - std::abs(col - x)) * PixelAt(image, row, col);
        }
      }
      EXPECT_NEAR(out[at], wanted, 1e-4);
    }
    const Table wild(2, 3, {NAN, 1, 1, 1, 1, INFINITY});
    SampleGrids(target, image.AsMatrix(), wild.AsMatrix(), side, out.data());
    for (const float value : out) EXPECT(std::isfinite(value));
  }
}

TEST(CodesMatchWithinTheirScans) {
  const size_t rows = 40;
  std::vector<int32_t> codes(2 * rows);
  for (int32_t& half : codes) half = static_cast<int32_t>(Generator()());
  const std::vector<int32_t> scans{3, 0, 40, 7, 40, 40, 5, 10, 25};
  std::vector<int32_t> wanted;
  for (size_t scan = 0; scan < scans.size(); scan += 3) {
    for (int32_t entry = scans[scan + 1]; entry < scans[scan + 2]; ++entry) {
      int32_t distance = 0;
      for (const int half : {0, 1}) {
        const int32_t bits = codes.data()[2 * scans[scan] + half] ^ codes.data()[2 * entry + half];
        distance += static_cast<int32_t>(std::bitset<32>(static_cast<uint32_t>(bits)).count());
      }
      if (distance <= 31) wanted.insert(wanted.end(), {scans[scan], entry, distance});
    }
  }
  for (const size_t room : {size_t{2}, wanted.size() / 3}) {
    std::vector<int32_t> out(3 * room);
    const Matrix<const int32_t> all{codes.data(), rows, 2};
    EXPECT(MatchCodes(target, all, all, {scans.data(), 3, 3}, 31, {out.data(), room, 3}) == room);
    EXPECT(std::equal(out.begin(), out.end(), wanted.begin()));
  }
}

}  // namespace
}  // namespace hyperfeatures::test
