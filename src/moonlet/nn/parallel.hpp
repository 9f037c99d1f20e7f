#pragma once

#include <memory>

#include "moonlet/nn/layer.hpp"

namespace moonlet {

/// How `Parallel` joins its branches: side by side, or value by value.
enum class Merge : uint8_t { CONCAT, SUM, MEAN, PRODUCT };

inline constexpr const char* kMergeNames[] = {"concat", "sum", "mean", "product"};

/// Branches that each get the whole input. MEAN makes an ensemble, and PRODUCT a gate.
class Parallel final : public Layer {
 public:
  explicit Parallel(Merge merge = Merge::CONCAT) : merge_(merge) {}

  /// Takes ownership.
  Parallel& add(Layer* branch) { return add(std::unique_ptr<Layer>(branch)); }
  Parallel& add(std::unique_ptr<Layer> branch);
  Merge merge() const { return merge_; }

  using Layer::backward;
  using Layer::forward;
  void forward(const ConstMatrix& in, const Matrix& out, Context& context) const override;
  void backward(const ConstMatrix& in, const ConstMatrix& out, const ConstMatrix& grad_out,
                const Matrix& grad_in, Context& context) override;
  int in_width() const override;
  int out_width(int in_width) const override;
  size_t workspace_floats(const Pass& pass, int in_width) const override;
  bool splits_rows() const override { return children_split_rows(); }
  bool gives_probabilities() const override;
  const char* kind() const override { return "parallel"; }
  void print_detail(std::span<char> text) const override;
#if !MOONLET_PORTABLE
  Description describe() const override;
#endif

 private:
  /// The width of all the branches' outputs side by side.
  int total_width(int in_width) const;

  Merge merge_;
};

}  // namespace moonlet
