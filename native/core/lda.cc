#include "core/lda.h"

#include <cmath>

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/lda.cc"
#include "hwy/foreach_target.h"

#include "simd/math-inl.h"
#include "simd/product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hyperfeatures::HWY_NAMESPACE {
namespace {

// A topic's weight is kept above e^-50 of the largest, so that its products are never subnormal.
constexpr float kMinExponent = -50.0f;

// The alpha and gamma of padding lanes, whose beta is 0. It is never the largest gamma.
constexpr float kPadding = 1e-6f;

// Calls visit(column, sums) for each vector of the sum of `count` padded rows, each times a factor.
template <typename Visit>
HWY_INLINE void Combine(const float* factors, const float* const* rows, size_t count, size_t width,
                        const Visit& visit) {
  ForEachColumnBlock<8>(width, [&](size_t first, auto vectors) HWY_ATTR {
    // A narrow block takes several rows at a time, so that its sums do not wait for each other.
    constexpr size_t kVectors = vectors();
    constexpr size_t kWays = DivideUp(4, kVectors);
    Floats sums[kWays][kVectors];
    for (size_t way = 0; way < kWays; ++way) {
      for (size_t v = 0; v < kVectors; ++v) sums[way][v] = hn::Zero(kFloats);
    }
    const auto add = [&](size_t row, size_t way) HWY_ATTR {
      const Floats factor = Splat(factors[row]);
      const float* values = rows[row] + first;
      for (size_t v = 0; v < kVectors; ++v) {
        sums[way][v] = hn::MulAdd(factor, hn::Load(kFloats, values + v * kLanes), sums[way][v]);
      }
    };
    size_t row = 0;
    for (; row + kWays <= count; row += kWays) {
      for (size_t way = 0; way < kWays; ++way) add(row + way, way);
    }
    for (; row < count; ++row) add(row, 0);
    for (size_t v = 0; v < kVectors; ++v) {
      for (size_t way = 1; way < kWays; ++way) sums[0][v] = hn::Add(sums[0][v], sums[way][v]);
      visit(first + v * kLanes, sums[0][v]);
    }
  });
}

// Adds the blocks of four lanes of a vector together.
template <typename Tag>
HWY_INLINE auto SumOfBlocks(Tag, hn::Vec<Tag> values) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    return values;
  } else {
    const hn::Half<Tag> half;
    return SumOfBlocks(half, hn::Add(hn::LowerHalf(half, values), hn::UpperHalf(half, values)));
  }
}

// The sums of the lanes of four vectors, for a third of the shuffles that four reductions take.
HWY_INLINE auto SumEachOfFour(const Floats (&vectors)[4]) {
  const auto fold = [](Floats a, Floats b) HWY_ATTR {
    return hn::Add(hn::InterleaveLower(kFloats, a, b), hn::InterleaveUpper(kFloats, a, b));
  };
  return SumOfBlocks(kFloats, fold(fold(vectors[0], vectors[2]), fold(vectors[1], vectors[3])));
}

// One document's words, and what the update works out for each.
struct Document {
  explicit Document(size_t vocabulary)
      : words(vocabulary), counts(vocabulary), norms(vocabulary, 1.0f), ratios(vocabulary) {}

  // Returns the total of the counts, or NaN if one is negative.
  float Load(const Rows& documents, size_t row) {
    length = 0;
    if (documents.IsSparse()) {
      length = documents.End(row) - documents.Begin(row);
      std::copy_n(documents.indices + documents.Begin(row), length, words.data());
      std::copy_n(documents.data + documents.Begin(row), length, counts.data());
    } else {
      ForEachVector(documents.cols, [&](size_t word, auto access) HWY_ATTR {
        const Floats values = access.Load(documents.data + row * documents.cols + word);
        const auto is_used = hn::Not(hn::Eq(values, hn::Zero(kFloats)));
        hn::CompressStore(hn::Iota(kInts, word), hn::RebindMask(kInts, is_used), kInts,
                          &words[length]);
        length += hn::CompressStore(values, is_used, kFloats, &counts[length]);
      });
    }
    hn::StoreU(hn::Zero(kFloats), kFloats, &counts[length]);
    Floats total = hn::Zero(kFloats);
    for (size_t entry = 0; entry < length; entry += kLanes) {
      const Floats values = hn::Load(kFloats, &counts[entry]);
      total = hn::Add(total, hn::IfThenElse(hn::Lt(values, Splat(0)), Splat(NAN), values));
    }
    return hn::ReduceSum(kFloats, total);
  }

  size_t length = 0;
  Buffer<int32_t> words;
  Buffer<float> counts;  // followed by a vector of zeros
  Buffer<float> norms;   // sum_k t_k beta_wk
  Buffer<float> ratios;  // the counts over the norms
};

