// Targets that are quantities. The network gives each one standardised, or its logarithm.

#include <algorithm>
#include <cmath>

#include "moonlet/base/error.hpp"
#include "moonlet/io/number_text.hpp"
#include "moonlet/tasks/task.hpp"

namespace moonlet {
namespace {

/// What to add before the logarithm, if a target has zeros: a small value on the targets' own
/// scale. Many zeros take a larger one, or their distance would be all that the network learns.
double shift_for_zeros(const Table& table, std::span<const std::size_t> targets) {
  bool has_zeros = false;
  double shift = HUGE_VAL;
  for (const std::size_t index : targets) {
    std::vector<double> positive = table.columns[index].values;
    const std::ptrdiff_t zeros = std::ranges::count(positive, 0.0);
    has_zeros |= zeros > 0;
    std::erase_if(positive, [](double value) { return !(value > 0); });
    if (positive.empty()) continue;
    const auto low = positive.begin() + std::min(zeros, std::ssize(positive) / 10);
    std::ranges::nth_element(positive, low);
    shift = std::min(shift, *low);
  }
  return !has_zeros ? 0 : std::isinf(shift) ? 1 : shift;
}

/// The order statistics that conformal intervals need, from one target's held-out errors.
std::vector<float> summarize_errors(std::vector<float> sizes, std::size_t most) {
  std::ranges::sort(sizes);
  if (sizes.size() <= most) return sizes;
  std::vector<float> kept;
  for (std::size_t k = 1; k <= most; ++k) {
    const std::size_t rank = ((sizes.size() + 1) * k + most) / (most + 1);
    kept.push_back(sizes[std::min(rank, sizes.size()) - 1]);
  }
  return kept;
}

class ValueScorer final : public Scorer {
 public:
  explicit ValueScorer(const Decoder& decoder) : decoder_(decoder), parts_(decoder.width()) {}

  Scores scores() const override {
    Scores scores{.rows = rows(), .metrics = overall_metrics(&Part::errors)};
    for (int j = 0; j < decoder_.width(); ++j) {
      scores.parts.push_back(
          {decoder_.targets[j].name, parts_[j].rows, metrics_of(parts_[j], parts_[j].errors)});
    }
    return scores;
  }

  std::vector<Metric> baseline() const override {
    if (decoder_.baseline.empty()) return {};
    return overall_metrics(&Part::baseline_errors);
  }

 private:
  struct Errors {
    double squared = 0, absolute = 0, special = 0, below = 0;
  };
  /// Weighted sums for one target.
  struct Part {
    std::size_t rows = 0;
    double mean = 0, variation = 0;
    Errors errors, baseline_errors;
  };

  void add_row(const double* values, const TargetValues& all, std::size_t row,
               double weight) override {
    const double* truth = all.row(row);
    for (int j = 0; j < decoder_.width(); ++j) {
      Part& part = parts_[j];
      ++part.rows;
      const double step = truth[j] - part.mean;
      part.mean += step * (weight / total_weight());
      part.variation += weight * step * (truth[j] - part.mean);
      add_error(values[j], truth[j], weight, part.errors);
      if (!decoder_.baseline.empty()) {
        add_error(decoder_.baseline[j], truth[j], weight, part.baseline_errors);
      }
    }
  }

  void add_error(double prediction, double truth, double weight, Errors& errors) const {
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

  std::vector<Metric> metrics_of(const Part& part, const Errors& errors) const {
    std::vector<Metric> metrics;
    if (decoder_.loss.type == LossType::QUANTILE) {
      metrics = {{"pinball", errors.special / total_weight()},
                 {"share_below", errors.below / total_weight()}};
    } else if (decoder_.loss.type == LossType::POISSON) {
      metrics = {{"poisson_deviance", errors.special / total_weight()}};
    } else if (decoder_.link == Link::EXP) {
      metrics = {{"log_rmse", std::sqrt(errors.special / total_weight())}};
    }
    metrics.push_back({"rmse", std::sqrt(errors.squared / total_weight())});
    metrics.push_back({"mae", errors.absolute / total_weight()});
    metrics.push_back({"r2", part.variation > 0 ? 1 - errors.squared / part.variation : kUnknown});
    return metrics;
  }

  std::vector<Metric> overall_metrics(Errors Part::*errors) const {
    std::vector<PartScores> each;
    for (const Part& part : parts_) each.push_back({"", 0, metrics_of(part, part.*errors)});
    std::vector<Metric> metrics = each.front().metrics;
    for (Metric& metric : metrics) metric.value = mean_over(each, metric.name);
    // Targets in different units can be averaged only as R².
    if (parts_.size() > 1) lead_with("r2", metrics);
    return metrics;
  }

  const Decoder& decoder_;
  std::vector<Part> parts_;
};

class Regress final : public TaskRules {
  bool takes_loss(LossType loss) const override {
    return loss != LossType::CROSS_ENTROPY && loss != LossType::BINARY_CE;
  }
  bool gives_probabilities() const override { return false; }

