#include "moonlet/model/memory_limit.hpp"

#include "moonlet/base/error.hpp"
#include "moonlet/model/number_text.hpp"
#include "moonlet/table/usable_memory.hpp"

namespace moonlet {

void require_memory(double bytes, const std::string& what, const std::string& remedy) {
  const auto usable = static_cast<double>(usable_memory());
  if (bytes <= usable) return;
  throw Error(what + " would take " + size_text(bytes) + ", but this machine has " +
              size_text(usable) + " for it. " + remedy);
}

std::string size_text(double bytes) {
  for (const char* unit : {" bytes", " kB", " MB", " GB"}) {
    if (bytes < 1000) return rounded_text(bytes, 3) + unit;
    bytes /= 1000;
  }
  return rounded_text(bytes, 3) + " TB";
}

}  // namespace moonlet
