#pragma once

#include <cstddef>

#include "moonlet/base/matrix.hpp"

namespace moonlet {

class Layer;

/// A named tensor of a layer, declared as its member: `Parameter gain_{this, "gain", 1, width};`.
/// The values live in the network's one arena.
class Parameter {
 public:
  enum Role : unsigned char {
    WEIGHT,
    STATISTIC,  ///< Saved with the model, but set by its layer and never by an optimiser.
    FUSED,      ///< Its layer hands the gradient to `Context::sink`, as `Dense` does.
  };

  /// A parameter with no rows is absent: it takes no memory and is not listed.
  Parameter(Layer* owner, const char* name, int rows, int cols, Role role = WEIGHT);
  Parameter(const Parameter&) = delete;
  Parameter& operator=(const Parameter&) = delete;

  const char* name() const { return name_; }
  int rows() const { return rows_; }
  int cols() const { return cols_; }
  size_t size() const { return static_cast<size_t>(rows_) * cols_; }
  Role role() const { return role_; }
  bool trainable() const { return !frozen && role_ != STATISTIC; }

  /// Set in `initialize`, `forward` and `backward`. Elsewhere, call `Layer::prepare` first.
  float* data() const { return data_; }
  Matrix values() const { return {data_, rows_, cols_}; }

  float rate_scale = 1;  ///< Multiplies the optimiser's learning rate.
  bool decays = true;    ///< Whether weight decay applies.
  bool frozen = false;

 private:
  friend class Layer;

  Role role_;
  int rows_;
  int cols_;
  const char* name_;
  float* data_ = nullptr;
  Parameter* next_ = nullptr;
};

}  // namespace moonlet
