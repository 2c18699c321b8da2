#include "core/latent_search.h"

#include <limits>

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
// A sliding minimum by suffix and prefix minima. A window is split at a pivot: the suffix minima
// before the pivot are stored, and the minimum since the pivot is kept running. When a window's
// start passes the pivot, the pivot jumps to the window's end. So each item is visited at most
// twice, however wide the windows are.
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
HWY_INLINE void ForEachListed(const Neighbourhoods& lists, size_t root, const Visit& visit) {
  if (!lists.offsets) return;
  for (int32_t run = lists.offsets[root]; run < lists.offsets[root + 1]; ++run) {
    const int32_t* ends = lists.runs + 2 * static_cast<size_t>(run);
    for (int32_t node = ends[0]; node < ends[1]; ++node) visit(static_cast<size_t>(node));
  }
}

HWY_INLINE float SquaredLength(const float* row, size_t count) {
  Floats sum = hn::Zero(kFloats);
  ForEachVector(count, [&](size_t d, auto access) HWY_ATTR {
    sum = hn::MulAdd(access.Load(row + d), access.Load(row + d), sum);
  });
  return hn::ReduceSum(kFloats, sum);
}

struct Span {
  size_t begin;
  size_t end;
};

// The nodes that any root can choose.
Span Reach(const Candidates& candidates, size_t nodes) {
  if (candidates.lists.offsets) return {0, nodes};
  Span span{nodes, 0};
  for (const Rectangles& view : candidates.rectangles) {
    span = {std::min(span.begin, view.nodes.first), std::max(span.end, view.nodes.End())};
  }
  return span;
}

// As many anchors as one tile of the product takes.
constexpr size_t kBlock = kTileVectors * kLanes;

// The squared distances from nodes to a block of anchors, as |x|² + |z|² - 2 x.z.
class Distances {
 public:
  explicit Distances(Matrix<const float> nodes)
      : nodes_(nodes),
        lengths_(nodes.rows),
        weights_(Panels<float>::Size(nodes.cols, kBlock), 0.0f),
        last_tile_(kTileRows * nodes.cols, 0.0f),
        distances_(kBlock * nodes.rows) {
    for (size_t node = 0; node < nodes.rows; ++node) {
      lengths_[node] = SquaredLength(nodes.Row(node), nodes.cols);
    }
  }

  void Measure(Matrix<const float> block, Span span) const {
    Pack(block);
    WithWidth<kTileVectors>(DivideUp(block.rows, kLanes), [&](auto width) HWY_ATTR {
      for (size_t first = span.begin; first < span.end; first += kTileRows) {
        const size_t count = std::min(kTileRows, span.end - first);
        const float* rows = nodes_.Row(first);
        if (count < kTileRows) {
          std::copy_n(rows, count * nodes_.cols, last_tile_.data());
          rows = last_tile_.data();
        }
        HWY_ALIGN float products[kTileRows * kBlock];
        MultiplyTile<width()>(rows, nodes_.cols, Weights(), 0, products, kBlock);
        for (size_t r = 0; r < count; ++r) Complete(block, first + r, products + r * kBlock);
      }
    });
  }

  // The distances from a node to vector `v` of the block.
  HWY_INLINE float* From(size_t node, size_t v) const {
    return &distances_[(v * nodes_.rows + node) * kLanes];
  }

  HWY_INLINE Match Of(size_t node, size_t v) const {
    return {hn::Load(kFloats, From(node, v)), hn::Set(kInts, static_cast<int32_t>(node))};
  }

  HWY_INLINE Floats OfBlank(size_t v) const {
    return hn::Load(kFloats, Weights().Bias(v * kLanes));
  }

 private:
  // A distance below this fraction of |x|² + |z|² has lost too many digits to cancellation, and is
  // recomputed directly.
  static constexpr float kCancelled = 0x1p-8f;

  Panels<const float> Weights() const { return {weights_.data(), nodes_.cols, kBlock}; }

  // The weights are -2 z and the bias is |z|². Spare lanes keep what they held, and are not used.
  void Pack(Matrix<const float> block) const {
    const Panels<float> panels{weights_.data(), nodes_.cols, kBlock};
    for (size_t anchor = 0; anchor < block.rows; ++anchor) {
      const float* row = block.Row(anchor);
      float* column = panels.Weight(0, anchor);
      for (size_t d = 0; d < block.cols; ++d) column[d * kMaxLanes] = -2 * row[d];
      *panels.Bias(anchor) = SquaredLength(row, block.cols);
    }
  }

