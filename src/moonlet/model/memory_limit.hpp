#pragma once

#include <string>

namespace moonlet {

/// Throws "WHAT would take 80 GB, but this machine has 16 GB. REMEDY" before the memory is taken.
void require_memory(double bytes, const std::string& what, const std::string& remedy);

/// "12 bytes", "3.4 MB".
std::string size_text(double bytes);

}  // namespace moonlet