// One document's posterior over some topics: all of them, or those that are awake.
struct Mixture {
  Mixture(size_t topics, size_t vocabulary)
      : count(topics),
        alpha(topics, kPadding),
        gamma(topics, kPadding),
        weights(topics),
        betas(vocabulary) {}

  float LargestGamma() const {
    Floats largest = hn::Zero(kFloats);
    for (size_t k = 0; k < count; k += kLanes) {
      largest = hn::Max(largest, hn::Load(kFloats, &gamma[k]));
    }
    return hn::ReduceMax(kFloats, largest);
  }

  // Sets the weights to t / e^shift.
  HWY_INLINE void Weigh(float shift) {
    const float* HWY_RESTRICT from = gamma.data();
    float* HWY_RESTRICT to = weights.data();
    for (size_t k = 0, end = count; k < end; k += kLanes) {
      const ExpDigamma parts(hn::Load(kFloats, from + k));
      const Floats exponent = hn::Sub(parts.exponent, Splat(shift));
      const Floats power = Exp(hn::Max(exponent, Splat(kMinExponent)));
      hn::Store(hn::Mul(parts.factor, power), kFloats, to + k);
    }
  }

  // Sets gamma from the weights and the document's ratios. Returns the total absolute change.
  HWY_INLINE float Update(const Document& document) {
    Floats change = hn::Zero(kFloats);
    Combine(document.ratios.data(), betas.data(), document.length, count,
            [&](size_t k, Floats sums) HWY_ATTR {
              const Floats next =
                  hn::MulAdd(sums, hn::Load(kFloats, &weights[k]), hn::Load(kFloats, &alpha[k]));
              change = hn::Add(change, hn::AbsDiff(next, hn::Load(kFloats, &gamma[k])));
              hn::Store(next, kFloats, &gamma[k]);
            });
    return hn::ReduceSum(kFloats, change);
  }

  size_t count;
  Buffer<float> alpha;
  Buffer<float> gamma;
  Buffer<float> weights;
  Buffer<const float*> betas;  // for each of the document's words, a padded row over these topics
};

// The topics in aligned, padded rows, and one document's posterior over all of them.
class Workspace {
 public:
  explicit Workspace(const Topics& topics)
      : document(topics.beta.rows),
        all(topics.beta.cols, topics.beta.rows),
        beta_(topics.beta.rows * Padded(all.count), 0.0f) {
    for (size_t word = 0; word < topics.beta.rows; ++word) {
      std::copy_n(topics.beta.Row(word), all.count, &beta_[word * Padded(all.count)]);
    }
    std::copy_n(topics.alpha, all.count, all.alpha.data());
  }

  // Returns whether the document's counts can be used.
  bool Load(const Rows& documents, size_t row, const float* gamma) {
    const float total = document.Load(documents, row);
    for (size_t entry = 0; entry < document.length; ++entry) {
      all.betas[entry] = &beta_[static_cast<size_t>(document.words[entry]) * Padded(all.count)];
    }
    std::fill_n(&all.betas[document.length], 3, beta_.data());
    const Floats even = Splat(total / static_cast<float>(all.count));
    ForEachVector(all.count, [&](size_t k, auto access) HWY_ATTR {
      const Floats start =
          gamma[0] == 0 ? hn::Add(hn::Load(kFloats, &all.alpha[k]), even) : access.Load(gamma + k);
      const auto is_topic = hn::FirstN(kFloats, all.count - k);
      hn::Store(hn::IfThenElse(is_topic, start, Splat(kPadding)), kFloats, &all.gamma[k]);
    });
    return total <= kMaxWords;
  }

  // Sets the weights, and returns the shift that keeps the largest from underflowing.
  float Weigh() {
    const float shift = -1 / all.LargestGamma();
    all.Weigh(shift);
    return shift;
  }

  // Sets the document's norms and ratios from the weights. Four words share each load of those.
  void Normalise() {
    const hn::FixedTag<float, 4> four;
    const size_t count = all.count;
    const float* weights = all.weights.data();
    for (size_t entry = 0; entry < document.length; entry += 4) {
      const float* const* betas = &all.betas[entry];
      Floats sums[4];
      for (Floats& sum : sums) sum = hn::Zero(kFloats);
      for (size_t k = 0; k < count; k += kLanes) {
        const Floats weight = hn::Load(kFloats, weights + k);
        for (size_t i = 0; i < 4; ++i) {
          sums[i] = hn::MulAdd(weight, hn::Load(kFloats, betas[i] + k), sums[i]);
        }
      }
      const auto norms = SumEachOfFour(sums);
      hn::Store(norms, four, &document.norms[entry]);
      hn::Store(hn::Div(hn::Load(four, &document.counts[entry]), norms), four,
                &document.ratios[entry]);
    }
  }

