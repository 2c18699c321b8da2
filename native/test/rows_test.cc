// The kernels on rows, against the definitions in their headers.

#include <algorithm>
#include <functional>
#include <utility>

#include "core/affine.h"
#include "core/gmm.h"
#include "core/kmeans.h"
#include "core/moments.h"
#include "core/pooling.h"
#include "test/harness.h"

namespace hyperfeatures::test {
namespace {

// Rows of `cols` values, to meet `words` words or outputs.
struct Problem {
  Table table;
  size_t rows;
  size_t cols;
  size_t words;
  bool sparse;
  float offset;  // where dense rows lie, and so where their words should

  Rows AsRows() const { return table.AsRows(sparse); }
  Table RandomMeans() const { return Table::Random(words, cols, offset, offset + 1); }
};

void ForEachProblem(const std::function<void(const Problem&)>& check) {
  for (const size_t cols : kSizes) {
    for (const size_t words : kSizes) {
      const size_t rows = kSizes[Below(std::size(kSizes))];
      check({Table::Random(rows, cols, 0, 1), rows, cols, words, false, 0});
      check({Table::Random(rows, cols, 1000, 1001), rows, cols, words, false, 1000});
      check({Table::Random(rows, cols, 0, 1, 4), rows, cols, words, true, 0});
    }
  }
}

// Columns and words that are many enough to be screened in bytes: the first two only as centres.
constexpr std::pair<size_t, size_t> kLargeSizes[] = {{128, 33}, {35, 131}, {67, 161}, {33, 601}};

// Calls `check` for the small problems and the large ones, with centres and with Gaussians.
void ForEachCoding(const std::function<void(const Problem&, bool gaussian)>& check) {
  ForEachProblem([&](const Problem& problem) { check(problem, Below(2) == 0); });
  for (const auto& [cols, words] : kLargeSizes) {
    for (const bool gaussian : {false, true}) {
      const size_t rows = kSizes[Below(std::size(kSizes))];
      check({Table::Random(rows, cols, 0, 1), rows, cols, words, false, 0}, gaussian);
      check({Table::Random(rows, cols, 1000, 1001), rows, cols, words, false, 1000}, gaussian);
    }
  }
}

// Words, and the memory of their codebook.
class Vocabulary {
 public:
  Vocabulary(Target target, Table means, bool gaussian, bool sparse) : means_(std::move(means)) {
    words_.means = means_.AsMatrix();
    if (gaussian) {
      precisions_ = Uniform(words_.means.rows * words_.means.cols, 0.5f, 8);
      constants_ = Uniform(words_.means.rows, -3, 3);
      words_ = {words_.means, precisions_.data(), constants_.data()};
    }
    tables_ = Unwritten(Tables<float>::Size(words_));
    Tabulate(target, words_, sparse, tables_.data());
  }

  Codebook AsCodebook() const { return {words_, {words_, tables_.data()}}; }

  std::vector<double> Scores(const Table& table, size_t row) const {
    std::vector<double> scores(words_.means.rows);
    for (size_t word = 0; word < scores.size(); ++word) {
      if (words_.constants) scores[word] = constants_[word];
      for (size_t d = 0; d < words_.means.cols; ++d) {
        const double gap = table.At(row, d) - means_.At(word, d);
        const double precision = words_.precisions ? precisions_[word * words_.means.cols + d] : 1;
        scores[word] -= precision * gap * gap / 2;
      }
    }
    return scores;
  }

