#include "core/shortlists.h"

#define HYPERFEATURES_USES_VNNI
#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/shortlists.cc"
#include "hwy/foreach_target.h"

#include "core/byte_screening-inl.h"
#include "core/scoring-inl.h"
#include "hwy/cache_control.h"

HWY_BEFORE_NAMESPACE();
namespace hyperfeatures::HWY_NAMESPACE {
namespace {

constexpr size_t kRows = ShortlistBlock::kRows;
static_assert(kRows % kTileRows == 0);

void TabulateBytes(const Words& words, const Tables<float>& tables) {
  // Quantising costs extra work for each row, and a mixture leaves more words to rescore, so the
  // 8-bit product pays only for large codebooks.
  const size_t depth = tables.weights.depth;
  const size_t fewest_products = words.precisions ? 20000 : 4000;
  const bool pays = depth >= 32 && words.means.rows >= 32 && depth <= 16384 &&
                    words.means.rows * depth >= fewest_products;
  if constexpr (kMultipliesBytes) {
    if (pays) RoundTables(words, tables);
  }
}

// Each step runs over the whole block before the next begins, and the lists of all its rows are
// kept in one array. That leaves few branches to mispredict.
class Finder {
 public:
  Finder(const Codebook& codebook, const Rows& rows, size_t first, const ShortlistOptions& options,
         ShortlistBlock& block)
      : codebook_(codebook),
        rows_(rows),
        first_(first),
        count_(std::min(kRows, rows.rows - first)),
        words_(codebook.words.means.rows),
        stride_(Padded(codebook.tables.weights.depth)),
        options_(options),
        block_(block) {}

  void Run() {
    if (kMultipliesBytes && codebook_.tables.bounds[Tables<const float>::kBalance] > 0) {
      ScreenWithBytes();
      ScoreEntries(0);
    } else {
      for (size_t slot = 0; slot < count_; ++slot) open_[opened_++] = slot;
    }
    const size_t scored = entries_;
    ScreenWithFloats();
    ScoreEntries(scored);
  }

 private:
  // Until an entry is scored, its high bits hold its row's slot in the block, and the rest its
  // word.
  static constexpr int kWordBits = 24;
  static constexpr int32_t kWordMask = (1 << kWordBits) - 1;

  // Up to this many words are cheaper to score exactly than to screen again.
  static constexpr size_t kFewWords = 4;

  float* Products(size_t line) const { return &block_.products[line * Padded(words_)]; }
  float* Copy(size_t slot) const { return &block_.dense[slot * Padded(rows_.cols)]; }
  const float* DenseRow(size_t slot) const { return rows_.data + (first_ + slot) * rows_.cols; }

  void ScreenWithBytes() {
    const auto& tables = codebook_.tables;
    const size_t depth = tables.weights.depth;
    float steps[kRows];
    float radii[kRows];
    Leader leaders[kRows];
    for (size_t slot = 0; slot < count_; ++slot) {
      steps[slot] =
          ExpandWithGains(codebook_, DenseRow(slot), Copy(slot), &block_.terms[slot * stride_]);
    }
    for (size_t slot = 0; slot < count_; ++slot) {
      radii[slot] = RoundTerms(&block_.terms[slot * stride_], depth, steps[slot],
                               tables.bounds[tables.kBalance], &block_.bytes[slot * stride_]);
    }

    // The next block's rows are fetched from memory while this one's are multiplied.
    const size_t tiles = kRows / kTileRows * DivideUp(words_, kTileVectors * kLanes);
    const size_t share = DivideUp(kRows * rows_.cols, tiles * kMaxLanes) * kMaxLanes;
    const size_t end = std::min(first_ + 2 * kRows, rows_.rows) * rows_.cols;
    size_t next = (first_ + count_) * rows_.cols;
    const auto fetch = [&]() HWY_ATTR {
      for (const size_t stop = std::min(next + share, end); next < stop; next += kMaxLanes) {
        hwy::Prefetch(rows_.data + next);
      }
    };
    MultiplyBytes(block_.bytes.data(), count_, stride_, DivideUp(depth, 4), tables.bytes,
                  Products(0), fetch);

    const bool is_mixture = codebook_.words.precisions != nullptr;
    for (size_t slot = 0; slot < count_; ++slot) {
      leaders[slot] = is_mixture
                          ? BoundScores<true>(tables, steps[slot], radii[slot], Products(slot))
                          : BoundScores<false>(tables, steps[slot], radii[slot], Products(slot));
    }
    for (size_t slot = 0; is_mixture && slot < count_; ++slot) {
      leaders[slot].least = BoundByWord(codebook_, leaders[slot].word, Copy(slot));
    }
    for (size_t slot = 0; slot < count_; ++slot) {
      const float least = leaders[slot].least - options_.reach;
      const size_t found = List(slot, Products(slot), least);
      // Scoring a word from the definition costs about what four do in the product.
      if (found > 0 && found <= words_ / 4 && std::isfinite(least)) {
        if (options_.harmless == 0) SetAsideIfAlone(slot);
        continue;
      }
      entries_ -= found;
      open_[opened_++] = slot;
    }
  }

