#include "binding/kernels.h"

#include "core/hamming.h"
#include "core/scale_space.h"

namespace hyperfeatures::binding {
namespace {

Matrix<const float> ReadImage(Napi::Value value) {
  const auto image = ReadMatrix<const float>(value);
  Expect(value.Env(), image.rows > 0, "an image with some rows");
  return image;
}

void CallBlur(Target target, Call call) {
  const auto source = ReadImage(call[0]);
  const auto weights = ReadImage(call[1]);
  Blur(target, source, weights.data, weights.cols,
       Elements<float>(call[2], source.rows * source.cols));
}

Napi::Value CallFindExtrema(Target target, Call call) {
  const auto layers = ReadMatrix<const float>(call[0]);
  const size_t width = Count(Field(call[1], "width"), 3);
  const size_t capacity = Count(Field(call[1], "capacity"));
  Expect(call.Env(), layers.cols % width == 0 && layers.cols >= 3 * width,
         "layers of at least three whole rows");
  Expect(call.Env(), layers.rows * layers.cols <= INT32_MAX, "indices that fit 32 bits");
  const size_t count = FindExtrema(target, layers, width, Float(Field(call[1], "threshold")),
                                   Elements<int32_t>(call[2], capacity), capacity);
  return Napi::Number::New(call.Env(), static_cast<double>(count));
}

void CallSampleGrids(Target target, Call call) {
  const auto source = ReadImage(call[0]);
  const auto grids = ReadMatrix<const float>(call[1]);
  const size_t side = Count(call[2], 1);
  const auto out = ReadMatrix<float>(call[3]);
  Expect(call.Env(), grids.cols == 3 && out.rows == grids.rows && out.cols == side * side,
         "three numbers and a row of samples for each grid");
  SampleGrids(target, source, grids, side, out.data);
}

Napi::Value CallMatchCodes(Target target, Call call) {
  const auto queries = ReadMatrix<const int32_t>(call[0]);
  const auto entries = ReadMatrix<const int32_t>(call[1]);
  const auto scans = ReadMatrix<const int32_t>(call[2]);
  const auto out = ReadMatrix<int32_t>(call[4]);
  Expect(call.Env(), queries.cols >= 2 && entries.cols >= 2 && scans.cols == 3 && out.cols == 3,
         "codes of two integers, and scans and pairs of three");
  bool is_in_range = true;
  for (size_t row = 0; row < scans.rows; ++row) {
    // A negative index becomes too large.
    const auto at = [&](size_t col) { return static_cast<size_t>(scans.Row(row)[col]); };
    is_in_range &= at(0) < queries.rows && at(1) <= at(2) && at(2) <= entries.rows;
  }
  Expect(call.Env(), is_in_range, "scans in range");
  const size_t count = MatchCodes(target, queries, entries, scans, Count(call[3]), out);
  return Napi::Number::New(call.Env(), static_cast<double>(count));
}

}  // namespace

void DefineKeypointKernels(const Backend& backend) {
  backend.Define("blur", CallBlur);
  backend.Define("findExtrema", CallFindExtrema);
  backend.Define("sampleGrids", CallSampleGrids);
  backend.Define("matchCodes", CallMatchCodes);
}

}  // namespace hyperfeatures::binding
