#include "moonlet/io/usable_memory.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>

#include "moonlet/kernels/simd/control_groups.hpp"

namespace moonlet {

std::size_t usable_memory() {
  std::size_t bytes = static_cast<std::size_t>(::sysconf(_SC_PHYS_PAGES)) *
                      static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  if (rlimit cap{}; ::getrlimit(RLIMIT_AS, &cap) == 0) {
    bytes = std::min<std::size_t>(bytes, cap.rlim_cur);
  }
  for (const std::string& folder : control_group_folders("memory")) {
    for (const char* file : {"/memory.max", "/memory.limit_in_bytes"}) {
      if (std::size_t cap = 0; std::ifstream(folder + file) >> cap) bytes = std::min(bytes, cap);
    }
  }
  return bytes;
}

}  // namespace moonlet
