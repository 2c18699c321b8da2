// Bounds on a row's scores, from an 8-bit quantised matrix product.
//
// A row's terms t and a word's weights w are each scaled to fill a byte, and rounded, with errors
// dt and dw. The product is then off by dt . w + t . dw. By Cauchy and Schwarz, for any balance b,
//
//   |error| <= sqrt(|t|² + |dt / b|²) sqrt(|dw|² + |b w|²)
//
// which is a radius of the row times a radius of the word. The bound is tight when b is the usual
// relative size of the errors.

#if defined(HYPERFEATURES_CORE_BYTE_SCREENING_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef HYPERFEATURES_CORE_BYTE_SCREENING_INL_H_
#undef HYPERFEATURES_CORE_BYTE_SCREENING_INL_H_
#else
#define HYPERFEATURES_CORE_BYTE_SCREENING_INL_H_
#endif

#include <cmath>
#include <limits>

#include "core/scoring-inl.h"
#include "simd/byte_product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hyperfeatures::HWY_NAMESPACE {

// Keeps steps, and their reciprocals, normal numbers.
constexpr float kMinStep = 1e-30f;

// Precisions are capped at this multiple of the usual one, or a few sharp words would set all
// gains.
constexpr float kSharpest = 8;

// Chooses a gain for each term of a mixture, so that the terms times their gains have about the
// same magnitude as the weights divided by them. It also finds the part of the weights that is
// common to all words, and so does not affect their ranking.
inline void BalanceTerms(const Words& words, const Tables<float>& tables) {
  const size_t dimensions = words.means.cols;
  const Floats share = Splat(1 / static_cast<float>(words.means.rows));
  ForEachVector(dimensions, [&](size_t d, auto access) HWY_ATTR {
    const auto mean = [&](const auto& of) HWY_ATTR {
      Floats sum = hn::Zero(kFloats);
      for (size_t at = d; at < words.means.rows * dimensions; at += dimensions) {
        const Floats offset =
            hn::Sub(access.Load(words.means.data + at), access.Load(tables.origin + d));
        sum = hn::Add(sum, of(offset, access.Load(words.precisions + at)));
      }
      return hn::Mul(sum, share);
    };
    const Floats within = mean([](Floats, Floats p) HWY_ATTR { return hn::Div(Splat(1), p); });
    const Floats between = mean([](Floats y, Floats) HWY_ATTR { return hn::Mul(y, y); });
    const Floats variance = hn::Add(within, between);
    const Floats usual = hn::Div(Splat(1), within);
    const auto capped = [&](Floats p)
                            HWY_ATTR { return hn::Min(p, hn::Mul(usual, Splat(kSharpest))); };
    const Floats linear =
        mean([&](Floats y, Floats p) HWY_ATTR { return hn::Abs(hn::Mul(y, capped(p))); });
    const Floats quadratic =
        mean([&](Floats, Floats p) HWY_ATTR { return hn::AbsDiff(capped(p), usual); });

    // The squares have long tails, and the largest sets the row's step.
    const Floats square_size = hn::Mul(variance, Splat(4));
    const auto gain = [](Floats weight, Floats term) HWY_ATTR {
      return hn::Sqrt(hn::Max(hn::Div(weight, term), hn::Div(Splat(1e-4f), hn::Mul(term, term))));
    };
    access.Store(gain(linear, hn::Sqrt(variance)), tables.gains + d);
    access.Store(gain(quadratic, square_size), tables.gains + dimensions + d);
    access.Store(hn::Mul(usual, Splat(-0.5f)), tables.shared + dimensions + d);
  });
}

