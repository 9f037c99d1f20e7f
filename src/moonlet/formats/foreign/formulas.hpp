#pragma once

// Finds the activations and norms that an exporter has spelled out in arithmetic.

#include <optional>

#include "moonlet/formats/foreign/trace.hpp"

namespace moonlet::foreign {

struct FoundActivation {
  int input;
  ActType function;
  double factor;  ///< The step gives factor × function(input).
};
std::optional<FoundActivation> find_activation(const Trace& trace, int step);

struct FoundNorm {
  int input;
  bool centers;
  double epsilon;
  Numbers scale = {};
  Numbers shift = {};
};
std::optional<FoundNorm> find_norm(const Trace& trace, int step);

/// The c for which `step` is c × `base`.
std::optional<double> factor_between(const Trace& trace, int step, int base);

}  // namespace moonlet::foreign
