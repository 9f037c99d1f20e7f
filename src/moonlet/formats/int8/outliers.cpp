#include "moonlet/formats/int8/outliers.hpp"

#include <algorithm>
#include <cmath>

#include "moonlet/formats/int8/input_ranges.hpp"

namespace moonlet::int8 {
namespace {

/// The shares of a column's values, at each end, that may count as outliers.
constexpr double kTails[] = {0, 0.0005, 0.002, 0.01, 0.03};
constexpr int kSampledRows = 200;
/// The few outliers that calibration sees say little about the next one, so cutting a column short
/// costs as much as one wholly wrong row.
constexpr double kCostOfCutting = 2;

std::vector<double> predictions_of(const Model& model, const ConstMatrix& features) {
  std::vector<double> predictions(static_cast<std::size_t>(features.rows()) * model.outputs());
  model.predict_encoded(features, predictions.data());
  return predictions;
}

/// Leaves out the values that lie far beyond all but the share `tail` at each end.
Limits without_outliers(const std::vector<float>& sorted, double tail) {
  const auto skipped =
      static_cast<std::size_t>(std::ceil(tail * static_cast<double>(sorted.size())));
  const float low = sorted[skipped];
  const float high = sorted[sorted.size() - 1 - skipped];
  if (low == high) return {sorted.front(), sorted.back()};
  // The limits are values that occur, which keeps whole numbers on even steps.
  const float margin = (high - low) / 2;
  return {*std::ranges::lower_bound(sorted, low - margin),
          *(std::ranges::upper_bound(sorted, high + margin) - 1)};
}

}  // namespace

Judge::Judge(const Model& model, const Tensor& features)
    : model_(model), features_(features), wanted_(predictions_of(model, features.view())) {
  if (model.decoder().gives_probabilities()) return;
  Tensor values(features.rows(), model.outputs());
  std::ranges::copy(wanted_, values.data());
  for (int c = 0; c < values.cols(); ++c) {
    const std::vector<float> sorted = sorted_column(values, c);
    const std::size_t tail = sorted.size() / 20;
    large_errors_.push_back((sorted[sorted.size() - 1 - tail] - sorted[tail]) / 4 + 1e-30);
  }
}

// A label changes about as often as its probability moves. For values it is the squared error,
// except that one wild row cannot outweigh all the others.
double Judge::cost(const double* found, int row) const {
  const double* wanted = wanted_.data() + static_cast<std::size_t>(row) * model_.outputs();
  double total = 0;
  for (int c = 0; c < model_.outputs(); ++c) {
    const double error = std::abs(found[c] - wanted[c]);
    total += large_errors_.empty() ? error : std::log1p(std::pow(error / large_errors_[c], 2));
  }
  return total;
}

double Judge::cost_of(const Model& other) const {
  const std::vector<double> found = predictions_of(other, features_.view());
  double total = 0;
  for (int r = 0; r < features_.rows(); ++r) {
    total += cost(found.data() + static_cast<std::size_t>(r) * other.outputs(), r);
  }
  return total;
}

// Every row beyond the limits counts once, and a sample stands for the others.
double Judge::cost_of(int column, Limits limits) const {
  const int stride = std::max(1, features_.rows() / kSampledRows);
  const auto is_outlier = [&](int row) {
    return features_.at(row, column) < limits.low || features_.at(row, column) > limits.high;
  };
  std::vector<int> rows;
  for (int r = 0; r < features_.rows(); ++r) {
    if (r % stride == 0 || is_outlier(r)) rows.push_back(r);
  }
  const float step = (limits.high - limits.low) / 255;
  Tensor changed(static_cast<int>(rows.size()), features_.cols());
  for (int k = 0; k < changed.rows(); ++k) {
    std::copy_n(features_.view().row(rows[k]), changed.cols(), changed.view().row(k));
    float& x = changed.at(k, column);
    x = limits.low +
        step * std::round((std::clamp(x, limits.low, limits.high) - limits.low) / step);
  }
  const std::vector<double> found = predictions_of(model_, changed.view());
  double total = 0;
  for (std::size_t k = 0; k < rows.size(); ++k) {
    total += (is_outlier(rows[k]) ? 1 : stride) * cost(&found[k * model_.outputs()], rows[k]);
  }
  return total;
}

// One list for each tail, and a last one in which each column has the tail that suits it alone.
std::vector<Candidate> limits_to_try(const Tensor& features, const Judge& judge) {
  std::vector<std::vector<Limits>> lists(std::size(kTails) + 1);
  for (int c = 0; c < features.cols(); ++c) {
    const std::vector<float> sorted = sorted_column(features, c);
    std::vector<Limits> choices;
    for (std::size_t t = 0; t < std::size(kTails); ++t) {
      lists[t].push_back(without_outliers(sorted, kTails[t]));
      if (t == 0 || choices.back() != lists[t].back()) choices.push_back(lists[t].back());
    }
    std::vector<double> costs(choices.size());
    for (std::size_t k = 0; k < choices.size() && choices.size() > 1; ++k) {
      costs[k] = judge.cost_of(c, choices[k]) + (k > 0 ? kCostOfCutting : 0);
    }
    lists.back().push_back(choices[std::ranges::min_element(costs) - costs.begin()]);
  }
  lists.erase(std::unique(lists.begin(), lists.end()), lists.end());
  std::vector<Candidate> candidates;
  for (const std::vector<Limits>& list : lists) {
    Candidate& candidate = candidates.emplace_back(Candidate{list, 0});
    for (std::size_t c = 0; c < list.size(); ++c) {
      if (list[c] != lists.front()[c]) candidate.risk += kCostOfCutting;
    }
  }
  return candidates;
}

Tensor limited(Tensor features, const std::vector<Limits>& limits) {
  for (int r = 0; r < features.rows(); ++r) {
    for (int c = 0; c < features.cols(); ++c) {
      features.at(r, c) = std::clamp(features.at(r, c), limits[c].low, limits[c].high);
    }
  }
  return features;
}

}  // namespace moonlet::int8
