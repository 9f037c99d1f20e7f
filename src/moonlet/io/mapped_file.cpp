#include "moonlet/io/mapped_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "moonlet/base/error.hpp"
#include "moonlet/io/text.hpp"

namespace moonlet {

MappedFile::MappedFile(const std::string& path) {
  std::error_code error;
  size_ = std::filesystem::file_size(path, error);
  if (!error && size_ > 0) {
    const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    start_ = file < 0 ? MAP_FAILED : mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file, 0);
    if (start_ == MAP_FAILED) error.assign(errno, std::generic_category());
    if (file >= 0) close(file);
  }
  if (error) throw Error(printable(path) + ": cannot be read: " + error.message());
}

MappedFile::~MappedFile() {
  if (start_) munmap(start_, size_);
}

void MappedFile::release() const {
  if (start_) madvise(start_, size_, MADV_DONTNEED);
}

}  // namespace moonlet