  // Where only the order matters, a shortlist of one word needs no score. Most rows have one, but
  // unpredictably, so this is branch-free.
  HWY_INLINE void SetAsideIfAlone(size_t slot) {
    Shortlist& list = block_.lists[slot];
    block_.lone_words[slot] = list.words[0] & kWordMask;
    const size_t is_alone = list.count == 1;
    const int32_t* words[] = {list.words, &block_.lone_words[slot]};
    list.words = words[is_alone];
    entries_ -= is_alone;
  }

  void ScreenWithFloats() {
    if (opened_ == 0) return;
    Screening screenings[kRows];
    for (size_t line = 0; line < opened_; ++line) {
      screenings[line] = rows_.IsSparse()
                             ? MultiplySparseRow(open_[line], Products(line))
                             : Expand(codebook_, DenseRow(open_[line]), codebook_.tables.origin,
                                      rows_.cols, &block_.terms[line * stride_], Products(line));
    }
    if (!rows_.IsSparse()) {
      MultiplyDense(block_.terms.data(), opened_, stride_, codebook_.tables.weights, Products(0));
    }

    float bests[kRows];
    for (size_t line = 0; line < opened_; ++line) bests[line] = screenings[line].Best();
    for (size_t line = 0; line < opened_; ++line) {
      const Screening& screening = screenings[line];
      const size_t slot = open_[line];
      const bool is_harmless = screening.rounding < options_.harmless;
      const float least = bests[line] - options_.reach - (is_harmless ? 0 : screening.WorstError());
      size_t found = List(slot, screening.scores, screening.IsFinite() ? least : NAN);
      if (!is_harmless && found > kFewWords) {
        entries_ -= found;
        const float closer = screening.BoundEachWord(codebook_.tables);
        found = List(slot, screening.scores, closer - options_.reach);
      }
      if (is_harmless || (found <= 1 && options_.harmless == 0)) {
        trusted_[slot] = screening.scores;
        block_.lists[slot].shift = screening.shift;
      } else if (rows_.IsSparse()) {
        rows_.Dense(first_ + slot, Copy(slot));
      } else {
        std::copy_n(DenseRow(slot), rows_.cols, Copy(slot));
      }
    }
  }

  HWY_INLINE Screening MultiplySparseRow(size_t slot, float* out) const {
    const size_t begin = rows_.Begin(first_ + slot);
    const size_t count = rows_.End(first_ + slot) - begin;
    float* terms = block_.terms.data();
    const Screening screening = Expand(codebook_, rows_.data + begin, nullptr, count, terms, out);
    const int32_t* columns = rows_.indices + begin;
    if (codebook_.words.precisions) {
      for (size_t entry = 0; entry < count; ++entry) {
        block_.columns[entry] = columns[entry];
        block_.columns[count + entry] = columns[entry] + static_cast<int32_t>(rows_.cols);
      }
      columns = block_.columns.data();
    }
    MultiplySparse(columns, terms, screening.terms, codebook_.tables.weights, out);
    return screening;
  }

