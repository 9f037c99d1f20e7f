#include "moonlet/fit/splits/splits.hpp"

#include <cctype>
#include <numeric>
#include <unordered_map>

#include "moonlet/io/number_text.hpp"
#include "moonlet/kernels/shuffle.hpp"
#include "moonlet/table/dates.hpp"

namespace moonlet {
namespace {

constexpr std::size_t kFewestGroups = 8;
constexpr std::size_t kFewestTimes = 10;
constexpr std::size_t kFewestRowsToHoldOut = 5;
constexpr std::size_t kValueStrata = 10;

/// "patientID" and "Patient Id" give "patient" and "id".
std::vector<std::string> words_of(std::string_view name) {
  std::vector<std::string> words;
  unsigned char before = ' ';
  for (const unsigned char letter : name) {
    if (std::isalnum(letter)) {
      if (!std::isalnum(before) || (std::isupper(letter) && std::islower(before))) {
        words.emplace_back();
      }
      words.back() += static_cast<char>(std::tolower(letter));
    }
    before = letter;
  }
  return words;
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

/// Numbers the groups from 0, in order of appearance. Each gap is a group of its own.
std::vector<std::uint32_t> number_groups(const Column& column) {
  std::vector<std::uint32_t> groups(column.size());
  std::unordered_map<double, std::uint32_t> known;
  std::uint32_t count = 0;
  for (std::size_t row = 0; row < groups.size(); ++row) {
    const double key = column.type == ColumnType::CATEGORY ? column.codes[row] : column.values[row];
    groups[row] = column.is_gap(row) ? count : known.try_emplace(key, count).first->second;
    if (groups[row] == count) ++count;
  }
  return groups;
}

bool is_repeating_id(const Column& column) {
  if (column.type == ColumnType::DATE || !names_an_individual(column.name)) return false;
  if (std::ranges::any_of(column.values, [](double x) { return x > std::floor(x); })) return false;
  const std::size_t groups = std::ranges::max(number_groups(column)) + 1;
  return groups >= kFewestGroups && groups * 10 <= column.size() * 9;
}

bool runs_in_time_order(const Column& given) {
  if (given.type != ColumnType::DATE && !names_a_time(given.name)) return false;
  const Column column = as_times(given, is_month_first(given));
  std::size_t rises = 0;
  std::size_t falls = 0;
  for (std::size_t row = 1; row < column.size(); ++row) {
    rises += column.values[row] > column.values[row - 1];
    falls += column.values[row] < column.values[row - 1];
  }
  // Dates may start again now and then, as in one log after another.
  const std::size_t restarts = column.type == ColumnType::DATE ? (rises + falls) / 20 : 0;
  return rises + falls >= kFewestTimes && std::min(rises, falls) <= restarts;
}

std::vector<std::uint32_t> value_strata(const TargetValues& truth) {
  const std::size_t step = 1 + truth.rows / 10'000;
  std::vector<double> sample;
  for (std::size_t row = 0; row < truth.rows; row += step) sample.push_back(truth.row(row)[0]);
  std::ranges::sort(sample);
  std::vector<double> cuts;
  for (std::size_t i = 1; i < kValueStrata; ++i) {
    cuts.push_back(sample[i * sample.size() / kValueStrata]);
  }
  std::vector<std::uint32_t> strata(truth.rows);
  for (std::size_t row = 0; row < truth.rows; ++row) {
    strata[row] = std::ranges::lower_bound(cuts, truth.row(row)[0]) - cuts.begin();
  }
  return strata;
}

/// Each row's rarest label.
std::vector<std::uint32_t> label_strata(const TargetValues& truth) {
  std::vector<double> counts(truth.width + 1);
  for (std::size_t i = 0; i < truth.values.size(); ++i) counts[i % truth.width] += truth.values[i];
  counts.back() = HUGE_VAL;
  std::vector<std::uint32_t> strata(truth.rows, truth.width);
  for (std::size_t row = 0; row < truth.rows; ++row) {
    for (int j = 0; j < truth.width; ++j) {
      if (truth.row(row)[j] != 0 && counts[j] < counts[strata[row]]) strata[row] = j;
    }
  }
  return strata;
}

std::vector<std::uint32_t> shuffled(std::size_t count, Random random) {
  std::vector<std::uint32_t> order(count);
  Shuffle(static_cast<std::uint32_t>(count), random).fill(0, static_cast<int>(count), order.data());
  return order;
}

}  // namespace

bool is_month_first(const Column& column) {
  return std::ranges::any_of(column.categories, [](const std::string& text) {
    const DateReadings date = read_date(text);
    return date.month_first && !date.day_first;
  });
}

Column as_times(const Column& column, bool month_first) {
  if (column.type != ColumnType::CATEGORY) return column;
  Column times = Column::of_dates(column.name, {});
  std::vector<double> of_code{NAN};
  for (const std::string& text : column.categories) {
    const DateReadings date = read_date(text);
    const std::optional<double> number = parse_plain_number(text);
    if (number) times.type = ColumnType::NUMBER;
    of_code.push_back(
        (month_first ? date.month_first : date.day_first).value_or(number.value_or(NAN)));
  }
  for (const std::int32_t code : column.codes) times.values.push_back(of_code[code + 1]);
  return times;
}

bool names_a_time(std::string_view name) {
  const std::vector<std::string> words = words_of(name);
  return !words.empty() && words.size() <= 2 && std::ranges::any_of(words, [](const auto& word) {
    return is_one_of(word, {"time", "timestamp", "date", "datetime"});
  });
}

bool names_an_individual(std::string_view name) {
  const std::vector<std::string> words = words_of(name);
  if (words.empty()) return false;
  if (is_one_of(words.back(), {"id", "uuid", "guid"}) || words.front() == "id") return true;
  const bool bare = words.size() == 1 ||
                    (words.size() == 2 && is_one_of(words[1], {"no", "nr", "number", "name"}));
  std::string_view noun = words.front();
  if (noun.ends_with("id")) noun.remove_suffix(2);
  return bare &&
         is_one_of(noun, {"patient", "subject", "participant", "person", "user", "customer",
                          "client", "student", "household", "speaker", "animal", "machine",
                          "device", "serial", "session", "specimen", "donor", "engine", "account"});
}

SplitRule detect_split(const Table& table, std::span<const std::size_t> inputs,
                       std::span<const std::size_t> ignored) {
  for (const auto& candidates : {inputs, ignored}) {
    for (const std::size_t i : candidates) {
      if (is_repeating_id(table.columns[i])) return {SplitRule::GROUP, table.columns[i].name};
    }
  }
  for (const auto& candidates : {inputs, ignored}) {
    for (const std::size_t i : candidates) {
      if (runs_in_time_order(table.columns[i])) return {SplitRule::TIME, table.columns[i].name};
    }
  }
  return {};
}

std::optional<SplitRule> split_of(const TrainingRecord& record) {
  FitOptions given;
  for (const auto& [name, value] : record.options) {
    if (name == "split" && value != "random") set_option(given, name, value);
  }
  for (const auto& [column, why] : record.left_out) {
    if (why == kNamesTheGroups) return SplitRule{SplitRule::GROUP, column};
  }
  return given.split;
}

Splitter::Splitter(const SplitRule& rule, const Table& table, const TargetValues& truth, Task task)
    : kind_(rule.kind), keeps_lone_rows_(task == Task::CLASSIFY) {
  strata_ = task == Task::CLASSIFY
                ? std::vector<std::uint32_t>(truth.labels.begin(), truth.labels.end())
            : task == Task::REGRESS ? value_strata(truth)
                                    : label_strata(truth);
  for (std::size_t row = 0; row < truth.rows; ++row) has_weight_.push_back(truth.weight(row) > 0);
  if (kind_ == SplitRule::RANDOM) return;
  const Column& column = table.columns[table.index_of(rule.column)];
  if (kind_ == SplitRule::GROUP) {
    groups_ = number_groups(column);
    if (std::ranges::max(groups_) == 0) {
      throw Error("--split: column " + in_quotes(column.name) + " has only one group");
    }
    return;
  }
  times_ = as_times(column, is_month_first(column)).values;
  const std::vector<int> latest = times_.empty() ? std::vector<int>() : mark_latest(0.2);
  if (std::ranges::count(latest, 0) == 0) {
    throw Error("--split: column " + in_quotes(column.name) +
                " needs dates or numbers that differ");
  }
}

std::vector<Fold> Splitter::folds(int count, double share, Random random) const {
  const std::vector<int> fold_of = kind_ == SplitRule::TIME    ? mark_latest(share)
                                   : kind_ == SplitRule::GROUP ? deal_groups(count, share, random)
                                                               : deal_rows(count, share, random);
  std::vector<Fold> folds(std::ranges::max(fold_of) + 1);
  for (int k = 0; k < std::ssize(folds); ++k) {
    for (std::uint32_t row = 0; row < fold_of.size(); ++row) {
      (fold_of[row] == k ? folds[k].held_out : folds[k].train).push_back(row);
    }
  }
  // Both sides of a fold need some weight, or it has no loss to go by.
  const auto lacks_weight = [this](const std::vector<std::uint32_t>& rows) {
    return std::ranges::none_of(rows, [this](std::uint32_t row) { return has_weight_[row]; });
  };
  std::erase_if(folds, [&](const Fold& fold) {
    return lacks_weight(fold.train) || lacks_weight(fold.held_out);
  });
  if (folds.empty()) {
    folds.emplace_back().train.resize(fold_of.size());
    std::iota(folds[0].train.begin(), folds[0].train.end(), 0);
  }
  return folds;
}

std::vector<int> Splitter::deal_rows(int count, double share, Random random) const {
  std::vector<int> fold_of(strata_.size(), -1);
  if (strata_.size() < kFewestRowsToHoldOut) return fold_of;
  std::vector<std::vector<std::uint32_t>> by_stratum(std::ranges::max(strata_) + 1);
  for (const std::uint32_t row : shuffled(strata_.size(), random)) {
    by_stratum[strata_[row]].push_back(row);
  }
  std::size_t dealt = 0;
  const auto due = [share](std::size_t rows) {
    return std::lround(static_cast<double>(rows) * std::min(share, 0.5));
  };
  for (const auto& rows : by_stratum) {
    // A class's only row stays in training: held out, it could never be learnt.
    if (keeps_lone_rows_ && rows.size() == 1) continue;
    for (const std::uint32_t row : rows) {
      if (count > 1) {
        fold_of[row] = static_cast<int>(dealt % count);
      } else if (due(dealt + 1) > due(dealt)) {
        fold_of[row] = 0;
      }
      ++dealt;
    }
  }
  return fold_of;
}

std::vector<int> Splitter::deal_groups(int count, double share, Random random) const {
  const std::size_t groups = std::ranges::max(groups_) + 1;
  std::vector<std::size_t> sizes(groups);
  std::vector<std::uint32_t> stratum_of(groups);
  for (std::size_t row = 0; row < groups_.size(); ++row) {
    if (sizes[groups_[row]]++ == 0) stratum_of[groups_[row]] = strata_[row];
  }
  std::vector<std::uint32_t> order = shuffled(groups, random);
  std::ranges::stable_sort(order, {}, [&](std::uint32_t group) { return stratum_of[group]; });

  // A stratum's groups come in a run, and each goes to the emptiest pile, so the run is spread out.
  std::vector<std::size_t> piles(count > 1 ? count : std::max(2L, std::lround(1 / share)));
  std::vector<int> pile_of(groups);
  for (const std::uint32_t group : order) {
    const auto emptiest = std::ranges::min_element(piles);
    *emptiest += sizes[group];
    pile_of[group] = static_cast<int>(emptiest - piles.begin());
  }
  std::vector<int> fold_of;
  for (const std::uint32_t group : groups_) {
    fold_of.push_back(pile_of[group] < count ? pile_of[group] : -1);
  }
  return fold_of;
}

std::vector<int> Splitter::mark_latest(double share) const {
  std::vector<double> known = times_;
  std::erase_if(known, [](double time) { return std::isnan(time); });
  std::vector<int> fold_of(times_.size(), -1);
  if (known.empty()) return fold_of;
  const auto held =
      static_cast<std::ptrdiff_t>(std::ceil(share * static_cast<double>(known.size())));
  const auto cut = known.end() - std::clamp<std::ptrdiff_t>(held, 1, std::ssize(known));
  std::ranges::nth_element(known, cut);
  // Rows of one moment stay together, and the earliest moment is always learnt from.
  const double earliest = std::ranges::min(known);
  for (std::size_t row = 0; row < times_.size(); ++row) {
    if (times_[row] >= *cut && times_[row] > earliest) fold_of[row] = 0;
  }
  return fold_of;
}

}  // namespace moonlet
