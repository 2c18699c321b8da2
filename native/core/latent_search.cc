#include "core/latent_search.h"

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/latent_search.cc"
#include "hwy/foreach_target.h"

#include "core/scoring-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hyperfeatures::HWY_NAMESPACE {
namespace {

constexpr float kNoMatch = std::numeric_limits<float>::infinity();

// The best node so far for each of a vector of anchors.
struct Match {
  Floats distance;
  Ints node;
};

HWY_INLINE Match None() { return {Splat(kNoMatch), hn::Set(kInts, -1)}; }

// The better of two, where `later` has the higher node numbers.
HWY_INLINE Match Better(const Match& earlier, const Match& later) {
  const auto wins = hn::RebindMask(kInts, hn::Lt(later.distance, earlier.distance));
  return {hn::Min(earlier.distance, later.distance),
          hn::IfThenElse(wins, later.node, earlier.node)};
}

// The same for nodes in any order.
HWY_INLINE Match BetterOfAny(const Match& a, const Match& b) {
  const auto ties = hn::RebindMask(kInts, hn::Eq(a.distance, b.distance));
  const Match better = Better(a, b);
  return {better.distance, hn::IfThenElse(ties, hn::Min(a.node, b.node), better.node)};
}

class MatchArray {
 public:
  explicit MatchArray(size_t count) : distances_(count * kLanes), nodes_(count * kLanes) {}

  HWY_INLINE Match Get(size_t index) const {
    return {hn::Load(kFloats, &distances_[index * kLanes]),
            hn::Load(kInts, &nodes_[index * kLanes])};
  }

  HWY_INLINE void Set(size_t index, const Match& match) const {
    hn::Store(match.distance, kFloats, &distances_[index * kLanes]);
    hn::Store(match.node, kInts, &nodes_[index * kLanes]);
  }

 private:
  Buffer<float> distances_;
  Buffer<int32_t> nodes_;
};

// Calls emit(window, best) for each of `count` windows over the items that `get` gives.
//
// A window is split at a pivot. The bests of the items from each one up to the pivot are tabled,
// and the best since the pivot is kept running. When a window's start passes the pivot, the pivot
// jumps to its end. Each item is thus met at most twice, however wide the windows are.
template <typename Get, typename Emit>
HWY_INLINE void Slide(const int32_t* bounds, size_t count, const MatchArray& table, const Get& get,
                      const Emit& emit) {
  size_t pivot = 0;
  size_t reached = 0;
  Match running = None();
  for (size_t window = 0; window < count; ++window) {
    const size_t begin = static_cast<size_t>(bounds[2 * window]);
    const size_t end = static_cast<size_t>(bounds[2 * window + 1]);
    if (begin >= end) {
      emit(window, None());
      continue;
    }
    if (begin >= pivot) {
      Match best = running = None();
      for (size_t item = end; item-- > begin;) table.Set(item, best = Better(get(item), best));
      pivot = reached = end;
    }
    for (; reached < end; ++reached) running = Better(running, get(reached));
    emit(window, Better(table.Get(begin), running));
  }
}

template <typename Visit>
HWY_INLINE void ForEachNode(const Neighbourhoods& lists, size_t root, const Visit& visit) {
  for (int32_t run = lists.offsets[root]; run < lists.offsets[root + 1]; ++run) {
    const int32_t* ends = lists.runs + 2 * static_cast<size_t>(run);
    for (int32_t node = ends[0]; node < ends[1]; ++node) visit(static_cast<size_t>(node));
  }
}

// The nodes that any root can choose, as a first and an end.
std::pair<size_t, size_t> Reach(const Candidates& candidates, size_t nodes) {
  if (candidates.lists.offsets) return {0, nodes};
  size_t begin = nodes;
  size_t end = 0;
  for (const Rectangles& view : candidates.rectangles) {
    begin = std::min(begin, view.nodes.first);
    end = std::max(end, view.nodes.first + view.nodes.columns * view.nodes.rows);
  }
  return {std::min(begin, end), end};
}

// The distances from the nodes in reach, and from the blank node, to one strip of anchors.
class Distances {
 public:
  static constexpr size_t kWidth = kTileVectors * kLanes;

  Distances(const Codebook& anchors, Matrix<const float> nodes, std::pair<size_t, size_t> reach)
      : anchors_(anchors),
        first_(reach.first),
        count_(reach.second - reach.first),
        rows_(DivideUp(count_ + 1, kTileRows) * kTileRows),
        stride_(Padded(nodes.cols)),
        centred_(rows_ * stride_, 0.0f),
        lengths_(rows_),
        scores_(rows_ * kWidth) {
    for (size_t row = 0; row <= count_; ++row) {
      float* centred = &centred_[row * stride_];
      const float* node = row < count_ ? nodes.Row(first_ + row) : centred;
      lengths_[row] =
          -2 * Expand(anchors, node, anchors.tables.origin, nodes.cols, centred, nullptr).shift;
    }
  }

  template <size_t kVectors>
  void Score(size_t anchor) const {
    for (size_t row = 0; row < rows_; row += kTileRows) {
      MultiplyTile<kVectors>(&centred_[row * stride_], stride_, anchors_.tables.weights, anchor,
                             &scores_[row * kWidth], kWidth);
    }
  }

  // For vector `v` of the strip.
  HWY_INLINE Match Of(size_t node, size_t v) const {
    return {OfRow(node - first_, v), hn::Set(kInts, static_cast<int32_t>(node))};
  }

  HWY_INLINE Floats OfBlank(size_t v) const { return OfRow(count_, v); }

