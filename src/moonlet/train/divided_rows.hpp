#pragma once

#include "moonlet/nn/batch_source.hpp"
#include "moonlet/train/ranks.hpp"

#if !MOONLET_PORTABLE
namespace moonlet {

/// The rows of all ranks as one source, of whose batches each rank gets its own part. Parts are in
/// proportion to the ranks' rows, so every batch is a fair sample however the rows were dealt.
class DividedRows final : public BatchSource {
 public:
  /// Every rank must call this. `own` may be null, or have no rows.
  DividedRows(Ranks& ranks, const BatchSource* own);

  size_t rows() const override { return starts_.back(); }
  int features() const override { return shape_.features; }
  int outputs() const override { return shape_.outputs; }
  bool has_labels() const override { return shape_.has_labels != 0; }
  float mean_weight() const override { return mean_weight_; }
  bool is_sparse() const override { return own_ && own_->is_sparse(); }
  /// It may have no rows.
  Batch batch(size_t first, int count, const Shuffle* order, uint32_t* picks) const override;

  /// Null if this rank has no rows.
  const BatchSource* own() const { return own_; }
  /// The largest part of any batch of `count` rows.
  int most_own_rows(int count) const;
  /// The rows of the whole latest batch, and how many of them come before this rank's.
  int latest_rows() const { return latest_rows_; }
  int latest_offset() const { return latest_offset_; }

 private:
  struct Shape {
    int features = 0;
    int outputs = 0;
    int has_labels = 0;

    bool operator==(const Shape&) const = default;
  };
  /// Of an epoch's first rows, how many are lower ranks' and how many are this one's.
  struct Dealt {
    size_t lower = 0;
    size_t own = 0;
  };

  template <class Visit>
  void for_each_halving(const Visit& visit) const;
  Dealt deal(size_t position) const;

  const BatchSource* own_;
  int rank_;
  std::vector<size_t> starts_ = {0};  ///< The rows of all the ranks before each.
  Shape shape_;
  float mean_weight_ = 1;
  mutable int latest_rows_ = 0;
  mutable int latest_offset_ = 0;
};

}  // namespace moonlet
#endif
