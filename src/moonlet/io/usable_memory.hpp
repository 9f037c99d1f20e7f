#pragma once

#include <cstddef>

namespace moonlet {

/// The machine's memory in bytes, or the cap of `ulimit -v`, a container or a batch job if lower.
std::size_t usable_memory();

}  // namespace moonlet
