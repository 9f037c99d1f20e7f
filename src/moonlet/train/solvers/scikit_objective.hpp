#pragma once

// What scikit-learn's MLP lowers and reports, in terms of our losses.

#include <vector>

#include "moonlet/nn/dataset.hpp"
#include "moonlet/nn/layer.hpp"

namespace moonlet {

/// The sum of the weights of a batch's rows.
double total_weight(const Batch& batch);

/// scikit-learn's loss of a row is `factor()` times ours, plus a constant for POISSON.
class ScikitLoss {
 public:
  ScikitLoss(LossType type, const Dataset& data);

  double factor() const { return factor_; }
  /// The weighted sum of the constants of a batch of the data.
  double constants(const Batch& batch) const;
  /// The mean loss as it is shown: a squared error is averaged over the outputs, though the
  /// gradient is that of their sum.
  double shown(double mean_loss) const { return mean_loss / shown_divisor_; }

 private:
  double factor_ = 1;
  double shown_divisor_ = 1;
  std::vector<float> constants_;  ///< By a row's position in the arrays.
};

/// Half the sum of the squares of the parameters that decay.
double half_squared_weights(const Layer& network);

/// The weighted accuracy of a classifier, where every label of a row must be right, or the mean R²
/// of a regressor's outputs. The network gives what the loss takes.
double scikit_score(const Layer& network, LossType loss, const Dataset& data, int threads);

/// Rows in an order that depends only on their contents, with repeats merged into weights and
/// weightless rows dropped. A sum over all of them then rounds alike however they were given.
class CanonicalRows {
 public:
  explicit CanonicalRows(const Dataset& data);
  CanonicalRows(const CanonicalRows&) = delete;
  CanonicalRows& operator=(const CanonicalRows&) = delete;
  ~CanonicalRows() = default;

  const Dataset& data() const { return data_; }

 private:
  std::vector<float> weights_;
  Dataset data_;
};

}  // namespace moonlet
