#include "moonlet/fit/splits/ids.hpp"

#include <cmath>
#include <tuple>

#include "moonlet/base/random.hpp"
#include "moonlet/table/name_hints.hpp"

namespace moonlet {
namespace {

/// With fewer values, a quantity's effect can look as unordered as an id's.
constexpr std::size_t kFewestUnnamedValues = 20;
/// Standard errors that a likeness needs, so that none of a thousand columns has it by chance.
constexpr double kSignificant = 6;
/// From this likeness on, a value explains about three quarters of the target's variance.
constexpr double kLikenessOfIndividuals = 0.5;

using RowPairs = std::vector<std::pair<std::uint32_t, std::uint32_t>>;

/// Whether its cells are text, or whole numbers with no unit.
bool may_hold_names(const Column& column, std::span<const std::uint32_t> rows) {
  const auto has_fraction = [&](auto row) {
    return column.values[row] > std::floor(column.values[row]);
  };
  return column.is_category() || (column.is_number() && column.notation.unit.empty() &&
                                  std::ranges::none_of(rows, has_fraction));
}

/// The rows of each of a column's values, in the order of the values.
struct Partition {
  std::vector<RowList> groups;
  double rows = 0;
  /// So many groups of one size would make two rows share a value as often.
  double effective_groups = 0;

  Partition(const Column& column, std::span<const std::uint32_t> some) {
    // Within a group, the order is random: neighbours in a sorted file are alike anyway.
    std::vector<std::tuple<double, std::uint32_t, std::uint32_t>> sorted;
    for (const std::uint32_t row : some) {
      if (!column.is_gap(row)) sorted.emplace_back(cell_of(column, row), scramble(row), row);
    }
    std::ranges::sort(sorted);
    double last = NAN;
    for (const auto& [value, order, row] : sorted) {
      if (std::exchange(last, value) != value) groups.emplace_back();
      groups.back().push_back(row);
    }
    rows = static_cast<double>(sorted.size());
    double squares = 0;
    for (const RowList& group : groups) squares += std::pow(group.size(), 2);
    if (rows > 0) effective_groups = rows * rows / squares;
  }

  double values() const { return static_cast<double>(groups.size()); }
  bool repeats() const { return !hardly_repeats(groups.size(), static_cast<std::size_t>(rows)); }
  /// Individuals have like numbers of rows, while some kinds, as of jobs, are far commoner than
  /// others.
  bool is_even() const { return 2 * effective_groups >= values(); }
  /// Whether rows that share a value here also share one in `other`.
  bool determines(const Column& other) const {
    return std::ranges::all_of(groups, [&](const RowList& group) {
      return std::ranges::none_of(group,
                                  [&](auto row) { return cells_differ(other, row, group[0]); });
    });
  }
};

/// Measures how alike the targets of pairs of rows are: 1 if equal, and 0 if as by chance.
class Likeness {
 public:
  Likeness(const Stretches& sample, const Decoder& decoder)
      : targets_(read_truth(decoder, sample.table(), std::nullopt)) {
    // Values count by their ranks, or a heavy tail would decide.
    if (targets_.labels.empty()) {
      for (const std::uint32_t row : sample.rows) sorted_.push_back(targets_.row(row)[0]);
      std::ranges::sort(sorted_);
      for (const std::uint32_t row : sample.rows) {
        double& value = targets_.values[std::size_t{row} * targets_.width];
        value = static_cast<double>(std::ranges::lower_bound(sorted_, value) - sorted_.begin());
      }
    }
    const auto count = static_cast<double>(sample.rows.size());
    double squares = 0;
    for (const std::uint32_t row : sample.rows) {
      const double apart = distance(row, sample.rows[Random(1).bits(row) % sample.rows.size()]);
      by_chance_ += apart / count;
      squares += apart * apart / count;
    }
    std_dev_ = std::sqrt(squares / (by_chance_ * by_chance_) - 1);
  }

  double of(const RowPairs& pairs) const {
    double sum = 0;
    for (const auto& [a, b] : pairs) sum += distance(a, b);
    return 1 - sum / static_cast<double>(pairs.size()) / by_chance_;
  }
  /// The standard error of the likeness of so many unrelated pairs.
  double error(double pairs) const { return std_dev_ / std::sqrt(pairs); }

 private:
  double distance(std::uint32_t a, std::uint32_t b) const {
    return targets_.labels.empty() ? std::abs(targets_.row(a)[0] - targets_.row(b)[0])
                                   : targets_.labels[a] != targets_.labels[b];
  }

