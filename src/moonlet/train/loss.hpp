#pragma once

#include <concepts>
#include <iterator>
#include <span>

#include "moonlet/kernels/activation.hpp"
#include "moonlet/kernels/loss.hpp"
#include "moonlet/nn/dataset.hpp"
#include "moonlet/nn/scoring.hpp"
#include "moonlet/nn/tensor.hpp"

namespace moonlet {

/// What training lowers. For a loss of your own, subclass it and override `evaluate`.
class Loss : public RowLoss {
 public:
  /// The activation that the loss applies itself. Training skips it at the end of a network.
  virtual ActType contained_activation() const { return ActType::LINEAR; }
  /// Fails if a network with this many outputs cannot learn the data under this loss.
  virtual void check(int /*outputs*/, const BatchSource& /*data*/) const {}
};

class StandardLoss final : public Loss {
 public:
  explicit StandardLoss(const LossOptions& options);

  float evaluate(const ConstMatrix& outputs, const Targets& targets, float scale,
                 const Matrix& gradient) const override {
    return kernels::loss(options_, outputs, targets, scale, gradient);
  }
  ActType contained_activation() const override;
  void check(int outputs, const BatchSource& data) const override;

 private:
  LossOptions options_;
};

// For training loops of your own: the mean loss over the rows, and its gradient.

float loss_forward(LossType type, const Tensor& outputs, const Dataset& targets);
Tensor loss_backward(LossType type, const Tensor& outputs, const Dataset& targets);
float loss_forward(LossType type, const Tensor& outputs, const Tensor& targets);
Tensor loss_backward(LossType type, const Tensor& outputs, const Tensor& targets);

/// `labels` is a pointer to integers, or a container of them, with one for each row of `logits`.
template <class Labels>
Dataset labelled_rows(const Tensor& logits, const Labels& labels) {
  if constexpr (std::is_pointer_v<Labels>) {
    return {logits.data(), labels, logits.rows(), logits.cols(), logits.cols()};
  } else {
    return {logits.data(), std::data(labels), static_cast<int>(std::size(labels)), logits.cols(),
            logits.cols()};
  }
}

template <class Labels>
float cross_entropy_forward(const Tensor& logits, const Labels& labels) {
  return loss_forward(LossType::CROSS_ENTROPY, logits, labelled_rows(logits, labels));
}

template <class Labels>
Tensor cross_entropy_backward(const Tensor& logits, const Labels& labels) {
  return loss_backward(LossType::CROSS_ENTROPY, logits, labelled_rows(logits, labels));
}

}  // namespace moonlet
