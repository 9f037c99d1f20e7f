#pragma once

#include <limits>

#include "moonlet/nn/batch_source.hpp"
#include "moonlet/nn/layer.hpp"

namespace moonlet {

struct Score {
  float loss = 0;
  float accuracy = std::numeric_limits<float>::quiet_NaN();  ///< Where the rows have labels.
};

/// The part of a `Loss` that scoring needs.
class RowLoss {
 public:
  virtual ~RowLoss() = default;

  /// Returns the sum over the rows of `targets.weight(row)` times the row's loss. Unless it is
  /// empty, `gradient` gets `scale` times the gradient of that sum. Threads may call it at once.
  virtual float evaluate(const ConstMatrix& outputs, const Targets& targets, float scale,
                         const Matrix& gradient) const = 0;
};

/// Runs the network over all the rows, without its last activation if that is `skipped`.
Score score_rows(const Layer& network, const BatchSource& data, const Layer* skipped, int threads,
                 const RowLoss* loss);

}  // namespace moonlet
