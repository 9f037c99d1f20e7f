#pragma once

#include <string>
#include <string_view>

namespace moonlet {

/// A file's bytes, which take memory only once they are read. The file must not shrink meanwhile.
class MappedFile {
 public:
  explicit MappedFile(const std::string& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return {static_cast<const char*>(start_), size_}; }
  /// Gives back the memory of all that was read. The bytes stay readable.
  void release() const;

 private:
  void* start_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace moonlet