// Rounds the weights of one vector of words, and writes the squares of their lengths and errors.
inline void RoundWeights(const Tables<float>& tables, size_t word, float* lengths, float* errors) {
  const size_t depth = tables.weights.depth;
  const size_t quads = DivideUp(depth, 4);
  const auto is_real = hn::FirstN(kFloats, tables.weights.columns - word);
  const auto weight = [&](size_t d) HWY_ATTR {
    if (d >= depth) return hn::Zero(kFloats);
    const Floats own =
        hn::Sub(hn::Load(kFloats, tables.weights.Weight(d, word)), Splat(tables.shared[d]));
    return hn::IfThenElseZero(is_real, hn::Mul(own, Splat(1 / tables.gains[d])));
  };

  Floats step = Splat(kMinStep);
  for (size_t first = 0; first < depth; first += 4 * kQuadsInRun) {
    Floats squares[2] = {hn::Zero(kFloats), hn::Zero(kFloats)};  // of each 16-bit sum
    for (size_t d = first; d < std::min(first + 4 * kQuadsInRun, depth); ++d) {
      step = hn::Max(step, hn::Mul(hn::Abs(weight(d)), Splat(1 / kLargestWeight)));
      squares[d / 2 % 2] = hn::MulAdd(weight(d), weight(d), squares[d / 2 % 2]);
    }
    const Floats longest = hn::Sqrt(hn::Max(squares[0], squares[1]));
    if (!kHasWideSums) step = hn::Max(step, hn::Mul(longest, Splat(1 / kLongestWeights)));
  }
  hn::Store(step, kFloats, tables.bytes.Bias(word));

  const Floats scale = hn::Div(Splat(1), step);
  Floats length = hn::Zero(kFloats);
  Floats error = hn::Zero(kFloats);
  for (size_t quad = 0, line = 0; quad < quads;) {
    float* start = tables.bytes.Weight(line++, word);
    Ints sums = hn::Zero(kInts);
    for (const size_t end = std::min(quad + RunLength(quads), quads); quad < end; ++quad) {
      Ints packed = hn::Zero(kInts);
      for (size_t d = 4 * quad + 4; d-- > 4 * quad;) {
        const Floats exact = hn::Mul(weight(d), scale);
        const Ints rounded = hn::NearestInt(exact);
        const Floats value = hn::ConvertTo(kFloats, rounded);
        length = hn::MulAdd(value, value, length);
        error = hn::MulAdd(hn::Sub(exact, value), hn::Sub(exact, value), error);
        packed = hn::Or(hn::ShiftLeft<8>(packed), hn::And(rounded, hn::Set(kInts, 0xff)));
      }
      hn::Store(hn::BitCast(kFloats, packed), kFloats, tables.bytes.Weight(line++, word));
      sums = AddQuads(hn::Set(kInts, static_cast<int32_t>(0x80808080)), packed, sums);
    }
    hn::Store(hn::BitCast(kFloats, StartFor(sums)), kFloats, start);
  }
  hn::Store(length, kFloats, lengths + word);
  hn::Store(error, kFloats, errors + word);
}

// Fills in the byte tables from the float ones, unless the numbers are too extreme for them.
inline void RoundTables(const Words& words, const Tables<float>& tables) {
  const size_t count = words.means.rows;
  const size_t depth = tables.weights.depth;
  std::fill_n(tables.gains, depth, 1.0f);
  if (words.precisions) BalanceTerms(words, tables);

  const Buffer<float> lengths(count);
  const Buffer<float> errors(count);
  for (size_t word = 0; word < count; word += kLanes) {
    RoundWeights(tables, word, lengths.data(), errors.data());
  }

  float mean_length = 1;
  for (size_t word = 0; word < count; ++word) {
    mean_length += lengths[word] / static_cast<float>(count);
  }
  const float balance = std::sqrt(static_cast<float>(depth) / 12 / mean_length);
  bool is_usable = std::all_of(tables.gains, tables.gains + depth,
                               [](float gain) { return gain > 1e-15f && gain < 1e15f; });
  for (size_t word = 0; word < count; ++word) {
    // The last factor covers the rounding of all this arithmetic.
    const float radius = std::sqrt(errors[word] + balance * balance * lengths[word]) * 1.01f;
    tables.radii[word] = radius * *tables.bytes.Bias(word);
    is_usable &= tables.radii[word] < 1e15f;
  }
  tables.bounds[tables.kBalance] = is_usable ? balance : 0;
}

// Copies a row, writes its terms times their gains, and returns their quantisation step.
HWY_INLINE float ExpandWithGains(const Codebook& codebook, const float* row, float* copy,
                                 float* terms) {
  const size_t count = codebook.words.means.cols;
  const float* origin = codebook.tables.origin;
  const float* gains = codebook.words.precisions ? codebook.tables.gains : nullptr;
  Floats largest = hn::Zero(kFloats);
  Floats squares = hn::Zero(kFloats);
  ForEachVector(count, [&](size_t d, auto access) HWY_ATTR {
    const auto write = [&](Floats term, size_t at) HWY_ATTR {
      access.Store(term, terms + at);
      largest = hn::Max(largest, hn::Abs(term));
      if (!kHasWideSums) squares = hn::MulAdd(term, term, squares);
    };
    const Floats x = access.Load(row + d);
    const Floats y = hn::Sub(x, access.Load(origin + d));
    hn::Store(x, kFloats, copy + d);
    if (!gains) return write(y, d);
    write(hn::Mul(y, access.Load(gains + d)), d);
    write(hn::Mul(hn::Mul(y, y), access.Load(gains + count + d)), count + d);
  });
  const float step = std::max(hn::ReduceMax(kFloats, largest) * (1 / kLargestTerm), kMinStep);
  if (kHasWideSums) return step;
  return std::max(step, std::sqrt(hn::ReduceSum(kFloats, squares)) * (1 / kLongestRow));
}

