#include "moonlet/train/loss.hpp"

#include "moonlet/base/error.hpp"

namespace moonlet {
namespace {

float mean_loss(LossType type, const Tensor& outputs, const Dataset& targets,
                const Matrix& gradient) {
  if (targets.rows() != static_cast<size_t>(outputs.rows()) || outputs.rows() == 0) {
    fail("the loss is given %d rows of outputs and %d of targets. Give as many of each.",
         outputs.rows(), static_cast<int>(targets.rows()));
  }
  const StandardLoss loss({.type = type});
  if (const ActType own = loss.contained_activation();
      own != ActType::LINEAR && own == outputs.activation()) {
    fail("this loss contains the %s, but the network has applied it already. %s", name_of(own),
         own == ActType::SOFTMAX ? "Give it what forward returns, not what predict does."
                                 : "Leave out that last layer, or use Trainer, which skips it.");
  }
  loss.check(outputs.cols(), targets);
  const float scale = 1 / (static_cast<float>(outputs.rows()) * targets.mean_weight());
  return loss.evaluate(outputs.view(), targets.all().targets, scale, gradient) * scale;
}

Dataset as_targets(const Tensor& values) {
  return {values.data(), values.data(), values.rows(), values.cols(), values.cols()};
}

}  // namespace

StandardLoss::StandardLoss(const LossOptions& options) : options_(options) {
  if (!(options.label_smoothing >= 0 && options.label_smoothing < 1)) {
    fail("label_smoothing must be at least 0 and less than 1.");
  }
  if (!(options.quantile > 0 && options.quantile < 1)) fail("quantile must lie between 0 and 1.");
  if (!(options.huber_delta > 0)) fail("huber_delta must be above 0.");
}

ActType StandardLoss::contained_activation() const {
  switch (options_.type) {
    case LossType::CROSS_ENTROPY:
      return ActType::SOFTMAX;
    case LossType::BINARY_CE:
      return ActType::SIGMOID;
    case LossType::POISSON:
      return ActType::EXP;
    default:
      return ActType::LINEAR;
  }
}

void StandardLoss::check(int outputs, const BatchSource& data) const {
  if (options_.type == LossType::CROSS_ENTROPY && outputs == 1) {
    fail("cross-entropy over one output is always 0. Use BINARY_CE, or give each class an output.");
  }
  const bool one_for_two_classes = data.has_labels() && outputs == 1 && data.outputs() == 2;
  if (outputs != data.outputs() && !one_for_two_classes) {
    fail("the network has %d outputs, but the data has %d %s. Make the last layer that wide.",
         outputs, data.outputs(), data.has_labels() ? "classes" : "targets");
  }
}

float loss_forward(LossType type, const Tensor& outputs, const Dataset& targets) {
  return mean_loss(type, outputs, targets, {});
}

Tensor loss_backward(LossType type, const Tensor& outputs, const Dataset& targets) {
  Tensor gradient(outputs.rows(), outputs.cols());
  mean_loss(type, outputs, targets, gradient.view());
  return gradient;
}

float loss_forward(LossType type, const Tensor& outputs, const Tensor& targets) {
  return loss_forward(type, outputs, as_targets(targets));
}

Tensor loss_backward(LossType type, const Tensor& outputs, const Tensor& targets) {
  return loss_backward(type, outputs, as_targets(targets));
}

}  // namespace moonlet
