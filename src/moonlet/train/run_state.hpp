#pragma once

// Saving a call of `Trainer::fit`, and going on from there. The portable build never pauses.

#include <cstdint>

#include "moonlet/base/archive.hpp"

namespace moonlet {

class Ranks;

/// A moment at which a run may be saved or, at its start, replaced by a saved one. The run then
/// ends on the same bytes as if it had never stopped.
struct RunPause {
  enum Moment : std::uint8_t { START, MIDWAY, END };
  Moment moment;
  /// Shows the archive the weights, the position, the history and, before the end, the optimiser's
  /// state and the best and averaged weights.
  Serialize list_state;
  /// Set if the run is on several ranks. Any of them may save it, and all start from rank 0's
  /// state.
  Ranks* ranks = nullptr;
};

}  // namespace moonlet