  Document document;
  Mixture all;

 private:
  Buffer<float> beta_;
};

// Rounds on the few topics that a document uses. Their part of beta is copied both by word and by
// topic, so that neither of a round's products has to sum across a vector.
class AwakeTopics {
 public:
  explicit AwakeTopics(const Topics& topics)
      : most_(topics.beta.cols / kTopicsForOneAwake),
        awake_(most_, topics.beta.rows),
        chosen_(most_),
        by_word_(topics.beta.rows * Padded(most_)),
        by_topic_(most_ * Padded(topics.beta.rows), 0.0f),
        topic_rows_(most_) {}

  // Returns whether few enough are awake.
  bool Choose(const Mixture& all, float tolerance) {
    size_t& count = awake_.count = 0;
    for (size_t k = 0; k < all.count && count <= most_; k += kLanes) {
      const Floats share =
          hn::Sub(hn::Load(kFloats, &all.gamma[k]), hn::Load(kFloats, &all.alpha[k]));
      const auto is_awake = hn::RebindMask(kInts, hn::Ge(share, Splat(tolerance)));
      count += hn::CompressStore(hn::Iota(kInts, k), is_awake, kInts, &chosen_[count]);
    }
    return count <= most_ && all.LargestGamma() >= kMinGammaToSleep;
  }

  // Runs at most `rounds`, until one changes gamma by less than `enough`. Returns how many it ran.
  size_t Improve(Workspace& workspace, size_t rounds, float enough) {
    Document& document = workspace.document;
    const float shift = workspace.Weigh();
    Gather(workspace.all, document.length);
    // The awake topics' weights are now zero, so the norms are what the sleeping ones add.
    workspace.Normalise();
    size_t done = 0;
    do {
      awake_.Weigh(shift);
      Combine(awake_.weights.data(), topic_rows_.data(), awake_.count, document.length,
              [&](size_t entry, Floats sums) HWY_ATTR {
                const Floats norms = hn::Add(sums, hn::Load(kFloats, &document.norms[entry]));
                const Floats counts = hn::Load(kFloats, &document.counts[entry]);
                hn::Store(hn::Div(counts, norms), kFloats, &document.ratios[entry]);
              });
      ++done;
    } while (awake_.Update(document) >= enough && done < rounds);
    for (size_t i = 0; i < awake_.count; ++i) workspace.all.gamma[Topic(i)] = awake_.gamma[i];
    return done;
  }

 private:
  size_t Topic(size_t i) const { return static_cast<size_t>(chosen_[i]); }

  void Gather(Mixture& all, size_t length) {
    const size_t count = awake_.count;
    for (size_t i = 0; i < count; ++i) {
      awake_.alpha[i] = all.alpha[Topic(i)];
      awake_.gamma[i] = all.gamma[Topic(i)];
      all.weights[Topic(i)] = 0;
      topic_rows_[i] = &by_topic_[i * Padded(length)];
    }
    hn::StoreU(Splat(kPadding), kFloats, &awake_.alpha[count]);
    hn::StoreU(Splat(kPadding), kFloats, &awake_.gamma[count]);
    for (size_t entry = 0; entry < length; ++entry) {
      const float* HWY_RESTRICT from = all.betas[entry];
      float* HWY_RESTRICT row = &by_word_[entry * Padded(count)];
      float* HWY_RESTRICT column = &by_topic_[entry];
      hn::Store(hn::Zero(kFloats), kFloats, row + count / kLanes * kLanes);
      for (size_t i = 0; i < count; ++i) row[i] = column[i * Padded(length)] = from[Topic(i)];
      awake_.betas[entry] = row;
    }
  }

  size_t most_;
  Mixture awake_;
  Buffer<int32_t> chosen_;
  Buffer<float> by_word_;
  Buffer<float> by_topic_;
  Buffer<const float*> topic_rows_;
};

void InferTopics(const Topics& topics, const Rows& documents, const InferenceOptions& options,
                 Matrix<float> gamma) {
  Workspace workspace(topics);
  AwakeTopics awake(topics);
  const float enough = options.tolerance * static_cast<float>(gamma.cols);
  for (size_t row = 0; row < documents.rows; ++row) {
    if (!workspace.Load(documents, row, gamma.Row(row))) {
      std::fill_n(gamma.Row(row), gamma.cols, NAN);
      continue;
    }
    for (size_t left = options.iterations; left-- > 0;) {
      workspace.Weigh();
      workspace.Normalise();
      if (workspace.all.Update(workspace.document) < enough) break;
      if (left > 1 && awake.Choose(workspace.all, options.tolerance)) {
        left -= awake.Improve(workspace, left - 1, enough);
      }
    }
    std::copy_n(workspace.all.gamma.data(), gamma.cols, gamma.Row(row));
  }
}

