#pragma once

#include <span>

#include "moonlet/base/buffer.hpp"
#include "moonlet/base/matrix.hpp"
#include "moonlet/base/random.hpp"
#include "moonlet/base/rounding.hpp"
#include "moonlet/base/sparse_matrix.hpp"
#include "moonlet/kernels/update.hpp"
#include "moonlet/nn/parameter.hpp"

namespace moonlet {

/// What a run through the network is for. It decides how much workspace a layer needs.
struct Pass {
  int rows = 1;
  bool training = false;           ///< A `backward` will follow.
  const Layer* skipped = nullptr;  ///< A last activation that the loss contains.
};

/// All the parameters, and an optimiser's moments. Frozen parameters at either end have none.
struct ArenaState {
  float* weights = nullptr;
  float* first = nullptr;
  float* second = nullptr;
  size_t moments_start = 0;  ///< The position of the weight that the moments begin with.

  /// The state from a position that has moments.
  kernels::UpdateState operator+(size_t position) const {
    return kernels::UpdateState{weights + moments_start, first, second} +
           (position - moments_start);
  }
  kernels::UpdateState of(const Parameter& parameter) const {
    return *this + (parameter.data() - weights);
  }
};

/// Where a backward pass sends the parameters' gradients.
struct GradientRoute {
  ArenaState arena;                                     ///< It has moments only if `rule` is set.
  float* gradients = nullptr;                           ///< Laid out as the arena is.
  kernels::Sink::Mode fused_mode = kernels::Sink::ADD;  ///< For FUSED parameters. Others add.
  const kernels::UpdateRule* rule = nullptr;
  size_t arena_floats = SIZE_MAX;
};

/// The rule as it applies to one parameter.
inline kernels::UpdateRule rule_for(const Parameter& parameter, const kernels::UpdateRule& rule) {
  return {rule.kind,
          rule.rate * parameter.rate_scale,
          rule.beta1,
          rule.beta2,
          rule.epsilon,
          parameter.decays ? rule.l2 : 0,
          parameter.decays ? rule.shrink * parameter.rate_scale : 0};
}

/// For a layer that another holds as a plain member, and so has no place in the arena.
[[noreturn]] void fail_not_adopted();

/// All the state of one run through a network, so that layers hold none.
class Context {
 public:
  Context(const Pass& pass, std::span<float> workspace, int threads = 1)
      : pass_(pass),
        threads_(threads),
        kept_end_(workspace.data()),
        scratch_start_(workspace.data() + workspace.size()) {}

  const Pass& pass() const { return pass_; }
  bool training() const { return pass_.training; }
  /// Threads that a kernel may use, or 0 for the default.
  int threads() const { return threads_; }

  /// Memory that lasts until the layer's `forward` or `backward` returns.
  Matrix scratch(int rows, int cols) {
    const size_t floats = scratch_floats(rows, cols);
    check_room(floats);
    scratch_start_ -= floats;
    return {scratch_start_, rows, cols, stride_for(cols)};
  }
  /// Memory that `forward` fills for `backward`, which takes it with `recall`. A layer that keeps
  /// several matrices recalls them in reverse order.
  Matrix keep(const Layer* owner, int rows, int cols);
  Matrix recall(const Layer* owner, int rows, int cols);

  /// What one call of `scratch` or `keep` takes, for `Layer::workspace_floats`.
  static constexpr size_t scratch_floats(int rows, int cols) { return rows * stride_for(cols); }
  static constexpr size_t keep_floats(int rows, int cols) {
    return kRecordFloats + scratch_floats(rows, cols);
  }
  /// Rows start on cache lines, and never a multiple of 512 bytes apart, which crowds a few sets.
  static constexpr size_t stride_for(int cols) {
    const size_t aligned = round_up(static_cast<size_t>(cols), kAlignedFloats);
    return aligned + (kAlignedFloats > 1 && aligned % 128 == 0 ? kAlignedFloats : 0);
  }

  /// Frees the scratch that was taken while it lived. Containers put one around each child's call.
  class Scope {
   public:
    explicit Scope(Context& context) : context_(context), start_(context.scratch_start_) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { context_.scratch_start_ = start_; }

   private:
    Context& context_;
    float* start_;
  };

  /// The gradient of a parameter, for `backward` to add to.
  Matrix gradient(const Parameter& parameter) const;
  /// Where a kernel sends the gradient of a FUSED parameter.
  kernels::Sink sink(const Parameter& parameter) const;
  /// Whether nobody reads `grad_in`, so that a layer may leave it unset.
  bool discards(const Matrix& grad_in) const { return grad_in.data() == discarded_; }

  /// Random numbers for this layer in this step. Index them from `first_row()`, the position of
  /// these rows in their batch, so that they do not depend on how the batch was divided.
  Random random(const Layer& layer) const;
  int first_row() const { return first_row_; }

#if !MOONLET_PORTABLE
  /// The rows that an input with a shape but no data stands for.
  const SparseMatrix& sparse_input() const { return *sparse_input_; }
  void set_sparse_input(const SparseMatrix* rows) { sparse_input_ = rows; }
#endif

  // For whoever drives the network.
  void set_random(Random step, int first_row) {
    random_ = step;
    first_row_ = first_row;
  }
  void begin_backward(const GradientRoute* route, const float* discarded = nullptr) {
    route_ = route;
    discarded_ = discarded;
  }
  /// Fused updates are right only if each layer runs once. This sum of marks shows whether it did.
  void note_use(const Parameter& parameter) { uses_ += use_mark(parameter); }
  uint32_t uses() const { return uses_; }
  static uint32_t use_mark(const Parameter& parameter) {
    return scramble(static_cast<uint32_t>(reinterpret_cast<uintptr_t>(&parameter)));
  }

 private:
  struct Record {
    const Layer* owner;
    float* previous;
  };
  static constexpr size_t kRecordFloats = round_up(sizeof(Record) / sizeof(float), kAlignedFloats);

  void check_room(size_t floats) const {
    if (floats > static_cast<size_t>(scratch_start_ - kept_end_)) fail_full();
  }
  [[noreturn]] static void fail_full();
  size_t offset_of(const Parameter& parameter) const;

  Pass pass_;
  int threads_;
  float* kept_end_;
  float* scratch_start_;
  float* last_record_ = nullptr;
  const GradientRoute* route_ = nullptr;
  const float* discarded_ = nullptr;
  Random random_;
  int first_row_ = 0;
  uint32_t uses_ = 0;
#if !MOONLET_PORTABLE
  const SparseMatrix* sparse_input_ = nullptr;
#endif
};

}  // namespace moonlet
