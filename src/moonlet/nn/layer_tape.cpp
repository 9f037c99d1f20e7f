// The Tensor forms of forward and backward, for training loops that users write.

#include "moonlet/base/error.hpp"
#include "moonlet/nn/activation_layer.hpp"
#include "moonlet/nn/layer_root.hpp"

namespace moonlet {

Layer::Tape& Layer::tape() {
  prepare();
  if (parent_) {
    fail("this %s layer is part of a network. Train through the outermost layer.", kind());
  }
  if (!root_->tape) {
    root_->tape = std::make_unique<Tape>();
    root_->tape->gradients = Buffer(root_->arena.size());
  }
  return *root_->tape;
}

std::span<float> Layer::gradients() {
  const std::span<float> values = parameters();
  if (values.empty()) return {};
  return root().tape().gradients.span().subspan(values.data() - root().parameters().data(),
                                                values.size());
}

Tensor Layer::forward(const Tensor& in) {
  Tape& state = tape();
  check_in_width(in.cols());
  const ActivationLayer* last = last_activation();
  const Pass pass = {in.rows(), true, last && last->type() == ActType::SOFTMAX ? last : nullptr};
  state.context.reset();
  state.in = in;
  state.out = Tensor(in.rows(), out_width(in.cols()));
  if (last && !pass.skipped) state.out.activation_ = last->type();
  const size_t floats = workspace_floats(pass, in.cols());
  if (state.workspace.size() < floats) state.workspace = Buffer(floats);
  Context context(pass, state.workspace.span(), 0);
  context.set_random(Random(state.passes++), 0);
  if (in.rows() > 0) forward(state.in.view(), state.out.view(), context);
  state.context = context;
  return state.out;
}

Tensor Layer::backward(const Tensor& grad_out) {
  Tape& state = tape();
  if (!state.context) {
    fail("backward has no forward to match it. Call forward before each backward.");
  }
  if (grad_out.rows() != state.out.rows() || grad_out.cols() != state.out.cols()) {
    fail("backward is given a %d x %d gradient, but forward gave %d x %d.", grad_out.rows(),
         grad_out.cols(), state.out.rows(), state.out.cols());
  }
  Context context = *std::exchange(state.context, std::nullopt);
  const GradientRoute route = {.arena = {root_->arena.data()},
                               .gradients = state.gradients.data(),
                               .arena_floats = root_->arena.size()};
  context.begin_backward(&route);
  Tensor grad_in(state.in.rows(), state.in.cols());
  if (grad_in.rows() > 0) {
    backward(state.in.view(), state.out.view(), grad_out.view(), grad_in.view(), context);
  }
  return grad_in;
}

}  // namespace moonlet
