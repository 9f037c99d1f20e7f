#pragma once

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

namespace moonlet::test {

/// A temporary file with the given bytes, whose path ends with `name`.
class ScratchFile {
 public:
  explicit ScratchFile(std::string_view bytes, const std::string& name = "t.csv")
      : path_(std::filesystem::temp_directory_path() /
              ("moonlet-" + std::to_string(::getpid()) + "-" + name)) {
    std::ofstream(path_, std::ios::binary) << bytes;
  }
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile() { ::unlink(path_.c_str()); }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace moonlet::test
