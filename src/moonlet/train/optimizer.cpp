#include "moonlet/train/optimizer.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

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
  if (settings.kind == UpdateRule::ADAM && !(settings.epsilon > 0)) {
    fail("epsilon must be above 0.");
  }
}

SGD::SGD(float lr, float momentum, float weight_decay, bool nesterov)
    : Optimizer({sgd_kind(momentum, nesterov), lr, momentum, 0, 0, weight_decay, 0}) {}

void Optimizer::set_learning_rate(float rate) {
  if (!(rate >= 0 && std::isfinite(rate))) fail("the learning rate must be finite and at least 0.");
  settings_.rate = rate;
}

Optimizer::Part Optimizer::trainable_part(const Layer& network, size_t& arena_floats) {
  Part part;
  size_t position = 0;
  network.for_each_parameter([&](const Parameter& parameter) {
    if (part.size == 0) part.start = position;
    position += parameter.size();
    if (parameter.trainable()) part.size = position - part.start;
  });
  arena_floats = position;
  return part;
}

size_t Optimizer::floats_needed(const Layer& network) const {
  size_t arena_floats = 0;
  return settings_.moments() * trainable_part(network, arena_floats).size;
}

void Optimizer::use_memory(std::span<float> memory) {
  moments_ = Buffer(memory);
  served_ = {};
}

std::span<float> Optimizer::moments(const Layer& network) {
  size_t arena_floats = 0;
  const Part wanted = trainable_part(network, arena_floats);
  if (arena_floats != arena_floats_) {
    if (steps_ > 0 && served_.size > 0 && settings_.moments() > 0) {
      fail("the optimiser serves a network of %lu floats, not %lu. Give each network its own.",
           static_cast<unsigned long>(arena_floats_), static_cast<unsigned long>(arena_floats));
    }
    arena_floats_ = arena_floats;
    served_ = {};
  }
  const bool covered =
      wanted.start >= served_.start && wanted.start + wanted.size <= served_.start + served_.size;
  if (!covered && wanted.size > 0) widen(wanted);
  return moments_.span().first(settings_.moments() * served_.size);
}

// Parameters that are frozen for a while keep their moments, and thawed ones start from zero.
[[gnu::noinline]] void Optimizer::widen(Part wanted) {
  const Part old = served_;
  if (old.size > 0) {
    const size_t end = std::max(old.start + old.size, wanted.start + wanted.size);
    wanted.start = std::min(old.start, wanted.start);
    wanted.size = end - wanted.start;
  }
  const size_t needed = settings_.moments() * wanted.size;
  const float* old_moments = moments_.data();
  Buffer replaced;
  if (moments_.size() < needed) {
    if (moments_.is_lent()) {
      fail("the optimiser needs %lu floats, but was lent %lu. Lend more, or freeze more layers.",
           static_cast<unsigned long>(needed), static_cast<unsigned long>(moments_.size()));
    }
    replaced = std::exchange(moments_, Buffer(needed));
  }
  for (int moment = settings_.moments() - 1; moment >= 0 && old.size > 0; --moment) {
    float* begin = moments_.data() + moment * wanted.size;
    float* kept = begin + (old.start - wanted.start);
    std::memmove(kept, old_moments + moment * old.size, old.size * sizeof(float));
    std::fill(begin, kept, 0.0f);
    std::fill(kept + old.size, begin + wanted.size, 0.0f);
  }
  served_ = wanted;
}

ArenaState Optimizer::state(Layer& network) {
  float* first = moments(network).data();
  return {network.parameters().data(), settings_.moments() > 0 ? first : nullptr,
          settings_.moments() > 1 ? first + served_.size : nullptr, served_.start};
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
  const ArenaState arena = state(network);
  const UpdateRule rule = next_rule();
  const std::span<float> gradients = network.gradients();
  network.for_each_parameter([&](const Parameter& parameter) {
    if (!parameter.trainable()) return;
    const size_t offset = parameter.data() - arena.weights;
    kernels::update(rule_for(parameter, rule), arena + offset, parameter.cols(),
                    {&gradients[offset], parameter.rows(), parameter.cols()});
  });
  std::fill(gradients.begin(), gradients.end(), 0.0f);
}

}  // namespace moonlet
