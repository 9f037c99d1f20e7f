#pragma once

#include "moonlet/nn/batch_source.hpp"
#include "moonlet/nn/sequential.hpp"

namespace moonlet {

/// One unit for two classes, which starts from zero weights. `fit` uses Rosenblatt's rule; a
/// SIGMOID unit can also be given to `Trainer`, with `LossType::BINARY_CE`.
class Perceptron final : public Sequential {
 public:
  enum Output : uint8_t {
    STEP,     ///< 1 if the weighted sum is positive, and 0 otherwise.
    SIGMOID,  ///< The probability of class 1.
  };

  explicit Perceptron(int features, Output output = STEP);

  std::span<float> weights() { return parameters().first(in_width()); }
  float& bias() { return parameters().back(); }

  /// weights += rate × (label − output) × row. Returns whether the row was classed wrongly.
  bool update(std::span<const float> row, int label, float rate = 1);
  /// Updates on each row in turn, until an epoch has no mistake. Returns the last one's mistakes.
  int fit(const BatchSource& data, int epochs = 100, float rate = 1);

  using Layer::backward;
  using Layer::forward;
  void forward(const ConstMatrix& in, const Matrix& out, Context& context) const override;
  void backward(const ConstMatrix& in, const ConstMatrix& out, const ConstMatrix& grad_out,
                const Matrix& grad_in, Context& context) override;

 private:
  Output output_;
};

}  // namespace moonlet
