#pragma once

#include <cstdint>

#include "moonlet/base/matrix.hpp"

namespace moonlet {

enum class LossType : uint8_t {
  CROSS_ENTROPY,  ///< On logits: it contains the softmax.
  BINARY_CE,      ///< On logits: it contains the sigmoid.
  MSE,
  MAE,
  HUBER,
  QUANTILE,
  POISSON,  ///< On logarithms of rates: it contains the exponential.
};

/// The names in files and options, in the order of `LossType`.
inline constexpr const char* kLossNames[] = {"cross_entropy", "binary_ce", "mse",    "mae",
                                             "huber",         "quantile",  "poisson"};

constexpr const char* name_of(LossType type) { return kLossNames[static_cast<int>(type)]; }

struct LossOptions {
  LossType type = LossType::CROSS_ENTROPY;
  float label_smoothing = 0;  ///< For both cross-entropies.
  float huber_delta = 1;
  float quantile = 0.5f;
};

/// What a batch's rows should give: class labels or values, and how much each row counts.
struct Targets {
  const void* labels = nullptr;  ///< Non-negative integers of `label_bytes` each.
  const float* values = nullptr;
  const float* row_weights = nullptr;
  const float* class_weights = nullptr;
  const uint32_t* picks = nullptr;  ///< If set, row r of the batch is row `picks[r]` of the arrays.
  size_t first_row = 0;             ///< Otherwise it is row `first_row + r`.
  int width = 0;                    ///< Values in a row, or classes.
  uint8_t label_bytes = 0;

  size_t position(int r) const { return picks ? picks[r] : first_row + r; }

  int label(int r) const {
    const char* bytes = static_cast<const char*>(labels) + position(r) * label_bytes;
    const auto read = [bytes](auto value) {
      __builtin_memcpy(&value, bytes, sizeof value);
      return static_cast<int>(value);
    };
    if (label_bytes == 4) return read(uint32_t{});
    if (label_bytes == 8) return read(uint64_t{});
    return label_bytes == 1 ? read(uint8_t{}) : read(uint16_t{});
  }
  const float* row(int r) const { return values + position(r) * width; }
  float weight(int r) const {
    return (row_weights ? row_weights[position(r)] : 1.0f) *
           (class_weights ? class_weights[label(r)] : 1.0f);
  }

  /// The targets from row `first` of the batch on.
  Targets from_row(int first) const {
    Targets rest = *this;
    rest.first_row += first;
    if (picks) rest.picks += first;
    return rest;
  }
};

namespace kernels {

/// Returns the weighted sum of the rows' losses. A row's loss is the mean over its outputs, except
/// in CROSS_ENTROPY. Unless it is empty, `gradient` gets `scale` times the sum's gradient.
/// A label stands for a one-hot row or, where there is one output, for its own value.
float loss(const LossOptions& options, const ConstMatrix& outputs, const Targets& targets,
           float scale, const Matrix& gradient);

}  // namespace kernels
}  // namespace moonlet
