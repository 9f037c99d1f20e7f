#include "moonlet/io/memory_limit.hpp"

#include <algorithm>
#include <cmath>

#include "moonlet/base/error.hpp"
#include "moonlet/io/number_text.hpp"
#include "moonlet/io/usable_memory.hpp"
#include "moonlet/kernels/parallel.hpp"
#include "moonlet/train/ranks.hpp"

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace moonlet {
namespace {

constexpr std::size_t kMegabyte = 1'000'000;
/// Code, libraries and stacks.
constexpr std::size_t kProgramBytes = 12 * kMegabyte;
constexpr std::size_t kMpiBytes = 20 * kMegabyte;
constexpr std::size_t kLeastRoom = 28 * kMegabyte;
/// A thread that parses a megabyte of empty cells takes two thirds of this.
constexpr std::size_t kRoomPerThread = 36 * kMegabyte;

std::string option_text(std::size_t bytes) {
  if (bytes % kMegabyte != 0) return std::to_string(bytes);
  const std::size_t megabytes = bytes / kMegabyte;
  return megabytes % 1000 == 0 ? std::to_string(megabytes / 1000) + "G"
                               : std::to_string(megabytes) + "M";
}

}  // namespace

void require_memory(double bytes, const std::string& what, const Message& remedy) {
  const auto usable = static_cast<double>(usable_memory());
  if (bytes <= usable) return;
  throw Error(what + " would take " + size_text(bytes) + ", but this machine has " +
              size_text(usable) + " for it. " + remedy);
}

MemoryBound::MemoryBound(std::optional<std::size_t> given, Ranks* ranks)
    : program_bytes_(kProgramBytes + (ranks ? kMpiBytes : 0)) {
  const std::size_t usable = usable_memory();
  const std::size_t sharers = ranks ? ranks->on_this_machine() : 1;
  const std::size_t least = program_bytes_ + kLeastRoom;
  is_given_ = given && *given <= usable;
  bytes_ = is_given_ ? *given : std::max(least, usable / sharers / 4 * 3 / kMegabyte * kMegabyte);
  if (bytes_ < least) {
    throw Error(option("memory", text()) + " is too little to read and train in. The least is " +
                option_text(least) + ".");
  }
  if (!ranks) return;
  for (const std::string& other : ranks->all_gather(std::to_string(bytes_))) {
    bytes_ = std::min<std::size_t>(bytes_, std::stoull(other));
  }
}

std::string MemoryBound::text() const { return option_text(bytes_); }

std::size_t MemoryBound::budget(double part) const {
  return static_cast<std::size_t>(part * static_cast<double>(bytes_ - program_bytes_));
}

int MemoryBound::threads(int wanted) const {
  const std::size_t most = std::max<std::size_t>(budget(1) / kRoomPerThread, 1);
  constexpr std::size_t kPlenty = 256;  // Counting the cores takes longer than a tiny table does.
  if (wanted == 0 && most >= kPlenty) return 0;
  return static_cast<int>(std::min<std::size_t>(resolve_threads(wanted), most));
}

void MemoryBound::require(double bytes, double part, const std::string& what,
                          const Message& remedy) const {
  require_memory(bytes, what, remedy);
  if (!is_given_ || bytes <= static_cast<double>(budget(part))) return;
  const double least = static_cast<double>(program_bytes_) + bytes / part;
  throw Error(what + " needs " +
              option("memory", option_text(static_cast<std::size_t>(std::ceil(least / kMegabyte)) *
                                           kMegabyte)) +
              " or more, but has " + text() + ". " + remedy);
}

void release_free_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

std::string size_text(double bytes) {
  for (const char* unit : {" bytes", " kB", " MB", " GB"}) {
    if (bytes < 1000) return rounded_text(bytes, 3) + unit;
    bytes /= 1000;
  }
  return rounded_text(bytes, 3) + " TB";
}

}  // namespace moonlet
