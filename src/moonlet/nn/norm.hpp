#pragma once

#include "moonlet/kernels/norm.hpp"
#include "moonlet/nn/affine.hpp"

namespace moonlet {

/// Brings each row to mean 0 and variance 1, then scales and shifts each column.
class LayerNorm final : public Affine {
 public:
  enum Form : uint8_t {
    STANDARD,
    RMS,  ///< Only divides by the root mean square, and has no shift.
  };

  explicit LayerNorm(int width, Form form = STANDARD, float epsilon = 1e-5f);

  using Layer::backward;
  using Layer::forward;
  void forward(const ConstMatrix& in, const Matrix& out, Context& context) const override;
  void backward(const ConstMatrix& in, const ConstMatrix& out, const ConstMatrix& grad_out,
                const Matrix& grad_in, Context& context) override;
  const char* kind() const override { return form_ == RMS ? "rms_norm" : "layer_norm"; }
#if !MOONLET_PORTABLE
  Description describe() const override;
#endif

 private:
  kernels::RowNorm norm() const {
    return {scale_.data(), shift_.data(), epsilon_, form_ == STANDARD};
  }

  Form form_;
  float epsilon_;
};

/// Brings each column to mean 0 and variance 1, then scales and shifts it.
///
/// Training uses the batch's own moments, and each `backward` moves the running ones the share
/// `momentum` towards them. Prediction uses the running moments, as do a frozen layer and a batch
/// of one row, which has no variance.
class BatchNorm final : public Affine {
 public:
  explicit BatchNorm(int width, float epsilon = 1e-5f, float momentum = 0.1f);

  using Layer::backward;
  using Layer::forward;
  void forward(const ConstMatrix& in, const Matrix& out, Context& context) const override;
  void backward(const ConstMatrix& in, const ConstMatrix& out, const ConstMatrix& grad_out,
                const Matrix& grad_in, Context& context) override;
  size_t workspace_floats(const Pass& pass, int in_width) const override;
  bool splits_rows() const override { return scale_.frozen; }
  const char* kind() const override { return "batch_norm"; }
#if !MOONLET_PORTABLE
  Description describe() const override;
#endif

 private:
  bool uses_batch(int rows, const Context& context) const {
    return context.training() && rows > 1 && !scale_.frozen;
  }
  /// With no `batch_moments`, on the running ones.
  kernels::ColumnNorm norm(const ConstMatrix& batch_moments) const;
  void initialize_parameter(const Parameter& parameter, Random random) const override;

  Parameter mean_;
  Parameter variance_;
  float epsilon_;
  float momentum_;
};

}  // namespace moonlet
