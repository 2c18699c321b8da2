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
#include "simd/target.h"

namespace hyperfeatures {

struct Words {
  Matrix<const float> means;  // [words x dimensions]
  const float* precisions;    // [words x dimensions], or null for all ones
  const float* constants;     // [words], or null for all zeros
};

// The layout of a codebook's tables inside caller-owned memory of Size(words) floats.
template <typename T>
struct Tables {
  enum Bound {
    // The longest weights of y, the longest of y², and the largest bias. They bound the rounding.
    kLinear,
    kQuadratic,
    kBias,
    // How much a row's rounding to bytes weighs against its length. Zero if bytes are not used.
    kBalance,
  };

  T* bounds;
  T* origin;
  Panels<T> weights;  // of y, and with precisions of y² too
  Matrix<T> lengths;  // each word's own kLinear, kQuadratic and kBias, in a row for each

  // For each word, its mean and then any precisions, in whole vectors and padded with zeros.
  Matrix<T> definitions;

  // The same weights in bytes; see core/byte_screening-inl.h.
  T* gains;         // for each term
  T* shared;        // likewise: the part of the weights that is left out of every word
  T* radii;         // for each word
  Panels<T> bytes;  // in place of a bias, each word has the value of one step

  static size_t Depth(const Words& words) { return words.means.cols * (words.precisions ? 2 : 1); }

  static size_t DefinitionSize(const Words& words) {
    return Padded(words.means.cols) * (words.precisions ? 2 : 1);
  }

  static size_t Size(const Words& words) {
    const size_t count = words.means.rows;
    const size_t depth = Depth(words);
    return 2 * kMaxLanes + Padded(words.means.cols) + Panels<T>::Size(depth, count) +
           count * DefinitionSize(words) + 2 * Padded(depth) + 4 * Padded(count) +
           Panels<T>::Size(ByteDepth(depth), count);
  }

  Tables(const Words& words, T* memory)
      : bounds(Aligned(memory)),
        origin(bounds + kMaxLanes),
        weights{origin + Padded(words.means.cols), Depth(words), words.means.rows},
        lengths{weights.Bias(Padded(weights.columns)), 3, Padded(weights.columns)},
        definitions{lengths.Row(lengths.rows), weights.columns, DefinitionSize(words)},
        gains(definitions.Row(definitions.rows)),
        shared(gains + Padded(weights.depth)),
        radii(shared + Padded(weights.depth)),
        bytes{radii + Padded(weights.columns), ByteDepth(weights.depth), weights.columns} {}
};

struct Codebook {
  Words words;
  Tables<const float> tables;
};

// Fills `memory` with the tables with which `target` scores sparse rows, or dense ones.
void Tabulate(Target target, const Words& words, bool sparse, float* memory);

}  // namespace hyperfeatures

#endif  // HYPERFEATURES_CORE_CODEBOOK_H_
