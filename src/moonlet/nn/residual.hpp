#pragma once

#include <memory>

#include "moonlet/nn/layer.hpp"

namespace moonlet {

/// out = in + body(in).
class Residual final : public Layer {
 public:
  /// Takes ownership.
  explicit Residual(Layer* body) : Residual(std::unique_ptr<Layer>(body)) {}
  explicit Residual(std::unique_ptr<Layer> body) { adopt(std::move(body)); }

  using Layer::backward;
  using Layer::forward;
  void forward(const ConstMatrix& in, const Matrix& out, Context& context) const override;
  void backward(const ConstMatrix& in, const ConstMatrix& out, const ConstMatrix& grad_out,
                const Matrix& grad_in, Context& context) override;
  int in_width() const override { return first_child()->in_width(); }
  int out_width(int in_width) const override;
  size_t workspace_floats(const Pass& pass, int in_width) const override;
  bool splits_rows() const override { return children_split_rows(); }
  const char* kind() const override { return "residual"; }
#if !MOONLET_PORTABLE
  Description describe() const override { return describe_structure(); }
#endif
};

}  // namespace moonlet