  TargetValues targets_;
  std::vector<double> sorted_;
  double by_chance_ = 0;
  double std_dev_ = 0;
};

/// Whether rows with neighbouring values are alike too, as they are for a quantity. `within` is the
/// likeness of rows with one value.
bool order_matters(const Partition& partition, const Likeness& likeness, double within) {
  RowPairs pairs;
  for (std::size_t k = 1; k < partition.groups.size(); ++k) {
    const RowList& low = partition.groups[k - 1];
    const RowList& high = partition.groups[k];
    for (std::size_t i = 0; i < std::min(low.size(), high.size()); ++i) {
      pairs.emplace_back(low[i], high[i]);
    }
  }
  const double error = std::hypot(likeness.error(static_cast<double>(pairs.size())),
                                  within * likeness.error(partition.effective_groups));
  return likeness.of(pairs) > std::min(within / 3, 3 * error);
}

/// Whether a column of numbers could be codes, by its name and its values alone. Small codes number
/// things in turn, so each is used about as often, whereas small amounts bunch up.
bool may_be_codes(const Column& column, const Partition& partition) {
  const double low = column.values[partition.groups.front()[0]];
  const double high = column.values[partition.groups.back()[0]];
  const bool is_year = low >= 1800 && high <= 2100;
  return (low >= 1000 || (low >= 0 && partition.is_even())) && !is_year &&
         hint_of(column.name).kind != NameHint::TIME;
}

}  // namespace

Ids find_named_ids(const Rows& rows, std::span<const std::size_t> candidates,
                   const Decoder& decoder) {
  Ids ids;
  double finest = 0;
  for (const std::size_t i : candidates) {
    const Column& column = rows.table().columns[i];
    const NameHint::Kind kind = hint_of(column.name).kind;
    if (kind != NameHint::ID && kind != NameHint::CODE) continue;
    const RowList all = first_rows(column.size());
    if (!may_hold_names(column, all)) continue;
    Partition partition(column, all);
    if (!partition.repeats() && rows.store()) {
      // A uniform sample seldom has two rows of a small group.
      const auto whole = sample_whole_groups(rows, std::vector{i}, std::array{i});
      partition = {whole->examples.table.columns[0], first_rows(whole->rows())};
    }
    if (!partition.repeats() || partition.groups.size() < 2) continue;
    ids.repeating.push_back(i);
    // Where a few values have most of the rows, they are kinds, as of a "type_id".
    const auto fewest = static_cast<double>(fewest_groups(decoder));
    const bool names_many =
        partition.values() >= fewest && partition.effective_groups >= fewest * 0.75;
    if (kind == NameHint::ID && names_many && partition.values() / partition.rows > finest) {
      finest = partition.values() / partition.rows;
      ids.groups = i;
    }
  }
  return ids;
}

Ids find_unnamed_ids(const Stretches& sample, std::span<const std::size_t> inputs,
                     const Decoder& decoder) {
  const std::vector<Column>& columns = sample.table().columns;
  std::vector<std::pair<std::size_t, Partition>> candidates;
  for (const std::size_t i : inputs) {
    const Column& column = columns[i];
    if (!may_hold_names(column, sample.rows)) continue;
    if (column.is_category() && column.categories.size() < kFewestUnnamedValues) continue;
    Partition partition(column, sample.rows);
    if (partition.groups.size() >= kFewestUnnamedValues &&
        partition.rows >= 1.5 * partition.values() &&
        (column.is_category() || may_be_codes(column, partition))) {
      candidates.emplace_back(i, std::move(partition));
    }
  }
  if (candidates.empty()) return {};
  // The finest first, and of two that are as fine, the text.
  std::ranges::stable_sort(candidates, std::greater(), [&](const auto& candidate) {
    return std::pair(candidate.second.values(), columns[candidate.first].is_category());
  });

  const Likeness likeness(sample, decoder);
  Ids ids;
  std::vector<const Partition*> found;
  for (const auto& [i, partition] : candidates) {
    const Column& column = columns[i];
    RowPairs pairs;
    for (const RowList& group : partition.groups) {
      for (std::size_t k = 1; k < group.size(); ++k) {
        const auto differs = [&](std::size_t j) {
          return cells_differ(columns[j], group[k - 1], group[k]);
        };
        // Copies are alike whatever the column is.
        if (inputs.size() == 1 || std::ranges::any_of(inputs, differs))
          pairs.emplace_back(group[k - 1], group[k]);
      }
    }
    const double within = likeness.of(pairs);
    if (!(within > kSignificant * likeness.error(static_cast<double>(pairs.size())))) continue;
    // A number that an id determines is a fact about that individual, such as a shop's area.
    const auto determines = [&](const Partition* id) { return id->determines(column); };
    if (column.is_number() &&
        (order_matters(partition, likeness, within) || std::ranges::any_of(found, determines))) {
      continue;
    }
    found.push_back(&partition);
    ids.repeating.push_back(i);
    if (!ids.groups && partition.is_even() && within >= kLikenessOfIndividuals &&
        inputs.size() > 1 && partition.groups.size() >= fewest_groups(decoder)) {
      ids.groups = i;
    }
  }
  return ids;
}

}  // namespace moonlet
