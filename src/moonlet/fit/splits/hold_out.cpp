#include "moonlet/fit/splits/hold_out.hpp"

#include "moonlet/kernels/shuffle.hpp"

namespace moonlet {
namespace {

constexpr std::size_t kFewestRowsToHoldOut = 5;
constexpr std::size_t kValueStrata = 10;
/// A score on a few groups says little, however many rows they have. To reach so many, a single
/// fold may grow up to the fraction.
constexpr double kGroupsToScore = 100;
constexpr double kLargestFractionOfGroups = 0.1;

/// Each row's class, or the decile of its first target. Of labels, which have two values, that is
/// the rarest that it has.
RowList strata_of(const TargetValues& targets) {
  if (!targets.labels.empty()) return {targets.labels.begin(), targets.labels.end()};
  RowList strata(targets.rows, targets.width);
  if (std::ranges::all_of(targets.values, [](double y) { return y == 0 || y == 1; })) {
    std::vector<double> counts(targets.width + 1);
    for (std::size_t i = 0; i < targets.values.size(); ++i)
      counts[i % targets.width] += targets.values[i];
    counts.back() = HUGE_VAL;
    for (std::size_t row = 0; row < targets.rows; ++row) {
      for (int j = 0; j < targets.width; ++j) {
        if (targets.row(row)[j] != 0 && counts[j] < counts[strata[row]]) strata[row] = j;
      }
    }
    return strata;
  }
  std::vector<double> some;
  for (std::size_t row = 0; row < targets.rows; row += 1 + targets.rows / 10'000)
    some.push_back(targets.row(row)[0]);
  std::ranges::sort(some);
  std::vector<double> cuts;
  for (std::size_t i = 1; i < kValueStrata; ++i)
    cuts.push_back(some[i * some.size() / kValueStrata]);
  for (std::size_t row = 0; row < targets.rows; ++row) {
    strata[row] = std::ranges::lower_bound(cuts, targets.row(row)[0]) - cuts.begin();
  }
  return strata;
}

/// Sets of rows that go into a fold together: groups, or rows with their copies.
struct Units {
  RowList of_row;  ///< Numbered from 0, in order of appearance.
  RowList sizes;
  RowList first_rows;

  explicit Units(RowList numbers) : of_row(std::move(numbers)) {
    for (std::uint32_t row = 0; row < of_row.size(); ++row) {
      if (of_row[row] == sizes.size()) first_rows.push_back(row);
      sizes.resize(first_rows.size());
      ++sizes[of_row[row]];
    }
  }

  /// The units by the stratum of their first row, and within one at random.
  RowList shuffled(const RowList& strata, Random random) const {
    RowList order(sizes.size());
    Shuffle(static_cast<std::uint32_t>(order.size()), random)
        .fill(0, static_cast<int>(order.size()), order.data());
    std::vector<RowList> by_stratum(std::ranges::max(strata) + 1);
    for (const std::uint32_t unit : order) by_stratum[strata[first_rows[unit]]].push_back(unit);
    auto next = order.begin();
    for (const RowList& units : by_stratum) next = std::ranges::copy(units, next).out;
    return order;
  }

  /// The fold of each unit. Those in `order` are dealt in turn, so any run of them is spread out.
  std::vector<std::int8_t> deal(const RowList& order, int folds, double fraction) const {
    std::vector<std::int8_t> fold_of(sizes.size(), Place::kNever);
    std::vector<double> held(folds);
    // A unit's own size has no say in whether it is held out, or the small ones would be.
    const double mean_size = static_cast<double>(of_row.size()) / static_cast<double>(sizes.size());
    double dealt = 0;
    for (const std::uint32_t unit : order) {
      const auto emptiest = std::ranges::min_element(held);
      const bool is_due = *emptiest + mean_size / 2 <= fraction * (dealt + mean_size);
      const bool is_last_chance = unit == order.back() && *emptiest == 0;
      dealt += sizes[unit];
      if (folds == 1 && !is_due && !is_last_chance) continue;
      *emptiest += sizes[unit];
      fold_of[unit] = static_cast<std::int8_t>(emptiest - held.begin());
    }
    return fold_of;
  }
};

/// The time from which about `fraction` of the rows are held out. Rows of one moment stay together,
/// and are learnt from if they are the earliest, or reach back over half of the rows.
double first_held_time(std::vector<double> times, double fraction) {
  std::erase_if(times, [](double time) { return std::isnan(time); });
  if (times.empty()) return HUGE_VAL;
  std::ranges::sort(times);
  const auto held =
      static_cast<std::ptrdiff_t>(std::ceil(fraction * static_cast<double>(times.size())));
  const auto [first, end] = std::equal_range(times.begin(), times.end(), *(times.end() - held));
  if (first - times.begin() < std::ssize(times) / 2 && end != times.end()) return *end;
  return first != times.begin() ? *first : HUGE_VAL;
}

}  // namespace

std::vector<std::uint64_t> Split::group_keys(const Chunk& chunk) const {
  std::vector<std::uint64_t> keys =
      runs ? runs->number(chunk) : hash_cells(chunk.examples, std::array{*group_column});
  for (std::size_t row = 0; row < keys.size(); ++row) {
    const bool is_alone = group_column && chunk.examples.table.columns[*group_column].is_gap(row);
    keys[row] = mix_bits(is_alone ? chunk.position(row) : keys[row]);
  }
  return keys;
}

std::vector<std::uint64_t> Split::row_keys(const Chunk& chunk) const {
  return copies ? hash_cells(chunk.examples, *copies) : chunk.positions;
}

HoldOut::HoldOut(Split split, const Chunk& sample, const TargetValues& targets, int folds,
                 double fraction, std::uint64_t seed)
    : split_(std::move(split)), fraction_(std::min(fraction, 0.5)), seed_(seed) {
  if (!split_.time) {
    deal_sample(sample, targets, folds);
    return;
  }
  const Table& table = sample.examples.table;
  first_time_ = first_held_time(split_.time->times(table), fraction_);
  if (first_time_ < HUGE_VAL) return;
  throw Error(option("split") + ": column " +
              in_quotes(table.columns[split_.time->parts[0].column].name) +
              " needs dates or numbers that differ");
}

void HoldOut::deal_sample(const Chunk& sample, const TargetValues& targets, int folds) {
  const bool is_whole = sample.is_whole_table();
  const Random random = Random(seed_).stream(0x5711);
  RowList strata = strata_of(targets);
  const Units rows(split_.copies ? number_keys(split_.row_keys(sample)) : first_rows(targets.rows));
  std::vector<Place> places(targets.rows);

  if (split_.has_groups()) {
    const std::vector<std::uint64_t> keys = split_.group_keys(sample);
    const Units groups(number_keys(keys));
    if (groups.sizes.size() < 2 && split_.group_column) {
      throw Error(option("split") + ": column " +
                  in_quotes(sample.examples.table.columns[*split_.group_column].name) +
                  " has only one group");
    }
    const double enough = kGroupsToScore / static_cast<double>(groups.sizes.size());
    fraction_ = std::max(fraction_, std::min(enough, kLargestFractionOfGroups));
    RowList whole;
    bool takes_turn = false;
    for (const std::uint32_t group : groups.shuffled(strata, random.stream(1))) {
      // A group that is one row, or its copies, is new whenever that is held out.
      const bool is_one =
          is_whole && groups.sizes[group] == rows.sizes[rows.of_row[groups.first_rows[group]]];
      if (!is_one) takes_turn = !takes_turn;
      if (is_one || takes_turn || !split_.scores_known_groups) whole.push_back(group);
    }
    const std::vector<std::int8_t> fold_of = groups.deal(whole, folds, fraction_);
    for (const std::uint32_t group : whole)
      places[groups.first_rows[group]].with_whole_group = true;
    for (std::size_t row = 0; row < places.size(); ++row) {
      const std::uint32_t group = groups.of_row[row];
      places[row] = {fold_of[group], places[groups.first_rows[group]].with_whole_group};
    }
    for (std::size_t group = 0; !is_whole && group < fold_of.size(); ++group) {
      groups_.emplace_back(keys[groups.first_rows[group]], fold_of[group] == 0);
    }
    std::ranges::sort(groups_);
    strata = groups.of_row;  // So that a fold learns from some rows of each other group.
  }
  if (!is_whole) return;

  RowList order = rows.shuffled(strata, random);
  RowList class_sizes(targets.width);
  for (const std::int32_t label : targets.labels) ++class_sizes[label];
  std::erase_if(order, [&](std::uint32_t unit) {
    const std::uint32_t row = rows.first_rows[unit];
    // A class's only row stays in training: held out, it could never be learnt.
    const bool is_lone =
        !targets.labels.empty() && class_sizes[targets.labels[row]] == rows.sizes[unit];
    return places[row].with_whole_group || is_lone || places.size() < kFewestRowsToHoldOut;
  });
  const std::vector<std::int8_t> fold_of = rows.deal(order, folds, fraction_);
  for (std::size_t row = 0; row < places.size(); ++row) {
    if (!places[row].with_whole_group) places[row].fold = fold_of[rows.of_row[row]];
  }
  of_sample_ = std::move(places);
}

std::vector<Place> HoldOut::places(const Chunk& chunk) const {
  if (!of_sample_.empty()) return of_sample_;
  std::vector<Place> places(chunk.rows());
  if (split_.time) {
    const std::vector<double> times = split_.time->times(chunk.examples.table);
    for (std::size_t row = 0; row < places.size(); ++row) {
      if (times[row] >= first_time_) places[row].fold = 0;
    }
    return places;
  }
  const double by_row = !split_.has_groups()         ? fraction_
                        : split_.scores_known_groups ? fraction_ / 2
                                                     : 0;
  const std::vector<std::uint64_t> row_keys = split_.row_keys(chunk);
  for (std::size_t row = 0; row < row_keys.size(); ++row) {
    if (unit_hash(row_keys[row], ~seed_) >= 1 - by_row) places[row].fold = 0;
  }
  if (!split_.has_groups()) return places;
  const std::vector<std::uint64_t> keys = split_.group_keys(chunk);
  for (std::size_t row = 0; row < keys.size(); ++row) {
    const auto next =
        std::lower_bound(groups_.begin(), groups_.end() - 1, std::pair(keys[row], false));
    if (next->second) places[row] = {0, true};
  }
  return places;
}

std::vector<Fold> make_folds(std::span<const Place> places, const TargetValues& targets) {
  std::vector<Fold> folds(std::ranges::max(places, {}, &Place::fold).fold + 1);
  for (int k = 0; k < std::ssize(folds); ++k) {
    for (std::uint32_t row = 0; row < places.size(); ++row) {
      (places[row].fold == k ? folds[k].held_out : folds[k].train).push_back(row);
    }
  }
  const auto lacks_weight = [&](const RowList& rows) {
    return std::ranges::none_of(rows, [&](std::uint32_t row) { return targets.weight(row) > 0; });
  };
  std::erase_if(folds, [&](const Fold& fold) {
    return lacks_weight(fold.train) || lacks_weight(fold.held_out);
  });
  if (folds.empty()) folds.push_back({first_rows(places.size()), {}});
  return folds;
}

}  // namespace moonlet
