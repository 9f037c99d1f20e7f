#pragma once

#include <string>
#include <string_view>

namespace moonlet {

/// A file that appears whole at `commit`, or not at all. Until then the bytes go to a temporary
/// file beside it. A device, a pipe or an open descriptor such as /dev/stdout is written directly.
class AtomicFile {
 public:
  /// Throws if the file cannot be written, so that making one is also the check for that.
  explicit AtomicFile(std::string path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes);
  void commit();

  /// What a signal handler should remove; empty if there is nothing.
  const std::string& temporary_path() const { return temporary_; }

 private:
  [[noreturn]] void fail_with(int error) const;

  std::string path_;
  std::string destination_;
  std::string temporary_;
  int descriptor_ = -1;
};

}  // namespace moonlet