  Decoder make_decoder(const Table& table, std::span<const std::size_t> targets,
                       const TaskOptions& options) const override {
    Decoder decoder = Decoder::of_values(std::vector<std::string>(targets.size()));
    decoder.loss = options.loss.value_or(decoder.loss);
    const bool counts = decoder.loss.type == LossType::POISSON;
    if (counts && options.log_target) {
      throw Error("the Poisson loss works on logarithms already. Leave out " +
                  option("log-target") + ".");
    }
    if (counts || options.log_target) decoder.link = Link::EXP;
    for (const std::size_t index : targets) {
      const Column& column = table.columns[index];
      if (column.is_category()) {
        throw Error(
            the_target(column) + " holds text, but regression needs numbers. " +
            (targets.size() > 1 ? "Train a classifier on it alone." : "Classify it instead."));
      }
    }
    if (options.log_target) decoder.shift = shift_for_zeros(table, targets);
    return decoder;
  }
  const char* lacks(const Decoder& decoder) const override {
    if (!has_target_per_output(decoder)) return "a target per output";
    return decoder.link != Link::SOFTMAX ? nullptr : "a link that suits its task";
  }
  void apply_options(const TaskOptions& options, Decoder& decoder) const override {
    refuse_class_options(options, decoder);
  }

  void read_target(const Decoder& /*decoder*/, const Table& table, const Column& column, int target,
                   TargetValues& truth) const override {
    truth.values.resize(truth.rows * truth.width, kUnknown);
    for (std::size_t row = 0; row < truth.rows; ++row) {
      if (column.is_gap(row)) continue;
      if (column.values.empty()) {
        throw Error(table.where(row) + ": " + the_target(column) + " must be a number");
      }
      truth.values[row * truth.width + target] = column.values[row];
    }
  }

  void learn(const TargetMoments& moments, bool continues, Decoder& decoder) const override {
    std::vector<double> floors(decoder.width(), kNoFloor);
    for (int j = 0; j < decoder.width() && decoder.link == Link::IDENTITY; ++j) {
      if (moments.lowest[j] >= 0 && (!continues || decoder.has_floor(j))) floors[j] = 0;
    }
    if (std::ranges::max(floors) == kNoFloor) floors.clear();
    decoder.floors = std::move(floors);
    for (int j = 0; j < decoder.width() && !continues; ++j) {
      if (decoder.loss.type == LossType::POISSON) {
        decoder.offsets[j] = moments.means[j] > 0 ? std::log(moments.means[j]) : 0;
        continue;
      }
      decoder.offsets[j] = moments.centers[j];
      decoder.scales[j] = moments.std_devs[j];
      if (!std::isfinite(decoder.scales[j])) {
        throw Error(the_target(decoder.targets[j]) + " is too large to learn. Try " +
                    option("log-target") + ".");
      }
    }
  }

  double training_value(const Decoder& decoder, int target, double value) const override {
    if (decoder.loss.type == LossType::POISSON) return value / std::exp(decoder.offsets[target]);
    return (decoder.learnt(value) - decoder.offsets[target]) / decoder.scales[target];
  }

  /// Keeps the sizes of the errors, for intervals.
  void calibrate(const HeldOutOutputs& held_out, Decoder& decoder) const override {
    if (held_out.rows.empty()) return;
    const int width = decoder.width();
    std::vector<std::vector<float>> errors(width);
    std::vector<float> scratch(width);
    std::vector<double> prediction(width);
    for (const auto& [row, outputs] : held_out.rows) {
      if (held_out.truth.weight(row) == 0) continue;
      std::copy_n(outputs, width, scratch.begin());
      decoder.decode(Matrix(scratch.data(), 1, width), prediction.data());
      for (int j = 0; j < width; ++j) {
        const double size = decoder.error_size(prediction[j], held_out.truth.row(row)[j]);
        errors[j].push_back(static_cast<float>(std::min(size, 1e38)));
      }
    }
    for (auto& sizes : errors) sizes = summarize_errors(std::move(sizes), width > 8 ? 199 : 999);
    decoder.error_sizes = std::move(errors);
  }
  std::unique_ptr<Scorer> scorer(const Decoder& decoder) const override {
    return std::make_unique<ValueScorer>(decoder);
  }
  /// The squared error as a fraction of the target's variance.
  double importance_loss(const double* predictions, const TargetValues& truth) const override {
    double loss = 0;
    for (int j = 0; j < truth.width; ++j) {
      const auto mean_square = [&](const auto& guess) {
        return mean_over_rows(truth, [&](std::size_t row) {
          return (truth.row(row)[j] - guess(row)) * (truth.row(row)[j] - guess(row));
        });
      };
      const double first = truth.row(0)[j];  // So that a constant's mean is exact.
      const double mean =
          first + mean_over_rows(truth, [&](std::size_t row) { return truth.row(row)[j] - first; });
      const double variance = mean_square([&](std::size_t) { return mean; });
      if (variance == 0) continue;
      loss += mean_square([&](std::size_t row) { return predictions[row * truth.width + j]; }) /
              variance;
    }
    return loss / truth.width;
  }