 private:
  Table means_;
  std::vector<float> precisions_;
  std::vector<float> constants_;
  std::vector<float> tables_;
  Words words_{};
};

double Largest(const std::vector<double>& values) {
  return *std::max_element(values.begin(), values.end());
}

TEST(AffineMultipliesAndAdds) {
  ForEachProblem([&](const Problem& problem) {
    const Table weights = Table::Random(problem.cols, problem.words, -1, 1);
    const std::vector<float> bias = Uniform(problem.words, -1, 1);
    std::vector<float> packed = Unwritten(PackedAffineSize(problem.cols, problem.words));
    std::vector<float> out = Unwritten(problem.rows * problem.words);
    PackAffine(weights.AsMatrix(), bias.data(), packed.data());
    ApplyAffine(target, packed.data(), problem.AsRows(), {out.data(), problem.rows, problem.words});

    for (size_t index = 0; index < out.size(); ++index) {
      const size_t output = index % problem.words;
      double wanted = bias[output];
      for (size_t d = 0; d < problem.cols; ++d) {
        wanted += problem.table.At(index / problem.words, d) * weights.At(d, output);
      }
      EXPECT_NEAR(out[index], wanted, 1e-5 * (1 + problem.offset));
    }
  });
}

TEST(NearestFindsTheBestWord) {
  ForEachCoding([&](const Problem& problem, bool gaussian) {
    const Vocabulary vocabulary(target, problem.RandomMeans(), gaussian, problem.sparse);
    std::vector<int32_t> out(problem.rows, -2);
    Nearest(target, vocabulary.AsCodebook(), problem.AsRows(), out.data());

    for (size_t row = 0; row < problem.rows; ++row) {
      const std::vector<double> scores = vocabulary.Scores(problem.table, row);
      const double best = Largest(scores);
      EXPECT_NEAR(scores.at(static_cast<size_t>(out[row])), best, 1e-6 * std::abs(best));
    }
  });
}

TEST(NearestTakesTheFirstOfEquals) {
  for (const bool sparse : {false, true}) {
    std::vector<float> means(70, 5);
    means[19] = means[66] = 1;
    means[20] = 3;
    const Vocabulary vocabulary(target, {70, 1, means}, false, sparse);
    std::vector<int32_t> out(3);
    Nearest(target, vocabulary.AsCodebook(), Table(3, 1, {1, 2, 9}).AsRows(sparse), out.data());
    EXPECT((out == std::vector<int32_t>{19, 19, 0}));
  }
}

TEST(RowsThatAreNotFiniteGetNoWord) {
  const Table table(4, 2, {NAN, 1, 1, INFINITY, 0.5f, 0.5f, -INFINITY, 0});
  for (const bool sparse : {false, true}) {
    const Vocabulary vocabulary(target, Table::Random(1, 2, 0, 1), true, sparse);
    std::vector<int32_t> nearest(4);
    Nearest(target, vocabulary.AsCodebook(), table.AsRows(sparse), nearest.data());
    EXPECT((nearest == std::vector<int32_t>{-1, -1, 0, -1}));

    SparseResult codes(4, 1);
    const double objective = Posteriors(target, vocabulary.AsCodebook(), table.AsRows(sparse),
                                        {1, 0.01f}, codes.Output());
    EXPECT_NEAR(objective, vocabulary.Scores(table, 2)[0], 1e-5);
    for (size_t row = 0; row < 4; ++row) EXPECT(codes.Row(row)[0] == (row == 2 ? 1 : 0));
  }
}

TEST(LargeCodebooksTakeTheFirstOfEquals) {
  for (const auto& [cols, words] : kLargeSizes) {
    std::vector<float> means = Uniform(words * cols, 0, 1);
    std::copy_n(&means[7 * cols], cols, &means[(words - 1) * cols]);
    std::fill_n(&means[3 * cols], cols, 500.0f);  // an outlier, which coarsens the bytes
    const Table rows(words, cols, means);
    const Vocabulary vocabulary(target, rows, false, false);
    std::vector<int32_t> out(words, -2);
    Nearest(target, vocabulary.AsCodebook(), rows.AsRows(false), out.data());
    for (size_t row = 0; row < words; ++row) {
      EXPECT(static_cast<size_t>(out[row]) == (row == words - 1 ? 7 : row));
    }
  }
}

TEST(LargeCodebooksTakeExtremeRows) {
  const float extremes[] = {NAN, INFINITY, -INFINITY, 1e12f, -1e4f, 1e-30f, 0};
  const size_t count = std::size(extremes);
  for (const auto& [cols, words] : kLargeSizes) {
    std::vector<float> values = Uniform(count * cols, 0, 1);
    for (size_t row = 0; row < count; ++row) values[row * cols + Below(cols)] = extremes[row];
    const Table table(count, cols, values);
    for (const bool gaussian : {false, true}) {
      const Vocabulary vocabulary(target, Table::Random(words, cols, 0, 1), gaussian, false);
      std::vector<int32_t> out(count, -2);
      Nearest(target, vocabulary.AsCodebook(), table.AsRows(false), out.data());
      for (size_t row = 0; row < count; ++row) {
        EXPECT((out[row] == -1) == !std::isfinite(extremes[row]));
        if (out[row] == -1) continue;
        const std::vector<double> scores = vocabulary.Scores(table, row);
        const double best = Largest(scores);
        EXPECT_NEAR(scores.at(static_cast<size_t>(out[row])), best, 1e-6 * std::abs(best));
      }
    }
  }
}

TEST(SquaredDistancesSumSquares) {
  ForEachProblem([&](const Problem& problem) {
    const Table centres = problem.RandomMeans();
    std::vector<float> out = Unwritten(problem.words * problem.rows);
    SquaredDistances(target, centres.AsMatrix(), problem.AsRows(), out.data());

    for (size_t index = 0; index < out.size(); ++index) {
      double wanted = 0;
      for (size_t d = 0; d < problem.cols; ++d) {
        const double gap =
            problem.table.At(index % problem.rows, d) - centres.At(index / problem.rows, d);
        wanted += gap * gap;
      }
      EXPECT_NEAR(out[index], wanted, 1e-6 * wanted);
    }
  });
}

TEST(PosteriorsAreATemperedSoftmax) {
  ForEachCoding([&](const Problem& problem, bool gaussian) {
    const Vocabulary vocabulary(target, problem.RandomMeans(), gaussian, problem.sparse);
    const PosteriorOptions options{Below(2) ? 1.0f : 0.125f, Below(2) ? 1e-8f : 0.05f};
    SparseResult codes(problem.rows, problem.words);
    const double objective =
        Posteriors(target, vocabulary.AsCodebook(), problem.AsRows(), options, codes.Output());

    double wanted = 0;
    for (size_t row = 0; row < problem.rows; ++row) {
      const std::vector<double> found = codes.Row(row);
      std::vector<double> odds = vocabulary.Scores(problem.table, row);
      const double best = Largest(odds);
      double total = 0;
      for (size_t word = 0; word < problem.words; ++word) {
        odds[word] = std::exp((odds[word] - best) / options.temperature);
        // A word at the cutoff may fall on either side of it.
        const double margin = odds[word] / options.cutoff;
        EXPECT(found[word] > 0 ? margin > 0.99 : margin < 1.01);
        if (found[word] == 0) odds[word] = 0;
        total += odds[word];
      }
      for (size_t word = 0; word < problem.words; ++word) {
        EXPECT_NEAR(found[word], odds[word] / total, 2e-3 * odds[word] / total);
      }
      wanted += best + options.temperature * std::log(total);
    }
    EXPECT_NEAR(objective, wanted, 1e-4 * static_cast<double>(problem.rows));
  });
}

TEST(MomentsAddAboutEachMean) {
  ForEachProblem([&](const Problem& problem) {
    const Table means = problem.RandomMeans();
    const Table codes = Table::Random(problem.rows, problem.words, 0, 1, 5);
    std::vector<float> mass(problem.words, 1);
    std::vector<float> first(problem.words * problem.cols, 2);
    std::vector<float> second(problem.words * problem.cols, 3);
    const double inertia =
        AddMoments(target, means.AsMatrix(), problem.AsRows(), codes.AsRows(true),
                   {mass.data(), first.data(), second.data()});

    double added = 0;
    for (size_t index = 0; index < first.size(); ++index) {
      const size_t word = index / problem.cols;
      const size_t d = index % problem.cols;
      double wanted[] = {1, 2, 3};
      for (size_t row = 0; row < problem.rows; ++row) {
        const double gap = problem.table.At(row, d) - means.At(word, d);
        wanted[0] += codes.At(row, word);
        wanted[1] += codes.At(row, word) * gap;
        wanted[2] += codes.At(row, word) * gap * gap;
      }
      EXPECT_NEAR(mass[word], wanted[0], 2e-5);
      EXPECT_NEAR(first[index], wanted[1], 2e-5);
      EXPECT_NEAR(second[index], wanted[2], 2e-5);
      added += wanted[2] - 3;
    }
    EXPECT_NEAR(inertia, added, 1e-6 * (1 + added));
  });
}

void CheckPool(Target target, size_t nodes, size_t words, Pooling pooling) {
  const Table codes = Table::Random(nodes, words, 0, 1, 6);
  // Neighbourhood n has n runs, so the first is empty.
  const std::vector<int32_t> offsets{0, 0, 1, 3, 6, 10};
  std::vector<int32_t> runs(2 * 10);
  for (size_t at = 0; at < runs.size(); at += 2) {
    const size_t first = Below(nodes);
    runs[at] = static_cast<int32_t>(first);
    runs[at + 1] = static_cast<int32_t>(first + Below(nodes - first + 1));
  }
  const size_t count = offsets.size() - 1;
  SparseResult out(count, words);
  Pool(target, codes.AsRows(true), {offsets.data(), runs.data(), count}, pooling, out.Output());

  const int32_t* run = runs.data();
  for (size_t neighbourhood = 0; neighbourhood < count; ++neighbourhood) {
    std::vector<size_t> members;
    for (size_t taken = 0; taken < neighbourhood; ++taken, run += 2) {
      for (int32_t node = run[0]; node < run[1]; ++node) {
        members.push_back(static_cast<size_t>(node));
      }
    }
    const std::vector<double> found = out.Row(neighbourhood);
    for (size_t word = 0; word < words; ++word) {
      double wanted = 0;
      for (const size_t node : members) wanted += codes.At(node, word);
      if (pooling != Pooling::kSum && wanted > 0) wanted /= static_cast<double>(members.size());
      if (pooling == Pooling::kRoot) wanted = std::sqrt(wanted);
      EXPECT_NEAR(found[word], wanted, 1e-5 * wanted);
    }
  }
}

TEST(PoolSumsEachNeighbourhood) {
  for (const size_t nodes : kSizes) {
    for (const size_t words : kSizes) {
      for (const Pooling pooling : {Pooling::kSum, Pooling::kMean, Pooling::kRoot}) {
        CheckPool(target, nodes, words, pooling);
      }
    }
    CheckPool(target, nodes, 2077, Pooling::kMean);
  }
}

}  // namespace
}  // namespace hyperfeatures::test
