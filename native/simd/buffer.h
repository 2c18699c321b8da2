// Scratch memory that whole vectors can be loaded from and stored to.

#ifndef HYPERFEATURES_SIMD_BUFFER_H_
#define HYPERFEATURES_SIMD_BUFFER_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>

namespace hyperfeatures {

// 32-bit lanes in the widest vector of any target, which is also one cache line.
constexpr size_t kMaxLanes = 16;

constexpr size_t DivideUp(size_t count, size_t unit) { return (count + unit - 1) / unit; }

// `count`, rounded up to whole vectors of every target.
constexpr size_t Padded(size_t count) { return DivideUp(count, kMaxLanes) * kMaxLanes; }

// The first cache-line boundary at or after `pointer`: less than kMaxLanes floats on.
template <typename T>
T* Aligned(T* pointer) {
  constexpr size_t kBytes = kMaxLanes * sizeof(float);
  const size_t past = reinterpret_cast<uintptr_t>(pointer) % kBytes;
  return pointer + (kBytes - past) % kBytes / sizeof(T);
}

// An aligned array, with room for a vector store that starts at any of its elements.
template <typename T>
class Buffer {
 public:
  // Leaves the elements uninitialised.
  explicit Buffer(size_t count)
      : storage_(new T[count + 2 * kLine]), data_(Aligned(storage_.get())) {}

  Buffer(size_t count, T value) : Buffer(count) { std::fill_n(data_, count + kLine, value); }

  T* data() const { return data_; }
  T& operator[](size_t index) const { return data_[index]; }

 private:
  static constexpr size_t kLine = kMaxLanes * sizeof(float) / sizeof(T);

  std::unique_ptr<T[]> storage_;
  T* data_;
};

}  // namespace hyperfeatures

#endif  // HYPERFEATURES_SIMD_BUFFER_H_
