#include "moonlet/report/observations.hpp"

#include "moonlet/io/number_text.hpp"
#include "moonlet/table/dates.hpp"
#include "moonlet/tasks/metric_text.hpp"
#include "moonlet/tasks/targets.hpp"

namespace moonlet::report {
namespace {

constexpr std::size_t kMostWorstRows = 20;
constexpr int kMostSampledRows = 4000;
constexpr int kMostSampledValues = 4'000'000;
constexpr double kCoverageLevels[] = {0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99};
constexpr int kCellDigits = 7;

std::vector<Coverage> supported_levels(const Decoder& decoder, int target) {
  std::vector<Coverage> levels;
  try {
    for (const double level : kCoverageLevels) {
      levels.push_back({level, decoder.error_size_for(target, level)});
    }
  } catch (const Error&) {
    // Too few rows were held out for this level, and so for those above it.
  }
  return levels;
}

std::string cell_text(const Column& column, std::size_t row) {
  if (column.is_gap(row)) return "";
  if (column.is_category()) return column.categories[column.codes[row]];
  const double value = column.values[row];
  return column.is_date() ? format_date(value) : rounded_text(value, kCellDigits);
}

std::string percent_text(double probability) { return metric_text("accuracy", probability); }

}  // namespace

struct Observations::Scored {
  const TargetValues& truth;
  std::size_t row;
  const double* prediction;
  double weight;
};

Observations::Observations(const Model& model)
    : model_(model),
      decoder_(model.decoder()),
      sample_(std::min(kMostSampledRows, kMostSampledValues / model.inputs())) {
  if (decoder_.gives_probabilities()) return;
  for (int j = 0; j < std::min(decoder_.width(), kMostTargets); ++j) {
    coverage_.push_back(supported_levels(decoder_, j));
  }
}

void Observations::add(const Table& chunk, Evaluator& evaluator) {
  std::optional<TableEncoder> inputs;  // Made once the evaluator has found the chunk sound.
  evaluator.add(chunk, [&](const TargetValues& truth, std::size_t row, const double* prediction) {
    const Scored scored{truth, row, prediction, truth.weight(row)};
    if (scored.weight == 0) return;
    weight_ += scored.weight;
    if (!inputs) inputs.emplace(model_.encoder(), chunk);
    keep_in_sample(scored, *inputs);
    switch (decoder_.task) {
      case Task::CLASSIFY:
        return add_class(scored);
      case Task::MULTILABEL:
        return add_labels(scored);
      case Task::REGRESS:
        return add_values(scored);
    }
  });
  for (WorstRow& worst : worst_) {
    if (!worst.cells.empty()) continue;
    worst.place = chunk.where(worst.row);
    for (std::size_t i = 0; i < model_.encoder().columns().size(); ++i) {
      worst.cells.push_back(cell_text(inputs->source(i), worst.row));
    }
  }
}

std::vector<const SampledRow*> Observations::sample() const {
  std::vector<const SampledRow*> rows;
  for (const auto& [key, row] : sample_.items()) rows.push_back(&row);
  return rows;
}

void Observations::keep_in_sample(const Scored& scored, const TableEncoder& inputs) {
  SampledRow* sampled = sample_.offer();
  if (!sampled) return;
  for (int i = 0; i < model_.inputs(); ++i) sampled->raw.push_back(inputs.raw(i, scored.row));
  if (decoder_.has_classes()) sampled->label = scored.truth.labels[scored.row];
  for (std::size_t j = 0; j < coverage_.size(); ++j) {
    sampled->truth.push_back(scored.truth.row(scored.row)[j]);
    sampled->prediction.push_back(scored.prediction[j]);
  }
}

void Observations::add_probability(double probability, bool came_true, double weight) {
  const auto bins = static_cast<double>(calibration_.size());
  if (std::isnan(probability)) return;
  CalibrationBin& bin = calibration_[static_cast<int>(std::min(probability * bins, bins - 1))];
  ++bin.count;
  bin.weight += weight;
  bin.stated += weight * probability;
  bin.came_true += came_true ? weight : 0;
}

void Observations::add_class(const Scored& scored) {
  const double* p = scored.prediction;
  const int label = scored.truth.labels[scored.row];
  const auto watched = decoder_.width() == 2 && decoder_.positive >= 0
                           ? decoder_.positive
                           : std::max_element(p, p + decoder_.width()) - p;
  add_probability(p[watched], watched == label, scored.weight);

  const double of_truth = label >= 0 ? p[label] : 0;
  if (!is_among_worst(-of_truth)) return;
  const int chosen = decoder_.choose(p);
  add_worst({-of_truth, scored.row, "",
             label >= 0 ? decoder_.classes[label] : "(a class that the model lacks)",
             decoder_.classes[chosen], percent_text(of_truth)});
}

void Observations::add_labels(const Scored& scored) {
  const double* truth = scored.truth.row(scored.row);
  const auto miss = [&](int j) { return std::abs(truth[j] - scored.prediction[j]); };
  int worst = 0;
  for (int j = 0; j < decoder_.width(); ++j) {
    add_probability(scored.prediction[j], truth[j] != 0, scored.weight);
    if (miss(j) > miss(worst)) worst = j;
  }
  if (!is_among_worst(miss(worst))) return;
  add_worst({miss(worst), scored.row, decoder_.targets[worst].name, truth[worst] != 0 ? "1" : "0",
             decoder_.is_on(scored.prediction[worst]) ? "1" : "0", percent_text(1 - miss(worst))});
}

void Observations::add_values(const Scored& scored) {
  const double* truth = scored.truth.row(scored.row);
  for (std::size_t j = 0; j < coverage_.size(); ++j) {
    for (Coverage& level : coverage_[j]) {
      const auto [low, high] =
          decoder_.interval(scored.prediction[j], level.error_size, static_cast<int>(j));
      level.covered += low <= truth[j] && truth[j] <= high ? scored.weight : 0;
      level.width += scored.weight * (high - low);
    }
  }
  // Targets in different units compare by the spread that each had in training.
  const auto miss = [&](int j) {
    const double size = decoder_.error_size(scored.prediction[j], truth[j]);
    if (std::isnan(size)) return std::numeric_limits<double>::infinity();
    return decoder_.scales[j] == 0 ? size : size / std::abs(decoder_.scales[j]);
  };
  int worst = 0;
  for (int j = 1; j < decoder_.width(); ++j) {
    if (miss(j) > miss(worst)) worst = j;
  }
  if (!is_among_worst(miss(worst))) return;
  const double predicted = scored.prediction[worst];
  add_worst({miss(worst), scored.row, decoder_.width() > 1 ? decoder_.targets[worst].name : "",
             rounded_text(truth[worst], kCellDigits), rounded_text(predicted),
             rounded_text(truth[worst] - predicted)});
}

bool Observations::is_among_worst(double loss) const {
  return worst_.size() < kMostWorstRows || loss > worst_.back().loss;
}

void Observations::add_worst(WorstRow row) {
  const auto place = std::ranges::upper_bound(worst_, row.loss, std::greater(), &WorstRow::loss);
  worst_.insert(place, std::move(row));
  if (worst_.size() > kMostWorstRows) worst_.pop_back();
}

}  // namespace moonlet::report
