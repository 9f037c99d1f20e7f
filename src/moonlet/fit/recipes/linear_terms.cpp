#include "moonlet/fit/recipes/linear_terms.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "moonlet/base/rounding.hpp"
#include "moonlet/fit/recipes/features.hpp"
#include "moonlet/fit/recipes/whitening.hpp"
#include "moonlet/nn/activation_layer.hpp"
#include "moonlet/nn/dense.hpp"
#include "moonlet/nn/gather.hpp"
#include "moonlet/nn/sequential.hpp"
#include "moonlet/train/trainer.hpp"

namespace moonlet {
namespace {

constexpr std::size_t kSampledRows = 4096;
/// Other features that the line is fitted beside, so that it takes no credit for their trends.
constexpr std::size_t kMostControls = 48;
/// A feature that follows the date more closely than this only tells the time in another way.
constexpr double kSameClock = 0.99;
/// The dates are cut into this many stretches, whose means show how straight the trend is.
constexpr int kStretches = 10;
constexpr int kFewestRows = 2 * kStretches;
/// A slope is halved where the stretches stray from the line by a quarter of its variance. A random
/// walk strays by about as much as its line explains, and so keeps little of a slope.
constexpr double kWeightOfStraying = 4;

constexpr std::size_t kRowsForALogit = 50;  ///< For each weight of a logistic regression.
/// It meets this many rows, in this many steps.
constexpr std::size_t kRowsMet = 40'000;
constexpr std::size_t kSteps = 150;

/// Rows that have this date, in time order, each drawn as often as its weight asks.
RowList dated_rows(const Problem& problem, int date, RowList rows) {
  // A gap is encoded as 0.
  std::erase_if(rows, [&](std::uint32_t row) {
    return !problem.has_weight(row) || problem.inputs.at(static_cast<int>(row), date) == 0;
  });
  rows = sample_rows(rows, kSampledRows, Random(0));
  std::ranges::stable_sort(rows, {}, [&](auto row) { return problem.inputs.at(row, date); });
  if (problem.weights.empty()) return rows;
  double total = 0;
  for (const std::uint32_t row : rows) total += problem.weights[row];
  RowList drawn;
  double due = 0;
  for (const std::uint32_t row : rows) {
    due += problem.weights[row] / total * static_cast<double>(rows.size());
    drawn.resize(std::llround(due), row);
  }
  return drawn;
}

double correlation(const ConstMatrix& rows, int a, int b) {
  double mean_a = 0, mean_b = 0, square_a = 0, square_b = 0, product = 0;
  for (int r = 0; r < rows.rows(); ++r) {
    const double from_a = rows.at(r, a) - mean_a, from_b = rows.at(r, b) - mean_b;
    mean_a += from_a / (r + 1);
    mean_b += from_b / (r + 1);
    square_a += from_a * (rows.at(r, a) - mean_a);
    square_b += from_b * (rows.at(r, b) - mean_b);
    product += from_a * (rows.at(r, b) - mean_b);
  }
  return product == 0 ? 0 : product / std::sqrt(square_a * square_b);
}

/// Some controls, among which other dates come first, and last the date.
Tensor regressors(const Problem& problem, int date, const RowList& rows) {
  const ConstMatrix inputs = problem.inputs_of(rows);
  std::vector<int> columns(problem.layout.numbers + problem.layout.extras);
  std::iota(columns.begin(), columns.end(), 0);
  std::stable_partition(columns.begin(), columns.end(),
                        [&](int i) { return problem.layout.is_time(i); });
  columns.resize(std::min(columns.size(), kMostControls));
  std::erase_if(columns,
                [&](int i) { return std::abs(correlation(inputs, i, date)) > kSameClock; });
  columns.push_back(date);
  Tensor values(std::ssize(rows), std::ssize(columns));
  Gather(inputs.cols(), columns).predict(inputs, values.view(), 1);
  return values;
}

/// One target on the scale of the outputs, less its mean and what `slopes` give so far.
std::vector<double> unexplained(const Problem& problem, const RowList& rows, const Matrix& slopes,
                                int target) {
  std::vector<double> rest;
  for (const std::size_t row : rows) rest.push_back(problem.values[row * problem.outputs + target]);
  if (problem.loss.type == LossType::POISSON) {
    double least = 1;  // Half of it stands for a count of 0.
    for (const double rate : rest) least = rate > 0 ? std::min(least, rate) : least;
    for (double& rate : rest) rate = std::log(std::max(rate, least / 2));
  }
  const ConstMatrix inputs = problem.inputs_of(rows);
  for (int r = 0; r < inputs.rows(); ++r) {
    for (int i = 0; i < slopes.rows(); ++i) {
      rest[r] -= slopes.at(i, target) * inputs.at(r, problem.layout.times[i]);
    }
  }
  const double mean = std::reduce(rest.begin(), rest.end()) / inputs.rows();
  for (double& value : rest) value -= mean;
  return rest;
}

/// Sets one date's row of `slopes`, by least squares. Whitening's last output is what only that
/// date says.
void fit_slopes(const Problem& problem, int which, const RowList& all, const Matrix& slopes) {
  const int date = problem.layout.times[which];
  const RowList rows = dated_rows(problem, date, all);
  if (std::ssize(rows) < kFewestRows) return;
  const Tensor values = regressors(problem, date, rows);
  const Tensor white = make_whitening(values.view())->predict(values);
  const int count = white.rows();
  const int last = white.cols() - 1;
  const auto column_dot = [&](int c, const auto& other) {
    double sum = 0;
    for (int r = 0; r < count; ++r) sum += white.at(r, c) * other(r) / count;
    return sum;
  };
  const double own_spread = column_dot(last, [&](int r) { return values.at(r, last); });
  for (int j = 0; j < problem.outputs && own_spread > 0; ++j) {
    std::vector<double> rest = unexplained(problem, rows, slopes, j);
    double coefficient = 0;
    for (int c = 0; c <= last; ++c) {
      const double square = column_dot(c, [&](int r) { return double{white.at(r, c)}; });
      coefficient = square > 0 ? column_dot(c, [&](int r) { return rest[r]; }) / square : 0;
      for (int r = 0; r < count; ++r) rest[r] -= coefficient * white.at(r, c);
      if (c == last) coefficient *= square;
    }
    double straying = 1e-12;
    for (int k = 0; k < kStretches; ++k) {
      const Range part = even_part(count, kStretches, k);
      const double sum = std::reduce(&rest[part.first], &rest[part.first] + part.count);
      straying += sum * sum / part.count / count;
    }
    const double explained = coefficient * coefficient;
    slopes.at(which, j) = static_cast<float>(coefficient / own_spread * explained /
                                             (explained + kWeightOfStraying * straying));
  }
}

}  // namespace

std::unique_ptr<Layer> make_trend(const Problem& problem, const RowList& rows) {
  const std::vector<int>& dates = problem.layout.times;
  if (dates.empty() || problem.gives_probabilities()) return {};
  auto line = std::make_unique<Dense>(std::ssize(dates), problem.outputs);
  std::ranges::fill(line->parameters(), 0.0f);
  for (int i = 0; i < std::ssize(dates); ++i) fit_slopes(problem, i, rows, line->weights());
  line->freeze();
  auto trend = std::make_unique<Sequential>();
  trend->add(new Gather(problem.inputs.cols(), dates)).add(std::move(line));
  return trend;
}

std::unique_ptr<Layer> make_linear_logits(const Problem& problem, const RowList& rows) {
  std::vector<int> numbers(problem.layout.numbers);
  std::iota(numbers.begin(), numbers.end(), 0);
  std::erase_if(numbers, [&](int i) { return problem.layout.is_time(i); });
  RowList sample = sample_rows(rows, kRowsMet, Random(0));
  std::erase_if(sample, [&](std::uint32_t row) { return !problem.has_weight(row); });
  if (!problem.gives_probabilities() || numbers.empty() ||
      numbers.size() * problem.outputs * kRowsForALogit > sample.size()) {
    return nullptr;
  }
  auto logits = std::make_unique<Sequential>();
  logits->add(new Gather(problem.inputs.cols(), numbers))
      .add(new ActivationLayer(ActType::SOFT_CLIP));
  logits->add(new Dense(std::ssize(numbers), problem.outputs));
  std::ranges::fill(logits->parameters(), 0.0f);
  Trainer::Config config;
  config.epochs = static_cast<int>(std::min(kRowsMet / sample.size(), kSteps / 10));
  config.batch_size = static_cast<int>(divide_up(sample.size(), kSteps / config.epochs));
  config.schedule = {.shape = Schedule::LINEAR};
  config.threads = 1;
  config.verbose = false;
  Adam optimizer(0.15f, 0.9f, 0.9f);
  Trainer(logits.get(), &optimizer, problem.loss).fit(problem.dataset(sample), config);
  logits->freeze();
  return logits;
}

}  // namespace moonlet
