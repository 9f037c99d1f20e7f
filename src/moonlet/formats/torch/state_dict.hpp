#pragma once

// The state dict of an nn.Sequential, in a safetensors file.

#include <string_view>

#include "moonlet/formats/export.hpp"
#include "moonlet/formats/import.hpp"

namespace moonlet::torch {

// Our files' metadata has what a state dict lacks. The first two follow a module's number.
inline constexpr const char* kActivationKey = ".activation";
inline constexpr const char* kEpsilonKey = ".eps";
/// What the network's first layer takes: "raw" columns, "encoded" features, or features that are
/// "bounded": divided by their limits, or by `kWidestBound` if that is less.
inline constexpr const char* kInputsKey = "inputs";
inline constexpr float kWidestBound = 1e15f;
/// The numbers of the network's first module and of the one after its last. The modules outside
/// them hold the bounds on inputs and outputs.
inline constexpr const char* kNetworkKey = "network";

/// Throws unless the network is one chain of modules that PyTorch has.
Exported write_state_dict(const Model& model);

Imported read_state_dict(std::string_view bytes, const ImportOptions& options);

}  // namespace moonlet::torch
