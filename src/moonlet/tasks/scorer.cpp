#include "moonlet/tasks/scorer.hpp"

#include <algorithm>
#include <cmath>

#include "moonlet/io/number_text.hpp"

namespace moonlet {
namespace {

/// The mean of a metric over the parts that define it.
double mean_over(const std::vector<PartScores>& parts, std::string_view name) {
  double sum = 0;
  int count = 0;
  for (const PartScores& part : parts) {
    const double value = find_metric(part.metrics, name);
    if (std::isnan(value)) continue;
    sum += value;
    ++count;
  }
  return count > 0 ? sum / count : kUnknown;
}

void lead_with(std::string_view name, std::vector<Metric>& metrics) {
  std::stable_partition(metrics.begin(), metrics.end(),
                        [&](const Metric& m) { return m.name == name; });
}

}  // namespace

double log_loss(double probability) { return -std::log(std::max(probability, 1e-15)); }

double find_metric(const std::vector<Metric>& metrics, std::string_view name) {
  const auto found = std::ranges::find(metrics, name, &Metric::name);
  return found == metrics.end() ? kUnknown : found->value;
}

Scorer::Scorer(const Decoder& decoder)
    : decoder_(decoder), parts_(decoder.width()), ranking_(decoder.width()) {
  if (decoder.classes.size() <= 2 || decoder.targets[0].type != ColumnType::NUMBER) return;
  for (const std::string& name : decoder.classes) {
    class_values_.push_back(parse_plain_number(name).value_or(kUnknown));
  }
}

void Scorer::add(const double* prediction, const TargetValues& truth, std::size_t row) {
  const double weight = truth.weight(row);
  ++rows_;
  if (weight == 0) return;
  weight_ += weight;
  switch (decoder_.task) {
    case Task::CLASSIFY:
      return add_class(prediction, truth.labels[row], weight);
    case Task::MULTILABEL:
      return add_labels(prediction, truth.row(row), weight);
    case Task::REGRESS:
      return add_values(prediction, truth.row(row), weight);
  }
}

void Scorer::add_class(const double* probabilities, int label, double weight) {
  const int chosen = decoder_.choose(probabilities);
  parts_[chosen].predicted += weight;
  log_loss_ += weight * log_loss(label >= 0 ? probabilities[label] : 0);
  ranking_.add(probabilities, weight, [label](int j) { return j == label; });
  if (label < 0) return;
  ++parts_[label].rows;
  parts_[label].actual += weight;
  ++confusion_[{label, chosen}];
  if (chosen == label) {
    parts_[label].hit += weight;
    correct_ += weight;
  } else if (!class_values_.empty()) {
    class_distance_ += weight * std::abs(class_values_[chosen] - class_values_[label]);
  }
}

void Scorer::add_labels(const double* probabilities, const double* truth, double weight) {
  const double share = weight / decoder_.width();
  bool all_right = true;
  for (int j = 0; j < decoder_.width(); ++j) {
    const bool actual = truth[j] != 0;
    const bool predicted = decoder_.is_on(probabilities[j]);
    parts_[j].rows += actual;
    parts_[j].actual += actual ? weight : 0;
    parts_[j].predicted += predicted ? weight : 0;
    parts_[j].hit += actual && predicted ? weight : 0;
    correct_ += actual == predicted ? share : 0;
    log_loss_ += share * log_loss(actual ? probabilities[j] : 1 - probabilities[j]);
    all_right = all_right && actual == predicted;
  }
  if (all_right) all_correct_ += weight;
  ranking_.add(probabilities, weight, [truth](int j) { return truth[j] != 0; });
}

void Scorer::add_values(const double* values, const double* truth, double weight) {
  for (int j = 0; j < decoder_.width(); ++j) {
    Part& part = parts_[j];
    ++part.rows;
    const double step = truth[j] - part.mean;
    part.mean += step * (weight / weight_);
    part.variation += weight * step * (truth[j] - part.mean);
    add_error(values[j], truth[j], weight, part.errors);
    if (!decoder_.baseline.empty()) {
      add_error(decoder_.baseline[j], truth[j], weight, part.baseline_errors);
    }
  }
}

void Scorer::add_error(double prediction, double truth, double weight, Errors& errors) const {
  const double error = truth - prediction;
  errors.squared += weight * error * error;
  errors.absolute += weight * std::abs(error);
  if (decoder_.loss.type == LossType::QUANTILE) {
    errors.special += weight * error * (decoder_.loss.quantile - (error < 0 ? 1.0 : 0.0));
    errors.below += error <= 0 ? weight : 0;
  } else if (decoder_.loss.type == LossType::POISSON) {
    errors.special +=
        weight * 2 * ((truth == 0 ? 0 : truth * std::log(truth / prediction)) - error);
  } else if (decoder_.link == Link::EXP) {
    errors.special += weight * std::pow(decoder_.error_size(prediction, truth), 2);
  }
}

std::vector<Metric> Scorer::value_metrics(const Part& part, const Errors& errors) const {
  std::vector<Metric> metrics;
  if (decoder_.loss.type == LossType::QUANTILE) {
    metrics = {{"pinball", errors.special / weight_}, {"share_below", errors.below / weight_}};
  } else if (decoder_.loss.type == LossType::POISSON) {
    metrics = {{"poisson_deviance", errors.special / weight_}};
  } else if (decoder_.link == Link::EXP) {
    metrics = {{"log_rmse", std::sqrt(errors.special / weight_)}};
  }
  metrics.push_back({"rmse", std::sqrt(errors.squared / weight_)});
  metrics.push_back({"mae", errors.absolute / weight_});
  metrics.push_back({"r2", part.variation > 0 ? 1 - errors.squared / part.variation : kUnknown});
  return metrics;
}

std::vector<Metric> Scorer::overall_value_metrics(Errors Part::*errors) const {
  std::vector<PartScores> each;
  for (const Part& part : parts_) each.push_back({"", 0, value_metrics(part, part.*errors)});
  std::vector<Metric> metrics = each.front().metrics;
  for (Metric& metric : metrics) metric.value = mean_over(each, metric.name);
  // Targets in different units can be averaged only as R².
  if (parts_.size() > 1) lead_with("r2", metrics);
  return metrics;
}

Scores Scorer::class_scores() const {
  Scores scores{.rows = rows_};
  const std::vector<Ranking::Areas> areas = ranking_.areas();
  for (int j = 0; j < decoder_.width(); ++j) {
    const Part& part = parts_[j];
    const double unpredicted = part.actual > 0 ? 0 : kUnknown;
    scores.parts.push_back(
        {decoder_.task == Task::CLASSIFY ? decoder_.classes[j] : decoder_.targets[j].name,
         part.rows,
         {{"precision", part.predicted > 0 ? part.hit / part.predicted : unpredicted},
          {"recall", part.hit / part.actual},
          {"auc", areas[j].auc},
          {"average_precision", areas[j].average_precision}},
         areas[j].roc});
  }
  scores.metrics = {{"accuracy", correct_ / weight_}, {"log_loss", log_loss_ / weight_}};
  for (const char* name : {"auc", "average_precision", "recall", "precision"}) {
    scores.metrics.push_back({name, decoder_.positive >= 0
                                        ? find_metric(scores.parts[decoder_.positive].metrics, name)
                                        : mean_over(scores.parts, name)});
  }
  if (decoder_.task == Task::MULTILABEL) {
    scores.metrics.push_back({"exact_match", all_correct_ / weight_});
  }
  if (!class_values_.empty()) {
    double known = 0;
    for (const Part& part : parts_) known += part.actual;
    scores.metrics.push_back({"mae", class_distance_ / known});
  }
  if (has_rare_class(decoder_)) {
    for (const char* name : {"precision", "average_precision", "recall"}) {
      lead_with(name, scores.metrics);
    }
  }
  for (const auto& [cell, rows] : confusion_) {
    scores.confusion.push_back({cell.first, cell.second, rows});
  }
  return scores;
}

Scores Scorer::scores() const {
  if (decoder_.task != Task::REGRESS) return class_scores();
  Scores scores{.rows = rows_, .metrics = overall_value_metrics(&Part::errors)};
  for (int j = 0; j < decoder_.width(); ++j) {
    scores.parts.push_back(
        {decoder_.targets[j].name, parts_[j].rows, value_metrics(parts_[j], parts_[j].errors)});
  }
  return scores;
}

std::vector<Metric> Scorer::baseline() const {
  const std::vector<double>& shares = decoder_.baseline;
  if (shares.empty()) return {};
  if (decoder_.task == Task::REGRESS) return overall_value_metrics(&Part::baseline_errors);

  const bool one_class = decoder_.task == Task::CLASSIFY;
  const auto commonest = std::ranges::max_element(shares) - shares.begin();
  double accuracy = one_class ? parts_[commonest].actual / weight_ : 0;
  double loss = 0;
  double distance = 0;
  std::vector<PartScores> each;
  for (int j = 0; j < decoder_.width(); ++j) {
    const double actual = parts_[j].actual / weight_;
    const bool predicted = one_class ? j == commonest : shares[j] >= 0.5;
    if (one_class) {
      loss += actual * log_loss(shares[j]);
    } else {
      loss += (actual * log_loss(shares[j]) + (1 - actual) * log_loss(1 - shares[j])) /
              decoder_.width();
      accuracy += (predicted ? actual : 1 - actual) / decoder_.width();
    }
    if (!class_values_.empty()) {
      distance += actual * std::abs(class_values_[j] - class_values_[commonest]);
    }
    if (actual > 0 && (decoder_.positive < 0 || j == decoder_.positive)) {
      each.push_back({"", 0, {{"recall", predicted ? 1.0 : 0.0}, {"average_precision", actual}}});
    }
  }
  std::vector<Metric> metrics{{"accuracy", accuracy},
                              {"log_loss", loss},
                              {"auc", 0.5},
                              {"average_precision", mean_over(each, "average_precision")},
                              {"recall", mean_over(each, "recall")}};
  if (!class_values_.empty()) metrics.push_back({"mae", distance});
  return metrics;
}

}  // namespace moonlet
