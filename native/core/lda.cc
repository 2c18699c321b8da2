#include "core/lda.h"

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
constexpr float kLeastExponent = -50.0f;

// The topics in aligned, padded rows, and the working memory for one document at a time.
// Padding lanes have a beta of 0 and an alpha and gamma of 1, so they change nothing.
class Workspace {
 public:
  explicit Workspace(const Topics& topics)
      : count_(topics.beta.cols),
        stride_(Padded(count_)),
        beta_(topics.beta.rows * stride_, 0.0f),
        alpha_(stride_, 1.0f),
        gamma_(stride_, 1.0f),
        weights_(stride_, 0.0f),
        exponents_(stride_),
        norms_(topics.beta.rows, 1.0f),
        ratios_(topics.beta.rows) {
    for (size_t word = 0; word < topics.beta.rows; ++word) {
      std::copy_n(topics.beta.Row(word), count_, &beta_[word * stride_]);
    }
    std::copy_n(topics.alpha, count_, alpha_.data());
  }

  void Load(const Rows& documents, size_t row, const float* gamma) {
    words_ = documents.indices + documents.Begin(row);
    counts_ = documents.data + documents.Begin(row);
    length_ = documents.End(row) - documents.Begin(row);
    std::copy_n(gamma, count_, gamma_.data());
  }

  const float* gamma() const { return gamma_.data(); }

  // One round of the update. Returns the mean absolute change of gamma.
  float Iterate() {
    Weigh();
    Floats change = hn::Zero(kFloats);
    ForEachStrip<8>(count_, [&](size_t first, auto width) HWY_ATTR {
      constexpr size_t kVectors = width();
      Floats sums[kVectors];
      for (Floats& sum : sums) sum = hn::Zero(kFloats);
      for (size_t entry = 0; entry < length_; ++entry) {
        const float* beta = Beta(entry) + first;
        const Floats ratio = Splat(ratios_[entry]);
        for (size_t v = 0; v < kVectors; ++v) {
          sums[v] = hn::MulAdd(ratio, hn::Load(kFloats, beta + v * kLanes), sums[v]);
        }
      }
      for (size_t v = 0, k = first; v < kVectors; ++v, k += kLanes) {
        const Floats gamma =
            hn::MulAdd(sums[v], hn::Load(kFloats, &weights_[k]), hn::Load(kFloats, &alpha_[k]));
        change = hn::Add(change, hn::AbsDiff(gamma, hn::Load(kFloats, &gamma_[k])));
        hn::Store(gamma, kFloats, &gamma_[k]);
      }
    });
    return hn::ReduceSum(kFloats, change) / static_cast<float>(count_);
  }

  float Score(const TopicStatistics& statistics) {
    const float shift = Weigh();
    Floats total = hn::Zero(kFloats);
    ForEachVector(count_, [&](size_t k, auto access)
                              HWY_ATTR { total = hn::Add(total, access.Load(&gamma_[k])); });
    total = hn::SumOfLanes(kFloats, total);
    const Floats total_digamma = Digamma(total);

    Floats bound = hn::Zero(kFloats);
    ForEachVector(count_, [&](size_t k, auto access) HWY_ATTR {
      const Floats gamma = hn::Load(kFloats, &gamma_[k]);
      const Floats expected = hn::Sub(Digamma(gamma), total_digamma);
      const Floats gap = hn::Sub(hn::Load(kFloats, &alpha_[k]), gamma);
      const Floats terms = hn::MulAdd(gap, expected, LogGamma(gamma));
      bound = hn::MaskedAddOr(bound, hn::FirstN(kFloats, count_ - k), bound, terms);
      if (!statistics.counts) return;
      float* sums = statistics.log_proportions + k;
      access.Store(hn::Add(access.Load(sums), expected), sums);
    });
    const Floats offset = hn::Sub(Splat(shift), total_digamma);
    ForEachVector(length_, [&](size_t entry, auto access) HWY_ATTR {
      const Floats log_norm = hn::Add(Log(hn::Load(kFloats, &norms_[entry])), offset);
      bound = hn::MulAdd(access.Load(counts_ + entry), log_norm, bound);
    });

    for (size_t entry = 0; statistics.counts && entry < length_; ++entry) {
      float* sums = statistics.counts + static_cast<size_t>(words_[entry]) * count_;
      const Floats ratio = Splat(ratios_[entry]);
      ForEachVector(count_, [&](size_t k, auto access) HWY_ATTR {
        const Floats weights = hn::Load(kFloats, &weights_[k]);
        access.Store(hn::MulAdd(ratio, weights, access.Load(sums + k)), sums + k);
      });
    }
    return hn::ReduceSum(kFloats, bound) - hn::GetLane(LogGamma(total));
  }

