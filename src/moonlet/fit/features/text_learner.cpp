#include "moonlet/fit/features/text_learner.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "moonlet/base/random.hpp"
#include "moonlet/kernels/sparse.hpp"

namespace moonlet {
namespace {

constexpr std::size_t kMostTerms = 30'000;
/// In letters. Longer words are addresses and codes, and their pieces say enough.
constexpr int kLongestTerm = 32;
/// In bytes. Names and titles have few words, so they need finer pieces than prose does.
constexpr std::size_t kShortText = 64;
/// About four seconds of learning.
constexpr std::size_t kMostLetters = 16'000'000;
/// A letter brings about one entry of each matrix, and a share of the terms that are counted.
constexpr std::size_t kBytesPerLetter = 32;
constexpr int kPowerIterations = 3;
constexpr double kLeastRidge = 0.1, kMostRidge = 30;
constexpr int kMostRidgeSteps = 30;
/// Of the squared gradient, beside where it began.
constexpr float kRidgeTolerance = 1e-4f;

/// Rows of floats.
struct Block {
  Block(std::size_t row_count, int width)
      : values(row_count * width), rows(static_cast<int>(row_count)), cols(width) {}
  float* operator[](std::size_t row) { return &values[row * cols]; }
  const float* operator[](std::size_t row) const { return &values[row * cols]; }

  std::vector<float> values;
  int rows, cols;
};

/// Compressed sparse rows.
struct Sparse {
  std::vector<float> values;
  std::vector<std::int32_t> columns;
  std::vector<std::int64_t> starts = {0};

  int rows() const { return static_cast<int>(starts.size()) - 1; }

  Block times(const Block& right, int threads) const {
    Block out(rows(), right.cols);
    kernels::sparse_forward({right.values.data(), nullptr, right.rows, right.cols},
                            {values.data(), columns.data(), starts.data(), rows(), right.rows},
                            Matrix(out.values.data(), out.rows, out.cols), {}, threads);
    return out;
  }

