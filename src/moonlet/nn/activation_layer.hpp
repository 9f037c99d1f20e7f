#pragma once

#include "moonlet/nn/layer.hpp"

namespace moonlet {

class ActivationLayer final : public Layer {
 public:
  explicit ActivationLayer(ActType type) : type_(type) {}

  ActType type() const { return type_; }

  using Layer::backward;
  using Layer::forward;
  void forward(const ConstMatrix& in, const Matrix& out, Context& context) const override;
  void backward(const ConstMatrix& in, const ConstMatrix& out, const ConstMatrix& grad_out,
                const Matrix& grad_in, Context& context) override;
  int out_width(int in_width) const override;
  size_t workspace_floats(const Pass& pass, int in_width) const override;
  bool splits_rows() const override { return true; }
  const char* kind() const override { return "activation"; }
  void print_detail(std::span<char> text) const override;
  bool gives_probabilities() const override {
    return type_ == ActType::SOFTMAX || type_ == ActType::SIGMOID;
  }
  const ActivationLayer* as_activation() const override { return this; }
#if !MOONLET_PORTABLE
  Description describe() const override;
#endif

 private:
  ActType type_;
};

}  // namespace moonlet
