// Training on one row in the least memory: no gradient is stored, and each layer's input is
// replaced by its gradient. This is what fits 4-16-8-3 and Adam in 4 KB, with the stack.

#include "moonlet/nn/sequential.hpp"

#include <cstring>

#include "moonlet/kernels/portable/row.hpp"

namespace moonlet {
namespace {

bool learns(const Parameter& parameter) { return parameter.rows() > 0 && parameter.trainable(); }

/// Apart, so that ReLU networks do not pay for its views in stack.
[[gnu::noinline]] void activate_and_keep_slopes(ActType type, float* values, int count) {
  const Matrix row(values, 1, count);
  kernels::activate(type, row, row, {values + count, 1, count});
}

}  // namespace

// Without RTTI, an object's class shows in its first word: the address of its virtual functions.
const void* Sequential::present_class() const {
  const void* table = nullptr;
  std::memcpy(&table, static_cast<const void*>(this), sizeof table);
  return table;
}

size_t Sequential::row_floats(const Layer* skipped) const {
  // A subclass may have a `forward` of its own, which its layers alone would not reproduce.
  if (present_class() != plain_class_) return 0;
  size_t floats = 0;
  const Step* last = nullptr;
  for (const Step& step : steps_) {
    if (step.layer == skipped) break;
    if (!step.is_dense) return 0;
    floats += step.stores_slopes() ? 2 * step.width : step.width;
    last = &step;
  }
  return last && last->activation == ActType::LINEAR ? floats : 0;
}

void Sequential::forward_row(const float* in, float* kept) const {
  for (const Step& step : steps_) {
    if (!step.is_dense) break;
    kernels::row_forward(step.dense().descriptor(step.activation), in, kept);
    in = kept;
    if (step.stores_slopes()) {
      activate_and_keep_slopes(step.activation, kept, step.width);
      kept += step.width;
    }
    kept += step.width;
  }
}

void Sequential::update_row(const float* in, float* delta, const kernels::UpdateRule& rule,
                            const ArenaState& state) {
  const Step* first = steps_.data();
  const Step* step = &steps_.back() - !steps_.back().is_dense;
  while (first < step && !learns(first->dense().weights_) && !learns(first->dense().bias_)) ++first;
  kernels::RowGradient row;
  kernels::UpdateRule own_rule;
  kernels::UpdateState own_state;
  const auto update = [&](const Parameter& parameter) __attribute__((always_inline)) {
    own_rule = rule_for(parameter, rule);
    own_state = state.of(parameter);
    kernels::row_update(row, own_rule, own_state);
  };
  for (;; --step) {
    const Parameter& weights = step->dense().weights_;
    row = kernels::plain_gradient(delta, weights.cols());
    if (learns(step->dense().bias_)) update(step->dense().bias_);
    row.in = in;
    row.inputs = weights.rows();
    if (step != steps_.data()) {
      delta -= row.inputs;
      if (step[-1].stores_slopes()) {
        row.slopes = delta;
        delta -= row.inputs;
      }
      row.in = delta;
      row.grad_in = step != first ? delta : nullptr;
      row.after_relu = step[-1].activation == ActType::RELU;
    }
    if (learns(weights)) {
      update(weights);
    } else if (row.grad_in) {
      kernels::row_backward(row, weights.data());
    }
    if (step == first) return;
  }
}

}  // namespace moonlet
