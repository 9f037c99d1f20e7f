// One target, whose value is one of a list of classes. The network gives a logit for each.

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "moonlet/base/error.hpp"
#include "moonlet/io/number_text.hpp"
#include "moonlet/tasks/labels.hpp"
#include "moonlet/tasks/probability_scorer.hpp"
#include "moonlet/tasks/task.hpp"

namespace moonlet {
namespace {

/// In rising order, of numbers or of text.
std::vector<std::string> list_classes(const Column& column) {
  std::vector<std::string> classes;
  for (const auto& [value, rows] : count_values(column, kMaxClasses)) {
    classes.push_back(number_text(value));
  }
  if (!column.is_category()) return classes;
  std::vector<bool> occurs(column.categories.size());
  for (const std::int32_t code : column.codes) occurs[code] = true;
  for (std::size_t code = 0; code < occurs.size(); ++code) {
    if (occurs[code]) classes.push_back(column.categories[code]);
  }
  std::ranges::sort(classes);
  return classes;
}

/// Whether most rows have a value of their own, as in a column of names.
bool are_too_many(const std::vector<std::string>& classes, const Column& column) {
  return classes.size() > kMostNumberClasses && classes.size() > column.size() / 2;
}

std::vector<std::int32_t> read_labels(const Decoder& decoder, const Column& column) {
  const NameIndex classes(decoder.classes);
  static_assert(NameIndex::kNotFound == TargetValues::kUnknownClass);
  std::vector<std::int32_t> labels;
  labels.reserve(column.size());
  if (column.is_category()) {
    std::vector<std::int32_t> of_code{kGap};
    for (const auto& text : column.categories) of_code.push_back(classes.find_category(text));
    for (const std::int32_t code : column.codes) labels.push_back(of_code[code + 1]);
    return labels;
  }
  std::unordered_map<double, std::int32_t> of_value;
  for (const double value : column.values) {
    if (std::isnan(value)) {
      labels.push_back(kGap);
      continue;
    }
    const auto [entry, is_new] = of_value.try_emplace(value);
    if (is_new) entry->second = classes.find(number_text(value));
    labels.push_back(entry->second);
  }
  return labels;
}

int require_class(const Decoder& decoder, const std::string& label, const char* name) {
  const int found = NameIndex(decoder.classes).find(label);
  if (found >= 0) return found;
  throw Error(option(name) + ": " + the_target(decoder.targets[0]) + " has no class " +
              in_quotes(label) + ". Its classes include " + in_quotes(decoder.classes[0]) +
              " and " + in_quotes(decoder.classes[1]) + ".");
}

class ClassScorer final : public ProbabilityScorer {
 public:
  explicit ClassScorer(const Decoder& of) : ProbabilityScorer(of) {
    if (of.classes.size() <= 2 || !of.targets[0].is_number()) return;
    for (const std::string& name : of.classes) {
      values_.push_back(parse_plain_number(name).value_or(kUnknown));
    }
  }

  Scores scores() const override {
    double known = 0;
    for (const Part& part : parts) known += part.actual;
    Scores scores = values_.empty() ? scores_with({}) : scores_with({{"mae", distance_ / known}});
    for (const auto& [cell, count] : confusion_) {
      scores.confusion.push_back({cell.first, cell.second, count});
    }
    return scores;
  }

  std::vector<Metric> baseline() const override {
    const std::vector<double>& shares = decoder.baseline;
    if (shares.empty()) return {};
    const auto commonest = std::ranges::max_element(shares) - shares.begin();
    double loss = 0;
    double distance = 0;
    for (int j = 0; j < decoder.width(); ++j) {
      const double actual = parts[j].actual / total_weight();
      loss += actual * log_loss(shares[j]);
      if (!values_.empty()) distance += actual * std::abs(values_[j] - values_[commonest]);
    }
    std::vector<double> predicted(shares.size());
    predicted[commonest] = 1;
    auto metrics = baseline_with(parts[commonest].actual / total_weight(), loss, predicted);
    if (!values_.empty()) metrics.push_back({"mae", distance});
    return metrics;
  }

