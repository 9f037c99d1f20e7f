#include "moonlet/io/temporary_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "moonlet/io/text.hpp"

#ifdef __linux__
#include <linux/magic.h>
#include <sys/vfs.h>
#endif

namespace moonlet {

bool is_memory_folder([[maybe_unused]] const std::string& folder) {
#ifdef __linux__
  struct statfs system {};
  return ::statfs(folder.c_str(), &system) == 0 &&
         (system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC);
#else
  return false;
#endif
}

std::string temporary_folder() {
  const char* given = std::getenv("TMPDIR");  // NOLINT(concurrency-mt-unsafe)
  if (given != nullptr && *given != 0) return given;
  return is_memory_folder("/tmp") && ::access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

TemporaryFile::~TemporaryFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void TemporaryFile::fail_with(int error) const {
  const std::string folder = printable(folder_);
  if (error == ENOSPC || error == EDQUOT || error == EFBIG) {
    throw TemporaryFileError(
        fmt::format("{}: there is no room for the rows that do not fit in memory ({}, after {} "
                    "MB). Free some space, or set TMPDIR to a folder on a larger disk.",
                    folder, std::generic_category().message(error), size_ / 1'000'000));
  }
  throw TemporaryFileError(
      fmt::format("{}: cannot hold the rows that do not fit in memory: {}. Set TMPDIR to another "
                  "folder.",
                  folder, std::generic_category().message(error)));
}

void TemporaryFile::move_to_disk() {
  if (descriptor_ >= 0) return;
  folder_ = temporary_folder();
  std::string path = folder_ + "/moonlet-XXXXXX";
  descriptor_ = ::mkostemp(path.data(), O_CLOEXEC);
  if (descriptor_ < 0 || ::unlink(path.c_str()) != 0) fail_with(errno);

  const std::deque<char> held = std::exchange(held_, {});
  size_ = 0;
  for (std::string part; size_ < held.size(); append(part)) {
    part.resize(std::min<std::size_t>(held.size() - size_, 1 << 18));
    const auto from = held.begin() + static_cast<std::ptrdiff_t>(size_);
    std::copy(from, from + std::ssize(part), part.data());
  }
}

void TemporaryFile::write(std::size_t offset, std::string_view bytes) {
  const std::size_t end = offset + bytes.size();
  if (offset != size_ || end > most_in_memory_) move_to_disk();
  if (descriptor_ < 0) held_.insert(held_.end(), bytes.begin(), bytes.end());
  while (descriptor_ >= 0 && !bytes.empty()) {
    const ssize_t count =
        ::pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(end - bytes.size()));
    if (count < 0 && errno != EINTR) fail_with(errno);
    if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
  }
  size_ = std::max(size_, end);
}

void TemporaryFile::truncate(std::size_t size) {
  if (descriptor_ < 0) held_.resize(size);
  if (descriptor_ >= 0 && ::ftruncate(descriptor_, static_cast<off_t>(size)) != 0) fail_with(errno);
  size_ = size;
}

void TemporaryFile::read(std::size_t offset, std::span<char> out) const {
  if (descriptor_ < 0) {
    const auto from = held_.begin() + static_cast<std::ptrdiff_t>(offset);
    std::copy(from, from + std::ssize(out), out.data());
    return;
  }
  for (std::size_t done = 0; done < out.size();) {
    const ssize_t count =
        ::pread(descriptor_, &out[done], out.size() - done, static_cast<off_t>(offset + done));
    if (count == 0 || (count < 0 && errno != EINTR)) fail_with(count == 0 ? EIO : errno);
    if (count > 0) done += static_cast<std::size_t>(count);
  }
}

void TemporaryFile::prefetch([[maybe_unused]] std::size_t offset,
                             [[maybe_unused]] std::size_t count) const {
#ifdef POSIX_FADV_WILLNEED
  if (descriptor_ < 0 || count == 0) return;
  ::posix_fadvise(descriptor_, static_cast<off_t>(offset), static_cast<off_t>(count),
                  POSIX_FADV_WILLNEED);
#endif
}

}  // namespace moonlet
