// Every optimiser's update, over a float or a vector.

#include <type_traits>

#include "moonlet/kernels/update.hpp"

MOONLET_TARGET_BEGIN

template <UpdateRule::Kind kKind>
class Updater {
 public:
  MOONLET_INLINE explicit Updater(const UpdateRule& rule)
      : step_(splat(-rule.rate)),
        beta1_(splat(rule.beta1)),
        beta2_(splat(rule.beta2)),
        gain1_(splat(1 - rule.beta1)),
        gain2_(splat(1 - rule.beta2)),
        epsilon_(splat(rule.epsilon)),
        l2_(splat(rule.l2)),
        kept_(splat(1 - rule.shrink)) {}

  /// Updates the weights and moments at `offset`.
  template <class Lanes>
  MOONLET_INLINE void operator()(const UpdateState& state, size_t offset, Vec gradient,
                                 const Lanes& lanes) const {
    const Vec weight = lanes.load(state.weights + offset);
    gradient = mul_add(l2_, weight, gradient);
    Vec direction = gradient;
    if constexpr (kKind == UpdateRule::ADAM) {
      const Vec mean = mul_add(beta1_, lanes.load(state.first + offset), gain1_ * gradient);
      const Vec square =
          mul_add(beta2_, lanes.load(state.second + offset), gain2_ * gradient * gradient);
      lanes.store(mean, state.first + offset);
      lanes.store(square, state.second + offset);
      direction = mean / (square_root(square) + epsilon_);
    } else if constexpr (kKind != UpdateRule::PLAIN) {
      const Vec velocity = mul_add(beta1_, lanes.load(state.first + offset), gradient);
      lanes.store(velocity, state.first + offset);
      direction = kKind == UpdateRule::NESTEROV ? mul_add(beta1_, velocity, gradient) : velocity;
    }
    lanes.store(mul_add(step_, direction, weight * kept_), state.weights + offset);
  }

 private:
  Vec step_, beta1_, beta2_, gain1_, gain2_, epsilon_, l2_, kept_;
};

/// Calls `body` with the rule's `Updater`.
template <class Body>
MOONLET_INLINE void with_updater(const UpdateRule& rule, const Body& body) {
  switch (rule.kind) {
    case UpdateRule::PLAIN:
      return body(Updater<UpdateRule::PLAIN>(rule));
    case UpdateRule::MOMENTUM:
      return body(Updater<UpdateRule::MOMENTUM>(rule));
    case UpdateRule::NESTEROV:
      return body(Updater<UpdateRule::NESTEROV>(rule));
    case UpdateRule::ADAM:
      return body(Updater<UpdateRule::ADAM>(rule));
  }
}

MOONLET_TARGET_END
