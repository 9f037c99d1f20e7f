#include "moonlet/tasks/choose_task.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "moonlet/base/error.hpp"
#include "moonlet/base/random.hpp"
#include "moonlet/tasks/task.hpp"

namespace moonlet {
namespace {

/// Three values fall into a line, or into a tail, by chance too often to show anything.
constexpr std::size_t kFewestCountValues = 4;

/// The rows of each value, or nothing unless the column has a few whole numbers.
ValueCounts count_whole_numbers(const Column& column) {
  ValueCounts counts = count_values(column, kMostNumberClasses);
  const auto is_whole = [](const auto& entry) { return entry.first == std::floor(entry.first); };
  if (counts.size() > kMostNumberClasses || !std::ranges::all_of(counts, is_whole)) counts.clear();
  return counts;
}

/// Whether the values run without a hole, and their rows rise to one peak and then thin out. The
/// last value may stand for all above it, and zero may have rows of its own.
bool has_shape_of_count(const ValueCounts& counts) {
  if (counts.size() < kFewestCountValues || counts.begin()->first < 0 ||
      counts.rbegin()->first - counts.begin()->first >= static_cast<double>(counts.size())) {
    return false;
  }
  std::vector<double> rows;
  for (const auto& [value, count] : counts) rows.push_back(static_cast<double>(count));
  const double most = std::ranges::max(rows);
  if (rows.size() > kFewestCountValues + 1) {
    if (rows.back() > rows[rows.size() - 2]) rows.pop_back();
    if (counts.begin()->first == 0) rows.erase(rows.begin());
  }
  const auto peak = static_cast<std::size_t>(std::ranges::max_element(rows) - rows.begin());
  for (std::size_t i = 1; i < rows.size(); ++i) {
    const double rise = i <= peak ? rows[i - 1] - rows[i] : rows[i] - rows[i - 1];
    if (rise > 3 * std::sqrt(rows[i] + rows[i - 1])) return false;  // Three standard errors.
  }
  return rows.back() < most / 4 && most - rows.back() > 3 * std::sqrt(most + rows.back());
}

bool is_named_like_classes(const std::string& name) {
  const std::string folded = fold_text(name);
  return std::ranges::any_of(std::initializer_list<std::string_view>{"class", "label", "digit",
                                                                     "code", "type", "category"},
                             [&](std::string_view word) { return folded.ends_with(word); });
}

bool looks_like_classes(const Column& column, ValueOrder order) {
  if (column.is_category() || count_values(column, 2).size() <= 2) return true;
  const ValueCounts counts = count_whole_numbers(column);
  if (counts.empty()) return false;
  if (order == ValueOrder::UNORDERED) return true;
  // A value that hardly repeats comes from a range, and not from a list.
  if (std::ranges::any_of(counts, [](const auto& entry) { return entry.second < 3; })) return false;
  return is_named_like_classes(column.name) ||
         (order != ValueOrder::ORDERED && !has_shape_of_count(counts));
}

bool looks_like_label(const Column& column) {
  return std::ranges::all_of(column.values, [](double v) { return v == 0 || v == 1; }) &&
         std::ranges::all_of(column.categories, [](const auto& c) { return label_value(c) >= 0; });
}

Task choose_task(const Table& table, std::span<const std::size_t> targets,
                 const TaskOptions& options, ValueOrder order) {
  if (options.task) return *options.task;
  for (std::size_t i = 0; options.loss && i < std::size(kTaskNames); ++i) {
    if (rules_of(static_cast<Task>(i)).takes_loss(options.loss->type)) return static_cast<Task>(i);
  }
  if (options.log_target) return Task::REGRESS;
  if (targets.size() > 1) {
    const auto is_label = [&](std::size_t i) { return looks_like_label(table.columns[i]); };
    return std::ranges::all_of(targets, is_label) ? Task::MULTILABEL : Task::REGRESS;
  }
  return looks_like_classes(table.columns[targets[0]], order) ? Task::CLASSIFY : Task::REGRESS;
}

using RowGroups = std::vector<std::vector<std::uint32_t>>;

/// For each value that is not rare, in rising order, a sample of its rows.
RowGroups rows_of_values(const Column& target) {
  constexpr std::size_t kFewestRows = 8;
  constexpr std::size_t kMostRows = 300;
  const ValueCounts counts = count_whole_numbers(target);
  if (counts.size() < kFewestCountValues) return {};
  RowGroups groups(counts.size());
  for (std::uint32_t row = 0; row < target.size(); ++row) {
    const auto entry = counts.find(target.values[row]);
    if (scramble(row + 1) % entry->second >= kMostRows) continue;
    groups[std::distance(counts.begin(), entry)].push_back(row);
  }
  std::erase_if(groups,
                [](const RowGroups::value_type& rows) { return rows.size() < kFewestRows; });
  return groups;
}

/// Squared distances between the groups' mean inputs, summed over features.
struct GroupDistances {
  struct Sum {
    double excess = 0;  ///< Over what chance gives.
    double chance = 0;
  };
  Sum neighbours, all;
  int features = 0;

