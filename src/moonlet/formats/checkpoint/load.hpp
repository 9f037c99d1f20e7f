#pragma once

#include <memory>
#include <optional>
#include <string>

#include "moonlet/nn/feed_forward.hpp"

namespace moonlet {

struct BlockOptions {
  /// By default, the one in the config.json beside the checkpoint. It is never guessed. Giving
  /// it also states that the block is no more than its layers, which loads an untested model type.
  std::optional<ActType> activation = {};
  WeightType weights = WeightType::FLOAT32;
  bool norm = false;  ///< Also load the layer's norm, and put it where that family has it.
  bool residual = false;
  std::optional<float> epsilon = {};  ///< The norm's. By default, the one in config.json.
};

/// One feed-forward block of a GPT-2, BERT or Llama checkpoint. `path` is a .safetensors file, an
/// .index.json or their folder. Only that block's bytes are read, and the result needs no file.
std::unique_ptr<FeedForward> load_feed_forward(const std::string& path, const std::string& prefix,
                                               const BlockOptions& options = {});

/// Takes Hugging Face's names, such as "gelu_new", as well as ours.
ActType transformer_activation_named(const std::string& name);

}  // namespace moonlet
