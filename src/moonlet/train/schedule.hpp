#pragma once

#include <cstdint>

namespace moonlet {

/// How the learning rate moves over a run, as a factor on the optimiser's.
struct Schedule {
  enum Shape : uint8_t { CONSTANT, LINEAR, COSINE, EXPONENTIAL };

  Shape shape = CONSTANT;
  float warmup = 0;        ///< The share of the run over which the factor first rises to 1.
  float final_factor = 0;  ///< Where the decay ends. EXPONENTIAL needs it above 0.

  /// `progress` runs from 0 to 1.
  float factor(float progress) const;
};

}  // namespace moonlet
