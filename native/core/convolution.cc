#include "core/convolution.h"

#include "core/affine.h"
#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/convolution.cc"
#include "hwy/foreach_target.h"

#include "simd/product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hyperfeatures::HWY_NAMESPACE {
namespace {

// The cells of a band, unless one line has more. Their windows then stay in the first cache.
constexpr size_t kBandCells = 144;

// Most copies are of one cell, which is too short to be worth a call of memcpy.
HWY_INLINE void Copy(const float* from, size_t count, float* to) {
  ForEachVector(count, [&](size_t at, auto access)
                           HWY_ATTR { access.Store(access.Load(from + at), to + at); });
}

// The windows of a band of lines, as the overlapping rows of a matrix. Each cell is stored with
// the cells above and below it, so a window is contiguous and the next one starts `stride` on. The
// zeros between two lines serve as the border of both. They have rows too, which are never used.
class Windows {
 public:
  Windows(CellGrid<const float> input, size_t side)
      : pitch(input.columns + side / 2),
        stride(side * input.depth),
        max_lines(std::clamp<size_t>(kBandCells / pitch, 1, input.rows)),
        input_(input),
        side_(side),
        values_((max_lines * pitch + side + kTileRows) * stride + kTileRows, 0.0f) {}

  const float* Gather(size_t top, size_t lines) const {
    const size_t reach = side_ / 2;
    const size_t depth = input_.depth;
    for (size_t line = 0; line < lines; ++line) {
      for (size_t j = 0; j < side_; ++j) {
        const size_t y = top + line + j - reach;  // Above the grid this wraps, to below it.
        float* to = &values_[(line * pitch + reach) * stride + j * depth];
        for (size_t x = 0; x < input_.columns; ++x, to += stride) {
          if (y < input_.rows) {
            Copy(input_.Cell(x, y), depth, to);
          } else {
            std::fill_n(to, depth, 0.0f);
          }
        }
      }
    }
    return values_.data();
  }

  const size_t pitch;  // the matrix's rows for each line
  const size_t stride;
  const size_t max_lines;

