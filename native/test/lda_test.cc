// LDA's kernels, against Blei, Ng and Jordan's equations with phi written out.

#include "core/lda.h"

#include <functional>
#include <numeric>

#include "test/harness.h"

namespace hyperfeatures::test {
namespace {

constexpr size_t kDocuments = 3;

struct Problem {
  size_t words;
  size_t count;
  bool sparse;
  Table documents;
  std::vector<float> beta;
  std::vector<float> alpha;

  Topics AsTopics() const { return {{beta.data(), words, count}, alpha.data()}; }

  std::vector<double> Phi(size_t word, const float* gamma) const {
    std::vector<double> phi(count);
    for (size_t k = 0; k < count; ++k) {
      phi[k] = beta[word * count + k] * std::exp(TrueDigamma(gamma[k]));
    }
    const double total = std::accumulate(phi.begin(), phi.end(), 0.0);
    for (double& share : phi) share /= total;
    return phi;
  }

  std::vector<double> NextGamma(size_t row, const float* gamma) const {
    std::vector<double> next(alpha.begin(), alpha.end());
    for (size_t word = 0; word < words; ++word) {
      const std::vector<double> phi = Phi(word, gamma);
      for (size_t k = 0; k < count; ++k) next[k] += documents.At(row, word) * phi[k];
    }
    return next;
  }
};

// Peaked topics and a small alpha, so that most topics fall asleep where there are many.
void ForEachProblem(const std::function<void(const Problem&)>& check) {
  for (const size_t words : kSizes) {
    for (const size_t count : {1, 5, 16, 49, 150}) {
      std::vector<float> beta = Uniform(words * count, 0, 1);
      for (float& value : beta) value = 1e-6f + std::pow(value, 20.0f);
      for (const bool sparse : {false, true}) {
        check({words, count, sparse, Table::Random(kDocuments, words, 0, 5, 2), beta,
               Uniform(count, 0.02f, 0.06f)});
      }
    }
  }
}

TEST(ARoundOfInferenceIsTheUpdate) {
  ForEachProblem([&](const Problem& problem) {
    const std::vector<float> start = Uniform(kDocuments * problem.count, 0.1f, 2);
    std::vector<float> gamma = start;
    InferTopics(target, problem.AsTopics(), problem.documents.AsRows(problem.sparse), {1, 0},
                {gamma.data(), kDocuments, problem.count});
    for (size_t row = 0, at = 0; row < kDocuments; ++row) {
      for (const double wanted : problem.NextGamma(row, &start[row * problem.count])) {
        EXPECT_NEAR(gamma[at++], wanted, 2e-5 * wanted);
      }
    }
  });
}

TEST(InferenceEndsAtAFixedPointOfAllTopics) {
  ForEachProblem([&](const Problem& problem) {
    std::vector<float> gamma(kDocuments * problem.count, 0.0f);
    InferTopics(target, problem.AsTopics(), problem.documents.AsRows(problem.sparse), {5000, 1e-5f},
                {gamma.data(), kDocuments, problem.count});
    for (size_t row = 0, at = 0; row < kDocuments; ++row) {
      for (const double wanted : problem.NextGamma(row, &gamma[row * problem.count])) {
        EXPECT_NEAR(gamma[at++], wanted, 2e-3);
      }
    }
  });
}

TEST(ScoresAreTheBoundAndTheExpectedCounts) {
  ForEachProblem([&](const Problem& problem) {
    const size_t count = problem.count;
    const std::vector<float> gammas = Uniform(kDocuments * count, 0.1f, 2);
    std::vector<float> bounds = Unwritten(kDocuments);
    std::vector<float> counts(problem.words * count, 0.0f);
    std::vector<float> log_proportions(count, 0.0f);
    ScoreTopics(target, problem.AsTopics(), problem.documents.AsRows(problem.sparse),
                {gammas.data(), kDocuments, count}, bounds.data(),
                {counts.data(), log_proportions.data()});

    std::vector<double> wanted_counts(counts.size());
    std::vector<double> wanted_logs(count);
    for (size_t row = 0; row < kDocuments; ++row) {
      const float* gamma = &gammas[row * count];
      const double total = std::accumulate(gamma, gamma + count, 0.0);
      const auto log_theta = [&](size_t k) { return TrueDigamma(gamma[k]) - TrueDigamma(total); };
      double bound = -std::lgamma(total);
      for (size_t k = 0; k < count; ++k) {
        bound += (problem.alpha[k] - gamma[k]) * log_theta(k) + std::lgamma(gamma[k]);
        wanted_logs[k] += log_theta(k);
      }
      for (size_t word = 0; word < problem.words; ++word) {
        const std::vector<double> phi = problem.Phi(word, gamma);
        for (size_t k = 0, at = word * count; k < count; ++k, ++at) {
          const double share = problem.documents.At(row, word) * phi[k];
          bound += share * (log_theta(k) + std::log(problem.beta[at] / phi[k]));
          wanted_counts[at] += share;
        }
      }
      EXPECT_NEAR(bounds[row], bound, 1e-3 + 1e-5 * std::abs(bound));
    }
    for (size_t k = 0; k < count; ++k) EXPECT_NEAR(log_proportions[k], wanted_logs[k], 1e-4);
    for (size_t at = 0; at < counts.size(); ++at) {
      EXPECT_NEAR(counts[at] * problem.beta[at], wanted_counts[at], 1e-4);
    }
  });
}

}  // namespace
}  // namespace hyperfeatures::test
