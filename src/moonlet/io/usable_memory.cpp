#include "moonlet/io/usable_memory.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>

namespace moonlet {

std::size_t usable_memory() {
  std::size_t bytes = static_cast<std::size_t>(::sysconf(_SC_PHYS_PAGES)) *
                      static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  if (rlimit cap{}; ::getrlimit(RLIMIT_AS, &cap) == 0) {
    bytes = std::min<std::size_t>(bytes, cap.rlim_cur);
  }
  const auto obey = [&](const std::string& file) {
    if (std::size_t cap = 0; std::ifstream(file) >> cap) bytes = std::min(bytes, cap);
  };
  obey("/sys/fs/cgroup/memory/memory.limit_in_bytes");
  std::ifstream groups("/proc/self/cgroup");
  for (std::string group; std::getline(groups, group);) {
    if (!group.starts_with("0::/")) continue;
    for (group.replace(0, 3, "/sys/fs/cgroup"); group != "/sys/fs";
         group.resize(group.rfind('/'))) {
      obey(group + "/memory.max");
    }
  }
  return bytes;
}

}  // namespace moonlet