 private:
  HWY_INLINE Floats OfRow(size_t row, size_t v) const {
    const Floats score = hn::Load(kFloats, &scores_[row * kWidth + v * kLanes]);
    return hn::NegMulAdd(Splat(2.0f), score, Splat(lengths_[row]));
  }

  const Codebook& anchors_;
  size_t first_;
  size_t count_;
  size_t rows_;
  size_t stride_;
  Buffer<float> centred_;
  Buffer<float> lengths_;
  Buffer<float> scores_;
};

// Finds each root's best candidate for one vector of anchors.
class Chooser {
 public:
  Chooser(const Candidates& candidates, size_t roots)
      : candidates_(candidates),
        roots_(roots),
        bests_(roots),
        lines_(Largest([](const Rectangles& one) { return one.nodes.rows * one.roots.columns; })),
        table_(Largest([](const Rectangles& one) { return one.nodes.rows + one.nodes.columns; })) {}

  const MatchArray& Choose(const Distances& distances, size_t v) const {
    for (size_t root = 0; root < roots_; ++root) bests_.Set(root, InList(distances, v, root));
    for (const Rectangles& view : candidates_.rectangles) {
      const size_t width = view.roots.columns;
      for (size_t y = 0; y < view.nodes.rows; ++y) {
        const size_t start = view.nodes.first + y * view.nodes.columns;
        Slide(
            view.across, width, table_,
            [&](size_t x) HWY_ATTR { return distances.Of(start + x, v); },
            [&](size_t x, const Match& best) HWY_ATTR { lines_.Set(y * width + x, best); });
      }
      for (size_t x = 0; x < width; ++x) {
        Slide(
            view.down, view.roots.rows, table_,
            [&](size_t y) HWY_ATTR { return lines_.Get(y * width + x); },
            [&](size_t y, const Match& best) HWY_ATTR {
              const size_t root = view.roots.first + y * width + x;
              bests_.Set(root, BetterOfAny(bests_.Get(root), best));
            });
      }
    }
    return bests_;
  }

 private:
  template <typename Size>
  size_t Largest(const Size& size) const {
    size_t largest = 0;
    for (const Rectangles& view : candidates_.rectangles) largest = std::max(largest, size(view));
    return largest;
  }

  HWY_INLINE Match InList(const Distances& distances, size_t v, size_t root) const {
    Match best = None();
    if (!candidates_.lists.offsets) return best;
    ForEachNode(candidates_.lists, root,
                [&](size_t node) HWY_ATTR { best = BetterOfAny(best, distances.Of(node, v)); });
    return best;
  }

  const Candidates& candidates_;
  size_t roots_;
  MatchArray bests_;
  MatchArray lines_;  // the bests along each row of a grid
  MatchArray table_;
};

void SearchPart(const Codebook& anchors, Matrix<const float> nodes, const Candidates& candidates,
                const Matches& out) {
  const size_t count = out.distances.cols;
  const Distances distances(anchors, nodes, Reach(candidates, nodes.rows));
  const Chooser chooser(candidates, out.distances.rows);
  ForEachStrip<kTileVectors>(count, [&](size_t first, auto width) HWY_ATTR {
    distances.Score<width()>(first);
    ForEachVector(std::min(width() * kLanes, count - first), [&](size_t a, auto access) HWY_ATTR {
      const MatchArray& bests = chooser.Choose(distances, a / kLanes);
      const Floats blank = distances.OfBlank(a / kLanes);
      for (size_t root = 0, at = first + a; root < out.distances.rows; ++root, at += count) {
        const Match best = bests.Get(root);
        const Floats distance =
            hn::IfThenElse(hn::Eq(best.distance, Splat(kNoMatch)), blank, best.distance);
        float* sums = out.distances.data + at;
        access.Store(hn::Add(access.Load(sums), hn::ZeroIfNegative(distance)), sums);
        if (out.choices) hn::StoreN(best.node, kInts, out.choices + at, count - first - a);
      }
    });
  });
}

void ScanPart(Matrix<const float> anchors, const int32_t* groups, Matrix<const float> nodes,
              const Neighbourhoods& candidates, const Matches& out) {
  const size_t size = out.distances.cols;
  const Buffer<float> blank(nodes.cols, 0.0f);
  for (size_t root = 0; root < candidates.count; ++root) {
    for (size_t member = 0; groups[root] >= 0 && member < size; ++member) {
      const float* anchor = anchors.Row(static_cast<size_t>(groups[root]) * size + member);
      float least = kNoMatch;
      int32_t choice = -1;
      ForEachNode(candidates, root, [&](size_t node) HWY_ATTR {
        const float distance = SquaredDistance(nodes.Row(node), anchor, nullptr, nodes.cols);
        const auto index = static_cast<int32_t>(node);
        if (distance > least || (distance == least && index > choice)) return;
        least = distance;
        choice = index;
      });
      if (choice < 0) least = SquaredDistance(blank.data(), anchor, nullptr, nodes.cols);
      out.distances.Row(root)[member] += least;
      if (out.choices) out.choices[root * size + member] = choice;
    }
  }
}

}  // namespace
}  // namespace hyperfeatures::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hyperfeatures {

void SearchPart(Target target, const Codebook& anchors, Matrix<const float> nodes,
                const Candidates& candidates, const Matches& out) {
  ON_TARGET(target, SearchPart)(anchors, nodes, candidates, out);
}

void ScanPart(Target target, Matrix<const float> anchors, const int32_t* groups,
              Matrix<const float> nodes, const Neighbourhoods& candidates, const Matches& out) {
  ON_TARGET(target, ScanPart)(anchors, groups, nodes, candidates, out);
}

}  // namespace hyperfeatures
#endif
