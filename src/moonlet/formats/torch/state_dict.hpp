#pragma once

// The state dict of an nn.Sequential, in a safetensors file.

#include <string_view>

#include "moonlet/formats/export.hpp"
#include "moonlet/formats/import.hpp"

namespace moonlet::torch {

// Our files' metadata has what a state dict lacks. The first two follow a module's number.
inline constexpr const char* kActivationKey = ".activation";
inline constexpr const char* kEpsilonKey = ".eps";
/// "raw" if the scaling of the columns is inside the first layer, and otherwise "encoded".
inline constexpr const char* kInputsKey = "inputs";

/// Throws unless the network is one chain of modules that PyTorch has.
Exported write_state_dict(const Model& model);

Imported read_state_dict(std::string_view bytes, const ImportOptions& options);

}  // namespace moonlet::torch
