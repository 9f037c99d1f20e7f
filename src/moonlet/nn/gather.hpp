#pragma once

#include <vector>

#include "moonlet/nn/layer.hpp"

namespace moonlet {

/// out[j] = in[columns[j]]. It gives each branch of a `Parallel` its own part of the input.
class Gather final : public Layer {
 public:
  /// Columns may repeat, in any order.
  Gather(int in_features, std::vector<int> columns);
  /// A run of columns, `repeats` times over.
  Gather(int in_features, Range columns, int repeats);

  std::span<const Range> runs() const { return runs_; }

  using Layer::backward;
  using Layer::forward;
  void forward(const ConstMatrix& in, const Matrix& out, Context& context) const override;
  void backward(const ConstMatrix& in, const ConstMatrix& out, const ConstMatrix& grad_out,
                const Matrix& grad_in, Context& context) override;
  int in_width() const override { return in_features_; }
  int out_width(int /*in_width*/) const override { return static_cast<int>(columns_.size()); }
  bool splits_rows() const override { return true; }
  const char* kind() const override { return "gather"; }
  void print_detail(std::span<char> text) const override;
#if !MOONLET_PORTABLE
  Description describe() const override;
#endif

 private:
  int in_features_;
  std::vector<int> columns_;
  std::vector<Range> runs_;  ///< The same columns, as runs that vectors can copy.
};

}  // namespace moonlet