  // Makes a slot's list of the words that score at least `least`, and returns their number.
  HWY_INLINE size_t List(size_t slot, const float* scores, float least) {
    constexpr size_t kGroup = 8 * kLanes;
    const Floats threshold = Splat(std::max(least, std::numeric_limits<float>::lowest()));
    const size_t words = words_;
    int32_t* HWY_RESTRICT list = &block_.words[entries_];
    size_t found = 0;
    for (size_t group = 0; group < words; group += kGroup) {
      // In a large codebook most groups are empty, so it pays to look first.
      if (words > 4 * kGroup && group + kGroup <= words) {
        Floats best = hn::Load(kFloats, scores + group);
        for (size_t k = kLanes; k < kGroup; k += kLanes) {
          best = hn::Max(best, hn::Load(kFloats, scores + group + k));
        }
        if (hn::AllFalse(kFloats, hn::Ge(best, threshold))) continue;
      }
      Ints keys = hn::Iota(kInts, static_cast<int32_t>((slot << kWordBits) + group));
      for (size_t k = group; k < std::min(group + kGroup, words); k += kLanes) {
        const auto stays = hn::RebindMask(kInts, hn::Ge(hn::Load(kFloats, scores + k), threshold));
        hn::StoreU(hn::Compress(keys, stays), kInts, list + found);
        found += hn::CountTrue(kInts, stays);
        keys = hn::Add(keys, hn::Set(kInts, static_cast<int32_t>(kLanes)));
      }
    }
    block_.lists[slot] = {list, &block_.scores[entries_], found, 0};
    entries_ += found;
    return found;
  }

  void ScoreEntries(size_t begin) const {
    const Codebook codebook = codebook_;
    int32_t* HWY_RESTRICT keys = block_.words.data();
    float* HWY_RESTRICT scores = block_.scores.data();
    for (size_t entry = begin, end = entries_; entry < end; ++entry) {
      const size_t slot = static_cast<size_t>(keys[entry]) >> kWordBits;
      const size_t word = static_cast<size_t>(keys[entry] &= kWordMask);
      scores[entry] =
          trusted_[slot] ? trusted_[slot][word] : ExactScore(codebook, word, Copy(slot));
    }
  }

  const Codebook& codebook_;
  const Rows rows_;
  const size_t first_;
  const size_t count_;
  const size_t words_;
  const size_t stride_;
  const ShortlistOptions options_;
  ShortlistBlock& block_;

  size_t entries_ = 0;  // in all the lists so far
  size_t open_[kRows];  // the slots that are left to the product in floats
  size_t opened_ = 0;
  const float* trusted_[kRows] = {};  // a slot's scores from that product, if they are to be kept
};

void FindShortlists(const Codebook& codebook, const Rows& rows, size_t first,
                    const ShortlistOptions& options, ShortlistBlock& block) {
  Finder(codebook, rows, first, options, block).Run();
}

}  // namespace
}  // namespace hyperfeatures::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hyperfeatures {

ShortlistBlock::ShortlistBlock(const Codebook& codebook, const Rows& rows)
    : terms((rows.IsSparse() ? 1 : kRows) * Padded(codebook.tables.weights.depth), 0.0f),
      bytes(rows.IsSparse() ? 0 : kRows * Padded(codebook.tables.weights.depth), 0),
      products(kRows * Padded(codebook.words.means.rows)),
      columns(2 * rows.cols),
      dense(kRows * Padded(rows.cols), 0.0f),
      words(kRows * codebook.words.means.rows),
      scores(kRows * codebook.words.means.rows),
      lone_words(kRows) {}

void TabulateBytes(Target target, const Words& words, const Tables<float>& tables) {
  ON_TARGET(target, TabulateBytes)(words, tables);
}

void FindShortlists(Target target, const Codebook& codebook, const Rows& rows, size_t first,
                    const ShortlistOptions& options, ShortlistBlock& block) {
  ON_TARGET(target, FindShortlists)(codebook, rows, first, options, block);
}

}  // namespace hyperfeatures
#endif
