#include "moonlet/fit/rows/sampling.hpp"

#include <unordered_map>

#include "moonlet/fit/rows/encoded_rows.hpp"
#include "moonlet/table/normalize_categories.hpp"
#include "moonlet/train/ranks.hpp"

namespace moonlet {
namespace {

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
  if (!column.is_category()) {
    return std::ranges::count(column.values, model.values[0]) < std::ssize(column.values);
  }
  Column both = Column::of_categories("", {}, column.categories);
  both.categories.push_back(model.categories[model.codes[0]]);
  normalize_categories(both);
  return std::ranges::count(both.categories, both.categories[0]) < std::ssize(both.categories);
}

}  // namespace

std::shared_ptr<const Chunk> sample_every_class(const Rows& rows,
                                                const std::vector<std::size_t>& targets) {
  // Several targets are never classes, and three values show that one is not a yes or a no.
  std::vector witnesses(targets.size(), Witnesses(targets.size() == 1 ? kMaxClasses : 2));
  const std::size_t count = rows.gather_size();
  return rows.gather(targets, [&](const Chunk& chunk) {
    std::vector<std::uint8_t> is_picked(chunk.rows());
    for (std::size_t i = 0; i < targets.size(); ++i) {
      witnesses[i].mark(chunk.examples.table.columns[i], is_picked);
    }
    return rows_where(chunk, [&](auto row) {
      return is_picked[row] || is_sampled(chunk.positions[row], count, rows.count());
    });
  });
}

std::shared_ptr<const Chunk> sample_whole_groups(const Rows& rows, const RowStore::Columns& columns,
                                                 std::span<const std::size_t> key) {
  const std::size_t count = rows.gather_size();
  // One value may have most of the rows.
  std::size_t room = 2 * count / (rows.ranks() ? rows.ranks()->size() : 1) + 1;
  std::vector<std::size_t> places(key.begin(), key.end());
  if (columns) {
    for (std::size_t& i : places) i = std::ranges::find(*columns, i) - columns->begin();
  }
  return rows.gather(columns, [&](const Chunk& chunk) {
    const std::vector<std::uint64_t> hashes = hash_cells(chunk.examples, places);
    RowList picked =
        rows_where(chunk, [&](auto row) { return is_sampled(hashes[row], count, rows.count()); });
    picked.resize(std::min(picked.size(), room));
    room -= picked.size();
    return picked;
  });
}

Stretches sample_stretches(const Rows& rows) {
  constexpr std::size_t kStretches = 20;
  // About 10 ms of work, in whatever shape.
  const std::size_t wanted =
      std::clamp<std::size_t>(100'000 / rows.table().columns.size(), 600, 20'000);
  const std::size_t count = std::min(wanted, rows.gather_size());
  const auto pick = [&](const Chunk& chunk) {
    return rows_where(chunk, [&](auto row) {
      return is_sampled(chunk.positions[row] / (count / kStretches), count, rows.count());
    });
  };
  Stretches sample{rows.gather({}, pick), {}};
  const std::size_t all = sample.chunk->rows();
  for (std::size_t k = 0; k < kStretches; ++k) {
    const std::size_t first = all * k / kStretches;
    const std::size_t end = std::min(all * (k + 1) / kStretches, first + wanted / kStretches);
    for (std::size_t row = first; row < end; ++row) sample.rows.push_back(row);
  }
  return sample;
}

TargetValues with_extreme_targets(const Rows& rows, const std::vector<std::size_t>& columns,
                                  const Decoder& decoder, TargetValues targets) {
  if (!rows.store() || targets.values.empty()) return targets;
  const std::size_t width = columns.size();
  std::vector<Extremes> extremes(width);
  rows.for_each(columns, [&](const Chunk& chunk) {
    const TargetValues truth = read_learnable_truth(decoder, chunk.examples.table, std::nullopt);
    for (std::size_t row = 0; row < truth.rows; ++row) {
      for (std::size_t j = 0; j < width; ++j) {
        const double value = truth.row(row)[j];
        if (!extremes[j].may_want(value)) continue;
        if (!std::ranges::binary_search(rows.sample().positions, chunk.positions[row]))
          extremes[j].add(value);
      }
    }
  });
  if (Ranks* ranks = rows.ranks()) {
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
  const std::size_t first = std::exchange(targets.rows, targets.rows + 2 * Extremes::kEachSide);
  targets.values.resize(targets.rows * width, kUnknown);
  for (std::size_t j = 0; j < width; ++j) {
    std::size_t row = first;
    for (const double value : extremes[j].trim()) targets.values[row++ * width + j] = value;
  }
  return targets;
}

void keep_rarely_varying(const Rows& rows, std::vector<UselessColumn>& useless) {
  std::vector<std::size_t> doubtful;
  for (const UselessColumn& column : useless) {
    if (column.reason != UselessColumn::Reason::IDENTIFIER) doubtful.push_back(column.index);
  }
  if (doubtful.empty() || !rows.store()) return;
  const Table& sample = rows.table();
  std::vector<double> varies(sample.columns.size());
  rows.for_each(doubtful, [&](const Chunk& chunk) {
    for (std::size_t k = 0; k < doubtful.size(); ++k) {
      const std::size_t i = doubtful[k];
      if (varies[i] == 0)
        varies[i] = varies_from(sample.columns[i], chunk.examples.table.columns[k]);
    }
  });
  if (rows.ranks()) rows.ranks()->sum(varies);
  std::erase_if(useless, [&](const UselessColumn& column) { return varies[column.index] > 0; });
}

}  // namespace moonlet
