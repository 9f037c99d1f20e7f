#include "moonlet/io/atomic_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>

#include "moonlet/base/error.hpp"
#include "moonlet/io/text.hpp"

namespace moonlet {

AtomicFile::AtomicFile(std::string path) : path_(std::move(path)) {
  if (path_.empty()) fail_with(ENOENT);
  struct stat old {};
  const bool exists = stat(path_.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) {
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
    if (descriptor_ < 0) fail_with(errno);
    return;
  }
  if (exists ? access(path_.c_str(), W_OK) != 0 : errno != ENOENT) fail_with(errno);

  // A symbolic link stays one: it is its target that is replaced.
  const std::filesystem::path destination =
      exists ? std::filesystem::canonical(path_) : std::filesystem::path(path_);
  destination_ = destination.string();
  static std::atomic<unsigned> serial{0};
  do {
    temporary_ = destination.parent_path() /
                 (".moonlet-" + std::to_string(getpid()) + "-" + std::to_string(serial++) + ".tmp");
    descriptor_ =
        open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? 0600 : 0666);
  } while (descriptor_ < 0 && errno == EEXIST);
  if (descriptor_ < 0) fail_with(errno);
  if (exists) fchmod(descriptor_, old.st_mode & 0777);
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail_with(errno);
    if (written > 0) bytes.remove_prefix(written);
  }
}

void AtomicFile::commit() {
  if (!temporary_.empty() && fsync(descriptor_) != 0) fail_with(errno);
  if (close(std::exchange(descriptor_, -1)) != 0) fail_with(errno);
  if (!temporary_.empty() && rename(temporary_.c_str(), destination_.c_str()) != 0) {
    fail_with(errno);
  }
  temporary_.clear();
}

void AtomicFile::fail_with(int error) const {
  throw Error(printable(path_) + ": cannot be written: " + std::generic_category().message(error));
}

}  // namespace moonlet
