#pragma once

#include "moonlet/nn/layer.hpp"

namespace moonlet {

/// In training, zeroes a share of the values and scales up the rest. In prediction, changes
/// nothing. Which values go depends only on the seed, the step and their place in the batch.
class Dropout final : public Layer {
 public:
  explicit Dropout(float rate);

  float rate() const { return rate_; }

  using Layer::backward;
  using Layer::forward;
  void forward(const ConstMatrix& in, const Matrix& out, Context& context) const override;
  void backward(const ConstMatrix& in, const ConstMatrix& out, const ConstMatrix& grad_out,
                const Matrix& grad_in, Context& context) override;
  bool splits_rows() const override { return true; }
  const char* kind() const override { return "dropout"; }
  void print_detail(std::span<char> text) const override;
#if !MOONLET_PORTABLE
  Description describe() const override;
#endif

 private:
  float rate_;
};

}  // namespace moonlet
