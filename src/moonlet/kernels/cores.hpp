#pragma once

namespace moonlet {

/// The cores that the process's affinity and its container's quota allow. Hosts only.
int usable_cores();

}  // namespace moonlet