  HWY_INLINE void Complete(Matrix<const float> block, size_t node, const float* products) const {
    const Floats length = Splat(lengths_[node]);
    for (size_t v = 0; v * kLanes < block.rows; ++v) {
      const Floats distance = hn::Add(hn::Load(kFloats, products + v * kLanes), length);
      hn::Store(distance, kFloats, From(node, v));
      const Floats least = hn::Mul(hn::Add(length, OfBlank(v)), Splat(kCancelled));
      uint64_t doubtful = hn::BitsFromMask(kFloats, hn::Lt(distance, least));
      for (; doubtful != 0; doubtful &= doubtful - 1) {
        const size_t lane = hwy::Num0BitsBelowLS1Bit_Nonzero64(doubtful);
        if (v * kLanes + lane >= block.rows) break;
        const float* anchor = block.Row(v * kLanes + lane);
        From(node, v)[lane] = SquaredDistance(nodes_.Row(node), anchor, nullptr, block.cols);
      }
    }
  }

  Matrix<const float> nodes_;
  Buffer<float> lengths_;
  Buffer<float> weights_;
  Buffer<float> last_tile_;
  Buffer<float> distances_;  // [vector][node][lane], so that a sliding minimum reads in order
};

// Finds each root's best candidate for one vector of anchors.
class Chooser {
 public:
  explicit Chooser(const Clouds& clouds)
      : roots_(clouds.nodes.rows), bests_(roots_), lines_(MostLines(clouds)), table_(roots_) {}

  const MatchArray& Choose(const Candidates& candidates, const Distances& distances,
                           size_t v) const {
    for (size_t root = 0; root < roots_; ++root) {
      Match best = None();
      ForEachListed(candidates.lists, root,
                    [&](size_t node) HWY_ATTR { best = BetterOfAny(best, distances.Of(node, v)); });
      bests_.Set(root, best);
    }
    for (const Rectangles& view : candidates.rectangles) Improve(view, distances, v);
    return bests_;
  }

 private:
  static size_t MostLines(const Clouds& clouds) {
    size_t most = 0;
    for (const Candidates& part : clouds.parts) {
      for (const Rectangles& view : part.rectangles) {
        most = std::max(most, view.nodes.rows * view.roots.columns);
      }
    }
    return most;
  }

  // The best along each row of a rectangle, and then the best of those.
  void Improve(const Rectangles view, const Distances& distances, size_t v) const {
    const size_t height = view.nodes.rows;
    for (size_t y = 0; y < height; ++y) {
      const size_t start = view.nodes.first + y * view.nodes.columns;
      Slide(
          view.across, view.roots.columns, table_,
          [&](size_t x) HWY_ATTR { return distances.Of(start + x, v); },
          [&](size_t x, const Match& best) HWY_ATTR { lines_.Set(x * height + y, best); });
    }
    for (size_t x = 0; x < view.roots.columns; ++x) {
      Slide(
          view.down, view.roots.rows, table_,
          [&](size_t y) HWY_ATTR { return lines_.Get(x * height + y); },
          [&](size_t y, const Match& best) HWY_ATTR {
            const size_t root = view.roots.first + y * view.roots.columns + x;
            bests_.Set(root, BetterOfAny(bests_.Get(root), best));
          });
    }
  }

  size_t roots_;
  MatchArray bests_;
  MatchArray lines_;  // the bests along each row of a grid
  MatchArray table_;
};

Matrix<const float> BlockOf(Matrix<const float> anchors, size_t first) {
  return {anchors.Row(first), std::min(kBlock, anchors.rows - first), anchors.cols};
}

// Starts each anchor's distance as that of its model's root.
void MeasureRoots(const Distances& distances, const Anchors& anchors, Matrix<float> out) {
  const size_t each = anchors.Each();
  for (size_t first = 0; first < anchors.roots.rows; first += kBlock) {
    const Matrix<const float> block = BlockOf(anchors.roots, first);
    distances.Measure(block, {0, out.rows});
    for (size_t root = 0; root < out.rows; ++root) {
      float* row = out.Row(root) + first * each;
      for (size_t model = 0; model < block.rows; ++model) {
        const float distance = distances.From(root, model / kLanes)[model % kLanes];
        for (size_t member = 0; member < each; ++member) *row++ = distance;
      }
    }
  }
}