// Rounds `count` terms, which are padded with zeros, and returns the row's radius.
HWY_INLINE float RoundTerms(const float* terms, size_t count, float step, float balance,
                            uint8_t* out) {
  // Adding this rounds a float to an integer, and leaves that plus 128 in its lowest byte.
  const Floats magic = Splat(0x1.8p23f + 128);
  const Floats scale = Splat(1 / step);
  const hn::Rebind<uint8_t, FloatTag> bytes;
  Floats length = hn::Zero(kFloats);
  Floats error = hn::Zero(kFloats);
  for (size_t d = 0; d < count; d += kLanes) {
    const Floats exact = hn::Mul(hn::Load(kFloats, terms + d), scale);
    const Floats shifted = hn::Add(exact, magic);
    const Floats lost = hn::Sub(exact, hn::Sub(shifted, magic));
    length = hn::MulAdd(exact, exact, length);
    error = hn::MulAdd(lost, lost, error);
    const auto bits = hn::BitCast(hn::RebindToUnsigned<FloatTag>(), shifted);
    hn::StoreU(hn::TruncateTo(bytes, bits), bytes, out + d);
  }
  const Floats squares = hn::MulAdd(error, Splat(1 / (balance * balance)), length);
  return step * std::sqrt(hn::ReduceSum(kFloats, squares));
}

struct Leader {
  float least;  // a lower bound on the best score
  size_t word;  // the word that has that bound, if it was asked for
};

// Turns a row's products into upper bounds on its scores. Like the lower bound, they leave out a
// term that no word changes.
template <bool kFindsWord>
HWY_INLINE Leader BoundScores(const Tables<const float>& tables, float step, float radius,
                              float* scores) {
  const float* steps = tables.bytes.Bias(0);
  const float* biases = tables.weights.Bias(0);
  const float* radii = tables.radii;
  Floats best = Splat(-std::numeric_limits<float>::infinity());
  Ints leaders = hn::Zero(kInts);
  Ints indices = hn::Iota(kInts, 0);
  for (size_t k = 0, words = tables.weights.columns; k < words; k += kLanes) {
    const Ints product = hn::BitCast(kInts, hn::Load(kFloats, scores + k));
    const Floats scaled = hn::Mul(hn::ConvertTo(kFloats, product), Splat(step));
    const Floats score =
        hn::MulAdd(scaled, hn::Load(kFloats, steps + k), hn::Load(kFloats, biases + k));
    const Floats reach = hn::Load(kFloats, radii + k);
    const Floats least = hn::NegMulAdd(reach, Splat(radius), score);
    hn::Store(hn::MulAdd(reach, Splat(radius), score), kFloats, scores + k);
    leaders = hn::IfThenElse(hn::RebindMask(kInts, hn::Gt(least, best)), indices, leaders);
    indices = hn::Add(indices, hn::Set(kInts, static_cast<int32_t>(kLanes)));
    best = hn::Max(best, least);
  }
  const Floats least = hn::MaxOfLanes(kFloats, best);
  leaders = hn::IfThenElseZero(hn::RebindMask(kInts, hn::Eq(best, least)), leaders);
  // A bias is at most its score and its product, whose rounding the word's radius covers.
  return {hn::GetLane(least) - std::abs(hn::GetLane(least)) * 0x1p-20f,
          kFindsWord ? static_cast<size_t>(hn::ReduceMax(kInts, leaders)) : 0};
}

// A costlier lower bound on a mixture's best score, free of quantisation error: the exact score of
// one word, less the term that the bounds leave out. `row` is aligned and padded.
HWY_INLINE float BoundByWord(const Codebook& codebook, size_t word, const float* row) {
  const auto& tables = codebook.tables;
  const size_t count = codebook.words.means.cols;
  Floats sum = hn::Zero(kFloats);
  ForEachVector(count, [&](size_t d, auto access) HWY_ATTR {
    const Floats y = hn::Sub(hn::Load(kFloats, row + d), hn::Load(kFloats, tables.origin + d));
    sum = hn::MulAdd(hn::Mul(y, y), access.Load(tables.shared + count + d), sum);
  });
  const float left_out = hn::ReduceSum(kFloats, sum);
  const float score = ExactScore(codebook, word, row);
  const float constant = codebook.words.constants ? codebook.words.constants[word] : 0.0f;
  const float rounding = (std::abs(score) + std::abs(constant) - left_out) * 0x1p-16f;
  return score - left_out - rounding;
}

}  // namespace hyperfeatures::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
