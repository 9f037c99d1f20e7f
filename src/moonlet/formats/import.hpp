#pragma once

#include <optional>
#include <string>
#include <vector>

#include "moonlet/base/message.hpp"
#include "moonlet/model/model.hpp"

namespace moonlet {

/// What another library's file may not say. Whatever is given here wins over the file.
struct ImportOptions {
  /// If unset: what the network's last step or `classes` shows, and otherwise REGRESS, under which
  /// the model gives the network's outputs as they are.
  std::optional<Task> task = {};
  /// For a state dict: one for all hidden layers, or one for each place without weights.
  std::vector<ActType> activations = {};
  /// The inputs' names in order, which the targets' names may follow.
  std::vector<std::string> columns = {};
  std::vector<std::string> targets = {};
  std::vector<std::string> classes = {};  ///< In the order of the outputs.
};

struct Imported {
  Model model;
  Notes notes = {};  ///< What was assumed: one line each, safe to print.
};

/// Reads the format that the extension of `path` names: ".onnx" or ".safetensors".
Imported import_model(const std::string& path, const ImportOptions& options = {});

}  // namespace moonlet
