#include "core/steering.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include "core/cells.h"
#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/steering.cc"
#include "hwy/foreach_target.h"

#include "simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hyperfeatures::HWY_NAMESPACE {
namespace {

constexpr int kAngles = 32;
constexpr float kStep = 6.28318531f / kAngles;
constexpr size_t kCells = kSteeredSide * kSteeredSide;

constexpr hn::CappedTag<float, kOrientations> kBins{};
constexpr size_t kBinLanes = hn::MaxLanes(kBins);

struct Pose {
  // The upper left of the four cells that one is interpolated from, counted from the corner.
  struct Tap {
    int column;
    int row;
    float weights[4];
  } taps[kCells];
  // [from][to]: how each of the image's orientations is shared among the window's.
  float shares[kOrientations][kOrientations];
  float cos;
  float sin;
};

float Spline(float distance) {
  const float outer = std::max(1.5f - distance, 0.0f);
  return distance < 0.5f ? 0.75f - distance * distance : outer * outer / 2;
}

// `hand` is 1, or -1 for a mirrored window.
Pose PoseAt(int angle, float hand, float spacing) {
  Pose pose;
  pose.cos = std::cos(static_cast<float>(angle) * kStep);
  pose.sin = std::sin(static_cast<float>(angle) * kStep);
  for (size_t cell = 0; cell < kCells; ++cell) {
    const float u = static_cast<float>(cell % kSteeredSide) - 1.5f;
    const float v = hand * (static_cast<float>(cell / kSteeredSide) - 1.5f);
    const float x = spacing * (1.5f + u * pose.cos - v * pose.sin);
    const float y = spacing * (1.5f + u * pose.sin + v * pose.cos);
    const float right = x - std::floor(x);
    const float down = y - std::floor(y);
    pose.taps[cell] = {
        static_cast<int>(std::floor(x)),
        static_cast<int>(std::floor(y)),
        {(1 - right) * (1 - down), right * (1 - down), (1 - right) * down, right * down}};
  }
  constexpr int kPerBin = kAngles / kOrientations;
  for (int from = 0; from < static_cast<int>(kOrientations); ++from) {
    for (int to = 0; to < static_cast<int>(kOrientations); ++to) {
      const int apart = (angle + kPerBin * (static_cast<int>(hand) * to - from)) & (kAngles - 1);
      pose.shares[from][to] =
          Spline(static_cast<float>(std::min(apart, kAngles - apart)) / kPerBin);
    }
  }
  return pose;
}

// Pose 2 a is at angle a, and the next is its mirror image.
size_t ChoosePose(const float* h, const std::vector<Pose>& poses) {
  constexpr float kDiagonal = 0.70710678f;
  const float mean_x = h[0] - h[4] + kDiagonal * (h[1] - h[3] - h[5] + h[7]);
  const float mean_y = h[2] - h[6] + kDiagonal * (h[1] + h[3] - h[5] - h[7]);
  const float doubled = std::atan2(h[1] + h[5] - h[3] - h[7], h[0] + h[4] - h[2] - h[6]);
  // A whole turn is added, so that truncating rounds. Not a number gives angle 0.
  const float steps = std::max(0.0f, doubled / (2 * kStep) + kAngles + 0.5f);
  const size_t axis = static_cast<size_t>(steps) % kAngles;
  const Pose& pose = poses[2 * axis];
  const bool is_backward = mean_x * pose.cos + mean_y * pose.sin < 0;
  const bool is_upward = mean_y * pose.cos - mean_x * pose.sin < 0;
  return 2 * ((axis + (is_backward ? kAngles / 2 : 0)) % kAngles) + (is_backward != is_upward);
}

// The offset of each of `count` places along an axis, with `margin` more at each end that repeat.
std::vector<size_t> ClampedOffsets(size_t count, size_t margin, size_t step) {
  std::vector<size_t> offsets(count + 2 * margin);
  for (size_t at = 0; at < offsets.size(); ++at) {
    offsets[at] = step * (std::clamp(at, margin, margin + count - 1) - margin);
  }
  return offsets;
}

// The cells around one window, whose corner is at (0, 0).
struct Window {
  const float* cells;
  const size_t* columns;
  const size_t* rows;

