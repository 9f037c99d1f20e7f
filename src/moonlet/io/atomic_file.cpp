#include "moonlet/io/atomic_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <utility>

#include "moonlet/base/error.hpp"
#include "moonlet/io/text.hpp"

namespace moonlet {
namespace {

/// The open descriptor that a path such as /dev/stdout stands for, or -1.
int descriptor_named(std::filesystem::path path) {
  constexpr int kMostLinks = 40;  // As in the kernel.
  std::error_code error;
  for (int links = 0; links < kMostLinks && !error; ++links) {
    if (std::filesystem::equivalent(path.parent_path(), "/dev/fd", error)) {
      return std::atoi(path.filename().c_str());
    }
    path = path.parent_path() / std::filesystem::read_symlink(path, error);
  }
  return -1;
}

/// Makes a new name in `folder` survive a power cut, on the file systems that can.
void sync_folder(const std::filesystem::path& folder) {
  const int descriptor = open(folder.empty() ? "." : folder.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
}

}  // namespace

AtomicFile::AtomicFile(std::string path) : path_(std::move(path)) {
  if (path_.empty()) fail_with(ENOENT);
  struct stat old {};
  const bool exists = stat(path_.c_str(), &old) == 0;
  // Writing through the descriptor itself keeps what a shell has already sent to its file.
  const int named = exists && S_ISREG(old.st_mode) ? descriptor_named(path_) : -1;
  if (named >= 0 || (exists && !S_ISREG(old.st_mode))) {
    descriptor_ =
        named >= 0 ? fcntl(named, F_DUPFD_CLOEXEC, 0) : open(path_.c_str(), O_WRONLY | O_CLOEXEC);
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
  if (temporary_.empty()) return;
  if (rename(temporary_.c_str(), destination_.c_str()) != 0) fail_with(errno);
  temporary_.clear();
  sync_folder(std::filesystem::path(destination_).parent_path());
}

void AtomicFile::fail_with(int error) const {
  throw Error(printable(path_) + ": cannot be written: " + std::generic_category().message(error));
}

}  // namespace moonlet
