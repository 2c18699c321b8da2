// Finds the pairs of 64-bit codes that differ in few bits.

#ifndef HYPERFEATURES_CORE_HAMMING_H_
#define HYPERFEATURES_CORE_HAMMING_H_

#include "core/matrix.h"
#include "simd/target.h"

namespace hyperfeatures {

// A code is the first two integers of a row of `queries` or `entries`. A row of `scans` holds a
// query, and the first and the end of the entries to compare it with. Each pair that differs in at
// most `max_distance` bits gets a row of `out`, in the order of the scans: its query, its entry and
// its distance. Returns how many rows it wrote. Pairs that do not fit are dropped.
size_t MatchCodes(Target target, Matrix<const int32_t> queries, Matrix<const int32_t> entries,
                  Matrix<const int32_t> scans, size_t max_distance, Matrix<int32_t> out);

}  // namespace hyperfeatures

#endif  // HYPERFEATURES_CORE_HAMMING_H_
