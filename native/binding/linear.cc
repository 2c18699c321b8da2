#include "binding/kernels.h"

#include "core/affine.h"
#include "core/elementwise.h"
#include "core/subspaces.h"
#include "core/svm.h"

namespace hyperfeatures::binding {
namespace {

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

void CallAddSoftmax(Target target, Call call) {
  const auto scores = ReadMatrix<const float>(call[0]);
  const auto out = ReadMatrix<float>(call[2]);
  Expect(call.Env(), out.cols == scores.cols, "sums as wide as the scores");
  AddSoftmax(target, scores, ReadIndices(call[1], scores.rows, out.rows), out);
}

void CallSubspaceDistances(Target target, Call call) {
  const auto means = ReadMatrix<const float>(Field(call[0], "means"));
  const auto keys = ReadMatrix<const float>(call[2]);
  const auto rows = ReadMatrix<const float>(call[3]);
  Expect(call.Env(), means.rows > 0 && rows.cols == means.cols && keys.rows == rows.rows,
         "words as wide as the rows, and a key for each row");
  const Subspaces words{
      means, Elements<const float>(Field(call[0], "axes"), means.rows * means.cols * kSubspaceRank),
      Elements<const float>(Field(call[0], "precisions"), means.rows),
      Elements<const float>(Field(call[0], "logDeterminants"), means.rows)};
  const float* router = Elements<const float>(call[1], PackedAffineSize(keys.cols, means.rows));
  SubspaceDistances(target, words, router, keys, rows, Elements<float>(call[4], rows.rows));
}

void CallSvmEpoch(Target target, Call call) {
  const auto rows = ReadMatrix<const float>(Field(call[0], "rows"));
  const bool is_gram = Field(call[0], "isGram").ToBoolean();
  const size_t width = Count(Field(call[0], "width"));
  Expect(call.Env(), width <= rows.cols && (!is_gram || width == rows.rows),
         "a width within the rows, and a square Gram matrix");
  const SvmProblem problem{rows,
                           is_gram,
                           Field(call[0], "isSquared").ToBoolean(),
                           OptionalFloats(Field(call[0], "gains"), width),
                           width,
                           Elements<const float>(Field(call[0], "costs"), rows.rows)};
  const SvmState state{Elements<float>(Field(call[1], "weights"), width + 1),
                       Elements<float>(Field(call[1], "alphas"), rows.rows),
                       Elements<float>(Field(call[1], "lengths"), rows.rows)};
  const size_t count = Count(Field(call[2], "count"));
  const ActiveSet active{ReadIndices(Field(call[2], "rows"), count, rows.rows), count,
                         Float(Field(call[2], "least")), Float(Field(call[2], "most"))};

  const uint32_t seed = call[3].As<Napi::Number>().Uint32Value();
  const ActiveSet next = SvmEpoch(target, problem, state, active, seed);
  Napi::Object out = call[2].As<Napi::Object>();
  out["count"] = static_cast<double>(next.count);
  out["least"] = static_cast<double>(next.least);
  out["most"] = static_cast<double>(next.most);
}

void CallSvmScores(Target target, Call call) {
  const auto rows = ReadMatrix<const float>(call[0]);
  SvmScores(target, rows, Elements<const float>(call[1], rows.cols + 1),
            Elements<float>(call[2], rows.rows));
}

}  // namespace

void DefineLinearKernels(const Backend& backend) {
  backend.Define("packAffine", CallPackAffine);
  backend.Define("applyAffine", CallApplyAffine);
  backend.Define("addSoftmax", CallAddSoftmax);
  backend.Define("subspaceDistances", CallSubspaceDistances);
  backend.Define("svmEpoch", CallSvmEpoch);
  backend.Define("svmScores", CallSvmScores);
}

}  // namespace hyperfeatures::binding
