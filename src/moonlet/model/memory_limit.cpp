#include "moonlet/model/memory_limit.hpp"

#include <unistd.h>

#include "moonlet/base/error.hpp"
#include "moonlet/model/number_text.hpp"

namespace moonlet {

void require_memory(double bytes, const std::string& what, const std::string& remedy) {
  const double installed =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  if (bytes <= installed) return;
  throw Error(what + " would take " + size_text(bytes) + ", but this machine has " +
              size_text(installed) + ". " + remedy);
}

std::string size_text(double bytes) {
  for (const char* unit : {" bytes", " kB", " MB", " GB"}) {
    if (bytes < 1000) return rounded_text(bytes, 3) + unit;
    bytes /= 1000;
  }
  return rounded_text(bytes, 3) + " TB";
}

}  // namespace moonlet
