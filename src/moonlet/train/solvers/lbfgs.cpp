#include "moonlet/train/solvers/lbfgs.hpp"

#include <lbfgs.h>

#include <algorithm>
#include <cmath>
#include <exception>
#include <limits>
#include <memory>
#include <new>
#include <optional>
#include <vector>

#include "moonlet/base/error.hpp"
#include "moonlet/kernels/arithmetic.hpp"

namespace moonlet {
namespace {

constexpr int kCorrections = 10;
constexpr int kLineSearchSteps = 20;
constexpr double kSmallestRelativeFall = 1e-9;

/// libLBFGS keeps its vectors in double, and cannot be left by an exception or in a line search.
class Search {
 public:
  Search(std::span<float> weights, const ValueAndGradient& objective, const LbfgsOptions& options)
      : weights_(weights),
        objective_(objective),
        options_(options),
        gradient_(weights.size()),
        best_weights_(weights.begin(), weights.end()) {}

  LbfgsResult run() {
    // A line search fails at a kink or where rounding hides the slope. Starting afresh often helps.
    for (double before = best_; !reason_; before = best_) {
      descend();
      if (!std::isfinite(best_) || best_ >= before) break;
    }
    std::ranges::copy(best_weights_, weights_.begin());
    if (failure_) std::rethrow_exception(failure_);
    if (!std::isfinite(best_)) {
      throw Diverged("L-BFGS cannot start, since the loss is not finite. Please scale the data.");
    }
    return {reason_.value_or(LbfgsResult::CONVERGED), iterations_, best_};
  }

 private:
  void descend() {
    // Builds of the library for SSE work on whole groups of 8, and lbfgs_malloc pads with zeros.
    const auto size = static_cast<int>(weights_.size());
    const std::unique_ptr<lbfgsfloatval_t, decltype(&lbfgs_free)> point(lbfgs_malloc(size),
                                                                        lbfgs_free);
    if (!point) throw std::bad_alloc();
    std::ranges::copy(best_weights_, point.get());
    lbfgs_parameter_t settings;
    lbfgs_parameter_init(&settings);
    settings.m = kCorrections;
    settings.epsilon = 0;
    settings.max_linesearch = kLineSearchSteps;
    if (lbfgs(size, point.get(), nullptr, on_evaluation, on_iteration, this, &settings) ==
        LBFGSERR_OUTOFMEMORY) {
      throw std::bad_alloc();
    }
  }

  static lbfgsfloatval_t on_evaluation(void* self, const lbfgsfloatval_t* point,
                                       lbfgsfloatval_t* gradient, int size,
                                       lbfgsfloatval_t /*step*/) {
    Search& search = *static_cast<Search*>(self);
    std::fill_n(gradient, size, 0);
    try {
      if (!search.reason_) return search.evaluate(point, gradient);
    } catch (...) {
      search.failure_ = std::current_exception();
      search.reason_ = LbfgsResult::STOPPED;
    }
    return std::numeric_limits<float>::lowest();  // A flat, low point ends the line search.
  }

  double evaluate(const lbfgsfloatval_t* point, lbfgsfloatval_t* gradient) {
    std::transform(point, point + weights_.size(), weights_.begin(),
                   [](lbfgsfloatval_t x) { return static_cast<float>(x); });
    const double value = objective_(gradient_);
    const bool finite = std::isfinite(value) && kernels::all_finite(gradient_);
    if (finite) std::ranges::copy(gradient_, gradient);
    if (finite && value < best_) {
      best_ = value;
      std::ranges::copy(weights_, best_weights_.begin());
    }
    if (++evaluations_ > options_.evaluations) reason_ = LbfgsResult::OUT_OF_EVALUATIONS;
    if (options_.on_progress && !options_.on_progress(iterations_, best_)) {
      reason_ = LbfgsResult::STOPPED;
    }
    // A step that overflows looks like a rise, so the line search shortens it.
    return finite ? value : std::min<double>(2 * std::abs(best_) + 1, 1e300);
  }

  static int on_iteration(void* self, const lbfgsfloatval_t* /*point*/,
                          const lbfgsfloatval_t* /*gradient*/, lbfgsfloatval_t value,
                          lbfgsfloatval_t /*point_norm*/, lbfgsfloatval_t /*gradient_norm*/,
                          lbfgsfloatval_t /*step*/, int /*size*/, int /*iteration*/,
                          int /*evaluations*/) {
    Search& search = *static_cast<Search*>(self);
    if (!search.reason_) search.judge_iteration(value);
    return search.reason_ ? 1 : 0;
  }

  void judge_iteration(double value) {
    const auto is_small = [&](float slope) { return std::abs(slope) <= options_.tolerance; };
    const bool level = previous_ - value <= kSmallestRelativeFall * std::max(1.0, std::abs(value));
    previous_ = value;
    if (++iterations_ >= options_.iterations) reason_ = LbfgsResult::OUT_OF_ITERATIONS;
    if (level || std::ranges::all_of(gradient_, is_small)) reason_ = LbfgsResult::CONVERGED;
  }

  std::span<float> weights_;
  const ValueAndGradient& objective_;
  const LbfgsOptions& options_;
  std::vector<float> gradient_;
  std::vector<float> best_weights_;
  double best_ = std::numeric_limits<double>::infinity();
  double previous_ = std::numeric_limits<double>::infinity();
  int iterations_ = 0;
  int evaluations_ = 0;
  std::optional<LbfgsResult::Reason> reason_;
  std::exception_ptr failure_;
};

}  // namespace

LbfgsResult minimize_lbfgs(std::span<float> weights, const ValueAndGradient& objective,
                           const LbfgsOptions& options) {
  if (weights.empty() || weights.size() > INT32_MAX / 2) {
    fail("L-BFGS takes from 1 to a billion weights, but there are %zu.", weights.size());
  }
  return Search(weights, objective, options).run();
}

}  // namespace moonlet
