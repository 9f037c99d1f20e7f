#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "moonlet/fit/splits/fold.hpp"
#include "moonlet/model/model.hpp"
#include "moonlet/tasks/targets.hpp"

namespace moonlet {

/// Whether a column of this name tells individuals apart, such as patients or machines.
bool names_an_individual(std::string_view name);
bool names_a_time(std::string_view name);

/// Whether some text in `column` is a date only if its month comes first.
bool is_month_first(const Column& column);
/// An ignored column is read as text, so that no cell of it can be an error.
Column as_times(const Column& column, bool month_first);

/// The rule that keeps a score honest on this table: by group if an id-like column repeats, by time
/// if the rows run in time order, and otherwise at random. Ignored columns count too.
SplitRule detect_split(const Table& table, std::span<const std::size_t> inputs,
                       std::span<const std::size_t> ignored);

/// Why a column that `detect_split` chose is left out. Models hold this text.
inline constexpr const char* kNamesTheGroups = "it names the groups";

/// A model's split by group, or by a time that its user named. Further training should keep it.
std::optional<SplitRule> split_of(const TrainingRecord& record);

/// Deals rows into folds. Random and group folds keep each class's share, or the target's spread.
class Splitter {
 public:
  Splitter(const SplitRule& rule, const Table& table, const TargetValues& truth, Task task);

  /// From now on, rows with the same number, from 0, are held out together.
  void keep_together(std::vector<std::uint32_t> groups) {
    kind_ = SplitRule::GROUP;
    groups_ = std::move(groups);
  }

  /// `count` folds, or as many as the rows or groups allow; or one that holds out `share`.
  std::vector<Fold> folds(int count, double share, Random random) const;

 private:
  /// Each gives the fold that holds out each row, or -1.
  std::vector<int> deal_rows(int count, double share, Random random) const;
  std::vector<int> deal_groups(int count, double share, Random random) const;
  std::vector<int> mark_latest(double share) const;

  SplitRule::Kind kind_;
  bool keeps_lone_rows_;
  std::vector<bool> has_weight_;
  std::vector<std::uint32_t> strata_;
  std::vector<std::uint32_t> groups_;
  std::vector<double> times_;
};

}  // namespace moonlet
