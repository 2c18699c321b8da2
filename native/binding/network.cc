#include "binding/kernels.h"

#include "core/convolution.h"

namespace hyperfeatures::binding {
namespace {

// { data, columns, rows, depth }
template <typename T>
CellGrid<T> ReadGrid(Napi::Value value) {
  const size_t columns = Count(Field(value, "columns"), 1);
  const size_t rows = Count(Field(value, "rows"), 1);
  const size_t depth = Count(Field(value, "depth"), 1);
  Expect(value.Env(), columns * rows <= INT32_MAX, "a grid of fewer than 2^31 cells");
  return {Elements<T>(Field(value, "data"), columns * rows * depth), columns, rows, depth};
}

Convolution ReadConvolution(Napi::Value value, size_t depth) {
  const auto weights = ReadMatrix<const float>(Field(value, "weights"));
  const size_t side = Count(Field(value, "side"), 1);
  Expect(value.Env(), side % 2 == 1 && side < 256 && weights.rows == side * side * depth,
         "an odd side, and a row of weights for each number of a window");
  return {weights, Elements<const float>(Field(value, "bias"), weights.cols), side,
          Field(value, "isRectified").ToBoolean()};
}

void CallConvolve(Target target, Call call) {
  const auto input = ReadGrid<const float>(call[1]);
  const Convolution layer = ReadConvolution(call[0], input.depth);
  Convolve(target, layer, input,
           Elements<float>(call[2], input.columns * input.rows * layer.weights.cols));
}

void CallBackpropagate(Target target, Call call) {
  const auto input = ReadGrid<const float>(call[1]);
  const Convolution layer = ReadConvolution(call[0], input.depth);
  const size_t cells = input.columns * input.rows;
  const size_t outputs = layer.weights.cols;
  const Napi::Value of_input = Field(call[4], "input");
  const ConvolutionGradients out{
      Elements<float>(Field(call[4], "weights"), layer.weights.rows * outputs),
      Elements<float>(Field(call[4], "bias"), outputs),
      of_input.IsUndefined() ? nullptr : Elements<float>(of_input, cells * input.depth)};
  Backpropagate(target, layer, input, Elements<const float>(call[2], cells * outputs),
                Elements<const float>(call[3], cells * outputs), out);
}

template <typename T>
size_t DoubledSize(const CellGrid<T>& grid) {
  return 4 * grid.columns * grid.rows * grid.depth;
}

void CallHalveGrid(Target target, Call call) {
  const auto out = ReadGrid<float>(call[2]);
  HalveGrid(target, Elements<const float>(call[0], DoubledSize(out)), Float(call[1]), out);
}

void CallAddDoubledGrid(Target target, Call call) {
  const auto coarse = ReadGrid<const float>(call[0]);
  AddDoubledGrid(target, coarse, Float(call[1]),
                 Elements<const float>(call[2], DoubledSize(coarse)),
                 Elements<float>(call[3], DoubledSize(coarse)));
}

}  // namespace

void DefineNetworkKernels(const Backend& backend) {
  backend.Define("convolve", CallConvolve);
  backend.Define("backpropagate", CallBackpropagate);
  backend.Define("halveGrid", CallHalveGrid);
  backend.Define("addDoubledGrid", CallAddDoubledGrid);
}

}  // namespace hyperfeatures::binding