  Sparse transposed(std::size_t cols) const {
    Sparse out{values, columns, std::vector<std::int64_t>(cols + 1)};
    for (const std::int32_t column : columns) ++out.starts[column];
    std::partial_sum(out.starts.begin(), out.starts.end(), out.starts.begin());
    for (int row = rows() - 1; row >= 0; --row) {
      for (std::int64_t i = starts[row]; i < starts[row + 1]; ++i) {
        const std::int64_t place = --out.starts[columns[i]];
        out.values[place] = values[i];
        out.columns[place] = row;
      }
    }
    return out;
  }
};

/// The distinct texts that are learnt from. Rows that share one are learnt from together.
struct Corpus {
  std::vector<std::string_view> texts;
  std::vector<std::uint32_t> rows;    ///< How many have each text.
  std::vector<std::int32_t> of_code;  ///< The text for each of the column's codes, or -1.
  std::size_t letters = 0;
};

Corpus choose_texts(const Column& column, const FoldedTargets& targets, std::size_t most_letters) {
  std::vector<std::uint32_t> rows(column.categories.size());
  std::size_t letters = 0;
  for (std::size_t row = 0; row < targets.rows(); ++row) {
    const std::int32_t code = column.codes[row];
    if (code == kGap || targets.weights[row] == 0) continue;
    if (rows[code]++ == 0) letters += column.categories[code].size();
  }
  Corpus corpus{{}, {}, std::vector<std::int32_t>(rows.size(), -1)};
  for (std::uint32_t code = 0; code < rows.size(); ++code) {
    // A text has a chance for each of its rows.
    const double draw = Random().uniform(code) * static_cast<double>(letters);
    if (draw >= static_cast<double>(most_letters) * rows[code]) continue;
    corpus.of_code[code] = static_cast<std::int32_t>(corpus.texts.size());
    corpus.texts.push_back(column.categories[code]);
    corpus.rows.push_back(rows[code]);
    corpus.letters += column.categories[code].size();
  }
  return corpus;
}

struct TfIdf {
  std::vector<std::string> terms;
  std::vector<float> idf;
  Sparse by_text, by_term;
};

TfIdf weigh_terms(const Corpus& corpus, const Alphabet& alphabet, int piece_length) {
  struct Tally {
    std::uint32_t rows = 0;
    std::int32_t last_text = -1;
  };
  std::vector<Tally> tallies;
  std::vector<std::pair<std::int32_t, std::string>> common;
  KeyIndex index;
  TfIdf result;
  Sparse& matrix = result.by_text;
  matrix.columns.reserve(corpus.letters + corpus.letters / 8);
  std::vector<Letter> folded;
  for (std::int32_t t = 0; t < std::ssize(corpus.texts); ++t) {
    const auto count = [&](std::uint64_t hash, int length) {
      if (length > kLongestTerm) return;
      const std::int32_t term = index.code_of(hash);
      if (term == std::ssize(tallies)) tallies.emplace_back();
      matrix.columns.push_back(term);
      Tally& tally = tallies[term];
      if (std::exchange(tally.last_text, t) == t) return;
      const bool was_rare = tally.rows < kFewestRowsOfText;
      tally.rows += corpus.rows[t];
      if (was_rare && tally.rows >= kFewestRowsOfText) {
        common.emplace_back(term, text_of(std::span(folded).last(length)));
      }
    };
    TermScanner scanner(piece_length);
    folded.assign(1, ' ');
    for (std::string_view rest = corpus.texts[t]; !rest.empty();) {
      scanner.push(folded.emplace_back(alphabet.fold(take_letter(rest))), count);
    }
    scanner.push(folded.emplace_back(' '), count);
    matrix.starts.push_back(std::ssize(matrix.columns));
  }

  std::ranges::stable_sort(common, std::greater(),
                           [&](const auto& term) { return tallies[term.first].rows; });
  common.resize(std::min(common.size(), kMostTerms));
  const auto all_rows = std::accumulate(corpus.rows.begin(), corpus.rows.end(), 0.0);
  std::vector<std::int32_t> place(tallies.size(), -1);
  for (auto& [term, spelling] : common) {
    place[term] = static_cast<std::int32_t>(result.terms.size());
    result.terms.push_back(std::move(spelling));
    result.idf.push_back(static_cast<float>(1 + std::log(all_rows / tallies[term].rows)));
  }

  matrix.values.resize(matrix.columns.size());
  std::int64_t kept = 0, read = 0;
  for (int t = 0; t < matrix.rows(); ++t) {
    float squares = 0;
    for (; read < matrix.starts[t + 1]; ++read) {
      const std::int32_t term = place[matrix.columns[read]];
      if (term < 0) continue;
      matrix.columns[kept] = term;
      matrix.values[kept++] = result.idf[term];
      squares += result.idf[term] * result.idf[term];
    }
    const float norm = std::sqrt(squares);
    for (std::int64_t i = matrix.starts[t]; i < kept; ++i) matrix.values[i] /= norm;
    matrix.starts[t + 1] = kept;
  }
  matrix.columns.resize(kept);
  matrix.values.resize(kept);
  result.by_term = matrix.transposed(result.terms.size());
  return result;
}

/// The sum down each column of `a` times `b`.
std::vector<float> column_products(const Block& a, const Block& b) {
  std::vector<float> sums(a.cols);
  for (int row = 0; row < a.rows; ++row) {
    for (int c = 0; c < a.cols; ++c) sums[c] += a[row][c] * b[row][c];
  }
  return sums;
}

/// to = to × kept + from × added, with factors for each column.
void combine(Block& to, const std::vector<float>& kept, const Block& from,
             const std::vector<float>& added) {
  for (int row = 0; row < to.rows; ++row) {
    for (int c = 0; c < to.cols; ++c) to[row][c] = to[row][c] * kept[c] + from[row][c] * added[c];
  }
}

/// Vectors for the terms, and what they add up to in each text.
struct Projection {
  Block of_terms, of_texts;
};

/// Solves for every output in every lane at once, by conjugate gradients.
///
/// For rows of length 1, the best ridge is the noise's variance over the signal's. So a first run
/// measures those, by going on for as long as the out-of-fold error falls.
Projection fit_ridge(const TfIdf& matrix, const Corpus& corpus, const Column& column,
                     const FoldedTargets& targets, int threads) {
  double variation = 0, explained = 0;
  const int width = static_cast<int>(targets.outputs.size()) * kFoldLanes;
  std::vector<Lanes> weights(corpus.texts.size());
  Block sums(corpus.texts.size(), width);
  for (std::size_t row = 0; row < targets.rows(); ++row) {
    const std::int32_t text = column.codes[row] == kGap ? -1 : corpus.of_code[column.codes[row]];
    for (int c = 0; text >= 0 && c < width; ++c) {
      const int output = c / kFoldLanes, lane = c % kFoldLanes;
      const float weight = targets.weights[row] * kLearnsFrom[targets.folds[row]][lane];
      if (output == 0) weights[text][lane] += weight;
      const float value = targets.outputs[output][row] - targets.means[output][kHeldOutFold];
      sums[text][c] += weight * value;
      if (lane == kHeldOutFold) variation += weight * value * value;
    }
  }
  // How far a step would lower the out-of-fold squared error. What a lane has left out is what it
  // lacks beside the held-out rows' lane.
  const auto gain_of = [&](const Block& now, const Block& move, const std::vector<float>& step) {
    double gain = 0;
    for (int text = 0; text < now.rows; ++text) {
      for (int first = 0; first < width; first += kFoldLanes) {
        for (int lane = 0, c = first; lane < kFeatureFolds; ++lane, ++c) {
          const float change = step[c] * move[text][c];
          const float weight = weights[text][kHeldOutFold] - weights[text][lane];
          const float sum = sums[text][first + kHeldOutFold] - sums[text][c];
          gain += change * (2 * sum - weight * (2 * now[text][c] + change));
        }
      }
    }
    return gain;
  };

  const Block gradient = matrix.by_term.times(sums, threads);
  const std::vector<float> first_squares = column_products(gradient, gradient), ones(width, 1);
  const auto solve = [&](double ridge, bool is_trial) {
    Projection fit{{matrix.terms.size(), width}, {corpus.texts.size(), width}};
    Block residual = gradient, direction = gradient;
    std::vector<float> squares = first_squares, step(width), back(width);
    for (int count = 0, unsolved = width; count < kMostRidgeSteps && unsolved > 0; ++count) {
      const Block move = matrix.by_text.times(direction, threads);
      Block weighted = move;
      for (int text = 0; text < move.rows; ++text) {
        for (int c = 0; c < width; ++c) weighted[text][c] *= weights[text][c % kFoldLanes];
      }
      Block curved = matrix.by_term.times(weighted, threads);
      combine(curved, ones, direction, std::vector(width, static_cast<float>(ridge)));
      const std::vector<float> curvature = column_products(direction, curved);
      for (int c = 0; c < width; ++c) {
        step[c] = curvature[c] > 0 ? squares[c] / curvature[c] : 0;
        back[c] = -step[c];
      }
      if (is_trial) {
        const double gain = gain_of(fit.of_texts, move, step);
        // The first step may go to what all texts share, which gains nothing.
        if (count > 0 && gain <= 0) break;
        explained += gain;
      }
      combine(fit.of_terms, ones, direction, step);
      combine(fit.of_texts, ones, move, step);
      combine(residual, ones, curved, back);
      const std::vector<float> before = std::exchange(squares, column_products(residual, residual));
      unsolved = 0;
      for (int c = 0; c < width; ++c) {
        back[c] = before[c] > 0 ? squares[c] / before[c] : 0;
        unsolved += squares[c] > kRidgeTolerance * first_squares[c];
      }
      combine(direction, back, residual, ones);
    }
    return fit;
  };
  solve(kLeastRidge, true);
  const double ridge = explained > 0 ? variation / explained - 1 : kMostRidge;
  return solve(std::clamp(ridge, kLeastRidge, kMostRidge), false);
}

/// By Gram and Schmidt. A column that the earlier ones already span becomes 0.
void orthonormalize(Block& block) {
  const std::vector<float> squares = column_products(block, block);
  for (int c = 0; c < block.cols; ++c) {
    std::vector<double> products(block.cols);
    for (int row = 0; row < block.rows; ++row) {
      for (int d = c; d < block.cols; ++d) products[d] += double{block[row][c]} * block[row][d];
    }
    const double scale = products[c] > 1e-9 * squares[c] ? 1 / std::sqrt(products[c]) : 0;
    for (int row = 0; row < block.rows; ++row) {
      const double unit = block[row][c] * scale;
      for (int d = c + 1; d < block.cols; ++d)
        block[row][d] -= static_cast<float>(unit * products[d] * scale);
      block[row][c] = static_cast<float>(unit);
    }
  }
}

/// Nearly the leading singular vectors, by power iteration. They see no target.
Projection find_components(const TfIdf& matrix, const Corpus& corpus, int threads) {
  const std::size_t count =
      std::min<std::size_t>({kTextComponents, matrix.terms.size(), corpus.texts.size()});
  Projection found{{0, 1}, {corpus.texts.size(), static_cast<int>(count)}};
  std::uint32_t draw = 0;
  for (float& value : found.of_texts.values) value = Random(1).uniform(draw++) - 0.5f;
  for (int iteration = 0; iteration < kPowerIterations; ++iteration) {
    for (int text = 0; text < found.of_texts.rows; ++text) {
      for (std::size_t c = 0; c < count; ++c)
        found.of_texts[text][c] *= static_cast<float>(corpus.rows[text]);
    }
    found.of_terms = matrix.by_term.times(found.of_texts, threads);
    orthonormalize(found.of_terms);
    found.of_texts = matrix.by_text.times(found.of_terms, threads);
  }
  return found;
}

}  // namespace

std::optional<LearntText> learn_text(const Column& column, const FoldedTargets& targets,
                                     std::size_t most_bytes, int threads) {
  const Corpus corpus =
      choose_texts(column, targets, std::min(kMostLetters, most_bytes / kBytesPerLetter));
  Alphabet alphabet = Alphabet::of(corpus.texts);
  const int piece_length = corpus.letters <= kShortText * corpus.texts.size() ? 3 : 4;
  TfIdf matrix = weigh_terms(corpus, alphabet, piece_length);
  if (matrix.terms.empty()) return std::nullopt;
  const Projection ridge = fit_ridge(matrix, corpus, column, targets, threads);
  const Projection components = find_components(matrix, corpus, threads);

  const int outputs = static_cast<int>(targets.outputs.size());
  const int width = outputs + components.of_terms.cols;
  const auto value_of = [&](Block Projection::*part, std::size_t index, int lane, int c) {
    return c < outputs ? (ridge.*part)[index][c * kFoldLanes + lane]
                       : (components.*part)[index][c - outputs];
  };
  // Every value gets a mean square of 1, but for those that are hardly more than rounding.
  Block values(targets.rows(), width);
  std::vector<std::size_t> others;
  double learnt_rows = 0;
  for (std::size_t row = 0; row < targets.rows(); ++row) {
    if (column.codes[row] == kGap) continue;
    const std::int32_t text = corpus.of_code[column.codes[row]];
    text < 0 ? others.push_back(row) : void(++learnt_rows);
    for (int c = 0; text >= 0 && c < width; ++c)
      values[row][c] = value_of(&Projection::of_texts, text, targets.folds[row], c);
  }
  std::vector<float> scales = column_products(values, values);
  for (float& scale : scales)
    scale = static_cast<float>(1 / std::max(std::sqrt(scale / learnt_rows), 0.01));
  combine(values, scales, values, std::vector<float>(width));

  std::vector<float> vectors;
  for (std::size_t term = 0; term < matrix.terms.size(); ++term) {
    const float idf = matrix.idf[term];
    for (int c = 0; c < width; ++c) {
      vectors.push_back(idf * scales[c] * value_of(&Projection::of_terms, term, kModelLane, c));
    }
    vectors.push_back(idf * idf);
  }
  Vocabulary vocabulary(std::move(alphabet), piece_length, std::move(matrix.terms), width,
                        std::move(vectors));
  for (const std::size_t row : others)
    vocabulary.embed(column.categories[column.codes[row]], values[row]);
  return LearntText{std::move(vocabulary), std::move(values.values)};
}

}  // namespace moonlet
