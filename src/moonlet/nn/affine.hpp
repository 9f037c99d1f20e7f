#pragma once

#include "moonlet/nn/layer.hpp"

namespace moonlet {

/// out = in × scale + shift, with one scale and one shift for each column. It starts as identity.
class Affine : public Layer {
 public:
  explicit Affine(int width, bool use_shift = true);

  /// One row each, valid until a layer is added to the network. The shift may be empty.
  Matrix scale();
  Matrix shift();

  using Layer::backward;
  using Layer::forward;
  void forward(const ConstMatrix& in, const Matrix& out, Context& context) const override;
  void backward(const ConstMatrix& in, const ConstMatrix& out, const ConstMatrix& grad_out,
                const Matrix& grad_in, Context& context) override;
  int in_width() const override { return scale_.cols(); }
  bool splits_rows() const override { return true; }
  const char* kind() const override { return "affine"; }
  void print_detail(std::span<char> text) const override;
#if !MOONLET_PORTABLE
  Description describe() const override { return describe_structure(); }
#endif

 protected:
  void initialize_parameter(const Parameter& parameter, Random random) const override;

  Parameter scale_;
  Parameter shift_;
};

}  // namespace moonlet
