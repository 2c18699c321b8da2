#include "binding/kernels.h"

#include "core/cells.h"
#include "core/elementwise.h"
#include "core/filter.h"
#include "core/phog.h"
#include "core/pyramid.h"
#include "core/sift.h"
#include "core/steering.h"

namespace hyperfeatures::binding {
namespace {

template <typename T>
void MixChannelsOf(Target target, Call call) {
  const size_t channels = Count(Field(call[0], "channels"), 1);
  Expect(call.Env(), channels <= 4, "one to four channels");
  const auto out = ReadMatrix<float>(call[2]);
  const T* pixels = Elements<const T>(Field(call[0], "data"), out.rows * out.cols * channels);
  const auto part = [&](const char* name) { return Float(Field(call[1], name)); };
  const Mix mix{part("total"), part("green"), part("blue"), part("white"), part("opaque")};
  MixChannels(target, pixels, channels, mix, out);
}

void CallMixChannels(Target target, Call call) {
  const Napi::Value data = Field(call[0], "data");
  Expect(call.Env(), data.IsTypedArray(), "pixels in a typed array");
  switch (data.As<Napi::TypedArray>().TypedArrayType()) {
    case napi_float32_array:
      return MixChannelsOf<float>(target, call);
    case napi_uint16_array:
      return MixChannelsOf<uint16_t>(target, call);
    default:
      return MixChannelsOf<uint8_t>(target, call);
  }
}

void CallShrink(Target target, Call call) {
  const auto source = ReadMatrix<const float>(call[0]);
  const auto out = ReadMatrix<float>(call[1]);
  const bool is_whole = call[2].IsUndefined();
  const size_t top = is_whole ? 0 : Count(Field(call[2], "top"));
  const size_t height = is_whole ? out.rows : Count(Field(call[2], "height"));
  Expect(
      call.Env(),
      out.rows > 0 && top + out.rows <= height && height <= source.rows && out.cols <= source.cols,
      "rows of a result no larger than its source");
  Shrink(target, source, top, height, out);
}

void CallSignedLogarithm(Target target, Call call) {
  const auto values = ReadMatrix<float>(call[0]);
  SignedLogarithm(target, values.data, values.rows * values.cols, Float(call[1]));
}

void CallSquareRoots(Target target, Call call) {
  const auto values = ReadMatrix<const float>(call[0]);
  const size_t count = values.rows * values.cols;
  SquareRoots(target, values.data, count, Float(call[1]), Elements<float>(call[2], count));
}

void CallFilterLines(Target target, Call call) {
  const auto source = ReadMatrix<const float>(call[0]);
  const size_t depth = Count(call[1], 1);
  const auto weights = ReadMatrix<const float>(Field(call[2], "weights"));
  const auto out = ReadMatrix<float>(call[3]);
  const size_t elements = source.cols / depth;
  Expect(call.Env(), weights.cols <= elements, "a filter no longer than a line");
  Expect(call.Env(), out.rows == source.rows && out.cols == weights.rows * depth,
         "room for each line's result");
  const int32_t* firsts =
      ReadIndices(Field(call[2], "firsts"), weights.rows, elements - weights.cols + 1);
  FilterLines(target, source, depth, {firsts, weights}, out);
}

void CallOrientationCells(Target target, Call call) {
  const auto layer = ReadMatrix<const float>(call[0]);
  const size_t cell_size = Count(call[2], 1);
  const PatchGrid grid = ReadPatchGrid(call[1], cell_size, layer);
  OrientationCells(target, layer, grid, cell_size,
                   Elements<float>(call[3], grid.rows * grid.columns * kOrientations));
}

void CallGatherWindows(Target target, Call call) {
  const auto cells = ReadMatrix<const float>(call[0]);
  const size_t depth = Count(Field(call[1], "depth"), 1);
  const size_t side = Count(Field(call[1], "side"), 1);
  const auto out = ReadMatrix<float>(call[3]);
  const size_t columns = cells.cols / depth;
  Expect(call.Env(), cells.cols % depth == 0 && side <= std::min(cells.rows, columns),
         "whole cells, and a window that fits them");
  Expect(call.Env(), out.cols == side * side * depth, "a row as long as a window");
  const size_t last = (cells.rows - side) * columns + columns - side;
  GatherWindows(target, cells, depth, side, Float(Field(call[1], "normalisation")),
                ReadIndices(call[2], out.rows, last + 1), out);
}

void CallSteerWindows(Target target, Call call) {
  const auto cells = ReadMatrix<const float>(call[0]);
  const size_t spacing = Count(call[1], 1);
  const auto out = ReadMatrix<float>(call[3]);
  const size_t columns = cells.cols / kOrientations;
  Expect(call.Env(), cells.cols % kOrientations == 0 && spacing < std::min(cells.rows, columns),
         "whole cells, and a spacing that fits them");
  Expect(call.Env(), out.cols == kSteeredLength, "a row as long as a window");
  SteerWindows(target, cells, spacing, ReadIndices(call[2], out.rows, cells.rows * columns), out);
}

void CallSift(Target target, Call call) {
  const auto layer = ReadMatrix<const float>(call[0]);
  const SiftOptions options{Count(Field(call[2], "cellSize"), 1), Float(Field(call[2], "epsilon")),
                            Field(call[2], "root").ToBoolean(),
                            Field(call[2], "isInvariant").ToBoolean()};
  const PatchGrid grid = ReadPatchGrid(call[1], kSiftCells * options.cell_size, layer);
  DenseSift(target, layer, grid, options,
            Elements<float>(call[3], grid.rows * grid.columns * kSiftLength));
}

void CallPhog(Target target, Call call) {
  const auto layer = ReadMatrix<const float>(call[0]);
  const PhogOptions options{Count(Field(call[2], "patchSize"), 4), Float(Field(call[2], "epsilon")),
                            Field(call[2], "root").ToBoolean(),
                            Field(call[2], "isInvariant").ToBoolean()};
  const PatchGrid grid = ReadPatchGrid(call[1], options.patch_size, layer);
  DensePhog(target, layer, grid, options,
            Elements<float>(call[3], grid.rows * grid.columns * kPhogLength));
}

}  // namespace

void DefineImageKernels(const Backend& backend) {
  backend.Define("mixChannels", CallMixChannels);
  backend.Define("shrink", CallShrink);
  backend.Define("signedLogarithm", CallSignedLogarithm);
  backend.Define("squareRoots", CallSquareRoots);
  backend.Define("filterLines", CallFilterLines);
  backend.Define("orientationCells", CallOrientationCells);
  backend.Define("gatherWindows", CallGatherWindows);
  backend.Define("steerWindows", CallSteerWindows);
  backend.Define("sift", CallSift);
  backend.Define("phog", CallPhog);
}

}  // namespace hyperfeatures::binding