  HWY_INLINE auto Load(ptrdiff_t column, ptrdiff_t row, size_t bin) const {
    return hn::LoadU(kBins, cells + rows[row] + columns[column] + bin);
  }
};

HWY_INLINE void SumCells(const Window& window, ptrdiff_t spacing, float* histogram) {
  for (size_t bin = 0; bin < kOrientations; bin += kBinLanes) {
    const auto line = [&](ptrdiff_t row) HWY_ATTR {
      const auto at = [&](ptrdiff_t column)
                          HWY_ATTR { return window.Load(column * spacing, row * spacing, bin); };
      return hn::MulAdd(hn::Set(kBins, 2), hn::Add(at(1), at(2)), hn::Add(at(0), at(3)));
    };
    hn::StoreU(hn::MulAdd(hn::Set(kBins, 2), hn::Add(line(1), line(2)), hn::Add(line(0), line(3))),
               kBins, histogram + bin);
  }
}

HWY_INLINE void Resample(const Window& window, const Pose& pose, float* out) {
  float moved[kSteeredLength];
  for (size_t bin = 0; bin < kOrientations; bin += kBinLanes) {
    for (size_t cell = 0; cell < kCells; ++cell) {
      const Pose::Tap& tap = pose.taps[cell];
      auto sum = hn::Zero(kBins);
      for (int at = 0; at < 4; ++at) {
        sum = hn::MulAdd(hn::Set(kBins, tap.weights[at]),
                         window.Load(tap.column + at % 2, tap.row + at / 2, bin), sum);
      }
      hn::StoreU(sum, kBins, moved + cell * kOrientations + bin);
    }
  }
  for (size_t bin = 0; bin < kOrientations; bin += kBinLanes) {
    for (size_t first = 0; first < kSteeredLength; first += kOrientations) {
      auto sum = hn::Zero(kBins);
      for (size_t from = 0; from < kOrientations; ++from) {
        sum = hn::MulAdd(hn::Set(kBins, moved[first + from]),
                         hn::LoadU(kBins, pose.shares[from] + bin), sum);
      }
      hn::StoreU(sum, kBins, out + first + bin);
    }
  }
}

void SteerWindows(Matrix<const float> cells, size_t spacing, const int32_t* corners,
                  Matrix<float> out) {
  std::vector<Pose> poses(2 * kAngles);
  for (size_t at = 0; at < poses.size(); ++at) {
    poses[at] =
        PoseAt(static_cast<int>(at / 2), at % 2 ? -1.0f : 1.0f, static_cast<float>(spacing));
  }
  // A turned window's cells are up to 0.63 of the spacing outside the upright one's, and the
  // corner may be anywhere.
  const size_t margin = kSteeredSide * spacing + 1;
  const size_t width = cells.cols / kOrientations;
  const std::vector<size_t> columns = ClampedOffsets(width, margin, kOrientations);
  const std::vector<size_t> rows = ClampedOffsets(cells.rows, margin, cells.cols);
  for (size_t at = 0; at < out.rows; ++at) {
    const auto corner = static_cast<size_t>(corners[at]);
    const Window window{cells.data, &columns[margin + corner % width],
                        &rows[margin + corner / width]};
    float histogram[kOrientations];
    SumCells(window, static_cast<ptrdiff_t>(spacing), histogram);
    Resample(window, poses[ChoosePose(histogram, poses)], out.Row(at));
  }
}

}  // namespace
}  // namespace hyperfeatures::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hyperfeatures {

void SteerWindows(Target target, Matrix<const float> cells, size_t spacing, const int32_t* corners,
                  Matrix<float> out) {
  ON_TARGET(target, SteerWindows)(cells, spacing, corners, out);
}

void SteerPatches(Target target, Matrix<const float> layer, const PatchGrid& grid, size_t cell_size,
                  float* out) {
  // Cells at most half their width apart can be interpolated.
  const size_t pitch = std::gcd(grid.stride, cell_size % 2 == 0 ? cell_size / 2 : 1);
  const PatchGrid lattice = LatticeOf(grid, kSteeredSide, cell_size, pitch);
  const Buffer<float> cells(lattice.rows * lattice.columns * kOrientations);
  OrientationCells(target, layer, lattice, cell_size, cells.data());
  std::vector<int32_t> corners(grid.rows * grid.columns);
  for (size_t at = 0; at < corners.size(); ++at) {
    const size_t corner = at / grid.columns * lattice.columns + at % grid.columns;
    corners[at] = static_cast<int32_t>(corner * (grid.stride / pitch));
  }
  SteerWindows(target, {cells.data(), lattice.rows, lattice.columns * kOrientations},
               cell_size / pitch, corners.data(), {out, corners.size(), kSteeredLength});
}

}  // namespace hyperfeatures
#endif
