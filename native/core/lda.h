// Variational inference for latent Dirichlet allocation (Blei, Ng and Jordan, 2003).
//
// A document is a sparse row of counts n_w, which may be fractional. Its topic mixture has the
// posterior Dirichlet(gamma). With t_k = exp(digamma(gamma_k)), the optimal phi_wk is
// t_k beta_wk / sum_j t_j beta_wj, so phi is never stored:
//
//   gamma_k <- alpha_k + t_k sum_w n_w beta_wk / sum_j t_j beta_wj

#ifndef HYPERFEATURES_CORE_LDA_H_
#define HYPERFEATURES_CORE_LDA_H_

#include "core/matrix.h"
#include "simd/target.h"

namespace hyperfeatures {

struct Topics {
  Matrix<const float> beta;  // [words x topics]; each column sums to 1, and none is below 1e-12
  const float* alpha;        // [topics], none below 1e-6
};

struct InferenceOptions {
  size_t iterations;  // the most for one document
  float tolerance;    // the mean absolute change of gamma at which it stops
};

// Improves `gamma`, [documents x topics], in place.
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
