#include "binding/kernels.h"

#include "core/phog.h"
#include "core/pyramid.h"
#include "core/sift.h"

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

void CallSift(Target target, Call call) {
  const auto layer = ReadMatrix<const float>(call[0]);
  const SiftOptions options{Count(Field(call[2], "cellSize"), 1), Float(Field(call[2], "epsilon")),
                            Field(call[2], "root").ToBoolean()};
  const PatchGrid grid = ReadPatchGrid(call[1], kSiftCells * options.cell_size, layer);
  DenseSift(target, layer, grid, options,
            Elements<float>(call[3], grid.rows * grid.columns * kSiftLength));
}

void CallPhog(Target target, Call call) {
  const auto layer = ReadMatrix<const float>(call[0]);
  const PhogOptions options{Count(Field(call[2], "patchSize"), 4), Float(Field(call[2], "epsilon")),
                            Field(call[2], "root").ToBoolean()};
  const PatchGrid grid = ReadPatchGrid(call[1], options.patch_size, layer);
  DensePhog(target, layer, grid, options,
            Elements<float>(call[3], grid.rows * grid.columns * kPhogLength));
}

}  // namespace

void DefineImageKernels(const Backend& backend) {
  backend.Define("mixChannels", CallMixChannels);
  backend.Define("shrink", CallShrink);
  backend.Define("sift", CallSift);
  backend.Define("phog", CallPhog);
}

}  // namespace hyperfeatures::binding
