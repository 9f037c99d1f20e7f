#pragma once

#include <memory>
#include <optional>

#include "moonlet/nn/layer.hpp"

namespace moonlet {

/// What `forward(Tensor)` leaves for `backward(Tensor)`.
struct Layer::Tape {
  Buffer gradients;
  Buffer workspace;
  Tensor in;
  Tensor out;
  std::optional<Context> context;
  uint32_t passes = 0;
};

/// The state that only the outermost layer of a network has.
struct Layer::Root {
  Buffer arena;
  std::unique_ptr<Tape> tape;
  // Kept because asking the layers would double the time of a small prediction.
  size_t one_row_floats = 0;
  int in_width = 0;
  int out_width = 0;
};

}  // namespace moonlet
