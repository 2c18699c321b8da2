// A codebook scores a row x against each of its words:
//
//   score_k(x) = constant_k - 1/2 sum_d precision_kd (x_d - mean_kd)²
//
// With unit precisions the best score is the nearest centre; with a mixture's precisions and
// log-normalisers it is the joint log-likelihood. Around an origin o, and with y = x - o, the
// score is linear in [y, y²], so one matrix product scores every word. The origin is the words'
// mean, which keeps float32 accurate on rows far from zero. Sparse rows keep zero as their origin,
// to stay sparse.

#ifndef HYPERFEATURES_CORE_CODEBOOK_H_
#define HYPERFEATURES_CORE_CODEBOOK_H_

#include "core/matrix.h"
#include "simd/panels.h"

namespace hyperfeatures {

struct Words {
  Matrix<const float> means;  // [words x dimensions]
  const float* precisions;    // [words x dimensions], or null for all ones
  const float* constants;     // [words], or null for all zeros
};

// The layout of a codebook's tables inside caller-owned memory of Size(words) floats.
template <typename T>
struct Tables {
  // The longest weights of y, the longest of y², and the largest bias. They bound the rounding.
  enum Bound { kLinear, kQuadratic, kBias };

  T* bounds;
  T* origin;
  Panels<T> weights;  // of y, and with precisions of y² too

  static size_t Depth(const Words& words) { return words.means.cols * (words.precisions ? 2 : 1); }

  static size_t Size(const Words& words) {
    return 2 * kMaxLanes + Padded(words.means.cols) +
           Panels<T>::Size(Depth(words), words.means.rows);
  }

  Tables(const Words& words, T* memory)
      : bounds(Aligned(memory)),
        origin(bounds + kMaxLanes),
        weights{origin + Padded(words.means.cols), Depth(words), words.means.rows} {}
};

struct Codebook {
  Words words;
  Tables<const float> tables;
};

// Fills `memory` with the tables for scoring sparse rows, or dense ones.
void Tabulate(const Words& words, bool sparse, float* memory);

}  // namespace hyperfeatures

#endif  // HYPERFEATURES_CORE_CODEBOOK_H_