  const char* importance_metric() const override { return "relative_mse"; }
  std::string title(const Decoder& decoder) const override {
    return "Regress " + targets_text(decoder, "target");
  }
  const char* output_noun() const override { return "target"; }
  const char* baseline_title() const override { return "always the mean"; }
  std::string metric_scope(const Decoder& decoder, std::string_view /*metric*/) const override {
    return decoder.width() > 1 ? " (mean)" : "";
  }
};

}  // namespace

const TaskRules& regress_rules() {
  static const Regress rules;
  return rules;
}

Decoder Decoder::of_values(const std::vector<std::string>& targets, std::vector<double> scales,
                           std::vector<double> offsets) {
  Decoder decoder = unscaled(Task::REGRESS, Link::IDENTITY, LossType::MSE, targets, targets.size());
  if (!scales.empty()) decoder.scales = std::move(scales);
  if (!offsets.empty()) decoder.offsets = std::move(offsets);
  return decoder;
}

double Decoder::learnt(double value) const {
  return link == Link::EXP && loss.type != LossType::POISSON ? std::log(value + shift) : value;
}

double Decoder::error_size_for(int target, double coverage) const {
  if (task != Task::REGRESS) {
    throw Error("intervals are for regression. For a classifier, ask for its probabilities.");
  }
  if (!(coverage > 0 && coverage < 1)) {
    throw Error("an interval's coverage lies between 0 and 1, such as 0.9");
  }
  if (error_sizes.empty() || error_sizes.at(target).empty()) {
    throw Error("this model was never scored on held-out rows, so it has no intervals");
  }
  const std::vector<float>& sizes = error_sizes[target];
  const auto count = static_cast<double>(sizes.size());
  const double rank = std::max(1.0, std::ceil((count + 1) * coverage - 1e-9));
  if (rank > count) {
    throw Error("this model's held-out rows support a coverage of at most " +
                number_text(std::floor(1000 * count / (count + 1)) / 1000));
  }
  return sizes[static_cast<std::size_t>(rank) - 1];
}

Decoder::Interval Decoder::interval(double prediction, double size, int target) const {
  if (loss.type == LossType::POISSON) {
    const double root = std::sqrt(prediction);
    return {std::pow(std::max(0.0, root - size), 2), std::pow(root + size, 2)};
  }
  if (link == Link::EXP) {
    const double factor = std::exp(size);
    return {std::max(0.0, (prediction + shift) / factor - shift),
            (prediction + shift) * factor - shift};
  }
  return {std::max(prediction - size, has_floor(target) ? floors[target] : kNoFloor),
          prediction + size};
}

double Decoder::error_size(double prediction, double truth) const {
  if (loss.type == LossType::POISSON) return std::abs(std::sqrt(prediction) - std::sqrt(truth));
  if (link == Link::EXP) return std::abs(std::log((prediction + shift) / (truth + shift)));
  return std::abs(prediction - truth);
}

void check_learnable(const Decoder& decoder, const TargetValues& truth, const Table& table) {
  if (decoder.link != Link::EXP) return;
  const bool counts = decoder.loss.type == LossType::POISSON;
  const bool allows_zero = counts || decoder.shift > 0;
  for (std::size_t i = 0; i < truth.values.size(); ++i) {
    const double value = truth.values[i];
    if (!(value < 0 || (value == 0 && !allows_zero))) continue;
    throw Error(table.where(i / truth.width) + ": " + the_target(decoder.targets[i % truth.width]) +
                " is " + number_text(value) + ", but a model with " +
                (counts ? option("loss", "poisson") : option("log-target")) +
                (value < 0 ? " needs 0 or more. Fix the row, or train afresh without that option."
                           : " takes zeros only if its first training rows had some. Drop the row, "
                             "or train afresh with it."));
  }
}

}  // namespace moonlet
