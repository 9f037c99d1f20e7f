#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "moonlet/base/random.hpp"
#include "moonlet/fit/splits/runs.hpp"
#include "moonlet/fit/splits/time_order.hpp"

namespace moonlet {

/// What the held-out rows stand for: later rows, rows of new groups, or else any new rows.
struct Split {
  std::optional<TimeColumns> time = {};
  /// Groups are named by a column, or are runs.
  std::optional<std::size_t> group_column = {};
  std::optional<Runs> runs = {};
  /// Whether only half of the groups are held out whole, and single rows of the others.
  bool scores_known_groups = false;
  /// If set, rows that are equal in these columns stay together. It is empty for an array.
  std::optional<std::vector<std::size_t>> copies = {};

  bool has_groups() const { return group_column || runs; }
  /// For each row, a number that its group shares in any chunk. A gap is a group of its own.
  std::vector<std::uint64_t> group_keys(const Chunk& chunk) const;
  /// The same for a row and its copies.
  std::vector<std::uint64_t> row_keys(const Chunk& chunk) const;
};

/// Where a row is held out.
struct Place {
  static constexpr std::int8_t kNever = -1;

  std::int8_t fold = kNever;
  bool with_whole_group = false;
};

/// Deals rows into folds. It deals the sample with care, so that each fold has its part of every
/// class or of the target's range, and can then place any other row from that row alone.
class HoldOut {
 public:
  /// Holds nothing out.
  HoldOut() = default;
  /// `folds` folds, or as many as the rows or groups allow; or one that holds out `fraction`. A
  /// split by time, or of rows on disk, has one. `targets` are the sample's.
  HoldOut(Split split, const Chunk& sample, const TargetValues& targets, int folds, double fraction,
          std::uint64_t seed);

  std::vector<Place> places(const Chunk& chunk) const;

 private:
  void deal_sample(const Chunk& sample, const TargetValues& targets, int folds);

  Split split_;
  double fraction_ = 0;
  std::uint64_t seed_ = 0;
  std::vector<Place> of_sample_;
  double first_time_ = HUGE_VAL;  ///< That is held out.
  /// The sample's groups, by their keys, and whether each is held out. Any other group goes with
  /// the next one.
  std::vector<std::pair<std::uint64_t, bool>> groups_;
};

/// The folds that `places` name, but for those in which one side has no weight. If there are none,
/// one that holds nothing out.
std::vector<Fold> make_folds(std::span<const Place> places, const TargetValues& targets);

}  // namespace moonlet
