#include "moonlet/tasks/targets.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "moonlet/base/error.hpp"
#include "moonlet/tasks/task.hpp"

namespace moonlet {
namespace {

std::vector<double> read_weights(const Table& table, const Column& column) {
  if (!column.is_number()) {
    throw Error("the weights in column " + in_quotes(column.name) + " must be numbers");
  }
  for (std::size_t row = 0; row < column.size(); ++row) {
    if (column.values[row] >= 0) continue;
    throw Error(table.where(row) + ": the weight in column " + in_quotes(column.name) + " is " +
                (column.is_gap(row) ? "missing" : "negative") + ". Give it as 0 or more.");
  }
  return column.values;
}

}  // namespace

bool TargetValues::has_gap(std::size_t index) const {
  if (!labels.empty()) return labels[index] == kGap;
  return std::any_of(row(index), row(index + 1), [](double value) { return std::isnan(value); });
}

void TargetValues::append(const TargetValues& more) {
  if (!weights.empty() || !more.weights.empty()) {
    weights.resize(rows, 1);
    for (std::size_t i = 0; i < more.rows; ++i) weights.push_back(more.weight(i));
  }
  for (const auto& [place, given] : more.clipped)
    clipped.emplace_back(values.size() + place, given);
  labels.insert(labels.end(), more.labels.begin(), more.labels.end());
  values.insert(values.end(), more.values.begin(), more.values.end());
  rows += more.rows;
  width = more.width;
}

TargetValues TargetValues::as_given() const {
  TargetValues given = *this;
  for (const auto& [place, value] : std::exchange(given.clipped, {})) given.values[place] = value;
  return given;
}

void TargetMoments::add(const Decoder& decoder, const TargetValues& truth,
                        std::span<const std::uint32_t> rows) {
  const std::size_t width = truth.values.empty() ? 0 : truth.width;
  TargetMoments chunk{0, std::vector<double>(truth.width), std::vector<double>(width, HUGE_VAL),
                      std::vector<double>(width), std::vector<double>(width)};
  double total = 0;
  for (const std::uint32_t row : rows) total += truth.weight(row);
  for (const std::uint32_t row : rows) {
    const double of_row = truth.weight(row);
    if (of_row == 0) continue;
    chunk.weight += of_row;
    if (width == 0) chunk.means[truth.labels[row]] += of_row / total;
    for (std::size_t j = 0; j < width; ++j) {
      const double value = truth.row(row)[j];
      chunk.means[j] += of_row / total * value;
      chunk.lowest[j] = std::min(chunk.lowest[j], value);
      // Welford's running mean and variance, which keep their precision far from zero.
      const double learnt = decoder.learnt(value);
      const double step = learnt - chunk.centers[j];
      chunk.centers[j] += step * (of_row / chunk.weight);
      chunk.std_devs[j] += of_row * step * (learnt - chunk.centers[j]);
    }
  }
  for (double& squares : chunk.std_devs) squares = std::sqrt(squares / total);
  merge(chunk);
}

void TargetMoments::merge(const TargetMoments& more) {
  if (more.weight == 0) return;
  if (weight == 0) {
    *this = more;
    return;
  }
  weight += more.weight;
  const double part = more.weight / weight;
  for (std::size_t j = 0; j < means.size(); ++j) means[j] += part * (more.means[j] - means[j]);
  for (std::size_t j = 0; j < centers.size(); ++j) {
    const double apart = more.centers[j] - centers[j];
    lowest[j] = std::min(lowest[j], more.lowest[j]);
    centers[j] += part * apart;
    std_devs[j] = std::hypot(std::sqrt(1 - part) * std_devs[j], std::sqrt(part) * more.std_devs[j],
                             std::sqrt(part * (1 - part)) * apart);
  }
}

void learn_targets(const TargetMoments& moments, bool continues, Decoder& decoder) {
  if (moments.weight == 0) throw Error("every training row has a weight of 0");
  decoder.baseline = moments.means;
  decoder.rules().learn(moments, continues, decoder);
}

void apply_decision_options(const TaskOptions& options, Decoder& decoder) {
  decoder.rules().apply_options(options, decoder);
}

TargetValues read_truth(const Decoder& decoder, const Table& table,
                        const std::optional<std::string>& weight) {
  const NameIndex names(table.names());
  TargetValues truth{.rows = table.rows(), .width = decoder.width()};
  for (int j = 0; j < std::ssize(decoder.targets); ++j) {
    const Column& column = table.columns[names.require(decoder.targets[j].name)];
    decoder.rules().read_target(decoder, table, column, j, truth);
  }
  if (weight) truth.weights = read_weights(table, table.columns[names.require(*weight)]);
  return truth;
}

std::vector<float> training_values(const Decoder& decoder, const TargetValues& truth) {
  const TaskRules& rules = decoder.rules();
  std::vector<float> values(truth.values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double value =
        rules.training_value(decoder, static_cast<int>(i % truth.width), truth.values[i]);
    values[i] = std::isfinite(value) ? static_cast<float>(value) : 0;
  }
  return values;
}

ValueCounts count_values(const Column& column, std::size_t most) {
  ValueCounts counts;
  for (const double value : column.values) {
    ++counts[value];
    if (counts.size() > most) break;
  }
  return counts;
}

}  // namespace moonlet