 private:
  void add_row(const double* probabilities, const TargetValues& truth, std::size_t row,
               double weight) override {
    const int label = truth.labels[row];
    const int chosen = decoder.choose(probabilities);
    parts[chosen].predicted += weight;
    loss_sum += weight * log_loss(label >= 0 ? probabilities[label] : 0);
    ranking.add(probabilities, weight, [label](int j) { return j == label; });
    if (label < 0) return;
    ++parts[label].rows;
    parts[label].actual += weight;
    ++confusion_[{label, chosen}];
    if (chosen == label) {
      parts[label].hit += weight;
      correct += weight;
    } else if (!values_.empty()) {
      distance_ += weight * std::abs(values_[chosen] - values_[label]);
    }
  }

  std::vector<double> values_;  ///< If every class is a number.
  std::map<std::pair<int, int>, std::size_t> confusion_;
  double distance_ = 0;
};

class Classify final : public TaskRules {
  bool takes_loss(LossType loss) const override { return loss == LossType::CROSS_ENTROPY; }
  bool gives_probabilities() const override { return true; }

  Decoder make_decoder(const Table& table, std::span<const std::size_t> targets,
                       const TaskOptions& options) const override {
    if (targets.size() > 1) {
      throw Error("a classifier has one target. For several yes-or-no targets, use " +
                  option("task", "multilabel") + ".");
    }
    const Column& column = table.columns[targets[0]];
    std::vector<std::string> classes = list_classes(column);
    if (classes.size() < 2) {
      throw Error(the_target(column) + " is " + in_quotes(classes.front()) +
                  " in every row. With one class there is nothing to learn. Name another with " +
                  option("target") + ".");
    }
    if (classes.size() > kMaxClasses) {
      throw Error(the_target(column) + " has more than 10,000 classes. Name another with " +
                  option("target") + ".");
    }
    if (!options.task && are_too_many(classes, column)) {
      throw Error(the_target(column) + " has " + std::to_string(classes.size()) +
                  " different texts in " + count_of(column.size(), "row") + ". Name another with " +
                  option("target") + ", or insist with " + option("task", "classify") + ".");
    }
    return Decoder::of_classes(column.name, std::move(classes));
  }

  const char* lacks(const Decoder& decoder) const override {
    const std::size_t count = decoder.scales.size();
    if (decoder.targets.size() != 1 || decoder.classes.size() != count) {
      return "one target, and a class per output";
    }
    if (count < 2 || count > kMaxClasses) return "from 2 to 10,000 classes";
    if (decoder.link != Link::SOFTMAX) return "the softmax, for classes";
    if (decoder.positive < -1 || decoder.positive >= decoder.width()) {
      return "a positive class that exists";
    }
    return decoder.threshold && decoder.positive < 0 ? "a positive class for its threshold"
                                                     : nullptr;
  }

  void apply_options(const TaskOptions& options, Decoder& decoder) const override {
    if (options.positive) {
      decoder.positive = require_class(decoder, *options.positive, "positive");
    }
    if (!options.threshold) return;
    if (decoder.positive < 0)
      throw Error("with more than two classes, " + option("threshold") + " needs " +
                  option("positive"));
    decoder.threshold = options.threshold;
  }

  void read_target(const Decoder& decoder, const Table& /*table*/, const Column& column,
                   int /*target*/, TargetValues& truth) const override {
    truth.labels = read_labels(decoder, column);
  }
  void learn(const TargetMoments&, bool, Decoder&) const override {}
  double training_value(const Decoder&, int, double value) const override { return value; }

  void calibrate(const HeldOutOutputs& held_out, Decoder& decoder) const override {
    calibrate_logits(held_out, decoder);
  }
  std::unique_ptr<Scorer> scorer(const Decoder& decoder) const override {
    return std::make_unique<ClassScorer>(decoder);
  }
  double importance_loss(const double* predictions, const TargetValues& truth) const override {
    return mean_over_rows(truth, [&](std::size_t row) {
      const int label = truth.labels[row];
      return label < 0 ? 0 : log_loss(predictions[row * truth.width + label]);
    });
  }

