#include "moonlet/train/optimizer.hpp"

#include <algorithm>
#include <cmath>

#include "moonlet/base/error.hpp"
#include "moonlet/kernels/float_mode.hpp"

namespace moonlet {
namespace {

using kernels::UpdateRule;

UpdateRule::Kind sgd_kind(float momentum, bool nesterov) {
  if (nesterov && momentum == 0) fail("Nesterov's method needs a momentum above 0, such as 0.9.");
  return nesterov ? UpdateRule::NESTEROV : momentum != 0 ? UpdateRule::MOMENTUM : UpdateRule::PLAIN;
}

}  // namespace

Optimizer::Optimizer(const UpdateRule& settings) : settings_(settings) {
  set_learning_rate(settings.rate);
  if (!(settings.beta1 >= 0 && settings.beta1 < 1 && settings.beta2 >= 0 && settings.beta2 < 1)) {
    fail("an optimiser's momentum and betas must be at least 0 and less than 1.");
  }
  if (!(settings.l2 >= 0 && settings.shrink >= 0)) fail("weight decay must be at least 0.");
  if (settings.kind == UpdateRule::ADAM && !(settings.epsilon > 0))
    fail("epsilon must be above 0.");
}

SGD::SGD(float lr, float momentum, float weight_decay, bool nesterov)
    : Optimizer({sgd_kind(momentum, nesterov), lr, momentum, 0, 0, weight_decay, 0}) {}

void Optimizer::set_learning_rate(float rate) {
  if (!(rate >= 0 && std::isfinite(rate))) fail("the learning rate must be finite and at least 0.");
  settings_.rate = rate;
}

size_t Optimizer::floats_needed(const Layer& network) const {
  return settings_.moments() * network.arena_floats();
}

std::span<float> Optimizer::moments(const Layer& network) {
  const size_t needed = floats_needed(network);
  if (moments_.size() == 0) moments_ = Buffer(needed);
  if (moments_.size() < needed || (steps_ > 0 && served_ != 0 && served_ != needed)) {
    fail("the optimiser holds %lu floats, but this network needs %lu. Give each network its own.",
         static_cast<unsigned long>(moments_.size()), static_cast<unsigned long>(needed));
  }
  served_ = needed;
  return moments_.span().first(needed);
}

kernels::UpdateState Optimizer::state(Layer& network) {
  const std::span<float> weights = network.parameters();
  float* first = moments(network).data();
  return {weights.data(), settings_.moments() > 0 ? first : nullptr,
          settings_.moments() > 1 ? first + weights.size() : nullptr};
}

void Optimizer::count_step() {
  constexpr auto kNegligible = static_cast<Total>(1e-10);
  steps_ += steps_ < UINT32_MAX;
  beta1_power_ = beta1_power_ < kNegligible ? 0 : beta1_power_ * settings_.beta1;
  beta2_power_ = beta2_power_ < kNegligible ? 0 : beta2_power_ * settings_.beta2;
}

// Replays the steps, so that a resumed run rounds as an unbroken one does.
void Optimizer::set_steps(uint32_t steps) {
  beta1_power_ = beta2_power_ = 1;
  for (steps_ = 0; steps_ < steps && beta1_power_ + beta2_power_ > 0;) count_step();
  steps_ = steps;
}

UpdateRule Optimizer::next_rule(float rate_factor) {
  count_step();
  UpdateRule rule = settings_;
  rule.rate *= rate_factor;
  rule.shrink *= rule.rate;
  if (rule.kind == UpdateRule::ADAM) {
    const float root = std::sqrt(static_cast<float>(1 - beta2_power_));
    rule.rate *= root / static_cast<float>(1 - beta1_power_);
    rule.epsilon *= root;
  }
  return rule;
}

void Optimizer::step(Layer& network) {
  const kernels::FlushDenormals flush;
  const kernels::UpdateState arena = state(network);
  const UpdateRule rule = next_rule();
  const std::span<float> gradients = network.gradients();
  network.for_each_parameter([&](const Parameter& parameter) {
    if (!parameter.trainable()) return;
    const size_t offset = parameter.data() - arena.weights;
    kernels::update(rule_for(parameter, rule), arena + offset, parameter.cols(),
                    {&gradients[offset], parameter.rows(), parameter.cols()});
  });
  std::ranges::fill(gradients, 0.0f);
}

}  // namespace moonlet
