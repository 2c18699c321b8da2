#include "core/hamming.h"

#include <cstring>

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/hamming.cc"
#include "hwy/foreach_target.h"

#include "hwy/cache_control.h"
#include "simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hyperfeatures::HWY_NAMESPACE {
namespace {

// The scans of a large index are short and far apart, so each is fetched this many scans early.
constexpr size_t kLookAhead = 12;

HWY_INLINE uint64_t CodeAt(const int32_t* row) {
  uint64_t code;
  std::memcpy(&code, row, sizeof(code));
  return code;
}

// The code is scalar. It is compiled for each target to get the instruction that counts bits.
size_t MatchCodes(Matrix<const int32_t> queries, Matrix<const int32_t> entries,
                  Matrix<const int32_t> scans, size_t max_distance, Matrix<int32_t> out) {
  const auto entry_at = [&](int32_t entry) { return entries.Row(static_cast<size_t>(entry)); };
  size_t count = 0;
  for (size_t index = 0; index < scans.rows; ++index) {
    const int32_t* ahead = scans.Row(std::min(index + kLookAhead, scans.rows - 1));
    if (ahead[1] < ahead[2]) {
      hwy::Prefetch(entry_at(ahead[1]));
      hwy::Prefetch(entry_at(ahead[2] - 1));
    }
    const int32_t* scan = scans.Row(index);
    const uint64_t code = CodeAt(queries.Row(static_cast<size_t>(scan[0])));
    for (int32_t entry = scan[1], end = scan[2]; entry < end; ++entry) {
      const size_t distance = hwy::PopCount(code ^ CodeAt(entry_at(entry)));
      if (HWY_LIKELY(distance > max_distance) || count == out.rows) continue;
      int32_t* pair = out.Row(count++);
      pair[0] = scan[0];
      pair[1] = entry;
      pair[2] = static_cast<int32_t>(distance);
    }
  }
  return count;
}

}  // namespace
}  // namespace hyperfeatures::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hyperfeatures {

size_t MatchCodes(Target target, Matrix<const int32_t> queries, Matrix<const int32_t> entries,
                  Matrix<const int32_t> scans, size_t max_distance, Matrix<int32_t> out) {
  return ON_TARGET(target, MatchCodes)(queries, entries, scans, max_distance, out);
}

}  // namespace hyperfeatures
#endif
