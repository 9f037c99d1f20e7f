#pragma once

#include <string>

namespace moonlet {

/// A checkpoint's feed-forward blocks and their share of its parameters, from its headers alone.
std::string pretrained_summary_text(const std::string& path);
std::string pretrained_summary_json(const std::string& path);

}  // namespace moonlet
