#pragma once

// L-BFGS over all rows at once, for hosts.

#include <cstdint>
#include <functional>
#include <span>

namespace moonlet {

struct LbfgsOptions {
  int iterations = 200;
  int evaluations = 15'000;
  double tolerance = 1e-4;  ///< Stop once no component of the gradient is larger.
  /// Called after each evaluation, with the iterations done. Return false to stop.
  std::function<bool(int iteration, double value)> on_progress = {};
};

struct LbfgsResult {
  enum Reason : uint8_t { CONVERGED, OUT_OF_ITERATIONS, OUT_OF_EVALUATIONS, STOPPED };

  Reason reason = CONVERGED;  ///< Also where float32 can show no further fall.
  int iterations = 0;
  double value = 0;
};

/// Returns the value at the present weights, and fills in its gradient, as `Trainer::gradient`
/// does.
using ValueAndGradient = std::function<double(std::span<float> gradient)>;

/// Lowers `objective` by changing `weights`, and leaves them at the lowest point that it saw.
/// Throws `Diverged` if the value is not finite at the start.
LbfgsResult minimize_lbfgs(std::span<float> weights, const ValueAndGradient& objective,
                           const LbfgsOptions& options = {});

}  // namespace moonlet
