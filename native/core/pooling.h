// Local histograms: the sum of sparse codes over each neighbourhood.
//
// The kernel knows no geometry. Nodes are stored row after row, so each row of each layer of a
// trapezoid is a run of consecutive nodes, and its codes are one run of entries.

#ifndef HYPERFEATURES_CORE_POOLING_H_
#define HYPERFEATURES_CORE_POOLING_H_

#include "core/matrix.h"
#include "simd/target.h"

namespace hyperfeatures {

// Neighbourhood n is the runs offsets[n] to offsets[n + 1]; run r is the nodes from runs[2 r] up
// to, but without, runs[2 r + 1].
struct Neighbourhoods {
  const int32_t* offsets;
  const int32_t* runs;
  size_t count;
};

enum class Pooling {
  kSum,
  kMean,  // divided by the number of nodes, which renormalises a clipped neighbourhood
  kRoot,  // the square root of the mean
};

// `codes` is sparse and not negative. Writes a row for each neighbourhood, columns ascending.
void Pool(Target target, const Rows& codes, const Neighbourhoods& neighbourhoods, Pooling pooling,
          const SparseOutput& out);

}  // namespace hyperfeatures

#endif  // HYPERFEATURES_CORE_POOLING_H_
