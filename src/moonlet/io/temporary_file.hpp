#pragma once

#include <cstddef>
#include <deque>
#include <span>
#include <string>
#include <string_view>

#include "moonlet/base/error.hpp"

namespace moonlet {

/// The fault is the temporary folder's, and not the data's.
class TemporaryFileError : public Error {
 public:
  using Error::Error;
};

/// TMPDIR. Without it /tmp, or /var/tmp where /tmp is memory.
std::string temporary_folder();
/// Whether files in `folder` take memory, as on a tmpfs.
bool is_memory_folder(const std::string& folder);

/// Bytes in a file that has no name, so that it vanishes however the process ends. It is never
/// mapped, since mapped pages count as resident. Many threads may read one.
class TemporaryFile {
 public:
  /// No file is made until there are more than `most_in_memory` bytes.
  explicit TemporaryFile(std::size_t most_in_memory = 0) : most_in_memory_(most_in_memory) {}
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile();

  std::size_t size() const { return size_; }
  void move_to_disk();

  void write(std::size_t offset, std::string_view bytes);
  void append(std::string_view bytes) { write(size_, bytes); }
  void truncate(std::size_t size);

  void read(std::size_t offset, std::span<char> out) const;
  /// Has the system fetch bytes from the disk, without waiting for them.
  void prefetch(std::size_t offset, std::size_t count) const;

 private:
  [[noreturn]] void fail_with(int error) const;

  std::size_t most_in_memory_;
  std::deque<char> held_;  ///< Unlike a vector, it never holds its bytes twice in order to grow.
  std::string folder_;
  int descriptor_ = -1;
  std::size_t size_ = 0;
};

}  // namespace moonlet
