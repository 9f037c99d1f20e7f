#include "moonlet/train/solvers/lbfgs.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>

#include "moonlet/base/buffer.hpp"
#include "moonlet/base/error.hpp"
#include "moonlet/kernels/arithmetic.hpp"
#include "moonlet/kernels/vectors.hpp"

namespace moonlet {
namespace {

using kernels::add_scaled;
using kernels::dot;
using Vector = std::span<float>;

constexpr int kCorrections = 10;
constexpr int kLineSearchSteps = 20;
constexpr double kSmallestRelativeFall = 1e-9;
/// Wolfe's conditions: a step keeps this share of the fall that its first slope promised, and ends
/// on a slope that is at most that share as steep.
constexpr double kLeastFall = 1e-4;
constexpr double kSteepestEnd = 0.9;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

void scale(Vector values, double factor) {
  const Matrix row(values.data(), 1, static_cast<int>(values.size()));
  kernels::scale(row, static_cast<float>(factor), row);
}

/// The latest steps, and how the gradient changed over each. They are floats, as the weights are:
/// on a wide network, reading them takes longer than the gradient does.
class Curvature {
 public:
  explicit Curvature(size_t size) : size_(size), memory_(size * 2 * kCorrections) {}

  void add(Vector from, Vector to, Vector gradient_before, Vector gradient) {
    const int slot = added_ % kCorrections;
    add_scaled(to, -1, from, step(slot));
    add_scaled(gradient, -1, gradient_before, change(slot));
    products_[slot] = dot(step(slot), change(slot));
    // Only rounding can make the product fall short of 0.
    added_ = products_[slot] > 0 ? added_ + 1 : 0;
  }
  void forget() { added_ = 0; }

  /// Turns a gradient into the step down, by the two-loop recursion.
  void turn(Vector direction) {
    if (added_ == 0) return scale(direction, -1 / std::sqrt(dot(direction, direction)));
    const int oldest = std::max(0, added_ - kCorrections);
    std::array<double, kCorrections> shares = {};
    for (int i = added_ - 1; i >= oldest; --i) {
      const int slot = i % kCorrections;
      shares[slot] = dot(step(slot), direction) / products_[slot];
      add_scaled(direction, static_cast<float>(-shares[slot]), change(slot), direction);
    }
    const int newest = (added_ - 1) % kCorrections;
    scale(direction, -products_[newest] / dot(change(newest), change(newest)));
    for (int i = oldest; i < added_; ++i) {
      const int slot = i % kCorrections;
      const double share = shares[slot] + dot(change(slot), direction) / products_[slot];
      add_scaled(direction, static_cast<float>(-share), step(slot), direction);
    }
  }

 private:
  Vector step(int slot) { return memory_.span().subspan(size_ * 2 * slot, size_); }
  Vector change(int slot) { return memory_.span().subspan(size_ * (2 * slot + 1), size_); }

  size_t size_;
  Buffer memory_;
  std::array<double, kCorrections> products_ = {};
  int added_ = 0;
};

/// A point on the line of search.
struct Probe {
  double step, value, slope;
};

/// The lowest point of the cubic through both, kept away from the ends.
double step_between(const Probe& near, const Probe& far) {
  const double width = far.step - near.step;
  const double bend = near.slope + far.slope - 3 * (far.value - near.value) / width;
  const double root = std::sqrt(bend * bend - near.slope * far.slope);
  const double share = 1 - (far.slope + root - bend) / (far.slope - near.slope + 2 * root);
  return near.step + width * (std::isfinite(share) ? std::clamp(share, 0.1, 0.9) : 0.1);
}

class Search {
 public:
  Search(Vector weights, const ValueAndGradient& objective, const LbfgsOptions& options)
      : weights_(weights), objective_(objective), options_(options), curvature_(weights.size()) {
    std::ranges::copy(weights_, best_weights_.data());
  }

  LbfgsResult run() try {
    // A line search fails at a kink or where rounding hides the slope. Starting afresh often helps.
    for (double before = best_; !reason_; before = best_) {
      descend();
      return_to_best();
      if (best_ >= before) break;
    }
    if (!std::isfinite(best_)) {
      throw Diverged("L-BFGS cannot start, since the loss is not finite. Please scale the data.");
    }
    return {reason_.value_or(LbfgsResult::CONVERGED), iterations_, best_};
  } catch (...) {
    return_to_best();
    throw;
  }

 private:
  void return_to_best() { std::ranges::copy(best_weights_.span(), weights_.begin()); }

  void descend() {
    curvature_.forget();
    for (double value = evaluate(); !reason_ && std::isfinite(value);) {
      std::ranges::copy(weights_, start_.data());
      std::ranges::copy(gradient_.span(), direction_.data());
      curvature_.turn(direction_.span());
      std::swap(gradient_, start_gradient_);
      const double before = value;
      value = search_line({0, value, dot(start_gradient_.span(), direction_.span())});
      if (!std::isfinite(value)) return;
      curvature_.add(start_.span(), weights_, start_gradient_.span(), gradient_.span());
      judge_iteration(before, value);
    }
  }

  /// Moves the weights and gives their value, or infinity if no step will do. A step may end on a
  /// rising slope, since a ReLU's kinks often leave no level place.
  double search_line(const Probe& first) {
    Probe near = first;
    std::optional<Probe> far;
    double step = 1;
    for (int tried = 0; tried < kLineSearchSteps && first.slope < 0; ++tried) {
      add_scaled(start_.span(), static_cast<float>(step), direction_.span(), weights_);
      const double value = evaluate();
      if (reason_) break;
      const Probe probe{step, value, dot(gradient_.span(), direction_.span())};
      if (value > first.value + kLeastFall * step * first.slope) {
        far = probe;
      } else if (probe.slope < kSteepestEnd * first.slope) {
        near = probe;
      } else {
        return value;
      }
      step = far ? step_between(near, *far) : 4 * step;
    }
    return kInfinity;
  }

  /// Gives infinity if the value or the gradient overflows.
  double evaluate() {
    double value = objective_(gradient_.span());
    if (!std::isfinite(value) || !kernels::all_finite(gradient_.span())) value = kInfinity;
    if (value < best_) {
      best_ = value;
      std::ranges::copy(weights_, best_weights_.data());
    }
    if (++evaluations_ > options_.evaluations) reason_ = LbfgsResult::OUT_OF_EVALUATIONS;
    if (options_.on_progress && !options_.on_progress(iterations_, best_)) {
      reason_ = LbfgsResult::STOPPED;
    }
    return value;
  }

  void judge_iteration(double before, double value) {
    const auto is_small = [&](float slope) { return std::abs(slope) <= options_.tolerance; };
    const bool level = before - value <= kSmallestRelativeFall * std::max(1.0, std::abs(value));
    if (++iterations_ >= options_.iterations) reason_ = LbfgsResult::OUT_OF_ITERATIONS;
    if (level || std::ranges::all_of(gradient_.span(), is_small)) reason_ = LbfgsResult::CONVERGED;
  }

  Vector weights_;
  const ValueAndGradient& objective_;
  const LbfgsOptions& options_;
  Curvature curvature_;
  Buffer gradient_{weights_.size()};
  Buffer direction_{weights_.size()};
  Buffer start_{weights_.size()};  ///< Of the line search.
  Buffer start_gradient_{weights_.size()};
  Buffer best_weights_{weights_.size()};
  double best_ = kInfinity;
  int iterations_ = 0;
  int evaluations_ = 0;
  std::optional<LbfgsResult::Reason> reason_;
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