  /// `value(row)` may be NaN, which counts as the mean.
  void add(const RowGroups& groups, const auto& value) {
    double count = 0, mean = 0, squares = 0;
    for (const auto& rows : groups) {
      for (const std::uint32_t row : rows) {
        if (std::isnan(value(row))) continue;
        const double step = value(row) - mean;
        mean += step / ++count;
        squares += step * (value(row) - mean);
      }
    }
    if (!(squares > 0)) return;
    ++features;
    std::vector<double> means, errors;
    for (const auto& rows : groups) {
      const auto size = static_cast<double>(rows.size());
      double first = 0, second = 0;
      for (const std::uint32_t row : rows) {
        const double z =
            std::isnan(value(row)) ? 0 : (value(row) - mean) / std::sqrt(squares / count);
        first += z / size;
        second += z * z / size;
      }
      means.push_back(first);
      errors.push_back((second - first * first) / (size - 1));
    }
    const auto steps = static_cast<double>(groups.size() - 1);
    for (std::size_t a = 0; a < groups.size(); ++a) {
      for (std::size_t b = 0; b < a; ++b) {
        const auto add_to = [&](Sum& sum, double pairs) {
          sum.excess += (std::pow(means[a] - means[b], 2) - errors[a] - errors[b]) / pairs;
          sum.chance += (errors[a] + errors[b]) / pairs;
        };
        add_to(all, steps * (steps + 1) / 2);
        if (a == b + 1) add_to(neighbours, steps);
      }
    }
  }
};

}  // namespace

ValueOrder find_value_order(const Table& table, std::span<const std::size_t> targets,
                            std::span<const std::size_t> inputs) {
  constexpr std::size_t kMostInputs = 200;
  constexpr std::size_t kMostLevels = 20;
  const RowGroups groups =
      targets.size() == 1 ? rows_of_values(table.columns[targets[0]]) : RowGroups();
  if (groups.size() < kFewestCountValues) return ValueOrder::UNKNOWN;
  GroupDistances distances;
  for (std::size_t i = 0; i < inputs.size(); i += 1 + inputs.size() / kMostInputs) {
    const Column& column = table.columns[inputs[i]];
    if (!column.values.empty()) distances.add(groups, [&](auto row) { return column.values[row]; });
    const int levels = static_cast<int>(std::min(column.categories.size(), kMostLevels));
    for (int level = 0; level < levels; ++level) {
      distances.add(groups, [&](auto row) { return column.codes[row] == level ? 1.0 : 0.0; });
    }
  }
  // Chance varies less, the more distances there are. The half allows for inputs that go together.
  const double terms = std::max(1.0, distances.features * static_cast<double>(groups.size() - 1));
  const auto is_clear = [&](const GroupDistances::Sum& sum) {
    return sum.excess > sum.chance * (0.5 + 6 / std::sqrt(terms));
  };
  // Neighbours lie as far apart as any two if the values are codes, half as far if one end alone
  // differs, as zero may, and a fifth as far if five values lie on a line.
  const double ratio = distances.neighbours.excess / distances.all.excess;
  if (is_clear(distances.neighbours) && ratio > 0.65) return ValueOrder::UNORDERED;
  const bool is_line = is_clear(distances.all) && ratio < 0.28;
  return is_line && groups.size() > kFewestCountValues ? ValueOrder::ORDERED : ValueOrder::UNKNOWN;
}

Decoder choose_decoder(const Table& table, std::span<const std::size_t> targets,
                       const TaskOptions& options, ValueOrder order) {
  for (const std::size_t index : targets) {
    if (!table.columns[index].is_date()) continue;
    throw Error(the_target(table.columns[index]) + " holds dates. Name another with " +
                option("target") + ".");
  }
  const Task task = choose_task(table, targets, options, order);
  if (options.loss && !rules_of(task).takes_loss(options.loss->type)) {
    throw Error(option("loss", name_of(options.loss->type)) + " does not suit " +
                option("task", name_of(task)));
  }
  if (options.log_target && task != Task::REGRESS)
    throw Error(option("log-target") + " is for regression");
  Decoder decoder = rules_of(task).make_decoder(table, targets, options);
  for (std::size_t i = 0; i < targets.size(); ++i) {
    decoder.targets[i] = static_cast<const ColumnSchema&>(table.columns[targets[i]]);
  }
  return decoder;
}

}  // namespace moonlet
