#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>
#include "moonlet/base/message.hpp"

namespace moonlet {

inline constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();

struct Metric {
  std::string name;          ///< Such as "accuracy", "log_loss" or "rmse".
  double value = kUnknown;   ///< NaN where the rows do not define it.
  double spread = kUnknown;  ///< The standard deviation over the folds of a cross-validation.
};

/// The log loss of giving the truth this probability. It is capped, so that it stays finite.
double log_loss(double probability);

/// The value of the metric of this name, or NaN.
double find_metric(const std::vector<Metric>& metrics, std::string_view name);

struct RocPoint {
  float false_share = 0;  ///< Of the rows that do not belong, those at or above a threshold.
  float true_share = 0;
};

/// The scores of one class, label or target.
struct PartScores {
  std::string name;
  std::size_t rows = 0;
  std::vector<Metric> metrics = {};
  std::vector<RocPoint> roc = {};  ///< Thinned for drawing. A model's file does not keep it.
};

struct ConfusionCell {
  int truth = 0;
  int predicted = 0;
  std::size_t rows = 0;
};

struct Scores {
  std::size_t rows = 0;
  std::vector<Metric> metrics = {};  ///< The one that matters most comes first.
  std::vector<PartScores> parts = {};
  std::vector<ConfusionCell> confusion = {};  ///< The cells that are not 0, row by row.

  double operator[](std::string_view name) const { return find_metric(metrics, name); }
};

struct CurvePoint {
  double epoch = 0;
  double loss = kUnknown;
  double held_out_loss = kUnknown;
};

/// How a model came to be. It holds no time or thread count, so that a seed decides a file's bytes.
struct TrainingRecord {
  std::string preset = {};  ///< Empty for a model that was not trained here.
  std::string method = {};  ///< What the recipe did, in one line.
  std::vector<std::pair<std::string, std::string>> options = {};
  std::size_t rows = 0;

  std::string scored_on = {};  ///< Which rows the scores come from.
  /// The split by group, or by a time that the user named, as its option takes it. Or empty.
  std::string split = {};
  Scores scores = {};                 ///< Where rows come in groups, of the rows of new groups.
  Scores scores_known_groups = {};    ///< Of held-out rows whose groups were learnt from, if any.
  std::vector<Metric> baseline = {};  ///< Of ignoring the inputs, on the same rows.
  std::vector<Metric> linear = {};    ///< Of a linear model; empty if none was tried.
  std::vector<CurvePoint> curve = {};

  struct LeftOut {
    std::string column, why;
  };
  std::vector<LeftOut> left_out = {};
  Notes notes = {};  ///< Decisions and warnings, one line each, safe to print.
  /// The least hashes of the rows that target statistics or vocabularies were learnt from, in
  /// rising order. They tell further training whether it has those rows again.
  std::vector<std::uint32_t> row_sketch = {};
};

}  // namespace moonlet