 private:
  const CellGrid<const float> input_;
  const size_t side_;
  const Buffer<float> values_;
};

void Convolve(const Convolution& layer, CellGrid<const float> input, float* out) {
  const size_t outputs = layer.weights.cols;
  const Buffer<float> packed(PackedAffineSize(layer.weights.rows, outputs));
  PackAffine(layer.weights, layer.bias, packed.data());
  const Panels<const float> weights{packed.data(), layer.weights.rows, outputs};
  const Windows windows(input, layer.side);
  const Buffer<float> products(kBlockRows * Padded(outputs));
  const Floats minimum = Splat(layer.is_rectified ? 0.0f : hwy::LowestValue<float>());

  for (size_t top = 0; top < input.rows; top += windows.max_lines) {
    const size_t lines = std::min(windows.max_lines, input.rows - top);
    const float* rows = windows.Gather(top, lines);
    const size_t end = (lines - 1) * windows.pitch + input.columns;
    for (size_t first = 0, x = 0; first < end; first += kBlockRows) {
      const size_t count = std::min(kBlockRows, end - first);
      MultiplyDense(rows + first * windows.stride, count, windows.stride, weights, products.data());
      for (size_t r = 0; r < count; ++r, x = x + 1 < windows.pitch ? x + 1 : 0) {
        if (x >= input.columns) continue;
        const float* from = &products[r * Padded(outputs)];
        ForEachVector(outputs, [&](size_t at, auto access) HWY_ATTR {
          access.Store(hn::Max(access.Load(from + at), minimum), out + at);
        });
        out += outputs;
      }
    }
  }
}

// The windows, transposed, times the gradient: a product whose depth is a band's cells.
void WeightGradient(CellGrid<const float> input, size_t side, CellGrid<const float> gradient,
                    Matrix<float> out) {
  const Windows windows(input, side);
  const size_t cells = windows.max_lines * windows.pitch;
  const Buffer<float> packed(Panels<float>::Size(cells, out.cols), 0.0f);
  const Panels<float> panels{packed.data(), cells, out.cols};
  const size_t stride = Padded(out.cols);
  const Buffer<float> sums((out.rows + kTileRows) * stride, 0.0f);

  for (size_t top = 0; top < input.rows; top += windows.max_lines) {
    const size_t lines = std::min(windows.max_lines, input.rows - top);
    if (lines < windows.max_lines) std::fill_n(packed.data(), cells * stride, 0.0f);
    for (size_t line = 0; line < lines; ++line) {
      for (size_t x = 0; x < input.columns; ++x) {
        const float* from = gradient.Cell(x, top + line);
        ForEachVector(out.cols, [&](size_t at, auto access) HWY_ATTR {
          access.Store(access.Load(from + at), panels.Weight(line * windows.pitch + x, at));
        });
      }
    }
    AddTransposedProduct(windows.Gather(top, lines), out.rows, windows.stride,
                         {packed.data(), cells, out.cols}, sums.data());
  }
  for (size_t row = 0; row < out.rows; ++row) Copy(&sums[row * stride], out.cols, out.Row(row));
}

// A convolution too, whose window is turned by half a turn, and whose inputs and outputs swap.
void InputGradient(const Convolution& layer, size_t depth, CellGrid<const float> gradient,
                   float* out) {
  const size_t taps = layer.side * layer.side;
  const size_t outputs = gradient.depth;
  const Buffer<float> turned(taps * outputs * depth);
  for (size_t tap = 0; tap < taps; ++tap) {
    const float* from = layer.weights.Row((taps - 1 - tap) * depth);
    for (size_t o = 0; o < outputs; ++o) {
      float* to = &turned[(tap * outputs + o) * depth];
      for (size_t c = 0; c < depth; ++c) to[c] = from[c * outputs + o];
    }
  }
  const Buffer<float> bias(depth, 0.0f);
  Convolve({{turned.data(), taps * outputs, depth}, bias.data(), layer.side, false}, gradient, out);
}

void Backpropagate(const Convolution& layer, CellGrid<const float> input, const float* output,
                   const float* gradient, const ConvolutionGradients& out) {
  const size_t outputs = layer.weights.cols;
  const size_t count = input.rows * input.columns * outputs;
  const Buffer<float> gated(count);
  const Floats minimum = Splat(layer.is_rectified ? 0.0f : hwy::LowestValue<float>());
  ForEachVector(outputs, [&](size_t first, auto access) HWY_ATTR {
    Floats sum = hn::Zero(kFloats);
    for (size_t at = first; at < count; at += outputs) {
      const auto passes = hn::Gt(access.Load(output + at), minimum);
      const Floats passed = hn::IfThenElseZero(passes, access.Load(gradient + at));
      access.Store(passed, &gated[at]);
      sum = hn::Add(sum, passed);
    }
    access.Store(sum, out.bias + first);
  });

  const CellGrid<const float> grid{gated.data(), input.columns, input.rows, outputs};
  WeightGradient(input, layer.side, grid, {out.weights, layer.weights.rows, outputs});
  if (out.input != nullptr) InputGradient(layer, input.depth, grid, out.input);
}

void HalveGrid(const float* fine, float scale, CellGrid<float> out) {
  const size_t line = 2 * out.columns * out.depth;
  for (size_t y = 0; y < out.rows; ++y) {
    for (size_t x = 0; x < out.columns; ++x) {
      const float* from = fine + 2 * (y * line + x * out.depth);
      ForEachVector(out.depth, [&](size_t at, auto access) HWY_ATTR {
        const auto pair = [&](const float* left) HWY_ATTR {
          return hn::Add(access.Load(left + at), access.Load(left + out.depth + at));
        };
        access.Store(hn::Mul(hn::Add(pair(from), pair(from + line)), Splat(scale)),
                     out.Cell(x, y) + at);
      });
    }
  }
}

void AddDoubledGrid(CellGrid<const float> coarse, float scale, const float* fine, float* out) {
  for (size_t y = 0; y < 2 * coarse.rows; ++y) {
    for (size_t x = 0; x < 2 * coarse.columns; ++x, fine += coarse.depth, out += coarse.depth) {
      const float* from = coarse.Cell(x / 2, y / 2);
      ForEachVector(coarse.depth, [&](size_t at, auto access) HWY_ATTR {
        access.Store(hn::MulAdd(access.Load(from + at), Splat(scale), access.Load(fine + at)),
                     out + at);
      });
    }
  }
}

}  // namespace
}  // namespace hyperfeatures::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hyperfeatures {

void Convolve(Target target, const Convolution& layer, CellGrid<const float> input, float* out) {
  ON_TARGET(target, Convolve)(layer, input, out);
}

void Backpropagate(Target target, const Convolution& layer, CellGrid<const float> input,
                   const float* output, const float* gradient, const ConvolutionGradients& out) {
  ON_TARGET(target, Backpropagate)(layer, input, output, gradient, out);
}

void HalveGrid(Target target, const float* fine, float scale, CellGrid<float> out) {
  ON_TARGET(target, HalveGrid)(fine, scale, out);
}

void AddDoubledGrid(Target target, CellGrid<const float> coarse, float scale, const float* fine,
                    float* out) {
  ON_TARGET(target, AddDoubledGrid)(coarse, scale, fine, out);
}

}  // namespace hyperfeatures
#endif
