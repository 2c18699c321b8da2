// Views of caller-owned matrices. The core never owns, keeps or resizes its arguments.

#ifndef HYPERFEATURES_CORE_MATRIX_H_
#define HYPERFEATURES_CORE_MATRIX_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "simd/buffer.h"

namespace hyperfeatures {

// Row-major, without padding. An image plane is a matrix of height rows and width columns.
template <typename T>
struct Matrix {
  T* data;
  size_t rows;
  size_t cols;

  T* Row(size_t row) const { return data + row * cols; }
};

// Dense rows, or compressed sparse rows: row i has the entries offsets[i] to offsets[i + 1], and
// names no column twice.
struct Rows {
  const float* data;
  size_t rows;
  size_t cols;
  const int32_t* offsets = nullptr;  // [rows + 1]; null for dense rows
  const int32_t* indices = nullptr;  // the column of each entry

  bool IsSparse() const { return offsets != nullptr; }
  size_t Begin(size_t row) const { return static_cast<size_t>(offsets[row]); }
  size_t End(size_t row) const { return static_cast<size_t>(offsets[row + 1]); }

  // The row's `cols` values: in place if it is dense, or else spread out into `scratch`.
  const float* Dense(size_t row, float* scratch) const {
    if (!IsSparse()) return data + row * cols;
    std::fill_n(scratch, cols, 0.0f);
    for (size_t entry = Begin(row); entry < End(row); ++entry) {
      scratch[indices[entry]] = data[entry];
    }
    return scratch;
  }
};

// Where a kernel writes sparse rows.
struct SparseOutput {
  float* data;       // [Capacity(rows, cols)]
  int32_t* indices;  // likewise
  int32_t* offsets;  // [rows + 1]

  // Every entry, and the spare lanes of a last vector store.
  static constexpr size_t Capacity(size_t rows, size_t cols) { return rows * cols + kMaxLanes; }
};

}  // namespace hyperfeatures

#endif  // HYPERFEATURES_CORE_MATRIX_H_
