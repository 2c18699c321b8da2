// The search for a cloud feature's best configuration (eq. 2 of Afkham, Carlsson and Sullivan).
//
// The squared distance from a configuration to an anchor is a sum over its parts, and each part is
// chosen freely from its candidates. So the search is one minimum for each part:
//
//   distance(u, z) += min over candidates v of |phi_v - z|²
//
// One matrix product scores every node against every anchor. Where the candidates are rectangles
// of a grid, the minimum is a sliding one, whose cost does not depend on the rectangles' size.
// A part with no candidate is filled by a blank node, whose descriptor is zero.

#ifndef HYPERFEATURES_CORE_LATENT_SEARCH_H_
#define HYPERFEATURES_CORE_LATENT_SEARCH_H_

#include <vector>

#include "core/codebook.h"
#include "core/pooling.h"
#include "simd/target.h"

namespace hyperfeatures {

// The nodes of one grid, stored row after row from `first`.
struct NodeBlock {
  size_t first;
  size_t columns;
  size_t rows;
};

// For each root of one grid, a rectangle of another.
struct Rectangles {
  NodeBlock roots;
  NodeBlock nodes;
  const int32_t* across;  // for each column of roots: a first column and an end. Neither falls.
  const int32_t* down;    // likewise for rows
};

// A root's candidates are its rectangles' nodes and, if `lists.offsets` is not null, its list's.
struct Candidates {
  std::vector<Rectangles> rectangles;
  Neighbourhoods lists;
};

struct Matches {
  Matrix<float> distances;  // [roots x anchors]; added to
  int32_t* choices;  // [roots x anchors]: the first of the nearest nodes, or -1. May be null.
};

// `anchors` is a codebook for dense rows, without precisions or constants.
void SearchPart(Target target, const Codebook& anchors, Matrix<const float> nodes,
                const Candidates& candidates, const Matches& out);

// The same by the definition, one candidate at a time. That is the cheaper way where each root
// needs only a few anchors: those of its group, as many as `out` has columns. A root whose group is
// -1 is passed over.
void ScanPart(Target target, Matrix<const float> anchors, const int32_t* groups,
              Matrix<const float> nodes, const Neighbourhoods& candidates, const Matches& out);

}  // namespace hyperfeatures

#endif  // HYPERFEATURES_CORE_LATENT_SEARCH_H_
