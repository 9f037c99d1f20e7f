#pragma once

// What containers know of the library's own layers, and use to save a pass over the rows. A
// subclass may do otherwise, so only exact classes count. A device, with no RTTI, takes no
// shortcut.

#include <optional>

#include "moonlet/nn/layer.hpp"

namespace moonlet {

#if MOONLET_PORTABLE
constexpr bool ignores_own_output(const Layer& /*layer*/) { return false; }
constexpr bool children_ignore_own_outputs(const Layer& /*layer*/) { return false; }
constexpr bool leaves_discarded_gradient(const Layer& /*layer*/) { return false; }
constexpr std::optional<Range> passed_columns(const Layer& /*layer*/) { return {}; }
#else
/// Whether `backward` never reads `out`, which then need not be kept.
bool ignores_own_output(const Layer& layer);
bool children_ignore_own_outputs(const Layer& layer);
/// Whether `backward` never touches a `grad_in` that the context discards.
bool leaves_discarded_gradient(const Layer& layer);
/// The input's columns, if the output is just a run of them, and so can be a view.
std::optional<Range> passed_columns(const Layer& layer);
#endif

}  // namespace moonlet
