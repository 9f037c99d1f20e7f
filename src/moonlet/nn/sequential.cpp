#include "moonlet/nn/sequential.hpp"

#include <algorithm>

#include "moonlet/base/error.hpp"
#include "moonlet/kernels/arithmetic.hpp"
#include "moonlet/nn/activation_layer.hpp"
#include "moonlet/nn/dense.hpp"
#include "moonlet/nn/mlp.hpp"
#include "moonlet/nn/shortcuts.hpp"

#if !MOONLET_PORTABLE
#include <typeinfo>
#endif

namespace moonlet {
namespace {

/// Above this, one row is worth sharing between threads, which the chain kernel does not do.
[[maybe_unused]] constexpr size_t kMostChainParameters = 500'000;

/// A matrix with the usual padding, in memory that is at least as large.
Matrix reshaped(float* memory, int rows, int cols) {
  return {memory, rows, cols, Context::stride_for(cols)};
}

/// Two buffers for steps to write in turn, each while the other is being read.
class TakingTurns {
 public:
  TakingTurns(Context& context, int rows, int widest, int buffers = 2)
      : next_(context.scratch(rows, widest).data()),
        other_(context.scratch(buffers > 1 ? rows : 0, widest).data()) {}

  Matrix next(int rows, int cols) {
    std::swap(next_, other_);
    return reshaped(other_, rows, cols);
  }

 private:
  float* next_;
  float* other_;
};

}  // namespace

inline int Sequential::Step::kept_cols(int out_width) const {
  return static_cast<int>(Context::stride_for(out_width)) * (stores_slopes() ? 2 : 1);
}

inline Matrix Sequential::Step::stored_slopes(const Matrix& out) const {
  return stores_slopes() ? reshaped(out.row(out.rows()), out.rows(), out.cols()) : Matrix();
}

inline kernels::Slopes Sequential::Step::slopes(const Matrix& out) const {
  if (activation == ActType::LINEAR) return {};
  if (activation == ActType::RELU) return {kernels::Slopes::RELU_OUTPUT, out};
  return {kernels::Slopes::STORED, stored_slopes(out)};
}

Sequential& Sequential::add(std::unique_ptr<Layer> layer) {
  if (const int inputs = in_width(); inputs > 0 && layer) {
    const int width = Sequential::out_width(inputs);
    if (layer->in_width() != 0 && layer->in_width() != width) {
      fail("layer %d (%s) takes %d inputs, but the one before it gives %d. Make the sizes equal.",
           child_count(), layer->kind(), layer->in_width(), width);
    }
    layer->out_width(width);
  }
  adopt(std::move(layer));
  return *this;
}

int Sequential::in_width() const {
  for (const Layer* layer = first_child(); layer; layer = next_sibling(layer)) {
    if (layer->in_width() != 0) return layer->in_width();
    constexpr int kAnyWidth = 5040;
    if (layer->out_width(kAnyWidth) != kAnyWidth) break;
  }
  return 0;
}

int Sequential::out_width(int in_width) const {
  for (const Layer* layer = first_child(); layer; layer = next_sibling(layer)) {
    layer->check_in_width(in_width);
    in_width = layer->out_width(in_width);
  }
  return in_width;
}

const ActivationLayer* Sequential::last_activation() const {
  const Layer* last = first_child();
  if (!last) return nullptr;
  while (next_sibling(last)) last = next_sibling(last);
  return last->as_activation() ? last->as_activation() : last->last_activation();
}

// The last activation stays a step of its own: a loss may skip it, and a subclass may change its
// output.
bool Sequential::fuses_with_next(Layer* layer) {
  const Layer* next = next_sibling(layer);
  return layer->as_dense() && next && next->as_activation() &&
         next->as_activation()->type() != ActType::SOFTMAX && next_sibling(next);
}

void Sequential::plan() {
  steps_.clear();
  // At once, since a list that grew would leave holes in a device's heap.
  size_t steps = 0;
  for (Layer* layer = first_child(); layer; layer = next_sibling(layer), ++steps) {
    if (fuses_with_next(layer)) layer = next_sibling(layer);
  }
  steps_.reserve(steps);
  int width = Sequential::in_width();
  for (Layer* layer = first_child(); layer; layer = next_sibling(layer)) {
    width = layer->in_width() != 0 ? layer->in_width() : width;
    if (width != 0) width = layer->out_width(width);
    Step step = {layer, width, layer->as_dense() != nullptr, ActType::LINEAR};
    if (fuses_with_next(layer)) {
      layer = next_sibling(layer);
      step.activation = layer->as_activation()->type();
    }
    steps_.push_back(step);
  }
#if !MOONLET_PORTABLE
  chain_.clear();
  chain_width_ = 0;
  for (const Step& step : steps_) {
    const ActivationLayer* activation = step.layer->as_activation();
    if (step.is_dense && step.dense().weight_type() == WeightType::FLOAT32) {
      chain_.push_back(step.dense().descriptor(step.activation));
    } else if (activation && !chain_.empty() && chain_.back().activation == ActType::LINEAR) {
      chain_.back().activation = activation->type();
    } else {
      return chain_.clear();
    }
    if (&step != &steps_.back()) chain_width_ = std::max(chain_width_, step.width);
  }
  if (parameter_count() > kMostChainParameters) chain_.clear();
#endif
}

inline int Sequential::step_count(const Pass& pass) const {
  const bool skips_last = !steps_.empty() && steps_.back().layer == pass.skipped;
  return static_cast<int>(steps_.size()) - skips_last;
}

inline int Sequential::width_after(int step, int in_width) const {
  if (step >= 0 && steps_[step].width != 0) return steps_[step].width;
  for (int i = 0; i <= step; ++i) in_width = steps_[i].layer->out_width(in_width);
  return in_width;
}

/// In training, the steps' outputs and stored slopes lie one after another in one kept block.
struct Sequential::Layout {
  int steps = 0;
  int kept_steps = 0;  ///< All but the last, unless its `backward` reads an output.
  int kept_cols = 0;
  int widest = 0;  ///< Of the buffers that steps write in turn.
#if MOONLET_PORTABLE
  static constexpr std::optional<Range> view = {};
#else
  std::optional<Range> view = {};  ///< Columns of the input that stand in for the first step.
#endif

