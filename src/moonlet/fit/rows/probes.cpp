#include "moonlet/fit/rows/probes.hpp"

#include <unordered_map>

#include "moonlet/fit/encoded_rows.hpp"
#include "moonlet/fit/rows/memory_budget.hpp"
#include "moonlet/fit/splits/copied_rows.hpp"
#include "moonlet/fit/splits/splits.hpp"
#include "moonlet/table/normalize_categories.hpp"
#include "moonlet/train/ranks.hpp"

namespace moonlet {
namespace {

constexpr std::size_t kProbedRows = 20'000;

/// The first few rows of each of a column's values, until there are too many values for classes.
class Witnesses {
 public:
  explicit Witnesses(std::size_t most_values) : most_values_(most_values) {}

  void mark(const Column& column, std::vector<std::uint8_t>& is_picked) {
    std::vector<double> of_code;
    for (const std::string& text : column.categories) {
      of_code.push_back(1 + unit_hash(std::hash<std::string>()(text), 0));
    }
    for (std::size_t row = 0; row < is_picked.size(); ++row) {
      const double value = of_code.empty() ? column.values[row] : of_code[column.codes[row]];
      // A zero always counts, since it decides how a logarithm is taken.
      if (rows_of_value_.size() > most_values_ && value != 0) continue;
      std::size_t& rows = rows_of_value_[value];
      if (rows++ < kRowsOfEach) is_picked[row] = 1;
    }
  }

 private:
  static constexpr std::size_t kRowsOfEach = 3;

  std::size_t most_values_;
  std::unordered_map<double, std::size_t> rows_of_value_;
};

/// A sample of the distinct values of the first `key_columns` of `columns`, each with all its rows.
/// With no such columns, it is of the array's distinct rows.
Examples whole_groups(const RowStore& store, const RowStore::Columns& columns,
                      std::size_t key_columns) {
  const std::size_t count =
      std::min(kProbedRows, store.sample_size(budget::kProbe, budget::kBytesPerRow));
  const std::vector<std::size_t> key = first_columns(key_columns);
  // One value may have most of the rows.
  std::size_t room = 2 * count / (store.ranks() ? store.ranks()->size() : 1) + 1;
  const auto pick = [&](const Piece& piece) {
    const std::vector<std::uint64_t> hashes = hash_cells(piece.examples, key);
    std::vector<std::uint32_t> rows =
        rows_where(piece, [&](auto row) { return is_sampled(hashes[row], count, store.rows()); });
    rows.resize(std::min(rows.size(), room));
    room -= rows.size();
    return rows;
  };
  return store.gather(columns, pick).examples;
}

/// The lowest and the highest few of some values.
class Extremes {
 public:
  bool may_want(double value) const { return !(value > low_ && value < high_); }
  void add(double value) {
    values_.push_back(value);
    if (values_.size() >= 8 * kEachSide) trim();
  }
  std::vector<double>& trim() {
    if (values_.size() <= 2 * kEachSide) return values_;
    std::ranges::sort(values_);
    values_.erase(values_.begin() + kEachSide, values_.end() - kEachSide);
    low_ = std::nextafter(values_[kEachSide - 1], -HUGE_VAL);
    high_ = std::nextafter(values_[kEachSide], HUGE_VAL);
    return values_;
  }

  static constexpr std::size_t kEachSide = 50;