 private:
  const float* Beta(size_t entry) const {
    return &beta_[static_cast<size_t>(words_[entry]) * stride_];
  }

  // Sets the weights t / e^shift, each word's norm sum_k t_k beta_wk, and the ratios of the counts
  // to the norms. Returns the shift, which keeps the largest weight from underflowing.
  HWY_INLINE float Weigh() {
    const Floats lowest = Splat(-1e30f);
    Floats largest = lowest;
    for (size_t k = 0; k < count_; k += kLanes) {
      const ExpDigamma parts(hn::Load(kFloats, &gamma_[k]));
      const Floats exponent =
          hn::IfThenElse(hn::FirstN(kFloats, count_ - k), parts.exponent, lowest);
      hn::Store(parts.factor, kFloats, &weights_[k]);
      hn::Store(exponent, kFloats, &exponents_[k]);
      largest = hn::Max(largest, exponent);
    }
    largest = hn::MaxOfLanes(kFloats, largest);
    for (size_t k = 0; k < count_; k += kLanes) {
      const Floats exponent = hn::Sub(hn::Load(kFloats, &exponents_[k]), largest);
      const Floats power = Exp(hn::Max(exponent, Splat(kLeastExponent)));
      hn::Store(hn::Mul(hn::Load(kFloats, &weights_[k]), power), kFloats, &weights_[k]);
    }

    // Four words share each load of the weights, and hide each other's latency.
    for (size_t entry = 0; entry < length_; entry += 4) {
      const float* betas[4];
      Floats sums[4];
      for (size_t i = 0; i < 4; ++i) {
        betas[i] = Beta(std::min(entry + i, length_ - 1));
        sums[i] = hn::Zero(kFloats);
      }
      for (size_t k = 0; k < count_; k += kLanes) {
        const Floats weights = hn::Load(kFloats, &weights_[k]);
        for (size_t i = 0; i < 4; ++i) {
          sums[i] = hn::MulAdd(weights, hn::Load(kFloats, betas[i] + k), sums[i]);
        }
      }
      for (size_t i = 0; i < 4; ++i) norms_[entry + i] = hn::ReduceSum(kFloats, sums[i]);
    }
    ForEachVector(length_, [&](size_t entry, auto access) HWY_ATTR {
      const Floats norms = hn::Load(kFloats, &norms_[entry]);
      hn::Store(hn::Div(access.Load(counts_ + entry), norms), kFloats, &ratios_[entry]);
    });
    return hn::GetLane(largest);
  }

  size_t count_;
  size_t stride_;
  Buffer<float> beta_;
  Buffer<float> alpha_;
  Buffer<float> gamma_;
  Buffer<float> weights_;
  Buffer<float> exponents_;
  Buffer<float> norms_;
  Buffer<float> ratios_;
  const int32_t* words_ = nullptr;
  const float* counts_ = nullptr;
  size_t length_ = 0;
};

void InferTopics(const Topics& topics, const Rows& documents, const InferenceOptions& options,
                 Matrix<float> gamma) {
  Workspace workspace(topics);
  for (size_t row = 0; row < documents.rows; ++row) {
    workspace.Load(documents, row, gamma.Row(row));
    for (size_t iteration = 0; iteration < options.iterations; ++iteration) {
      if (workspace.Iterate() < options.tolerance) break;
    }
    std::copy_n(workspace.gamma(), gamma.cols, gamma.Row(row));
  }
}

void ScoreTopics(const Topics& topics, const Rows& documents, Matrix<const float> gamma,
                 float* bounds, const TopicStatistics& statistics) {
  Workspace workspace(topics);
  for (size_t row = 0; row < documents.rows; ++row) {
    workspace.Load(documents, row, gamma.Row(row));
    bounds[row] = workspace.Score(statistics);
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
