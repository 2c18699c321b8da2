#include "binding/arguments.h"

#include <cmath>
#include <string>

namespace hyperfeatures::binding {
namespace {

// Reads count + 1 offsets that start at zero or above and rise by at most `longest` at a time.
const int32_t* ReadOffsets(Napi::Value value, size_t count, size_t longest) {
  const int32_t* offsets = Elements<const int32_t>(value, count + 1);
  bool valid = offsets[0] >= 0;
  for (size_t i = 0; i < count; ++i) {
    valid &= static_cast<uint64_t>(int64_t{offsets[i + 1]} - offsets[i]) <= longest;
  }
  Expect(value.Env(), valid, "rising offsets");
  return offsets;
}

bool AllBelow(const int32_t* begin, const int32_t* end, size_t limit) {
  uint32_t outside = 0;
  for (const int32_t* at = begin; at < end; ++at) {
    outside |= static_cast<uint32_t>(*at) >= static_cast<uint32_t>(limit);
  }
  return outside == 0;
}

}  // namespace

void Expect(Napi::Env env, bool condition, const char* expected) {
  if (!condition) throw Napi::TypeError::New(env, std::string("The addon expected ") + expected);
}

Napi::Value Field(Napi::Value object, const char* name) {
  return object.As<Napi::Object>().Get(name);
}

size_t Count(Napi::Value value, size_t least) {
  const double number = value.As<Napi::Number>().DoubleValue();
  Expect(
      value.Env(),
      number >= static_cast<double>(least) && number <= INT32_MAX && number == std::floor(number),
      "a count in range");
  return static_cast<size_t>(number);
}

float Float(Napi::Value value) { return value.As<Napi::Number>().FloatValue(); }

const float* OptionalFloats(Napi::Value value, size_t length) {
  return value.IsUndefined() ? nullptr : Elements<const float>(value, length);
}

int32_t* ReadIndices(Napi::Value value, size_t count, size_t limit) {
  int32_t* indices = Elements<int32_t>(value, count);
  Expect(value.Env(), AllBelow(indices, indices + count, limit), "indices in range");
  return indices;
}

Rows ReadRows(Napi::Value value) {
  if (!Field(value, "offsets").IsUndefined()) return ReadSparseRows(value);
  const auto matrix = ReadMatrix<const float>(value);
  return {matrix.data, matrix.rows, matrix.cols};
}

Rows ReadSparseRows(Napi::Value value) {
  const size_t rows = Count(Field(value, "rows"));
  const size_t cols = Count(Field(value, "cols"), 1);
  const int32_t* offsets = ReadOffsets(Field(value, "offsets"), rows, cols);
  const size_t end = static_cast<size_t>(offsets[rows]);
  const int32_t* indices = Elements<const int32_t>(Field(value, "indices"), end);
  Expect(value.Env(), AllBelow(indices + offsets[0], indices + end, cols), "columns in range");
  return {Elements<const float>(Field(value, "data"), end), rows, cols, offsets, indices};
}

SparseOutput ReadSparseOutput(Napi::Value value, size_t rows, size_t cols) {
  const size_t capacity = SparseOutput::Capacity(rows, cols);
  Expect(value.Env(), capacity <= INT32_MAX, "an output that 32-bit offsets can address");
  return {Elements<float>(Field(value, "data"), capacity),
          Elements<int32_t>(Field(value, "indices"), capacity),
          Elements<int32_t>(Field(value, "offsets"), rows + 1)};
}

Words ReadWords(Napi::Value value) {
  const auto means = ReadMatrix<const float>(Field(value, "means"));
  Expect(value.Env(), means.rows > 0 && means.rows < (1 << 24), "from one word to 2^24");
  return {means, OptionalFloats(Field(value, "precisions"), means.rows * means.cols),
          OptionalFloats(Field(value, "constants"), means.rows)};
}

Codebook ReadCodebook(Napi::Value value, const Rows& rows) {
  const Words words = ReadWords(value);
  const bool sparse = Field(value, "sparse").ToBoolean();
  Expect(value.Env(), words.means.cols == rows.cols && sparse == rows.IsSparse(),
         "rows of the codebook's width and kind");
  const size_t size = Tables<const float>::Size(words);
  return {words, {words, Elements<const float>(Field(value, "tables"), size)}};
}

Neighbourhoods ReadNeighbourhoods(Napi::Value value, size_t nodes) {
  const size_t count = Count(Field(value, "count"));
  const int32_t* offsets = ReadOffsets(Field(value, "offsets"), count, INT32_MAX);
  const size_t length = 2 * static_cast<size_t>(offsets[count]);
  return {offsets, ReadIndices(Field(value, "runs"), length, nodes + 1), count};
}

PatchGrid ReadPatchGrid(Napi::Value value, size_t side, Matrix<const float> layer) {
  const PatchGrid grid{Count(Field(value, "left")), Count(Field(value, "top")),
                       Count(Field(value, "stride"), 1), Count(Field(value, "columns"), 1),
                       Count(Field(value, "rows"), 1)};
  Expect(value.Env(),
         grid.left + (grid.columns - 1) * grid.stride + side <= layer.cols &&
             grid.top + (grid.rows - 1) * grid.stride + side <= layer.rows,
         "patches inside the layer");
  return grid;
}

}  // namespace hyperfeatures::binding
