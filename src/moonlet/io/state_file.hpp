#pragma once

// A state's bytes, then their CRC-32.

#include <filesystem>
#include <string>

#include "moonlet/train/run_state.hpp"

namespace moonlet {

/// Leaves the old file or the new one, whatever happens.
void write_state(const std::filesystem::path& file, const Serialize& list);
/// Returns false, with nothing overwritten, if the file is damaged.
[[nodiscard]] bool read_state(const std::filesystem::path& file, const Serialize& list);
/// A short text that tells states apart.
std::string fingerprint(const Serialize& list);

}  // namespace moonlet
