#pragma once

#include "moonlet/kernels/dense.hpp"
#include "moonlet/nn/layer.hpp"

#if !MOONLET_PORTABLE
#include <functional>
#endif

namespace moonlet {

#if !MOONLET_PORTABLE
/// A matrix of weights that is read a piece at a time, so that it need not be in memory as floats.
struct WeightSource {
  /// Fills `to` with a part of one row, from value number `first` in row-major order.
  std::function<void(size_t first, std::span<float> to)> read;
  bool transposed = false;  ///< [outputs][inputs], as PyTorch's `Linear` has it.
};
#endif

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
#if !MOONLET_PORTABLE
  WeightType weight_type() const { return narrow_ ? narrow_->type() : WeightType::FLOAT32; }
  /// Replaces the weights. Before the network's first use, a narrow type never takes the memory of
  /// floats.
  void load_weights(const WeightSource& source, WeightType type = WeightType::FLOAT32);
#endif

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
  size_t workspace_floats(const Pass& pass, int in_width) const override;
  Description describe() const override;
#endif

 private:
  friend class Layer;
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

#if !MOONLET_PORTABLE
  const kernels::NarrowWeights* narrow_weights() const override { return narrow_.get(); }
  void convert_own_weights(WeightType type);
  void refuse_if_narrow(const char* action) const;
  void forward_narrow(const ConstMatrix& in, ActType activation, const Matrix& out,
                      Context& context) const;

  std::shared_ptr<const kernels::NarrowWeights> narrow_;  ///< If set, `weights_` is only a shape.
#endif
};

}  // namespace moonlet
