// Finds the words that score near a row's best, in up to three steps of rising precision:
//
// 1. A product in bytes bounds every word's score, where the target and the size make that pay.
// 2. A product in floats takes over the rows that bytes left with many words, or did not see.
// 3. The words that are left are scored from the definition, unless the floats were good enough.
//
// No step drops a word that could be within reach, and what happens to a row depends on it alone.

#ifndef HYPERFEATURES_CORE_SHORTLISTS_H_
#define HYPERFEATURES_CORE_SHORTLISTS_H_

#include "core/codebook.h"

namespace hyperfeatures {

// The part of Tabulate that rounds the weights to bytes.
void TabulateBytes(Target target, const Words& words, const Tables<float>& tables);

struct ShortlistOptions {
  float reach;     // how far below the best a word may score
  float harmless;  // a rounding of the scores that does not matter; 0 if only their order does
};

// Words in rising order, which include all those within reach, and their scores. Whole vectors may
// be read from both arrays. A row that is not finite has no words. If only the order matters, the
// score of a lone word is undefined.
struct Shortlist {
  const int32_t* words;
  const float* scores;
  size_t count;
  float shift;  // what to add to every score to get the defined one
};

// The shortlists of one block of rows, and the memory in which they are made.
struct ShortlistBlock {
  static constexpr size_t kRows = 24;

  ShortlistBlock(const Codebook& codebook, const Rows& rows);

  Buffer<float> terms;
  Buffer<uint8_t> bytes;
  Buffer<float> products;
  Buffer<int32_t> columns;  // of a sparse row's terms
  Buffer<float> dense;      // the rows themselves, aligned and padded
  Buffer<int32_t> words;
  Buffer<float> scores;
  Buffer<int32_t> lone_words;  // of the rows whose list has one word
  Shortlist lists[kRows];
};

// Fills `block` for the rows from `first` on.
void FindShortlists(Target target, const Codebook& codebook, const Rows& rows, size_t first,
                    const ShortlistOptions& options, ShortlistBlock& block);

}  // namespace hyperfeatures

#endif  // HYPERFEATURES_CORE_SHORTLISTS_H_
