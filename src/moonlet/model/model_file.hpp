#pragma once

// The parts of the model file that other formats carry in their metadata.

#include <string>
#include <string_view>

#include "moonlet/model/model.hpp"

namespace moonlet {

/// All of a model but its network.
struct Ends {
  Encoder encoder;
  Decoder decoder;
};

inline constexpr const char* kEndsKey = "moonlet";

/// An object with the "columns" and the "decoder" of docs/model-format.md.
std::string ends_json(const Model& model);
Ends parse_ends(std::string_view text);

}  // namespace moonlet
