#pragma once

#include <memory>
#include <vector>

#include "moonlet/formats/foreign/preprocessing.hpp"
#include "moonlet/nn/layer.hpp"

namespace moonlet::foreign {

/// The layers that lead from the encoder to the step `output`.
std::unique_ptr<Layer> layers_of(const Trace& trace, int output, const Preprocessing& start);

/// A step, or the merging of branches that all start from the same values.
struct Block {
  Step step;
  std::vector<std::vector<Block>> branches = {};
};

/// Adds a step that takes `in_width` values to a chain, folding scales, shifts and picks of columns
/// into their neighbours.
void append_folded(std::vector<Block>& chain, Step step, int in_width);

}  // namespace moonlet::foreign
