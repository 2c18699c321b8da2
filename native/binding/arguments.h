// Reads JavaScript values as the core's views. Every size and index is checked here, so that no
// call from JavaScript can make the core touch memory that is not its own. A failed check is a
// bug in lib/, which validates what users pass.

#ifndef HYPERFEATURES_BINDING_ARGUMENTS_H_
#define HYPERFEATURES_BINDING_ARGUMENTS_H_

#include <napi.h>

#include "core/codebook.h"
#include "core/patches.h"
#include "core/pooling.h"

namespace hyperfeatures::binding {

// Throws a TypeError that says what was expected.
void Expect(Napi::Env env, bool condition, const char* expected);

Napi::Value Field(Napi::Value object, const char* name);

// An integer from `least` to 2^31 - 1, so that the product of two fits in size_t.
size_t Count(Napi::Value value, size_t least = 0);

float Float(Napi::Value value);

template <typename T>
constexpr napi_typedarray_type kArrayType = std::is_same_v<T, float>      ? napi_float32_array
                                            : std::is_same_v<T, double>   ? napi_float64_array
                                            : std::is_same_v<T, int32_t>  ? napi_int32_array
                                            : std::is_same_v<T, uint16_t> ? napi_uint16_array
                                                                          : napi_uint8_array;

// The elements of a typed array of T that has at least `length` of them.
template <typename T>
T* Elements(Napi::Value value, size_t length) {
  napi_typedarray_type type;
  size_t actual = 0;
  void* data = nullptr;
  const bool read = napi_get_typedarray_info(value.Env(), value, &type, &actual, &data, nullptr,
                                             nullptr) == napi_ok;
  Expect(value.Env(), read && type == kArrayType<std::remove_const_t<T>>,
         "a typed array of the kernel's type");
  Expect(value.Env(), actual >= length, "an array as long as its shape");
  return static_cast<T*>(data);
}

// Null for undefined.
const float* OptionalFloats(Napi::Value value, size_t length);

// `count` integers, each from zero up to `limit`.
int32_t* ReadIndices(Napi::Value value, size_t count, size_t limit);

// { data, rows, cols }
template <typename T>
Matrix<T> ReadMatrix(Napi::Value value) {
  const size_t rows = Count(Field(value, "rows"));
  const size_t cols = Count(Field(value, "cols"), 1);
  return {Elements<T>(Field(value, "data"), rows * cols), rows, cols};
}

// { data, rows, cols } or { data, rows, cols, offsets, indices }
Rows ReadRows(Napi::Value value);
Rows ReadSparseRows(Napi::Value value);

SparseOutput ReadSparseOutput(Napi::Value value, size_t rows, size_t cols);

// { means, precisions?, constants? }
Words ReadWords(Napi::Value value);

// Words, with the { tables, sparse } that were made for the kind of `rows`.
Codebook ReadCodebook(Napi::Value value, const Rows& rows);

// { offsets, runs, count }, over `nodes` nodes.
Neighbourhoods ReadNeighbourhoods(Napi::Value value, size_t nodes);

// { left, top, stride, columns, rows }, of patches that are `side` wide and lie inside `layer`.
PatchGrid ReadPatchGrid(Napi::Value value, size_t side, Matrix<const float> layer);

}  // namespace hyperfeatures::binding

#endif  // HYPERFEATURES_BINDING_ARGUMENTS_H_
