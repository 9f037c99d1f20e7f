#pragma once

#include <concepts>
#include <span>
#include <vector>

#include "moonlet/nn/batch_source.hpp"

namespace moonlet {

/// A view of row-major inputs and their targets. Nothing is copied, so the arrays must outlive it.
class Dataset final : public BatchSource {
 public:
  Dataset() = default;

  /// For classification. Fails, naming the row, unless each label is in 0 … classes-1.
  template <std::integral Label>
  Dataset(const float* inputs, const Label* labels, int rows, int features, int classes)
      : Dataset(inputs, Targets{.labels = labels, .width = classes, .label_bytes = sizeof(Label)},
                rows, features) {
    for (int row = 0; row < rows; ++row) {
      if (static_cast<uint64_t>(labels[row]) >= static_cast<uint64_t>(classes)) {
        fail_label(row, static_cast<long>(labels[row]));
      }
    }
  }

  /// For regression, multilabel targets (0 or 1 each) and soft labels.
  Dataset(const float* inputs, const float* targets, int rows, int features, int outputs)
      : Dataset(inputs, Targets{.values = targets, .width = outputs}, rows, features) {}

#if !MOONLET_PORTABLE
  // Sparse inputs, for a network that starts with a `Dense`. They are never made dense.
  Dataset(const SparseMatrix& inputs, const int32_t* labels, int classes);
  Dataset(const SparseMatrix& inputs, const float* targets, int outputs);
  bool is_sparse() const override { return sparse_.starts != nullptr; }
#endif

  /// Deals the rows out at random, keeping each class's share. A class always keeps a training row.
  void split(float test_ratio, Dataset& train, Dataset& test, uint64_t seed = 0) const;
  /// A view of the given rows of this one, in that order.
  Dataset subset(std::span<const uint32_t> rows) const;

  /// One weight for each row of the original arrays. Like them, it is not copied.
  void set_row_weights(std::span<const float> weights);
  /// One weight for each class, not copied.
  void set_class_weights(std::span<const float> weights);

  size_t rows() const override { return is_subset_ ? subset_.size() : inputs_.rows(); }
  /// The rows of the original arrays, of which a subset may have fewer.
  size_t stored_rows() const { return inputs_.rows(); }
  int features() const override { return inputs_.cols(); }
  int outputs() const override { return targets_.width; }
  bool has_labels() const override { return targets_.labels != nullptr; }
  float mean_weight() const override;
  Batch batch(size_t first, int count, const Shuffle* order, uint32_t* picks) const override;
  /// Every row, in the stored order.
  Batch all() const { return batch(0, static_cast<int>(rows()), nullptr, nullptr); }

 private:
  Dataset(const float* inputs, const Targets& targets, int rows, int features);
  [[noreturn]] void fail_label(int row, long label) const;

  ConstMatrix inputs_;
  Targets targets_;
  std::vector<uint32_t> subset_;
  bool is_subset_ = false;
#if !MOONLET_PORTABLE
  void use_sparse(const SparseMatrix& inputs);
  SparseMatrix sparse_;
#endif
};

}  // namespace moonlet
