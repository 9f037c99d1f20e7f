#pragma once

#include <vector>

#include "moonlet/nn/layer.hpp"
#include "moonlet/nn/sequential.hpp"

namespace moonlet {

/// Gives each number x several learned features cos(frequency × x + phase), from which a network
/// learns sharp changes far sooner than from x alone. The numbers should have a spread of about 1.
/// Output k × columns + j is feature k of column j.
///
/// It is a `Gather`, an `Affine` and a cosine, and is saved as those.
class NumberEmbedding final : public Sequential {
 public:
  /// Frequencies start with a standard deviation of `frequency_spread`, in radians.
  NumberEmbedding(int columns, int features_per_column, float frequency_spread = 1);

#if !MOONLET_PORTABLE
  Description describe() const override { return describe_structure(); }
#endif
};

/// Replaces each input, the number of a category, with a learned vector. Anything but a whole
/// number below its column's count of categories gives zeros.
class CategoryEmbedding final : public Layer {
 public:
  /// `categories` has a count for each column. Vectors start with a deviation of `spread`.
  CategoryEmbedding(std::vector<int> categories, int features_per_column, float spread = 1);

  using Layer::backward;
  using Layer::forward;
  void forward(const ConstMatrix& in, const Matrix& out, Context& context) const override;
  void backward(const ConstMatrix& in, const ConstMatrix& out, const ConstMatrix& grad_out,
                const Matrix& grad_in, Context& context) override;
  int in_width() const override { return static_cast<int>(categories_.size()); }
  int out_width(int /*in_width*/) const override { return in_width() * vectors_.cols(); }
  bool splits_rows() const override { return true; }
  const char* kind() const override { return "category_embedding"; }
  void print_detail(std::span<char> text) const override;
#if !MOONLET_PORTABLE
  Description describe() const override;
#endif

 private:
  /// Calls `visit(row, first output, row of vectors_ or -1)` for each input.
  template <class Visit>
  void for_each_cell(const ConstMatrix& in, const Visit& visit) const;
  void initialize_parameter(const Parameter& parameter, Random random) const override;

  std::vector<int> categories_;
  Parameter vectors_;  ///< The first column's categories, then the second's, and so on.
  float spread_;
};

}  // namespace moonlet
