#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "moonlet/base/message.hpp"
#include "moonlet/model/model.hpp"

namespace moonlet {

struct TargetValues;

struct EvaluateOptions {
  std::optional<std::string> weight = {};  ///< A column of row weights.
  /// The rows that permutation importance samples, or 0 for none. Unset, it takes as many as a
  /// second or so allows, and none if the model is too wide for that.
  std::optional<std::size_t> importance_rows = {};
  int threads = 0;
};

/// The rows that permutation importance can sample in a second or so. If that is too few, it is the
/// fewest that will do, or 0 if even those would take `patience` times as long.
std::size_t affordable_importance_rows(const Model& model, double patience = 1);

struct Importance {
  std::string column;
  double increase = 0;  ///< In `Evaluation::importance_metric`, when the column is shuffled.
};

struct Evaluation {
  Scores scores;
  std::vector<Metric> baseline = {};  ///< Of the training rows' shares or means, if known.
  std::string importance_metric = {};
  std::vector<Importance> importance = {};  ///< The most important column first.
  Notes notes = {};
};

/// Scores a model on tables that hold its inputs and targets, a chunk at a time, in bounded memory.
class Evaluator {
 public:
  explicit Evaluator(const Model& model, EvaluateOptions options = {});
  ~Evaluator();

  /// Rows with no target are skipped and counted. A class that the model lacks counts as an error.
  /// `observe` sees each row that is scored, with its prediction.
  using Observer =
      std::function<void(const TargetValues&, std::size_t row, const double* prediction)>;
  void add(const Table& chunk, const Observer& observe = {});
  /// Throws if no row had a target.
  Evaluation finish() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

Evaluation evaluate(const Model& model, const Table& table, const EvaluateOptions& options = {});

}  // namespace moonlet
