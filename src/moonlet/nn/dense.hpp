#pragma once

#include "moonlet/kernels/dense.hpp"
#include "moonlet/nn/layer.hpp"

namespace moonlet {

/// out = in × weights + bias.
class Dense final : public Layer {
 public:
  Dense(int in_features, int out_features, bool use_bias = true);

  int in_features() const { return weights_.rows(); }
  int out_features() const { return weights_.cols(); }
  /// [in_features][out_features], valid until a layer is added to the network.
  Matrix weights();
  /// One row, or empty.
  Matrix bias();

  using Layer::backward;
  using Layer::forward;
  void forward(const ConstMatrix& in, const Matrix& out, Context& context) const override;
  void backward(const ConstMatrix& in, const ConstMatrix& out, const ConstMatrix& grad_out,
                const Matrix& grad_in, Context& context) override;
  int in_width() const override { return in_features(); }
  int out_width(int /*in_width*/) const override { return out_features(); }
  bool splits_rows() const override { return true; }
  const char* kind() const override { return "dense"; }
  void print_detail(std::span<char> text) const override;
  Dense* as_dense() override { return this; }
#if !MOONLET_PORTABLE
  Description describe() const override { return describe_structure(); }
#endif

 private:
  friend class Sequential;

  kernels::DenseLayer descriptor(ActType activation) const {
    return {weights_.data(), bias_.data(), in_features(), out_features(), activation};
  }
  void forward_fused(const ConstMatrix& in, ActType activation, const Matrix& out,
                     const Matrix& slopes, Context& context) const;
  void backward_fused(const ConstMatrix& in, const ConstMatrix& delta, const Matrix& grad_in,
                      const kernels::Slopes& in_slopes, Context& context);
  void initialize_parameter(const Parameter& parameter, Random random) const override;

  Parameter weights_;
  Parameter bias_;
};

}  // namespace moonlet
