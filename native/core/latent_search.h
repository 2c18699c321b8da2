// The search for a cloud feature's best configuration (eq. 2 of Afkham, Carlsson and Sullivan).
//
// The squared distance from a configuration to an anchor is a sum over its parts, and each part is
// chosen freely from its candidates. So the search is one minimum for each part:
//
//   d²(u, z) = |phi_u - z_root|² + sum_p min over the candidates v of p of |phi_v - z_p|²
//
// One matrix product scores every node against every anchor. Where the candidates are rectangles
// of a grid, the minimum is a sliding one, whose cost does not depend on the rectangles' size.
// A part with no candidate is filled by a blank node, whose descriptor is zero.

#ifndef HYPERFEATURES_CORE_LATENT_SEARCH_H_
#define HYPERFEATURES_CORE_LATENT_SEARCH_H_

#include <vector>

#include "core/matrix.h"
#include "core/pooling.h"
#include "simd/target.h"

namespace hyperfeatures {

// The nodes of one grid, stored row after row from `first`.
struct NodeBlock {
  size_t first;
  size_t columns;
  size_t rows;

  size_t End() const { return first + columns * rows; }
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

// Every node is the root of one cloud.
struct Clouds {
  Matrix<const float> nodes;
  std::vector<Candidates> parts;
};

// Models of equally many anchors, which share their model's root.
struct Anchors {
  Matrix<const float> roots;               // [models x dimensions]
  std::vector<Matrix<const float>> parts;  // each [models * Each() x dimensions]

  size_t Each() const { return parts.empty() ? 1 : parts[0].rows / roots.rows; }
};

struct Matches {
  Matrix<float> distances;
  // Empty, or for each part an array shaped like `distances`: the first of the nearest candidates,
  // or -1 for the blank node.
  std::vector<int32_t*> choices;
};

// Fits every cloud to every anchor: `out` is [nodes x anchors].
void SearchClouds(Target target, const Clouds& clouds, const Anchors& anchors, const Matches& out);

// Row i of `out` fits the cloud of roots[i] to the anchors of models[i]. This goes by the
// definition, one candidate at a time, which is the cheaper way for so few anchors.
void ScanClouds(Target target, const Clouds& clouds, const Anchors& anchors, const int32_t* roots,
                const int32_t* models, const Matches& out);

}  // namespace hyperfeatures

#endif  // HYPERFEATURES_CORE_LATENT_SEARCH_H_
