#include "moonlet/fit/recipes/linear_terms.hpp"

#include <algorithm>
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
constexpr int kMostControls = 48;
/// The dates are cut into this many stretches, whose means show how straight the trend is.
constexpr int kStretches = 10;
/// A slope is halved where the stretches stray from the line by a quarter of its variance. A random
/// walk strays by about as much as its line explains, and so keeps little of a slope.
constexpr double kWeightOfStraying = 4;

constexpr std::size_t kRowsForALogit = 50;  ///< For each weight of a logistic regression.
/// It meets this many rows, in this many steps.
constexpr std::size_t kRowsMet = 40'000;
constexpr std::size_t kSteps = 150;

/// Some controls, and last the date.
Tensor regressors(const Problem& problem, int date, const RowList& rows) {
  std::vector<int> columns;
  for (int i = 0; i < problem.layout.numbers + problem.layout.extras; ++i) {
    if (i != date && std::ssize(columns) < kMostControls) columns.push_back(i);
  }
  columns.push_back(date);
  Tensor values(std::ssize(rows), std::ssize(columns));
  Gather(problem.inputs.cols(), columns).predict(problem.inputs_of(rows), values.view(), 1);
  return values;
}

/// Least squares by way of whitening, whose last output is what only the date says.
void fit_slopes(const Problem& problem, int date, RowList rows, float* slopes) {
  std::ranges::stable_sort(rows, {}, [&](auto row) { return problem.inputs.at(row, date); });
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
    std::vector<double> rest;
    for (const std::size_t row : rows) rest.push_back(problem.values[row * problem.outputs + j]);
    const double mean = std::reduce(rest.begin(), rest.end()) / count;
    for (double& value : rest) value -= mean;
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
    slopes[j] = static_cast<float>(coefficient / own_spread * explained /
                                   (explained + kWeightOfStraying * straying));
  }
}

}  // namespace

std::unique_ptr<Layer> make_trend(const Problem& problem, const RowList& rows) {
  const std::vector<int>& dates = problem.layout.times;
  if (dates.empty() || problem.gives_probabilities() || rows.size() < 2 * kStretches) return {};
  auto line = std::make_unique<Dense>(std::ssize(dates), problem.outputs);
  std::ranges::fill(line->parameters(), 0.0f);
  const RowList sample = sample_rows(rows, kSampledRows, Random(0));
  for (int i = 0; i < std::ssize(dates); ++i) {
    fit_slopes(problem, dates[i], sample, line->weights().row(i));
  }
  line->freeze();
  auto trend = std::make_unique<Sequential>();
  trend->add(new Gather(problem.inputs.cols(), dates)).add(std::move(line));
  return trend;
}

std::unique_ptr<Layer> make_linear_logits(const Problem& problem, const RowList& rows) {
  std::vector<int> numbers(problem.layout.numbers);
  std::iota(numbers.begin(), numbers.end(), 0);
  std::erase_if(numbers, [&](int i) { return std::ranges::count(problem.layout.times, i) > 0; });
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