void SearchClouds(const Clouds& clouds, const Anchors& anchors, const Matches& out) {
  const size_t roots = clouds.nodes.rows;
  const size_t count = out.distances.cols;
  const Distances distances(clouds.nodes);
  MeasureRoots(distances, anchors, out.distances);
  if (clouds.parts.empty()) return;

  const Chooser chooser(clouds);
  const Buffer<float> sums(kBlock * roots);  // [vector][root][lane]
  for (size_t first = 0; first < count; first += kBlock) {
    const size_t width = std::min(kBlock, count - first);
    std::fill_n(sums.data(), DivideUp(width, kLanes) * kLanes * roots, 0.0f);
    for (size_t part = 0; part < clouds.parts.size(); ++part) {
      distances.Measure(BlockOf(anchors.parts[part], first), Reach(clouds.parts[part], roots));
      int32_t* choices = out.choices.empty() ? nullptr : out.choices[part] + first;
      for (size_t a = 0; a < width; a += kLanes) {
        const MatchArray& bests = chooser.Choose(clouds.parts[part], distances, a / kLanes);
        const Floats blank = distances.OfBlank(a / kLanes);
        float* sum = &sums[a * roots];
        for (size_t root = 0; root < roots; ++root, sum += kLanes) {
          const Match best = bests.Get(root);
          const auto is_empty = hn::Eq(best.distance, Splat(kNoMatch));
          const Floats distance = hn::IfThenElse(is_empty, blank, best.distance);
          hn::Store(hn::Add(hn::Load(kFloats, sum), distance), kFloats, sum);
          if (choices) hn::StoreN(best.node, kInts, choices + root * count + a, width - a);
        }
      }
    }
    for (size_t root = 0; root < roots; ++root) {
      float* row = out.distances.Row(root) + first;
      ForEachVector(width, [&](size_t a, auto access) HWY_ATTR {
        const Floats sum = hn::Load(kFloats, &sums[a * roots + root * kLanes]);
        access.Store(hn::Add(access.Load(row + a), sum), row + a);
      });
    }
  }
}

void ListCandidates(const Candidates& candidates, size_t root, std::vector<size_t>& list) {
  list.clear();
  ForEachListed(candidates.lists, root, [&](size_t node) { list.push_back(node); });
  for (const Rectangles& view : candidates.rectangles) {
    if (root < view.roots.first || root >= view.roots.End()) continue;
    const int32_t* across = view.across + 2 * ((root - view.roots.first) % view.roots.columns);
    const int32_t* down = view.down + 2 * ((root - view.roots.first) / view.roots.columns);
    for (int32_t y = down[0]; y < down[1]; ++y) {
      const size_t start = view.nodes.first + static_cast<size_t>(y) * view.nodes.columns;
      for (int32_t x = across[0]; x < across[1]; ++x)
        list.push_back(start + static_cast<size_t>(x));
    }
  }
}

// The distance to the first of the nearest listed nodes, and that node.
std::pair<float, int32_t> NearestListed(Matrix<const float> nodes, const std::vector<size_t>& list,
                                        const float* anchor) {
  if (list.empty()) return {SquaredLength(anchor, nodes.cols), -1};
  std::pair<float, int32_t> best{kNoMatch, -1};
  for (const size_t node : list) {
    const float distance = SquaredDistance(nodes.Row(node), anchor, nullptr, nodes.cols);
    best = std::min(best, {distance, static_cast<int32_t>(node)});
  }
  return best;
}

void ScanClouds(const Clouds& clouds, const Anchors& anchors, const int32_t* roots,
                const int32_t* models, const Matches& out) {
  const Matrix<const float> nodes = clouds.nodes;
  const size_t each = anchors.Each();
  std::vector<size_t> list;
  for (size_t row = 0; row < out.distances.rows; ++row) {
    const auto root = static_cast<size_t>(roots[row]);
    const auto model = static_cast<size_t>(models[row]);
    std::fill_n(out.distances.Row(row), each,
                SquaredDistance(nodes.Row(root), anchors.roots.Row(model), nullptr, nodes.cols));
    for (size_t part = 0; part < clouds.parts.size(); ++part) {
      ListCandidates(clouds.parts[part], root, list);
      for (size_t member = 0; member < each; ++member) {
        const float* anchor = anchors.parts[part].Row(model * each + member);
        const auto [distance, choice] = NearestListed(nodes, list, anchor);
        out.distances.Row(row)[member] += distance;
        if (!out.choices.empty()) out.choices[part][row * each + member] = choice;
      }
    }
  }
}

}  // namespace
}  // namespace hyperfeatures::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hyperfeatures {

void SearchClouds(Target target, const Clouds& clouds, const Anchors& anchors, const Matches& out) {
  ON_TARGET(target, SearchClouds)(clouds, anchors, out);
}

void ScanClouds(Target target, const Clouds& clouds, const Anchors& anchors, const int32_t* roots,
                const int32_t* models, const Matches& out) {
  ON_TARGET(target, ScanClouds)(clouds, anchors, roots, models, out);
}

}  // namespace hyperfeatures
#endif