 private:
  std::vector<double> values_;
  double low_ = HUGE_VAL;
  double high_ = -HUGE_VAL;
};

/// Whether some cell is not like the first of `model`.
bool varies_from(const Column& model, const Column& column) {
  const std::size_t gaps = column.count_gaps();
  if (model.is_gap(0)) return gaps < column.size();
  if (gaps > 0) return true;
  if (column.type != ColumnType::CATEGORY) {
    return std::ranges::count(column.values, model.values[0]) < std::ssize(column.values);
  }
  Column both = Column::of_categories("", {}, column.categories);
  both.categories.push_back(model.categories[model.codes[0]]);
  normalize_categories(both);
  return std::ranges::count(both.categories, both.categories[0]) < std::ssize(both.categories);
}

}  // namespace

Decoder probe_decoder(const RowStore& store, std::span<const std::size_t> targets,
                      const FitOptions& options, ValueOrder order) {
  // Several targets are never classes, and three values show that one is not a yes or a no.
  std::vector witnesses(targets.size(), Witnesses(targets.size() == 1 ? kMaxClasses : 2));
  const std::size_t count = std::min(kProbedRows, store.sample_size(budget::kProbe, 0));
  const auto pick = [&](const Piece& piece) {
    std::vector<std::uint8_t> is_picked(piece.rows());
    for (std::size_t i = 0; i < targets.size(); ++i) {
      witnesses[i].mark(piece.examples.table.columns[i], is_picked);
    }
    return rows_where(piece, [&](auto row) {
      return is_picked[row] || is_sampled(piece.positions[row], count, store.rows());
    });
  };
  Table table = store.gather(std::vector(targets.begin(), targets.end()), pick).examples.table;
  for (Column& column : table.columns) normalize_categories(column);
  return choose_decoder(table, first_columns(targets.size()), task_options(options), order);
}

SplitRule probe_split(const RowStore& store, const Roles& roles, const SplitRule& of_sample) {
  if (of_sample.kind == SplitRule::GROUP) return of_sample;
  for (const std::vector<std::size_t>& candidates : {roles.inputs(), roles.ignored}) {
    for (const std::size_t i : candidates) {
      if (!names_an_individual(store.shape().table.columns[i].name)) continue;
      const Table groups = whole_groups(store, std::vector{i}, 1).table;
      if (groups.rows() == 0) continue;
      const SplitRule rule = detect_split(groups, {}, first_columns(1));
      if (rule.kind == SplitRule::GROUP) return rule;
    }
  }
  return of_sample;
}

std::optional<HiddenGroups> probe_hidden_groups(const RowStore& store, const Roles& roles) {
  constexpr std::size_t kRuns = 20;
  if (roles.inputs().size() < 2) return std::nullopt;
  const std::size_t count = std::min(kProbedRows / 2, store.sample_size(budget::kProbe, 0));
  const auto pick = [&](const Piece& piece) {
    return rows_where(piece, [&](auto row) {
      return is_sampled(piece.positions[row] / (count / kRuns), count, store.rows());
    });
  };
  const Table runs = store.gather({}, pick).examples.table;
  if (runs.rows() == 0) return std::nullopt;
  return find_hidden_groups(runs, roles.inputs(), roles.targets.front());
}

std::vector<TargetBounds> probe_target_bounds(const RowStore& store, const Roles& roles,
                                              const Decoder& decoder, const FitOptions& options,
                                              TargetValues sample,
                                              std::span<const std::uint64_t> positions) {
  if (decoder.gives_probabilities()) return {};
  const std::size_t width = roles.targets.size();
  std::vector<Extremes> extremes(width);
  store.for_each(roles.targets, [&](const Piece& piece) {
    const TargetValues truth = read_learnable_truth(decoder, piece.examples.table, std::nullopt);
    for (std::size_t row = 0; row < truth.rows; ++row) {
      for (std::size_t j = 0; j < width; ++j) {
        const double value = truth.row(row)[j];
        if (!extremes[j].may_want(value)) continue;
        if (!std::ranges::binary_search(positions, piece.positions[row])) extremes[j].add(value);
      }
    }
  });
  if (Ranks* ranks = store.ranks()) {
    std::vector<Extremes> part = std::exchange(extremes, std::vector<Extremes>(width));
    const Serialize list = [&](StateArchive& archive) {
      for (Extremes& of_target : part) archive.list(of_target.trim());
    };
    for (const std::string& bytes : ranks->all_gather(pack_state(list))) {
      unpack_state(bytes, list);
      for (std::size_t j = 0; j < width; ++j) {
        for (const double value : part[j].trim()) extremes[j].add(value);
      }
    }
  }
  const std::size_t first = std::exchange(sample.rows, sample.rows + 2 * Extremes::kEachSide);
  sample.values.resize(sample.rows * width, kUnknown);
  for (std::size_t j = 0; j < width; ++j) {
    std::size_t row = first;
    for (const double value : extremes[j].trim()) sample.values[row++ * width + j] = value;
  }
  return find_target_bounds(decoder, sample, task_options(options));
}

void keep_rarely_varying(const RowStore& store, const Table& sample,
                         std::vector<UselessColumn>& useless) {
  std::vector<std::size_t> doubtful;
  for (const UselessColumn& column : useless) {
    if (column.reason != UselessColumn::Reason::IDENTIFIER) doubtful.push_back(column.index);
  }
  if (doubtful.empty()) return;
  std::vector<double> varies(sample.columns.size());
  store.for_each(doubtful, [&](const Piece& piece) {
    for (std::size_t k = 0; k < doubtful.size(); ++k) {
      const std::size_t i = doubtful[k];
      if (varies[i] == 0)
        varies[i] = varies_from(sample.columns[i], piece.examples.table.columns[k]);
    }
  });
  if (store.ranks()) store.ranks()->sum(varies);
  std::erase_if(useless, [&](const UselessColumn& column) { return varies[column.index] > 0; });
}

bool probe_copies(const RowStore& store, const Roles& roles) {
  if (store.shape().array) {
    const Examples groups = whole_groups(store, {}, 0);
    return !find_copied_rows(*groups.array, groups.table, roles.targets).empty();
  }
  std::vector<std::size_t> columns = roles.inputs();
  const std::size_t inputs = columns.size();
  if (inputs < 2) return false;
  columns.insert(columns.end(), roles.targets.begin(), roles.targets.end());
  const std::vector<std::size_t> all = first_columns(columns.size());
  return !find_copied_rows(whole_groups(store, columns, inputs).table, std::span(all).first(inputs),
                           std::span(all).subspan(inputs))
              .empty();
}

}  // namespace moonlet
