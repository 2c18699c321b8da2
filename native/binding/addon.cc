// The addon exports one object of kernels for each target that this CPU can run, fastest first.
// Each object is a Backend: lib/backend/backend.ts documents the calls.

#include "binding/arguments.h"
#include "core/affine.h"
#include "core/gmm.h"
#include "core/kmeans.h"
#include "core/moments.h"
#include "core/pyramid.h"

namespace hyperfeatures::binding {
namespace {

using Call = const Napi::CallbackInfo&;

template <typename T>
void LumaOf(Target target, Call call) {
  const size_t channels = Count(Field(call[0], "channels"), 1);
  Expect(call.Env(), channels <= 4, "one to four channels");
  const auto out = ReadMatrix<float>(call[2]);
  const T* pixels = Elements<const T>(Field(call[0], "data"), out.rows * out.cols * channels);
  Luma(target, pixels, channels, Float(Field(call[1], "white")), Float(Field(call[1], "opaque")),
       out);
}

void CallLuma(Target target, Call call) {
  const Napi::Value data = Field(call[0], "data");
  Expect(call.Env(), data.IsTypedArray(), "pixels in a typed array");
  switch (data.As<Napi::TypedArray>().TypedArrayType()) {
    case napi_float32_array:
      return LumaOf<float>(target, call);
    case napi_uint16_array:
      return LumaOf<uint16_t>(target, call);
    default:
      return LumaOf<uint8_t>(target, call);
  }
}

void CallShrink(Target target, Call call) {
  const auto source = ReadMatrix<const float>(call[0]);
  const auto out = ReadMatrix<float>(call[1]);
  Expect(call.Env(), out.rows > 0 && out.rows <= source.rows && out.cols <= source.cols,
         "an output no larger than its source");
  Shrink(target, source, out);
}

void CallSift(Target target, Call call) {
  const auto layer = ReadMatrix<const float>(call[0]);
  const SiftOptions options{Count(Field(call[2], "cellSize"), 1), Float(Field(call[2], "epsilon")),
                            Field(call[2], "root").ToBoolean()};
  const PatchGrid grid = ReadPatchGrid(call[1], kSiftCells * options.cell_size, layer);
  DenseSift(target, layer, grid, options,
            Elements<float>(call[3], grid.rows * grid.columns * kSiftLength));
}

Napi::Value CallPackAffine(Target, Call call) {
  const auto weights = ReadMatrix<const float>(Field(call[0], "weights"));
  const float* bias = Elements<const float>(Field(call[0], "bias"), weights.cols);
  auto packed = Napi::Float32Array::New(call.Env(), PackedAffineSize(weights.rows, weights.cols));
  PackAffine(weights, bias, packed.Data());
  return packed;
}

void CallApplyAffine(Target target, Call call) {
  const Rows rows = ReadRows(call[1]);
  const auto out = ReadMatrix<float>(call[2]);
  Expect(call.Env(), out.rows == rows.rows, "an output row for each row");
  ApplyAffine(target, Elements<const float>(call[0], PackedAffineSize(rows.cols, out.cols)), rows,
              out);
}

Napi::Value CallTabulate(Target, Call call) {
  const Words words = ReadWords(call[0]);
  auto tables = Napi::Float32Array::New(call.Env(), Tables<float>::Size(words));
  Tabulate(words, call[1].ToBoolean(), tables.Data());
  return tables;
}

void CallNearest(Target target, Call call) {
  const Rows rows = ReadRows(call[1]);
  Nearest(target, ReadCodebook(call[0], rows), rows, Elements<int32_t>(call[2], rows.rows));
}

void CallSquaredDistances(Target target, Call call) {
  const auto centres = ReadMatrix<const float>(call[0]);
  const Rows rows = ReadRows(call[1]);
  Expect(call.Env(), centres.cols == rows.cols, "centres as wide as the rows");
  SquaredDistances(target, centres, rows, Elements<float>(call[2], centres.rows * rows.rows));
}

Napi::Value CallPosteriors(Target target, Call call) {
  const Rows rows = ReadRows(call[1]);
  const Codebook codebook = ReadCodebook(call[0], rows);
  const PosteriorOptions options{Float(Field(call[2], "temperature")),
                                 Float(Field(call[2], "cutoff"))};
  const SparseOutput out = ReadSparseOutput(call[3], rows.rows, codebook.words.means.rows);
  return Napi::Number::New(call.Env(), Posteriors(target, codebook, rows, options, out));
}

void CallAddMoments(Target target, Call call) {
  const auto means = ReadMatrix<const float>(call[0]);
  const Rows rows = ReadRows(call[1]);
  const Rows codes = ReadSparseRows(call[2]);
  Expect(call.Env(), means.cols == rows.cols && codes.rows == rows.rows && codes.cols == means.rows,
         "a code for each row, over the means");
  const size_t size = means.rows * means.cols;
  AddMoments(target, means, rows, codes,
             {Elements<float>(Field(call[3], "mass"), means.rows),
              Elements<float>(Field(call[3], "first"), size),
              Elements<float>(Field(call[3], "second"), size)});
}

void CallPool(Target target, Call call) {
  const Rows codes = ReadSparseRows(call[0]);
  const Neighbourhoods neighbourhoods = ReadNeighbourhoods(call[1], codes.rows);
  const std::string name = call[2].As<Napi::String>();
  const Pooling pooling = name == "sum"    ? Pooling::kSum
                          : name == "mean" ? Pooling::kMean
                                           : Pooling::kRoot;
  Pool(target, codes, neighbourhoods, pooling,
       ReadSparseOutput(call[3], neighbourhoods.count, codes.cols));
}

Napi::Object MakeBackend(Napi::Env env, Target target) {
  Napi::Object backend = Napi::Object::New(env);
  backend["name"] = "native";
  backend["simd"] = TargetName(target);
  const auto define = [&](const char* name, auto kernel) {
    backend[name] = Napi::Function::New(
        env, [target, kernel](Call call) { return kernel(target, call); }, name);
  };
  define("luma", CallLuma);
  define("shrink", CallShrink);
  define("sift", CallSift);
  define("packAffine", CallPackAffine);
  define("applyAffine", CallApplyAffine);
  define("tabulate", CallTabulate);
  define("nearest", CallNearest);
  define("squaredDistances", CallSquaredDistances);
  define("posteriors", CallPosteriors);
  define("addMoments", CallAddMoments);
  define("pool", CallPool);
  return backend;
}

Napi::Object Initialise(Napi::Env env, Napi::Object exports) {
  Napi::Array backends = Napi::Array::New(env);
  for (const Target target : SupportedTargets()) {
    backends[backends.Length()] = MakeBackend(env, target);
  }
  exports["backends"] = backends;
  return exports;
}

}  // namespace

NODE_API_MODULE(hyperfeatures, Initialise)

}  // namespace hyperfeatures::binding
