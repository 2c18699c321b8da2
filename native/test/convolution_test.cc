// A convolution against its header, and its gradients against the identity that defines them.

#include "core/convolution.h"

#include <numeric>

#include "test/harness.h"

namespace hyperfeatures::test {
namespace {

double Dot(const std::vector<float>& a, const std::vector<float>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

double OutputAt(const Convolution& layer, CellGrid<const float> input, size_t cell, size_t output) {
  double total = layer.bias[output];
  for (size_t tap = 0; tap < layer.side * layer.side; ++tap) {
    const size_t x = cell % input.columns + tap / layer.side - layer.side / 2;
    const size_t y = cell / input.columns + tap % layer.side - layer.side / 2;
    for (size_t c = 0; c < input.depth && x < input.columns && y < input.rows; ++c) {
      total += input.Cell(x, y)[c] * layer.weights.Row(tap * input.depth + c)[output];
    }
  }
  return total;
}

void CheckLayer(Target target, size_t columns, size_t depth, size_t outputs, size_t side) {
  const size_t rows = 1 + Below(5);
  const std::vector<float> values = Uniform(columns * rows * depth, -1, 1);
  const std::vector<float> weights = Uniform(side * side * depth * outputs, -0.1f, 0.1f);
  const std::vector<float> bias = Uniform(outputs, -1, 1);
  const CellGrid<const float> input{values.data(), columns, rows, depth};
  const Convolution layer{{weights.data(), side * side * depth, outputs}, bias.data(), side, false};
  std::vector<float> out = Unwritten(columns * rows * outputs);
  Convolve(target, layer, input, out.data());
  for (size_t at = 0; at < out.size(); at += 1 + Below(9)) {
    EXPECT_NEAR(out[at], OutputAt(layer, input, at / outputs, at % outputs), 1e-4);
  }

  // The loss gradient . out is linear in the weights, and in the input.
  const std::vector<float> gradient = Uniform(out.size(), -1, 1);
  std::vector<float> of_weights = Unwritten(weights.size());
  std::vector<float> of_bias = Unwritten(outputs);
  std::vector<float> of_input = Unwritten(values.size());
  Backpropagate(target, layer, input, out.data(), gradient.data(),
                {of_weights.data(), of_bias.data(), of_input.data()});
  const double loss = Dot(gradient, out) - Dot(of_bias, bias);
  EXPECT_NEAR(Dot(of_weights, weights), loss, 1e-2);
  EXPECT_NEAR(Dot(of_input, values), loss, 1e-2);
}

TEST(ConvolutionsFollowTheirDefinition) {
  for (const size_t depth : kSizes) {
    for (const size_t outputs : kSizes) {
      CheckLayer(target, kSizes[Below(std::size(kSizes))], depth, outputs, 1 + 2 * Below(2));
    }
  }
}

TEST(DoublingIsTheTransposeOfHalving) {
  for (const size_t depth : kSizes) {
    const std::vector<float> coarse = Uniform(3 * 2 * depth, -1, 1);
    const std::vector<float> fine = Uniform(4 * coarse.size(), -1, 1);
    std::vector<float> halved = Unwritten(coarse.size());
    std::vector<float> doubled(fine.size());
    HalveGrid(target, fine.data(), 0.25f, {halved.data(), 3, 2, depth});
    AddDoubledGrid(target, {coarse.data(), 3, 2, depth}, 0.25f, doubled.data(), doubled.data());
    EXPECT_NEAR(Dot(halved, coarse), Dot(doubled, fine), 1e-4);
  }
}

}  // namespace
}  // namespace hyperfeatures::test