// The bound of a workspace whose norms were made with `shift`.
float Bound(const Workspace& workspace, float shift, Floats total) {
  const Mixture& all = workspace.all;
  const Document& document = workspace.document;
  const Floats total_digamma = Digamma(total);
  Floats bound = hn::Zero(kFloats);
  for (size_t k = 0; k < all.count; k += kLanes) {
    const Floats gamma = hn::Load(kFloats, &all.gamma[k]);
    const Floats gap = hn::Sub(hn::Load(kFloats, &all.alpha[k]), gamma);
    const Floats terms = hn::MulAdd(gap, hn::Sub(Digamma(gamma), total_digamma), LogGamma(gamma));
    bound = hn::MaskedAddOr(bound, hn::FirstN(kFloats, all.count - k), bound, terms);
  }
  const Floats offset = hn::Sub(Splat(shift), total_digamma);
  for (size_t entry = 0; entry < document.length; entry += kLanes) {
    const Floats log_norms = hn::Add(Log(hn::Load(kFloats, &document.norms[entry])), offset);
    bound = hn::MulAdd(hn::Load(kFloats, &document.counts[entry]), log_norms, bound);
  }
  return hn::ReduceSum(kFloats, bound) - hn::GetLane(LogGamma(total));
}

// `sums` has a padded row for each word, and then one for the log proportions.
void AddStatistics(const Workspace& workspace, Floats total, Matrix<float> sums) {
  const Document& document = workspace.document;
  const size_t count = workspace.all.count;
  const float* weights = workspace.all.weights.data();
  for (size_t entry = 0; entry < document.length; ++entry) {
    float* row = sums.Row(static_cast<size_t>(document.words[entry]));
    const Floats ratio = Splat(document.ratios[entry]);
    for (size_t k = 0; k < count; k += kLanes) {
      const Floats sum = hn::Load(kFloats, row + k);
      hn::Store(hn::MulAdd(ratio, hn::Load(kFloats, weights + k), sum), kFloats, row + k);
    }
  }
  float* row = sums.Row(sums.rows - 1);
  const Floats total_digamma = Digamma(total);
  for (size_t k = 0; k < count; k += kLanes) {
    const Floats own = Digamma(hn::Load(kFloats, &workspace.all.gamma[k]));
    hn::Store(hn::Add(hn::Load(kFloats, row + k), hn::Sub(own, total_digamma)), kFloats, row + k);
  }
}

void ScoreTopics(const Topics& topics, const Rows& documents, Matrix<const float> gamma,
                 float* bounds, const TopicStatistics& statistics) {
  Workspace workspace(topics);
  const size_t count = gamma.cols;
  const size_t rows = statistics.counts ? documents.cols + 1 : 0;
  const Buffer<float> memory(rows * Padded(count), 0.0f);
  const Matrix<float> sums{memory.data(), rows, Padded(count)};
  for (size_t row = 0; row < documents.rows; ++row) {
    workspace.Load(documents, row, gamma.Row(row));
    const float shift = workspace.Weigh();
    workspace.Normalise();
    Floats total = hn::Zero(kFloats);
    ForEachVector(count, [&](size_t k, auto access) HWY_ATTR {
      total = hn::Add(total, access.Load(&workspace.all.gamma[k]));
    });
    total = hn::SumOfLanes(kFloats, total);
    bounds[row] = Bound(workspace, shift, total);
    if (statistics.counts) AddStatistics(workspace, total, sums);
  }
  for (size_t row = 0; row < rows; ++row) {
    float* out = row + 1 < rows ? statistics.counts + row * count : statistics.log_proportions;
    for (size_t k = 0; k < count; ++k) out[k] += sums.Row(row)[k];
  }
}

}  // namespace
}  // namespace hyperfeatures::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hyperfeatures {

void InferTopics(Target target, const Topics& topics, const Rows& documents,
                 const InferenceOptions& options, Matrix<float> gamma) {
  ON_TARGET(target, InferTopics)(topics, documents, options, gamma);
}

void ScoreTopics(Target target, const Topics& topics, const Rows& documents,
                 Matrix<const float> gamma, float* bounds, const TopicStatistics& statistics) {
  ON_TARGET(target, ScoreTopics)(topics, documents, gamma, bounds, statistics);
}

}  // namespace hyperfeatures
#endif