  const char* importance_metric() const override { return "log_loss"; }
  std::string title(const Decoder& decoder) const override {
    return "Classify " + targets_text(decoder, "target") + " (" + std::to_string(decoder.width()) +
           " classes)";
  }
  const char* output_noun() const override { return "class"; }
  const char* baseline_title() const override { return "always the commonest"; }
  std::string metric_scope(const Decoder& decoder, std::string_view metric) const override {
    return probability_metric_scope(decoder, metric);
  }
};

}  // namespace

const TaskRules& classify_rules() {
  static const Classify rules;
  return rules;
}

Decoder Decoder::of_classes(std::string target, std::vector<std::string> classes) {
  Decoder decoder = unscaled(Task::CLASSIFY, Link::SOFTMAX, LossType::CROSS_ENTROPY,
                             {std::move(target)}, classes.size());
  decoder.targets[0].type = ColumnType::CATEGORY;
  decoder.positive = classes.size() == 2 ? 1 : -1;
  decoder.classes = std::move(classes);
  return decoder;
}

int Decoder::choose(const double* probabilities) const {
  if (threshold && probabilities[positive] >= *threshold) return positive;
  const int excluded = threshold ? positive : -1;
  int best = excluded == 0 ? 1 : 0;
  double most = -1;
  for (int j = 0; j < width(); ++j) {
    const double merit = probabilities[j] * (class_weights.empty() ? 1 : class_weights[j]);
    if (merit > most && j != excluded) {
      most = merit;
      best = j;
    }
  }
  return best;
}

std::vector<std::string> add_classes(const Column& column, Decoder& decoder) {
  const NameIndex known(decoder.classes);
  std::vector<std::string> added = list_classes(column);
  std::erase_if(added, [&](const std::string& label) { return known.find(label) >= 0; });
  if (added.empty()) return added;
  if (decoder.classes.size() + added.size() > kMaxClasses || are_too_many(added, column)) {
    throw Error(
        the_target(column) + " has " + count_of(added.size(), "value") +
        " that the model lacks, which are too many for new classes. Train afresh, without " +
        option("from") + ".");
  }
  const auto order = [&](const std::string& label) {
    return std::pair(decoder.targets[0].is_number() ? parse_plain_number(label).value_or(0) : 0,
                     label);
  };
  const Decoder earlier = decoder;
  decoder.classes.insert(decoder.classes.end(), added.begin(), added.end());
  if (std::ranges::is_sorted(earlier.classes, {}, order))
    std::ranges::sort(decoder.classes, {}, order);
  const auto widen = [&](std::vector<double>& values, double of_new) {
    if (values.empty()) return;
    const std::vector<double> before = std::exchange(values, {});
    for (const std::string& label : decoder.classes) {
      const std::int32_t place = known.find(label);
      values.push_back(place >= 0 ? before[place] : of_new);
    }
  };
  widen(decoder.scales, earlier.scales[0]);
  widen(decoder.offsets, std::ranges::min(earlier.offsets));
  widen(decoder.class_weights, 1);
  widen(decoder.baseline, 0);
  // Two classes always have a positive one, and more only on purpose.
  const bool keeps = earlier.positive >= 0 && (earlier.threshold || earlier.width() > 2);
  decoder.positive =
      keeps ? NameIndex(decoder.classes).find(earlier.classes[earlier.positive]) : -1;
  return added;
}

void weigh_classes(const TaskOptions& options, Decoder& decoder) {
  if (!options.weighs_classes()) return;
  decoder.class_weights.clear();
  for (const double share : decoder.baseline) {
    const bool balances = options.balance_classes && share > 0;
    decoder.class_weights.push_back(balances ? 1 / (share * decoder.width()) : 1);
  }
  for (const auto& [label, weight] : options.class_weights) {
    decoder.class_weights[require_class(decoder, label, "class-weight")] *= weight;
  }
}

}  // namespace moonlet
