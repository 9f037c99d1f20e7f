#pragma once

#include <memory>

#include "moonlet/kernels/arithmetic.hpp"
#include "moonlet/moonlet.hpp"

// Layers as a user would write them, and short ways to build networks.
namespace moonlet::test {

/// Multiplies each column by a learnt number.
class Gain : public Layer {
 public:
  explicit Gain(int width, bool splits = false) : gain_(this, "gain", 1, width), splits_(splits) {}

  void forward(const ConstMatrix& in, const Matrix& out, Context& /*context*/) const override {
    for (int r = 0; r < in.rows(); ++r) {
      for (int c = 0; c < in.cols(); ++c) out.at(r, c) = in.at(r, c) * (1 + gain_.data()[c]);
    }
  }
  void backward(const ConstMatrix& in, const ConstMatrix& /*out*/, const ConstMatrix& grad_out,
                const Matrix& grad_in, Context& context) override {
    const Matrix grad_gain = context.gradient(gain_);
    for (int r = 0; r < in.rows(); ++r) {
      for (int c = 0; c < in.cols(); ++c) {
        grad_gain.at(0, c) += grad_out.at(r, c) * in.at(r, c);
        grad_in.at(r, c) = grad_out.at(r, c) * (1 + gain_.data()[c]);
      }
    }
  }
  bool splits_rows() const override { return splits_; }

 private:
  Parameter gain_;
  bool splits_;
};

/// Runs one layer twice, so that its gradient is the sum of two.
class Twice : public Layer {
 public:
  explicit Twice(Layer* body, bool splits = false)
      : body_(adopt(std::unique_ptr<Layer>(body))), splits_(splits) {}

  void forward(const ConstMatrix& in, const Matrix& out, Context& context) const override {
    if (!context.training()) {
      const Matrix middle = context.scratch(in.rows(), in.cols());
      body_.forward(in, middle, context);
      return body_.forward(middle, out, context);
    }
    const Matrix middle = context.keep(this, in.rows(), in.cols());
    body_.forward(in, middle, context);
    body_.forward(middle, out, context);
  }
  void backward(const ConstMatrix& in, const ConstMatrix& out, const ConstMatrix& grad_out,
                const Matrix& grad_in, Context& context) override {
    const Matrix middle = context.recall(this, in.rows(), in.cols());
    const Matrix grad_middle = context.scratch(in.rows(), in.cols());
    body_.backward(middle, out, grad_out, grad_middle, context);
    body_.backward(in, middle, grad_middle, grad_in, context);
  }
  size_t workspace_floats(const Pass& pass, int width) const override {
    return 2 * (Context::keep_floats(pass.rows, width) + body_.workspace_floats(pass, width));
  }
  bool splits_rows() const override { return splits_; }

 private:
  Layer& body_;
  bool splits_;
};

/// A `Sequential` that adds its input to its output.
class Skip : public Sequential {
 public:
  void forward(const ConstMatrix& in, const Matrix& out, Context& context) const override {
    Sequential::forward(in, out, context);
    kernels::add(out, in, out);
  }
  void backward(const ConstMatrix& in, const ConstMatrix& out, const ConstMatrix& grad_out,
                const Matrix& grad_in, Context& context) override {
    Sequential::backward(in, out, grad_out, grad_in, context);
    kernels::add(grad_in, grad_out, grad_in);
  }
};

inline Layer* act(ActType type) { return new ActivationLayer(type); }

template <class Container = Sequential>
Container* chain(std::initializer_list<Layer*> layers) {
  auto* container = new Container;
  for (Layer* layer : layers) container->add(layer);
  return container;
}

inline Layer* branches(Merge merge, std::initializer_list<Layer*> layers) {
  auto* parallel = new Parallel(merge);
  for (Layer* layer : layers) parallel->add(layer);
  return parallel;
}

template <class Container = Sequential>
std::unique_ptr<Container> network(std::initializer_list<Layer*> layers) {
  return std::unique_ptr<Container>(chain<Container>(layers));
}

/// Every container, inside one another: 4 inputs and 3 logits.
inline std::unique_ptr<Sequential> nested_network() {
  Layer* gate =
      branches(Merge::PRODUCT, {chain({new Dense(6, 5), act(ActType::SILU)}), new Dense(6, 5)});
  return network(
      {branches(Merge::CONCAT, {act(ActType::TANH), new Dense(4, 2, false)}),
       new Residual(chain({gate, new Dense(5, 6)})), act(ActType::GELU),
       branches(Merge::MEAN, {new Dense(6, 3), new MLP({6, 7, 3}, ActType::RELU, false)})});
}

}  // namespace moonlet::test
