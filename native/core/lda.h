// Variational inference for latent Dirichlet allocation (Blei, Ng and Jordan, 2003).
//
// A document is a row of counts n_w, which may be fractional. Its topic mixture has the
// posterior Dirichlet(gamma). With t_k = exp(digamma(gamma_k)), the optimal phi_wk is
// t_k beta_wk / sum_j t_j beta_wj, so phi is never stored:
//
//   gamma_k <- alpha_k + t_k sum_w n_w beta_wk / sum_j t_j beta_wj
//
// After a few rounds most topics explain almost nothing of a document. Those whose gamma_k -
// alpha_k is under the tolerance then sleep: they keep their gamma while rounds on the others
// converge. That is still coordinate ascent on the bound, and only a round on all topics can end
// the inference.

#ifndef HYPERFEATURES_CORE_LDA_H_
#define HYPERFEATURES_CORE_LDA_H_

#include "core/matrix.h"
#include "simd/target.h"

namespace hyperfeatures {

// Topics sleep only when at most one in this many is awake...
constexpr size_t kTopicsForOneAwake = 6;
// ...and the largest gamma is at least this, so that one scale serves all the rounds that follow.
constexpr float kMinGammaToSleep = 0.05f;

// A longer document would overflow float32.
constexpr float kMaxWords = 1e9f;

struct Topics {
  Matrix<const float> beta;  // [words x topics]; each column sums to 1, and none is below 1e-12
  const float* alpha;        // [topics], none below 1e-6
};

struct InferenceOptions {
  size_t iterations;  // the most for one document
  float tolerance;    // the mean absolute change of gamma at which it stops
};

// Refines `gamma`, [documents x topics], in place. A row whose first entry is zero is initialised
// uniformly. A document with a negative count, a NaN or a total over kMaxWords gets NaN.
void InferTopics(Target target, const Topics& topics, const Rows& documents,
                 const InferenceOptions& options, Matrix<float> gamma);

struct TopicStatistics {
  float* counts;           // [words x topics]: the sum of n_w phi_wk / beta_wk; may be null
  float* log_proportions;  // [topics]: the sum of E[log theta_k]; null if `counts` is
};

// Writes each document's variational bound, less the term lnGamma(sum alpha) - sum lnGamma(alpha)
// that all share, and adds to the statistics.
void ScoreTopics(Target target, const Topics& topics, const Rows& documents,
                 Matrix<const float> gamma, float* bounds, const TopicStatistics& statistics);

}  // namespace hyperfeatures

#endif  // HYPERFEATURES_CORE_LDA_H_
