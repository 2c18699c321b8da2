// Sparse posteriors: the E-step of a diagonal Gaussian mixture, and soft vector quantisation.
//
//   p_k is proportional to exp(score_k / temperature)
//
// over the words whose p is at least `cutoff` times the best word's; the others get no entry.

#ifndef HYPERFEATURES_CORE_GMM_H_
#define HYPERFEATURES_CORE_GMM_H_

#include "core/codebook.h"
#include "simd/target.h"

namespace hyperfeatures {

struct PosteriorOptions {
  float temperature;  // above 0; 1 gives the mixture's own posteriors
  float cutoff;       // in (0, 1]
};

// Returns the sum over rows of temperature * log sum_k exp(score_k / temperature), which at a
// temperature of 1 is the log-likelihood. A row that is not finite gets no entries and adds
// nothing.
double Posteriors(Target target, const Codebook& codebook, const Rows& rows,
                  const PosteriorOptions& options, const SparseOutput& out);

}  // namespace hyperfeatures

#endif  // HYPERFEATURES_CORE_GMM_H_
