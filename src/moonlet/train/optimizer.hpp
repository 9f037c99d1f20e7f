#pragma once

#include <cstdint>
#include <span>

#include "moonlet/base/buffer.hpp"
#include "moonlet/kernels/update.hpp"
#include "moonlet/nn/layer.hpp"
#include "moonlet/nn/scoring.hpp"

namespace moonlet {

/// An update rule and its moments, for one network. The formulas are PyTorch's.
class Optimizer {
 public:
  virtual ~Optimizer() = default;
  Optimizer(Optimizer&&) = default;
  Optimizer& operator=(Optimizer&&) = default;

  /// Updates the network from the gradients that `backward` has added up, and zeroes them.
  void step(Layer& network);
  void step(Layer* network) { step(*network); }

  float learning_rate() const { return settings_.rate; }
  void set_learning_rate(float rate);

  // The whole state, for saving and resuming.
  uint32_t steps() const { return steps_; }
  void set_steps(uint32_t steps);
  std::span<float> moments(const Layer& network);

  /// For the parameters from the first that is not frozen to the last. The moments grow if more are
  /// thawed later, which lent memory must have room for.
  size_t floats_needed(const Layer& network) const;
  /// Keeps the moments, from zero, in `memory`, which holds `floats_needed(network)`.
  void use_memory(std::span<float> memory);

  // For `Trainer`.
  /// Counts a step and gives its rule, with the learning rate times `rate_factor`.
  kernels::UpdateRule next_rule(float rate_factor = 1);
  ArenaState state(Layer& network);

 protected:
  explicit Optimizer(const kernels::UpdateRule& settings);

 private:
  /// Positions in a network's arena.
  struct Part {
    size_t start = 0;
    size_t size = 0;
  };

  static Part trainable_part(const Layer& network, size_t& arena_floats);
  void widen(Part wanted);
  void count_step();

  kernels::UpdateRule settings_;
  Buffer moments_;
  Part served_;
  size_t arena_floats_ = 0;  ///< To notice a change of network.
  uint32_t steps_ = 0;
  Total beta1_power_ = 1;
  Total beta2_power_ = 1;
};

class SGD final : public Optimizer {
 public:
  explicit SGD(float lr = 0.01f, float momentum = 0, float weight_decay = 0, bool nesterov = false);
};

/// Weight decay is added to the gradient.
class Adam final : public Optimizer {
 public:
  explicit Adam(float lr = 1e-3f, float beta1 = 0.9f, float beta2 = 0.999f, float epsilon = 1e-8f,
                float weight_decay = 0)
      : Optimizer({kernels::UpdateRule::ADAM, lr, beta1, beta2, epsilon, weight_decay, 0}) {}
};

/// Weight decay shrinks the weights directly.
class AdamW final : public Optimizer {
 public:
  explicit AdamW(float lr = 1e-3f, float beta1 = 0.9f, float beta2 = 0.999f, float epsilon = 1e-8f,
                 float weight_decay = 0.01f)
      : Optimizer({kernels::UpdateRule::ADAM, lr, beta1, beta2, epsilon, 0, weight_decay}) {}
};

}  // namespace moonlet
