#include "moonlet/nn/dataset.hpp"

#include <algorithm>
#include <cmath>

#include "moonlet/base/error.hpp"
#include "moonlet/nn/scoring.hpp"
#include "moonlet/nn/sparse_input.hpp"

namespace moonlet {
namespace {

void check_weights(std::span<const float> weights, size_t needed, const char* item) {
  if (weights.size() != needed) {
    fail("Dataset: there are %lu weights, but one for each %s makes %lu.",
         static_cast<unsigned long>(weights.size()), item, static_cast<unsigned long>(needed));
  }
  for (size_t i = 0; i < needed; ++i) {
    if (std::isfinite(weights[i]) && weights[i] >= 0) continue;
    fail("Dataset: the weight of %s %lu is negative or not finite. Use 0 to leave it out.", item,
         static_cast<unsigned long>(i));
  }
}

}  // namespace

Dataset::Dataset(const float* inputs, const Targets& targets, int rows, int features)
    : inputs_(inputs, rows, features), targets_(targets) {
  if (rows < 0 || features < 1 || targets.width < 1) {
    fail("Dataset: %d rows, %d features and %d outputs is no shape. Give positive sizes.", rows,
         features, targets.width);
  }
  if (rows > 0 && (!inputs || !(targets.labels || targets.values))) {
    fail("Dataset: the inputs or the targets are a null pointer.");
  }
}

#if !MOONLET_PORTABLE
namespace {
/// Stands in for the dense inputs while the shape and the targets are checked.
constexpr float kNoInputs = 0;
}  // namespace

Dataset::Dataset(const SparseMatrix& inputs, const int32_t* labels, int classes)
    : Dataset(&kNoInputs, labels, inputs.rows, inputs.cols, classes) {
  use_sparse(inputs);
}

Dataset::Dataset(const SparseMatrix& inputs, const float* targets, int outputs)
    : Dataset(&kNoInputs, targets, inputs.rows, inputs.cols, outputs) {
  use_sparse(inputs);
}

void Dataset::use_sparse(const SparseMatrix& inputs) {
  if (inputs.picks) fail("Dataset: give the whole sparse matrix, and choose rows with subset.");
  check_structure(inputs);
  sparse_ = inputs;
  inputs_ = {nullptr, inputs.rows, inputs.cols};
}
#endif

void Dataset::fail_label(int row, long label) const {
  fail("Dataset: row %d has the label %ld, but %d classes are numbered 0 to %d.", row, label,
       outputs(), outputs() - 1);
}

void Dataset::set_row_weights(std::span<const float> weights) {
  check_weights(weights, inputs_.rows(), "row");
  targets_.row_weights = weights.data();
}

void Dataset::set_class_weights(std::span<const float> weights) {
  if (!has_labels()) fail("Dataset: class weights need class labels. Use row weights.");
  check_weights(weights, outputs(), "class");
  targets_.class_weights = weights.data();
}

float Dataset::mean_weight() const {
  if (!targets_.row_weights && !targets_.class_weights) return 1;
  const Batch whole = all();
  Total total = 0;
  for (int r = 0; r < whole.rows(); ++r) total += whole.targets.weight(r);
  if (total == 0) fail("Dataset: every row has the weight 0. Give some a positive weight.");
  return static_cast<float>(total / static_cast<Total>(whole.rows()));
}

Batch Dataset::batch(size_t first, int count, const Shuffle* order, uint32_t* picks) const {
  Batch whole = {inputs_, targets_};
#if !MOONLET_PORTABLE
  if (is_sparse()) whole.sparse = &sparse_;
#endif
  if (order) {
    order->fill(static_cast<uint32_t>(first), count, picks);
    for (int i = 0; is_subset_ && i < count; ++i) picks[i] = subset_[picks[i]];
    whole.targets.picks = picks;
  } else if (is_subset_) {
    whole.targets.picks = subset_.data() + first;
  } else {
    return whole.slice(static_cast<int>(first), count);
  }
  whole.inputs = {inputs_.data(), count, features(), inputs_.stride(), whole.targets.picks};
  return whole;
}

Dataset Dataset::subset(std::span<const uint32_t> picked) const {
  Dataset part;
  part.inputs_ = inputs_;
  part.targets_ = targets_;
#if !MOONLET_PORTABLE
  part.sparse_ = sparse_;
#endif
  part.is_subset_ = true;
  part.subset_.reserve(picked.size());
  for (const uint32_t row : picked) {
    if (row >= rows()) {
      fail("Dataset: there is no row %lu among %lu.", static_cast<unsigned long>(row),
           static_cast<unsigned long>(rows()));
    }
    part.subset_.push_back(is_subset_ ? subset_[row] : row);
  }
  return part;
}

void Dataset::split(float test_ratio, Dataset& train, Dataset& test, uint64_t seed) const {
  if (!(test_ratio >= 0 && test_ratio < 1)) {
    fail("Dataset: test_ratio is a share of the rows. Give at least 0 and less than 1.");
  }
  const Batch whole = all();
  const auto class_of = [&](uint32_t row) {
    return has_labels() ? whole.targets.label(static_cast<int>(row)) : 0;
  };
  std::vector<uint32_t> quotas(has_labels() ? outputs() : 1);
  for (uint32_t row = 0; row < rows(); ++row) ++quotas[class_of(row)];
  // Rounding the running total, and not each class, keeps the overall share too.
  uint32_t seen = 0;
  uint32_t held_out = 0;
  for (uint32_t& quota : quotas) {
    if (quota == 0) continue;
    seen += quota;
    const auto wanted = static_cast<uint32_t>(std::lround(static_cast<Total>(seen) * test_ratio));
    quota = std::min(wanted - held_out, quota - 1);
    held_out += quota;
  }

  std::vector<uint32_t> order(rows());
  const Shuffle shuffle(static_cast<uint32_t>(rows()), Random(seed));
  for (uint32_t position = 0, test_rows = 0, train_rows = 0; position < rows(); ++position) {
    const uint32_t row = shuffle(position);
    uint32_t& quota = quotas[class_of(row)];
    order[quota > 0 ? test_rows++ : held_out + train_rows++] = row;
    quota -= quota > 0;
  }
  Dataset test_part = subset(std::span(order).first(held_out));  // `train` may be this data set.
  train = subset(std::span(order).subspan(held_out));
  test = std::move(test_part);
}

}  // namespace moonlet
