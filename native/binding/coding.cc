#include "binding/kernels.h"

#include "core/gmm.h"
#include "core/kmeans.h"
#include "core/lda.h"
#include "core/moments.h"
#include "core/pooling.h"

namespace hyperfeatures::binding {
namespace {

Napi::Value CallTabulate(Target target, Call call) {
  const Words words = ReadWords(call[0]);
  auto tables = Napi::Float32Array::New(call.Env(), Tables<float>::Size(words));
  Tabulate(target, words, call[1].ToBoolean(), tables.Data());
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

Napi::Value CallAddMoments(Target target, Call call) {
  const auto means = ReadMatrix<const float>(call[0]);
  const Rows rows = ReadRows(call[1]);
  const Rows codes = ReadSparseRows(call[2]);
  Expect(call.Env(), means.cols == rows.cols && codes.rows == rows.rows && means.rows > 0,
         "a code for each row, and means as wide as the rows");
  const size_t size = codes.cols * means.cols;
  const Moments out{Elements<float>(Field(call[3], "mass"), codes.cols),
                    Elements<float>(Field(call[3], "first"), size),
                    Elements<float>(Field(call[3], "second"), size)};
  return Napi::Number::New(call.Env(), AddMoments(target, means, rows, codes, out));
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

void CallDensify(Target, Call call) {
  const Rows codes = ReadRows(call[0]);
  Expect(call.Env(), codes.IsSparse(), "sparse codes");
  float* out = Elements<float>(call[1], codes.rows * codes.cols);
  for (size_t row = 0; row < codes.rows; ++row) codes.Dense(row, out + row * codes.cols);
}

Topics ReadTopics(Napi::Value value, const Rows& documents, size_t rows, size_t topics) {
  const auto beta = ReadMatrix<const float>(Field(value, "beta"));
  Expect(value.Env(), beta.rows == documents.cols && beta.cols == topics && rows == documents.rows,
         "topics over the documents' words, and a gamma for each document and topic");
  return {beta, Elements<const float>(Field(value, "alpha"), topics)};
}

void CallInferTopics(Target target, Call call) {
  const Rows documents = ReadRows(call[1]);
  const InferenceOptions options{Count(Field(call[2], "iterations")),
                                 Float(Field(call[2], "tolerance"))};
  const auto gamma = ReadMatrix<float>(call[3]);
  InferTopics(target, ReadTopics(call[0], documents, gamma.rows, gamma.cols), documents, options,
              gamma);
}

void CallScoreTopics(Target target, Call call) {
  const Rows documents = ReadRows(call[1]);
  const auto gamma = ReadMatrix<const float>(call[2]);
  TopicStatistics statistics{};
  if (!call[4].IsUndefined()) {
    statistics = {Elements<float>(Field(call[4], "counts"), documents.cols * gamma.cols),
                  Elements<float>(Field(call[4], "logProportions"), gamma.cols)};
  }
  ScoreTopics(target, ReadTopics(call[0], documents, gamma.rows, gamma.cols), documents, gamma,
              Elements<float>(call[3], documents.rows), statistics);
}

}  // namespace

void DefineCodingKernels(const Backend& backend) {
  backend.Define("tabulate", CallTabulate);
  backend.Define("nearest", CallNearest);
  backend.Define("squaredDistances", CallSquaredDistances);
  backend.Define("posteriors", CallPosteriors);
  backend.Define("addMoments", CallAddMoments);
  backend.Define("densify", CallDensify);
  backend.Define("pool", CallPool);
  backend.Define("inferTopics", CallInferTopics);
  backend.Define("scoreTopics", CallScoreTopics);
}

}  // namespace hyperfeatures::binding
