#include "binding/kernels.h"

#include "core/elementwise.h"
#include "core/latent_search.h"

namespace hyperfeatures::binding {
namespace {

NodeBlock ReadNodeBlock(Napi::Value value, size_t nodes) {
  const NodeBlock block{Count(Field(value, "first")), Count(Field(value, "columns"), 1),
                        Count(Field(value, "rows"), 1)};
  Expect(value.Env(), block.first + block.columns * block.rows <= nodes, "a grid within the nodes");
  return block;
}

const int32_t* ReadBounds(Napi::Value value, size_t windows, size_t items) {
  const int32_t* bounds = ReadIndices(value, 2 * windows, items + 1);
  for (size_t i = 2; i < 2 * windows; ++i) {
    Expect(value.Env(), bounds[i] >= bounds[i - 2], "windows that never move back");
  }
  return bounds;
}

Candidates ReadCandidates(Napi::Value value, size_t nodes) {
  const Napi::Value list = Field(value, "rectangles");
  if (list.IsUndefined()) return {{}, ReadNeighbourhoods(value, nodes)};
  Candidates candidates{{}, {nullptr, nullptr, Count(Field(value, "count"))}};
  const auto array = list.As<Napi::Array>();
  for (uint32_t index = 0; index < array.Length(); ++index) {
    const Napi::Value view = array.Get(index);
    const NodeBlock roots = ReadNodeBlock(Field(view, "roots"), candidates.lists.count);
    const NodeBlock block = ReadNodeBlock(Field(view, "nodes"), nodes);
    candidates.rectangles.push_back(
        {roots, block, ReadBounds(Field(view, "across"), roots.columns, block.columns),
         ReadBounds(Field(view, "down"), roots.rows, block.rows)});
  }
  return candidates;
}

Matches ReadMatches(Napi::Value value, size_t roots) {
  const auto distances = ReadMatrix<float>(Field(value, "distances"));
  Expect(value.Env(), distances.rows == roots, "a row of distances for each root");
  const Napi::Value choices = Field(value, "choices");
  return {distances,
          choices.IsUndefined() ? nullptr : Elements<int32_t>(choices, roots * distances.cols)};
}

void CallSearchPart(Target target, Call call) {
  const auto nodes = ReadMatrix<const float>(call[1]);
  const Codebook anchors = ReadCodebook(call[0], {nodes.data, nodes.rows, nodes.cols});
  const Candidates candidates = ReadCandidates(call[2], nodes.rows);
  const Matches out = ReadMatches(call[3], candidates.lists.count);
  Expect(call.Env(), !anchors.words.precisions && out.distances.cols == anchors.words.means.rows,
         "plain anchors, and a column of distances for each");
  SearchPart(target, anchors, nodes, candidates, out);
}

void CallScanPart(Target target, Call call) {
  const auto anchors = ReadMatrix<const float>(call[0]);
  const auto nodes = ReadMatrix<const float>(call[2]);
  const Neighbourhoods candidates = ReadNeighbourhoods(call[3], nodes.rows);
  const Matches out = ReadMatches(call[4], candidates.count);
  const int32_t* groups = Elements<const int32_t>(call[1], candidates.count);
  const auto limit = static_cast<int32_t>(anchors.rows / out.distances.cols);
  Expect(call.Env(),
         anchors.cols == nodes.cols && std::all_of(groups, groups + candidates.count,
                                                   [&](int32_t group) { return group < limit; }),
         "anchors as wide as the nodes, in every group");
  ScanPart(target, anchors, groups, nodes, candidates, out);
}

void CallExponentiate(Target target, Call call) {
  float* values = Elements<float>(call[0], 0);
  Exponentiate(target, values, call[0].As<Napi::TypedArray>().ElementLength(), Float(call[1]));
}

}  // namespace

void DefineCloudKernels(const Backend& backend) {
  backend.Define("searchPart", CallSearchPart);
  backend.Define("scanPart", CallScanPart);
  backend.Define("exponentiate", CallExponentiate);
}

}  // namespace hyperfeatures::binding
