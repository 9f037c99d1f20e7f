#include "moonlet/nn/perceptron.hpp"

#include <algorithm>

#include "moonlet/base/error.hpp"
#include "moonlet/kernels/arithmetic.hpp"
#include "moonlet/nn/activation_layer.hpp"
#include "moonlet/nn/dense.hpp"

namespace moonlet {

Perceptron::Perceptron(int features, Output output) : output_(output) {
  add(new Dense(features, 1));
  if (output == SIGMOID) add(new ActivationLayer(ActType::SIGMOID));
  std::fill_n(parameters().data(), arena_floats(), 0.0f);
}

void Perceptron::forward(const ConstMatrix& in, const Matrix& out, Context& context) const {
  Sequential::forward(in, out, context);
  for (int r = 0; output_ == STEP && r < out.rows(); ++r) out.at(r, 0) = out.at(r, 0) > 0 ? 1 : 0;
}

void Perceptron::backward(const ConstMatrix& in, const ConstMatrix& out,
                          const ConstMatrix& grad_out, const Matrix& grad_in, Context& context) {
  if (output_ == STEP) fail("a step has no gradient. Call Perceptron::fit, or use a SIGMOID unit.");
  Sequential::backward(in, out, grad_out, grad_in, context);
}

bool Perceptron::update(std::span<const float> row, int label, float rate) {
  if (label != 0 && label != 1) fail("Perceptron: the label is %d, but must be 0 or 1.", label);
  if (!kernels::all_finite(row)) {
    fail("Perceptron: a feature is NaN or infinite. Fill in the value, or leave out the row.");
  }
  float output = 0;
  predict(row, std::span(&output, 1));
  const float change = rate * (static_cast<float>(label) - output);
  const std::span<float> values = weights();
  for (size_t i = 0; i < values.size(); ++i) values[i] += change * row[i];
  bias() += change;
  return (output > 0.5f) != (label == 1);
}

int Perceptron::fit(const BatchSource& data, int epochs, float rate) {
  if (!data.has_labels()) fail("Perceptron: fit needs class labels, 0 or 1.");
  check_in_width(data.features());
  int mistakes = 0;
  for (int epoch = 0; epoch < epochs; ++epoch) {
    mistakes = 0;
    for (size_t position = 0; position < data.rows(); ++position) {
      uint32_t pick = 0;
      const Batch one = data.batch(position, 1, nullptr, &pick);
      mistakes += update(std::span(one.inputs.row(0), one.inputs.cols()), one.targets.label(0),
                         rate * one.targets.weight(0));
    }
    if (mistakes == 0) break;
  }
  return mistakes;
}

}  // namespace moonlet
