#pragma once

// What a report needs from the rows besides their scores, gathered in the same pass.

#include <array>
#include <string>
#include <vector>

#include "moonlet/assess/evaluator.hpp"
#include "moonlet/base/random_sample.hpp"

namespace moonlet::report {

/// Of a regressor's targets, only the first so many get charts.
inline constexpr int kMostTargets = 24;

struct SampledRow {
  std::vector<double> raw;
  int label = -1;                         ///< For CLASSIFY.
  std::vector<double> truth, prediction;  ///< For REGRESS.
};

/// Weighted sums over the probabilities that lie in one tenth of the range.
struct CalibrationBin {
  std::size_t count = 0;
  double weight = 0, stated = 0, came_true = 0;
};

struct Coverage {
  double level = 0;
  double error_size = 0;
  double covered = 0, width = 0;  ///< Weighted sums.
};

struct WorstRow {
  double loss = 0;
  std::size_t row = 0;  ///< In its chunk.
  std::string target, truth, prediction, detail;
  std::string place = {};
  std::vector<std::string> cells = {};
};

class Observations {
 public:
  /// The model must outlive it.
  explicit Observations(const Model& model);

  /// Gives the chunk to `evaluator`, and watches its predictions.
  void add(const Table& chunk, Evaluator& evaluator);

  /// In random order.
  std::vector<const SampledRow*> sample() const;
  /// Of the positive class of two, the likeliest class of more, or every label.
  const std::array<CalibrationBin, 10>& calibration() const { return calibration_; }
  /// For each charted target, the levels that the model has intervals for.
  const std::vector<std::vector<Coverage>>& coverage() const { return coverage_; }
  /// The worst first.
  const std::vector<WorstRow>& worst() const { return worst_; }
  double weight() const { return weight_; }

 private:
  struct Scored;
  void keep_in_sample(const Scored& scored, const TableEncoder& inputs);
  void add_probability(double probability, bool came_true, double weight);
  void add_class(const Scored& scored);
  void add_labels(const Scored& scored);
  void add_values(const Scored& scored);
  bool is_among_worst(double loss) const;
  void add_worst(WorstRow row);

  const Model& model_;
  const Decoder& decoder_;
  RandomSample<SampledRow> sample_;
  std::array<CalibrationBin, 10> calibration_;
  std::vector<std::vector<Coverage>> coverage_;
  std::vector<WorstRow> worst_;
  double weight_ = 0;
};

}  // namespace moonlet::report
