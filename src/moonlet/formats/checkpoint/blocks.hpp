#pragma once

// Where each family of transformers keeps its feed-forward blocks.

#include <cstdint>
#include <string>
#include <vector>

#include "moonlet/formats/checkpoint/pretrained.hpp"
#include "moonlet/nn/feed_forward.hpp"

namespace moonlet {

/// The names of a block's modules, after its prefix.
struct BlockFamily {
  const char* name;
  const char* gate;  ///< Null for a plain block.
  const char* up;
  const char* down;
  const char* norm;
  bool
      prefix_is_layer;  ///< If not, the prefix is the MLP's, and the norm is that module's sibling.
  FeedForward::Norm norm_form;
  bool norm_after;
};

struct PretrainedBlock {
  const BlockFamily* family;
  std::string prefix;

  /// The start of a module's tensors' names, such as "h.0.mlp.c_fc.".
  std::string module(const char* name) const;
  std::string norm_module() const;
  /// Those of the gate if there is one, then up and down.
  std::vector<std::string> dense_modules() const;
};

struct BlockShape {
  int width;
  int hidden;
  bool has_bias;
  bool transposed;  ///< Weights are stored as [outputs][inputs].
};

/// In the order of their layers. It needs only the tensors' names.
std::vector<PretrainedBlock> find_blocks(const Pretrained& pretrained);

/// The block with this prefix, or the only one whose prefix ends so. Otherwise the error lists what
/// the checkpoint has.
PretrainedBlock find_block(const Pretrained& pretrained, std::string prefix);

/// Fails unless the block's tensors fit each other.
BlockShape shape_of(const Pretrained& pretrained, const PretrainedBlock& block);

}  // namespace moonlet
