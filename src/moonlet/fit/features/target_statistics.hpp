#pragma once

#include <functional>
#include <vector>

#include "moonlet/fit/features/folded_targets.hpp"

namespace moonlet {

/// A network learns this many levels well enough by itself.
inline constexpr int kFewLevels = 16;

/// What is known of the target for each level of a column, or of a pair of columns.
struct Statistic {
  /// From what is measured to a feature.
  struct Scaling {
    float lowest = 0, highest = 0;
    double mean = 0, scale = 1;
  };
  std::vector<int> columns;
  std::vector<std::uint32_t> first_rows;  ///< For each level, a row that has it.
  std::vector<float> values;              ///< As many as `unseen` has, for each level.
  std::vector<float> unseen;              ///< For any other level.
  std::vector<float> out_of_fold;         ///< And for each row.
  float penalty = 0;                      ///< On a level's effect.
  std::vector<Scaling> scalings = {};     ///< As many as `unseen` has.
};

struct StatisticColumn {
  int index;
  bool is_category;
  /// Gives each row's value. A gap is NaN, and a category without a name of its own is negative.
  std::function<std::vector<float>()> read;
};

/// Finds the categories of many levels, the pairs of categories and the numbers with spikes that
/// say something, out of fold, which the other columns do not. Each gets the logarithm of its
/// levels' counts, their smoothed mean targets and, for up to two outputs, their effects beside the
/// other columns, all scaled to a spread of about 1. They fill at most `most_features`, and the
/// time grows in proportion to that.
std::vector<Statistic> learn_statistics(const std::vector<StatisticColumn>& columns,
                                        const FoldedTargets& targets, int most_features,
                                        int threads);

/// The same for exactly these keys, in their order. Those of one column come first. `like` is
/// empty, or has a statistic for each key, whose penalty and scalings are kept.
std::vector<Statistic> relearn_statistics(const std::vector<StatisticColumn>& columns,
                                          const std::vector<std::vector<int>>& keys,
                                          std::span<const Statistic> like,
                                          const FoldedTargets& targets, int most_features,
                                          int threads);

}  // namespace moonlet
