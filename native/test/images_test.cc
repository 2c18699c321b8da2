// The kernels on images, against the definitions in their headers.

#include "core/pyramid.h"
#include "core/sift.h"
#include "test/harness.h"

namespace hyperfeatures::test {
namespace {

double Real(size_t count) { return static_cast<double>(count); }

template <typename T>
void CheckLuma(Target target, float white, float opaque) {
  for (size_t channels = 1; channels <= 4; ++channels) {
    for (const size_t width : kSizes) {
      const bool has_alpha = channels % 2 == 0;
      std::vector<T> pixels(3 * width * channels);
      for (size_t at = 0; at < pixels.size(); ++at) {
        const bool is_alpha = has_alpha && at % channels == channels - 1;
        pixels[at] = static_cast<T>(Uniform(1, 0, is_alpha ? opaque : white)[0]);
      }
      std::vector<float> out = Unwritten(3 * width);
      MixChannels(target, pixels.data(), channels, {1, 0.587f, 0.114f, white, opaque},
                  {out.data(), 3, width});

      for (size_t index = 0; index < out.size(); ++index) {
        const T* pixel = &pixels[index * channels];
        const double grey =
            channels < 3 ? pixel[0] : 0.299 * pixel[0] + 0.587 * pixel[1] + 0.114 * pixel[2];
        const double alpha = has_alpha ? pixel[channels - 1] / double{opaque} : 1;
        EXPECT_NEAR(out[index], alpha * grey / white + (1 - alpha), 1e-6);
      }
    }
  }
}

TEST(LumaWeighsColoursOverWhite) {
  CheckLuma<uint8_t>(target, 255, 255);
  CheckLuma<uint16_t>(target, 4095, 65535);
  CheckLuma<float>(target, 1, 1);
}

// The share of output pixel `to` that source pixel `from` covers, along one axis.
double Overlap(size_t from, size_t sources, size_t to, size_t outputs) {
  const double scale = Real(sources) / Real(outputs);
  const double begin = std::max(Real(from), Real(to) * scale);
  const double end = std::min(Real(from + 1), Real(to + 1) * scale);
  return std::max(end - begin, 0.0) / scale;
}

void CheckShrink(Target target, size_t height, size_t width, size_t rows, size_t cols) {
  const Table source = Table::Random(height, width, 0, 1);
  std::vector<float> out = Unwritten(rows * cols);
  Shrink(target, source.AsMatrix(), 0, rows, {out.data(), rows, cols});

  for (size_t index = 0; index < out.size(); ++index) {
    double mean = 0;
    for (size_t y = 0; y < height; ++y) {
      const double share = Overlap(y, height, index / cols, rows);
      for (size_t x = 0; share > 0 && x < width; ++x) {
        mean += share * Overlap(x, width, index % cols, cols) * source.At(y, x);
      }
    }
    EXPECT_NEAR(out[index], mean, 1e-5);
  }
}

TEST(ShrinkAveragesAreas) {
  for (const size_t height : kSizes) {
    for (const size_t width : kSizes) {
      CheckShrink(target, height, width, height, width);
      CheckShrink(target, height, width, 1, 1);
      CheckShrink(target, height, width, 1 + Below(height), 1 + Below(width));
    }
  }
}

double Triangle(double distance) { return std::max(1 - std::abs(distance), 0.0); }

// Adds the votes of every pixel for the cell that is centred on (centre_x, centre_y).
void AddCell(const Table& layer, double centre_x, double centre_y, double size, double* bins) {
  const size_t height = layer.AsMatrix().rows;
  const size_t width = layer.AsMatrix().cols;
  for (size_t y = 0; y < height; ++y) {
    const double down = Triangle((Real(y) + 0.5 - centre_y) / size) / size;
    for (size_t x = 0; down > 0 && x < width; ++x) {
      const double across = Triangle((Real(x) + 0.5 - centre_x) / size) / size;
      if (across == 0) continue;
      const double dx = layer.At(y, std::min(x + 1, width - 1)) - layer.At(y, x > 0 ? x - 1 : 0);
      const double dy = layer.At(std::min(y + 1, height - 1), x) - layer.At(y > 0 ? y - 1 : 0, x);
      const double vote = across * down * std::hypot(dx, dy) / 2;
      const double angle = std::atan2(dy, dx) * 4 / kPi;
      for (size_t bin = 0; bin < kOrientations; ++bin) {
        bins[bin] += vote * Triangle(std::remainder(angle - Real(bin), 8));
      }
    }
  }
}

// Scales values to unit length, and returns the length that they had.
double Normalise(std::vector<double>& values) {
  double squares = 0;
  for (const double value : values) squares += value * value;
  for (double& value : values) value /= std::sqrt(squares);
  return std::sqrt(squares);
}

std::vector<double> Describe(const Table& layer, size_t left, size_t top,
                             const SiftOptions& options) {
  const double size = Real(options.cell_size);
  std::vector<double> values(kSiftLength);
  for (size_t cell = 0; cell < kSiftCells * kSiftCells; ++cell) {
    // From the patch's centre, in cells.
    const double x = Real(cell % kSiftCells) - 1.5;
    const double y = Real(cell / kSiftCells) - 1.5;
    double* bins = &values[cell * kOrientations];
    AddCell(layer, Real(left) + (x + 2) * size, Real(top) + (y + 2) * size, size, bins);
    const double window = std::exp(-(x * x + y * y) / 8);
    for (size_t bin = 0; bin < kOrientations; ++bin) bins[bin] *= window;
  }
  const double length = Normalise(values);
  for (double& value : values) {
    value = options.root ? std::sqrt(std::min(value, 0.2)) : std::min(value, 0.2);
  }
  Normalise(values);
  for (double& value : values) value *= length / std::hypot(length, options.epsilon);
  return values;
}

void CheckSift(Target target, const PatchGrid& grid, const SiftOptions& options, size_t spare) {
  const size_t side = kSiftCells * options.cell_size;
  const Table layer =
      Table::Random(grid.top + (grid.rows - 1) * grid.stride + side + spare,
                    grid.left + (grid.columns - 1) * grid.stride + side + spare, 0, 1);
  std::vector<float> out = Unwritten(grid.rows * grid.columns * kSiftLength);
  DenseSift(target, layer.AsMatrix(), grid, options, out.data());

  // A root magnifies the error of a bin that is nearly empty, so those are compared as squares.
  const double power = options.root ? 2 : 1;
  for (size_t patch = 0; patch < grid.rows * grid.columns; ++patch) {
    const std::vector<double> wanted =
        Describe(layer, grid.left + patch % grid.columns * grid.stride,
                 grid.top + patch / grid.columns * grid.stride, options);
    for (size_t bin = 0; bin < kSiftLength; ++bin) {
      const double found = out[patch * kSiftLength + bin];
      EXPECT_NEAR(std::pow(found, power), std::pow(wanted[bin], power), 2e-5);
    }
  }
}

TEST(SiftFollowsItsDefinition) {
  for (const size_t cell_size : {1u, 2u, 3u, 4u, 5u, 8u}) {
    for (const size_t stride : {1u, 3u, 4u, 8u, 21u}) {
      const SiftOptions options{cell_size, Below(2) ? 0.0f : 0.2f, Below(2) == 0};
      CheckSift(target, {0, 0, stride, 1, 1}, options, 0);
      CheckSift(target, {Below(4), Below(4), stride, 1 + Below(9), 2}, options, Below(4));
    }
  }
}

TEST(SteeredSiftIsTheSameForATransposedLayer) {
  for (const size_t cell_size : {1u, 2u, 3u, 4u}) {
    constexpr size_t kPatches = 3;
    const PatchGrid grid{1, 1, 2, kPatches, kPatches};
    const size_t side = 2 + (kPatches - 1) * grid.stride + kSiftCells * cell_size;
    const Table layer = Table::Random(side, side, 0, 1);
    std::vector<float> transposed(side * side);
    for (size_t at = 0; at < transposed.size(); ++at) {
      transposed[at] = static_cast<float>(layer.At(at % side, at / side));
    }
    const SiftOptions options{cell_size, 0, false, true};
    std::vector<float> wanted = Unwritten(kPatches * kPatches * kSiftLength);
    std::vector<float> found = wanted;
    DenseSift(target, layer.AsMatrix(), grid, options, wanted.data());
    DenseSift(target, {transposed.data(), side, side}, grid, options, found.data());
    for (size_t at = 0; at < found.size(); ++at) {
      const size_t patch = at / kSiftLength;
      const size_t twin = patch % kPatches * kPatches + patch / kPatches;
      EXPECT_NEAR(found[at], wanted[twin * kSiftLength + at % kSiftLength], 1e-4);
    }
  }
}

TEST(SiftOfABlankLayerIsZero) {
  const Table layer(17, 19, std::vector<float>(17 * 19, 0.7f));
  std::vector<float> out = Unwritten(2 * kSiftLength);
  DenseSift(target, layer.AsMatrix(), {0, 1, 3, 2, 1}, {4, 0, false}, out.data());
  for (const float value : out) EXPECT(value == 0);
}

}  // namespace
}  // namespace hyperfeatures::test
