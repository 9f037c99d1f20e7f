#include "moonlet/tasks/targets.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>

#include "moonlet/base/error.hpp"
#include "moonlet/io/number_text.hpp"
#include "moonlet/io/text.hpp"
#include "moonlet/tasks/scores.hpp"

namespace moonlet {
namespace {

constexpr std::size_t kMostNumberClasses = 20;

std::string the_target(const ColumnSchema& column) {
  return "the target " + in_quotes(column.name);
}

/// The rows of each value. It gives up once there are more than `most` values.
std::map<double, std::size_t> count_values(const Column& column, std::size_t most) {
  std::map<double, std::size_t> counts;
  for (const double value : column.values) {
    ++counts[value];
    if (counts.size() > most) break;
  }
  return counts;
}

bool looks_like_classes(const Column& column) {
  if (column.type == ColumnType::CATEGORY) return true;
  const auto counts = count_values(column, kMostNumberClasses);
  if (counts.size() <= 2) return true;
  return counts.size() <= kMostNumberClasses && std::ranges::all_of(counts, [](const auto& entry) {
           return entry.first == std::floor(entry.first) && entry.second >= 3;
         });
}

/// 1 or 0 for the ways of writing a label's presence, and NaN for any other text.
double label_value(std::string_view text) {
  const std::string folded = fold_text(text);
  if (folded == "1" || folded == "true" || folded == "yes" || folded == "y") return 1;
  if (folded == "0" || folded == "false" || folded == "no" || folded == "n") return 0;
  return kUnknown;
}

bool looks_like_label(const Column& column) {
  return std::ranges::all_of(column.values, [](double v) { return v == 0 || v == 1; }) &&
         std::ranges::all_of(column.categories, [](const auto& c) { return label_value(c) >= 0; });
}

Task task_of(LossType loss) {
  if (loss == LossType::CROSS_ENTROPY) return Task::CLASSIFY;
  return loss == LossType::BINARY_CE ? Task::MULTILABEL : Task::REGRESS;
}

Task choose_task(const Table& table, std::span<const std::size_t> targets,
                 const FitOptions& options) {
  if (options.task) return *options.task;
  if (options.loss) return task_of(options.loss->type);
  if (options.log_target) return Task::REGRESS;
  if (targets.size() > 1) {
    const auto is_label = [&](std::size_t i) { return looks_like_label(table.columns[i]); };
    return std::ranges::all_of(targets, is_label) ? Task::MULTILABEL : Task::REGRESS;
  }
  return looks_like_classes(table.columns[targets[0]]) ? Task::CLASSIFY : Task::REGRESS;
}

/// In rising order, of numbers or of text.
std::vector<std::string> list_classes(const Column& column) {
  std::vector<std::string> classes;
  for (const auto& [value, rows] : count_values(column, kMaxClasses)) {
    classes.push_back(number_text(value));
  }
  if (column.type != ColumnType::CATEGORY) return classes;
  std::vector<bool> occurs(column.categories.size());
  for (const std::int32_t code : column.codes) occurs[code] = true;
  for (std::size_t code = 0; code < occurs.size(); ++code) {
    if (occurs[code]) classes.push_back(column.categories[code]);
  }
  std::ranges::sort(classes);
  return classes;
}

Decoder classifier(const Column& column, const FitOptions& options) {
  std::vector<std::string> classes = list_classes(column);
  if (classes.size() < 2) {
    throw Error(
        the_target(column) + " is " + in_quotes(classes.front()) +
        " in every row. With one class there is nothing to learn. Name another with --target.");
  }
  if (classes.size() > kMaxClasses) {
    throw Error(the_target(column) + " has more than 10,000 classes. Name another with --target.");
  }
  if (!options.task && classes.size() > kMostNumberClasses && classes.size() > column.size() / 2) {
    throw Error(the_target(column) + " has " + std::to_string(classes.size()) +
                " different texts in " + count_of(column.size(), "row") +
                ". Name another with --target, or insist with --task classify.");
  }
  return Decoder::of_classes(column.name, std::move(classes));
}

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

Decoder regressor(const Table& table, std::span<const std::size_t> targets,
                  const std::vector<std::string>& names, const FitOptions& options) {
  Decoder decoder = Decoder::of_values(names);
  decoder.loss = options.loss.value_or(decoder.loss);
  const bool counts = decoder.loss.type == LossType::POISSON;
  if (counts && options.log_target) {
    throw Error("the Poisson loss works on logarithms already. Leave out --log-target.");
  }
  if (counts || options.log_target) decoder.link = Link::EXP;
  for (const std::size_t index : targets) {
    const Column& column = table.columns[index];
    if (column.type == ColumnType::CATEGORY) {
      throw Error(
          the_target(column) + " holds text, but regression needs numbers. " +
          (targets.size() > 1 ? "Train a classifier on it alone." : "Classify it instead."));
    }
  }
  if (options.log_target) decoder.shift = shift_for_zeros(table, targets);
  return decoder;
}

std::vector<std::int32_t> read_labels(const Decoder& decoder, const Column& column) {
  const NameIndex classes(decoder.classes);
  static_assert(NameIndex::kNotFound == TargetValues::kUnknownClass);
  std::vector<std::int32_t> labels;
  labels.reserve(column.size());
  if (column.type == ColumnType::CATEGORY) {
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

void read_values(Task task, const Table& table, const Column& column, int target,
                 TargetValues& truth) {
  const bool is_text = column.type == ColumnType::CATEGORY;
  std::vector<double> of_code;
  for (const auto& text : column.categories) of_code.push_back(label_value(text));
  for (std::size_t row = 0; row < truth.rows; ++row) {
    double& value = truth.values[row * truth.width + target];
    if (column.is_gap(row)) continue;
    value = is_text ? of_code[column.codes[row]] : column.values[row];
    if (task == Task::REGRESS ? is_text : value != 0 && value != 1) {
      throw Error(table.where(row) + ": " + the_target(column) + " must be " +
                  (task == Task::REGRESS ? "a number" : "0 or 1, true or false, or yes or no"));
    }
  }
}

std::vector<double> read_weights(const Table& table, const Column& column) {
  if (column.type != ColumnType::NUMBER) {
    throw Error("the weights in column " + in_quotes(column.name) + " must be numbers");
  }
  for (std::size_t row = 0; row < column.size(); ++row) {
    if (column.values[row] >= 0) continue;
    throw Error(table.where(row) + ": the weight in column " + in_quotes(column.name) + " is " +
                (column.is_gap(row) ? "missing" : "negative") + ". Give it as 0 or more.");
  }
  return column.values;
}

/// A target on the scale on which the network learns it, before standardising.
double linked(const Decoder& decoder, double value) {
  return decoder.link == Link::EXP ? std::log(value + decoder.shift) : value;
}

bool weighs_classes(const FitOptions& options) {
  return options.balance_classes || !options.class_weights.empty();
}

int require_class(const Decoder& decoder, const std::string& label, const std::string& option) {
  const int found = NameIndex(decoder.classes).find(label);
  if (found >= 0) return found;
  throw Error(option + ": " + the_target(decoder.targets[0]) + " has no class " + in_quotes(label) +
              ". Its classes include " + in_quotes(decoder.classes[0]) + " and " +
              in_quotes(decoder.classes[1]) + ".");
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
  labels.insert(labels.end(), more.labels.begin(), more.labels.end());
  values.insert(values.end(), more.values.begin(), more.values.end());
  rows += more.rows;
  width = more.width;
}

Decoder choose_decoder(const Table& table, std::span<const std::size_t> targets,
                       const FitOptions& options) {
  std::vector<std::string> names;
  for (const std::size_t index : targets) {
    const Column& column = table.columns[index];
    if (column.type == ColumnType::DATE) {
      throw Error(the_target(column) + " holds dates. Name another with " + option("target") + ".");
    }
    names.push_back(column.name);
  }
  const Task task = choose_task(table, targets, options);
  if (options.loss && task_of(options.loss->type) != task) {
    throw Error(std::string("--loss ") + name_of(options.loss->type) + " does not suit --task " +
                name_of(task));
  }
  if (options.log_target && task != Task::REGRESS) throw Error("--log-target is for regression");
  if (task == Task::CLASSIFY && targets.size() > 1) {
    throw Error(
        "a classifier has one target. For several yes-or-no targets, use --task multilabel.");
  }
  Decoder decoder = task == Task::CLASSIFY  ? classifier(table.columns[targets[0]], options)
                    : task == Task::REGRESS ? regressor(table, targets, names, options)
                                            : Decoder::of_labels(names);
  for (std::size_t i = 0; i < targets.size(); ++i) {
    decoder.targets[i] = static_cast<const ColumnSchema&>(table.columns[targets[i]]);
  }
  return decoder;
}

void apply_decision_options(const FitOptions& options, Decoder& decoder) {
  const char* misplaced = options.positive                                     ? "--positive"
                          : weighs_classes(options)                            ? "--class-weight"
                          : options.threshold && decoder.task == Task::REGRESS ? "--threshold"
                                                                               : nullptr;
  if (misplaced && decoder.task != Task::CLASSIFY) {
    throw Error(std::string(misplaced) + " is for --task classify, but the task is " +
                name_of(decoder.task));
  }
  if (options.positive) {
    decoder.positive = require_class(decoder, *options.positive, "--positive");
  }
  if (!options.threshold) return;
  if (decoder.task == Task::CLASSIFY && decoder.positive < 0) {
    throw Error("with more than two classes, --threshold needs --positive");
  }
  decoder.threshold = options.threshold;
}

void weigh_classes(const FitOptions& options, Decoder& decoder) {
  if (!weighs_classes(options)) return;
  decoder.class_weights.clear();
  for (const double share : decoder.baseline) {
    const bool balances = options.balance_classes && share > 0;
    decoder.class_weights.push_back(balances ? 1 / (share * decoder.width()) : 1);
  }
  for (const auto& [label, weight] : options.class_weights) {
    decoder.class_weights[require_class(decoder, label, "--class-weight")] *= weight;
  }
}

TargetValues read_truth(const Decoder& decoder, const Table& table,
                        const std::optional<std::string>& weight) {
  const NameIndex names(table.names());
  const auto column = [&](const std::string& name) -> const Column& {
    return table.columns[names.require(name)];
  };
  TargetValues truth{.rows = table.rows(), .width = decoder.width()};
  if (decoder.task == Task::CLASSIFY) {
    truth.labels = read_labels(decoder, column(decoder.targets[0].name));
  } else {
    truth.values.assign(truth.rows * truth.width, kUnknown);
    for (int j = 0; j < truth.width; ++j) {
      read_values(decoder.task, table, column(decoder.targets[j].name), j, truth);
    }
  }
  if (weight) truth.weights = read_weights(table, column(*weight));
  return truth;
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
                (counts ? "--loss poisson" : "--log-target") +
                (value < 0 ? " needs 0 or more. Fix the row, or train afresh without that option."
                           : " takes zeros only if its first training rows had some. Drop the row, "
                             "or train afresh with it."));
  }
}

std::vector<double> mean_truth(const TargetValues& truth, std::span<const std::uint32_t> rows) {
  std::vector<double> means(truth.width);
  double total = 0;
  for (const std::uint32_t row : rows) total += truth.weight(row);
  if (total == 0) throw Error("every training row has a weight of 0");
  for (const std::uint32_t row : rows) {
    const double share = truth.weight(row) / total;
    if (!truth.labels.empty()) {
      means[truth.labels[row]] += share;
    } else {
      for (int j = 0; j < truth.width; ++j) means[j] += share * truth.row(row)[j];
    }
  }
  return means;
}

void learn_target_scaling(const TargetValues& truth, std::span<const std::uint32_t> rows,
                          Decoder& decoder) {
  if (decoder.loss.type == LossType::POISSON) {
    const std::vector<double> means = mean_truth(truth, rows);
    for (int j = 0; j < truth.width; ++j) {
      decoder.offsets[j] = means[j] > 0 ? std::log(means[j]) : 0;
    }
    return;
  }
  // Welford's running mean and variance, which keep their precision far from zero.
  std::vector<double> means(truth.width);
  std::vector<double> squares(truth.width);
  double total = 0;
  for (const std::uint32_t row : rows) {
    const double weight = truth.weight(row);
    if (weight == 0) continue;
    total += weight;
    for (int j = 0; j < truth.width; ++j) {
      const double value = linked(decoder, truth.row(row)[j]);
      const double step = value - means[j];
      means[j] += step * (weight / total);
      squares[j] += weight * step * (value - means[j]);
    }
  }
  for (int j = 0; j < truth.width; ++j) {
    decoder.offsets[j] = means[j];
    decoder.scales[j] = std::sqrt(squares[j] / total);
    if (!std::isfinite(decoder.scales[j])) {
      throw Error(the_target(decoder.targets[j]) + " is too large to learn. Try --log-target.");
    }
  }
}

std::vector<float> training_values(const Decoder& decoder, const TargetValues& truth) {
  std::vector<float> values(truth.values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::size_t j = i % truth.width;
    double value = truth.values[i];
    if (decoder.loss.type == LossType::POISSON) {
      value /= std::exp(decoder.offsets[j]);
    } else if (decoder.task == Task::REGRESS) {
      value = (linked(decoder, value) - decoder.offsets[j]) / decoder.scales[j];
    }
    values[i] = std::isfinite(value) ? static_cast<float>(value) : 0;
  }
  return values;
}

bool has_rare_class(const Decoder& decoder) {
  if (decoder.task == Task::REGRESS || decoder.baseline.empty()) return false;
  const double even_share = decoder.task == Task::CLASSIFY ? 1.0 / decoder.width() : 0.5;
  const double share = decoder.positive >= 0 ? decoder.baseline[decoder.positive]
                                             : std::ranges::min(decoder.baseline);
  return share < even_share * kRareShare;
}

}  // namespace moonlet
