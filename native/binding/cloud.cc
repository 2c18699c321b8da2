#include "binding/kernels.h"

#include "core/elementwise.h"
#include "core/latent_search.h"

namespace hyperfeatures::binding {
namespace {

NodeBlock ReadNodeBlock(Napi::Value value, size_t nodes) {
  const NodeBlock block{Count(Field(value, "first")), Count(Field(value, "columns"), 1),
                        Count(Field(value, "rows"), 1)};
  Expect(value.Env(), block.End() <= nodes, "a grid within the nodes");
  return block;
}

const int32_t* ReadBounds(Napi::Value value, size_t windows, size_t items) {
  const int32_t* bounds = ReadIndices(value, 2 * windows, items + 1);
  for (size_t i = 2; i < 2 * windows; ++i) {
    Expect(value.Env(), bounds[i] >= bounds[i - 2], "windows that never move back");
  }
  return bounds;
}

// What `read` makes of each element of an array.
template <typename Read>
auto ReadEach(Napi::Value value, const Read& read) {
  Expect(value.Env(), value.IsArray(), "an array");
  const auto array = value.As<Napi::Array>();
  std::vector<decltype(read(value))> items;
  for (uint32_t index = 0; index < array.Length(); ++index) items.push_back(read(array.Get(index)));
  return items;
}

Rectangles ReadRectangles(Napi::Value value, size_t nodes) {
  const NodeBlock roots = ReadNodeBlock(Field(value, "roots"), nodes);
  const NodeBlock block = ReadNodeBlock(Field(value, "nodes"), nodes);
  return {roots, block, ReadBounds(Field(value, "across"), roots.columns, block.columns),
          ReadBounds(Field(value, "down"), roots.rows, block.rows)};
}

Candidates ReadCandidates(Napi::Value value, size_t nodes) {
  if (value.IsArray()) {
    return {ReadEach(value, [&](Napi::Value view) { return ReadRectangles(view, nodes); }), {}};
  }
  const Neighbourhoods lists = ReadNeighbourhoods(value, nodes);
  Expect(value.Env(), lists.count == nodes, "a list for each node");
  return {{}, lists};
}

Clouds ReadClouds(Napi::Value value) {
  const auto nodes = ReadMatrix<const float>(Field(value, "nodes"));
  return {nodes, ReadEach(Field(value, "parts"),
                          [&](Napi::Value part) { return ReadCandidates(part, nodes.rows); })};
}

Anchors ReadAnchors(Napi::Value value, const Clouds& clouds) {
  const Anchors anchors{ReadMatrix<const float>(Field(value, "roots")),
                        ReadEach(Field(value, "parts"), ReadMatrix<const float>)};
  const size_t cols = clouds.nodes.cols;
  const auto fits = [&](Matrix<const float> part) {
    return part.cols == cols && part.rows == anchors.roots.rows * anchors.Each();
  };
  Expect(value.Env(),
         anchors.roots.rows > 0 && anchors.roots.cols == cols &&
             anchors.parts.size() == clouds.parts.size() &&
             std::all_of(anchors.parts.begin(), anchors.parts.end(), fits),
         "anchors shaped like the clouds");
  return anchors;
}

Matches ReadMatches(Napi::Value value, const Clouds& clouds, size_t anchors) {
  Matches out{ReadMatrix<float>(Field(value, "distances")), {}};
  Expect(value.Env(), out.distances.cols == anchors, "a column of distances for each anchor");
  const Napi::Value choices = Field(value, "choices");
  if (choices.IsUndefined()) return out;
  const size_t length = out.distances.rows * anchors;
  out.choices = ReadEach(choices, [&](Napi::Value one) { return Elements<int32_t>(one, length); });
  Expect(value.Env(), out.choices.size() == clouds.parts.size(), "choices for each part");
  return out;
}

void CallSearchClouds(Target target, Call call) {
  const Clouds clouds = ReadClouds(call[0]);
  const Anchors anchors = ReadAnchors(call[1], clouds);
  const Matches out = ReadMatches(call[2], clouds, anchors.roots.rows * anchors.Each());
  Expect(call.Env(), out.distances.rows == clouds.nodes.rows, "a row of distances for each node");
  SearchClouds(target, clouds, anchors, out);
}

void CallScanClouds(Target target, Call call) {
  const Clouds clouds = ReadClouds(call[0]);
  const Anchors anchors = ReadAnchors(call[1], clouds);
  const Matches out = ReadMatches(call[3], clouds, anchors.Each());
  const size_t count = out.distances.rows;
  ScanClouds(target, clouds, anchors,
             ReadIndices(Field(call[2], "roots"), count, clouds.nodes.rows),
             ReadIndices(Field(call[2], "models"), count, anchors.roots.rows), out);
}

void CallExponentiate(Target target, Call call) {
  const auto values = ReadMatrix<float>(call[0]);
  Exponentiate(target, values.data, values.rows * values.cols, Float(call[1]));
}

}  // namespace

void DefineCloudKernels(const Backend& backend) {
  backend.Define("searchClouds", CallSearchClouds);
  backend.Define("scanClouds", CallScanClouds);
  backend.Define("exponentiate", CallExponentiate);
}

}  // namespace hyperfeatures::binding