  ConstMatrix viewed(const ConstMatrix& in) const {
    return view ? in.slice_cols(view->first, view->count) : in;
  }

  /// One is enough to predict through two steps, which saves megabytes in a transformer's block.
  /// The chain, which takes single rows, always wants two.
  int buffers(const Pass& pass) const {
    return MOONLET_PORTABLE || pass.training || pass.rows == 1 || steps > 2 ? 2 : 1;
  }
};

Sequential::Layout Sequential::layout(const Pass& pass, int in_width) const {
  Layout sizes = {step_count(pass)};
  if (sizes.steps == 0) return sizes;
#if !MOONLET_PORTABLE
  if (sizes.steps > 1 && !steps_[0].is_dense) sizes.view = passed_columns(*steps_[0].layer);
#endif
  const Step& last = steps_[sizes.steps - 1];
  const bool reads_output = last.is_dense
                                ? last.activation != ActType::LINEAR
                                : !last.layer->as_activation() && !ignores_own_output(*last.layer);
  sizes.kept_steps = sizes.steps - !(pass.training && reads_output);
  for (int i = 0; i < sizes.kept_steps; ++i) {
    const int width = width_after(i, in_width);
    sizes.kept_cols += steps_[i].kept_cols(width);
    sizes.widest = std::max(sizes.widest, width);
  }
  return sizes;
}

size_t Sequential::workspace_floats(const Pass& pass, int in_width) const {
  const Layout sizes = layout(pass, in_width);
  size_t inner = 0;
  for (int i = 0; i < sizes.steps; ++i) {
    const size_t floats = steps_[i].layer->workspace_floats(pass, width_after(i - 1, in_width));
    inner = pass.training ? inner + floats : std::max(inner, floats);
  }
  return inner + sizes.buffers(pass) * Context::scratch_floats(pass.rows, sizes.widest) +
         (pass.training ? Context::keep_floats(pass.rows, sizes.kept_cols) : 0);
}

void Sequential::run_step(const Step& step, const ConstMatrix& in, const Matrix& out,
                          const Matrix& slopes, Context& context) const {
  if (step.is_dense) return step.dense().forward_fused(in, step.activation, out, slopes, context);
  const Context::Scope scope(context);
  step.layer->forward(in, out, context);
}

void Sequential::forward(const ConstMatrix& in, const Matrix& out, Context& context) const {
  if (steps_.empty() && first_child()) fail_not_adopted();
  if (context.training()) return forward_for_training(in, out, context);
#if !MOONLET_PORTABLE
  if (in.rows() == 1 && !chain_.empty() && !context.pass().skipped && !in.empty()) {
    const Context::Scope scope(context);
    const Matrix turns = context.scratch(2, chain_width_);
    return kernels::dense_chain(chain_, in.row(0), out.data(), turns.row(0), turns.row(1));
  }
#endif
  forward_for_prediction(in, out, context);
}

void Sequential::forward_for_prediction(const ConstMatrix& in, const Matrix& out,
                                        Context& context) const {
  const Layout sizes = layout(context.pass(), in.cols());
  if (sizes.steps == 0) return kernels::copy(in, out);
  const Context::Scope scope(context);
  TakingTurns turns(context, in.rows(), sizes.widest, sizes.buffers(context.pass()));
  ConstMatrix from = sizes.viewed(in);
  for (int i = sizes.view ? 1 : 0; i < sizes.steps; ++i) {
    const Matrix to = i + 1 == sizes.steps ? out : turns.next(in.rows(), width_after(i, in.cols()));
    run_step(steps_[i], from, to, {}, context);
    from = to;
  }
}

void Sequential::forward_for_training(const ConstMatrix& in, const Matrix& out,
                                      Context& context) const {
  const int rows = in.rows();
  const Layout sizes = layout(context.pass(), in.cols());
  float* next = context.keep(this, rows, sizes.kept_cols).data();
  ConstMatrix from = in;
  for (int i = 0; i < sizes.kept_steps; ++i) {
    const Step& step = steps_[i];
    const Matrix to = reshaped(next, rows, width_after(i, in.cols()));
    const bool is_view = i == 0 && sizes.view;
    if (!is_view) run_step(step, from, to, step.stored_slopes(to), context);
    next += static_cast<size_t>(rows) * step.kept_cols(to.cols());
    from = is_view ? sizes.viewed(in) : ConstMatrix(to);
  }
  if (sizes.kept_steps == sizes.steps) return kernels::copy(from, out);
  run_step(steps_[sizes.steps - 1], from, out, {}, context);
}

int Sequential::first_trainable_step(int steps) const {
  int step = 0;
  for (bool trainable = false; step < steps; ++step) {
    steps_[step].layer->for_each_parameter([&](const Parameter& p) { trainable |= p.trainable(); });
    if (trainable) break;
  }
  return step;
}

void Sequential::backward(const ConstMatrix& in, const ConstMatrix& out,
                          const ConstMatrix& grad_out, const Matrix& grad_in, Context& context) {
  const int rows = in.rows();
  const Layout sizes = layout(context.pass(), in.cols());
  float* kept = context.recall(this, rows, sizes.kept_cols).data() +
                static_cast<size_t>(rows) * sizes.kept_cols;
  if (sizes.steps == 0) return kernels::copy(grad_out, grad_in);
  const auto recall_output = [&](int i) {
    const int width = width_after(i, in.cols());
    kept -= static_cast<size_t>(rows) * steps_[i].kept_cols(width);
    return reshaped(kept, rows, width);
  };
  const Context::Scope scope(context);
  TakingTurns turns(context, rows, sizes.widest);
  const bool wants_grad_in = !context.discards(grad_in);
  const int first = wants_grad_in ? 0 : first_trainable_step(sizes.steps);

  Matrix output = sizes.kept_steps == sizes.steps ? recall_output(sizes.steps - 1) : Matrix();
  const ConstMatrix view = sizes.viewed(in);
  ConstMatrix gradient = grad_out;
  bool slopes_applied = false;  // A Dense applies those of the Dense before it as it stores.
  for (int i = sizes.steps - 1; i >= first; --i) {
    const Step& step = steps_[i];
    if (step.activation != ActType::LINEAR && !slopes_applied) {
      const Matrix delta = turns.next(rows, output.cols());
      kernels::apply_slopes(step.slopes(output), gradient, delta);
      gradient = delta;
    }
    const Matrix before = i > 0 ? recall_output(i - 1) : Matrix();
    const ConstMatrix& input = i == 1 && sizes.view ? view : i > 0 ? before : in;
    const bool is_unwanted =
        i == first && !wants_grad_in && !step.is_dense && leaves_discarded_gradient(*step.layer);
    const Matrix to = i == 0 || is_unwanted ? grad_in : turns.next(rows, before.cols());
    if (step.is_dense) {
      step.dense().backward_fused(input, gradient, i > first || wants_grad_in ? to : Matrix(),
                                  i > 0 ? steps_[i - 1].slopes(before) : kernels::Slopes(),
                                  context);
    } else {
      const Context::Scope step_scope(context);
      step.layer->backward(input, output.empty() ? out : output, gradient, to, context);
    }
    slopes_applied = step.is_dense;
    gradient = to;
    output = before;
  }
}

}  // namespace moonlet
