#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "moonlet/base/message.hpp"

namespace moonlet {

class Ranks;

/// Throws "WHAT would take 80 GB, but this machine has 16 GB. REMEDY" before the memory is taken.
void require_memory(double bytes, const std::string& what, const Message& remedy);

/// The resident memory that one process may take to train. What the program itself does not need
/// is its room, of which each stage takes a part. Nothing here is measured, so that the same bound
/// always gives the same model.
class MemoryBound {
 public:
  /// Without `given`, three quarters of the usable memory, divided between a machine's ranks.
  /// Every rank must call it, and all get the smallest bound.
  explicit MemoryBound(std::optional<std::size_t> given = {}, Ranks* ranks = nullptr);

  std::size_t bytes() const { return bytes_; }
  /// As `--memory` takes it.
  std::string text() const;
  /// A fraction of the room, in bytes.
  std::size_t budget(double part) const;
  /// `wanted`, or fewer if their buffers would not fit.
  int threads(int wanted) const;

  /// Throws unless `bytes` fit that part of the room, and names the least bound at which they
  /// would.
  void require(double bytes, double part, const std::string& what, const Message& remedy) const;

 private:
  std::size_t bytes_;
  std::size_t program_bytes_;
  bool is_given_ = false;
};

/// Hands freed memory back to the system, so that the next stage's does not add to it.
void release_free_memory();

/// "12 bytes", "3.4 MB".
std::string size_text(double bytes);

}  // namespace moonlet
