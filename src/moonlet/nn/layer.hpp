#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>

#include "moonlet/base/buffer.hpp"
#include "moonlet/base/matrix.hpp"
#include "moonlet/base/random.hpp"
#include "moonlet/kernels/activation.hpp"
#include "moonlet/kernels/narrow.hpp"
#include "moonlet/nn/context.hpp"
#include "moonlet/nn/description.hpp"
#include "moonlet/nn/parameter.hpp"
#include "moonlet/nn/tensor.hpp"

namespace moonlet {

class ActivationLayer;
class BatchSource;
class Dense;
class Sequential;
class Workspace;

/// A step of a network, or a whole network. A subclass overrides `forward` and `backward`, and
/// `out_width` if it changes the width. It holds parameters, but no state of a call.
class Layer {
 public:
  Layer();
  Layer(const Layer&) = delete;
  Layer& operator=(const Layer&) = delete;
  virtual ~Layer();

  // ---- What a subclass defines

  /// Sets every value of `out`. Several threads may be in here at once.
  virtual void forward(const ConstMatrix& in, const Matrix& out, Context& context) const = 0;
  /// Sets every value of `grad_in`, and adds to `context.gradient(p)` for each parameter.
  virtual void backward(const ConstMatrix& in, const ConstMatrix& out, const ConstMatrix& grad_out,
                        const Matrix& grad_in, Context& context) = 0;

  /// The input width that the layer needs, or 0 if any will do.
  virtual int in_width() const { return 0; }
  virtual int out_width(int in_width) const { return in_width; }
  /// An upper bound on what `forward` and `backward` together take from the `Context`. The default
  /// suits a layer that takes nothing itself and gives its input to each child.
  virtual size_t workspace_floats(const Pass& pass, int in_width) const;
  /// Whether training may give the layer a batch in pieces, on several threads at once. That needs
  /// rows that do not affect each other, and a `backward` that changes no member.
  virtual bool splits_rows() const { return false; }

  virtual const char* kind() const { return "custom"; }
  /// Writes the shape or setting that `summary` shows.
  virtual void print_detail(std::span<char> /*text*/) const {}
#if !MOONLET_PORTABLE
  /// The layer as data. The default refuses, by name: a file cannot hold a user's code.
  virtual Description describe() const;
#endif

  // ---- Prediction: const, thread-safe, and free of allocation once warm

  /// Any number of rows. Large inputs use `threads` threads, or the default for 0.
  void predict(std::span<const float> in, std::span<float> out, int threads = 0) const;
  void predict(const ConstMatrix& in, const Matrix& out, int threads = 0) const;
  /// On the calling thread, in the caller's memory.
  void predict(std::span<const float> in, std::span<float> out, Workspace& workspace) const;
  Tensor predict(const Tensor& in) const;
  /// The share of rows whose label is the most likely class.
  float accuracy(const BatchSource& data) const;

  // ---- A training loop of your own

  /// Remembers the pass for `backward`. A last SOFTMAX is skipped, since the loss contains it.
  Tensor forward(const Tensor& in);
  /// Adds to `gradients()`, and returns the gradient of the input.
  Tensor backward(const Tensor& grad_out);
  /// Laid out as `parameters()` is. `Optimizer::step` uses them and sets them to zero.
  std::span<float> gradients();

  // ---- Parameters

  /// Every tensor of this layer and then of each child, in order, without padding.
  std::span<float> parameters();
  std::span<const float> parameters() const;
  /// The numbers that can be learnt, in any type. Counting allocates nothing.
  size_t parameter_count() const;
  /// The size of `parameters()`, which includes running statistics.
  size_t arena_floats() const;
  /// Draws all parameters afresh. Until it is called, they are those of seed 0.
  void initialize(uint64_t seed);
  /// Moves the parameters into `memory`, which holds `arena_floats()` and outlives the network.
  void use_memory(std::span<float> memory);
  void freeze(bool frozen = true);
  /// Plans the network and gives it its arena. Every use does this; a device may want it early.
  void prepare() const {
    if (!prepared_.load(std::memory_order_acquire)) prepare_network();
  }

#if !MOONLET_PORTABLE
  /// Rounds the weights of every `Dense` in this layer to `type`, and frees the old ones. BFLOAT16
  /// and INT8 weights are for prediction only, and are not among `parameters()`.
  void convert_weights(WeightType type);
  /// The memory of all parameters, each in its own type.
  size_t parameter_bytes() const;
#endif

  /// Calls `visit(Parameter&)` in the order of `parameters()`.
  template <class Visit>
  void for_each_parameter(const Visit& visit) const {
    for_each_layer([&](const Layer& layer) { layer.for_each_own_parameter(visit); });
  }
  /// The same, without the children's.
  template <class Visit>
  void for_each_own_parameter(const Visit& visit) const {
    for (Parameter* p = first_parameter_; p; p = p->next_) visit(*p);
  }

  // ---- Structure

  /// Prints the layers and their parameters.
  void summary() const;
  int child_count() const;
  Layer& child(int index) const;
  /// The activation that the network ends in, if it does.
  virtual const ActivationLayer* last_activation() const { return nullptr; }
  /// Whether the outputs come from a softmax or a sigmoid, or are a mean of such outputs.
  virtual bool gives_probabilities() const { return false; }
  /// Downcasts that need no RTTI, for planning.
  virtual Dense* as_dense() { return nullptr; }
  virtual Sequential* as_sequential() { return nullptr; }
  virtual const ActivationLayer* as_activation() const { return nullptr; }
  /// Fails, naming the layer and both widths, unless the layer takes `width` inputs.
  void check_in_width(int width) const;

 protected:
  /// Only for layers whose parameters all belong to children.
  Layer(Layer&& other) noexcept;
  Layer& operator=(Layer&& other) noexcept;

  /// Makes `child` part of this layer, so that it is trained, counted and freed with it.
  template <class Child>
  Child& adopt(std::unique_ptr<Child> child) {
    Child* adopted = child.get();
    adopt_layer(std::move(child));
    return *adopted;
  }
  Layer* first_child() const { return first_child_.get(); }
  static Layer* next_sibling(const Layer* child) { return child->next_sibling_.get(); }
  bool children_split_rows() const;

  /// Sets a parameter's first values, which start as zeros. The default leaves a single row at
  /// zero, and gives a matrix a variance of 1 / rows.
  virtual void initialize_parameter(const Parameter& parameter, Random random) const;
  static void fill_uniform(const Parameter& parameter, float limit, Random random);
  /// Called, children first, whenever the structure or the arena has changed.
  virtual void plan() {}
#if !MOONLET_PORTABLE
  /// The kind, tensors and children, to which `describe` adds attributes.
  Description describe_structure() const;
  /// For a layer that holds its first parameter in another type, and later takes it back.
  void move_out_of_arena(Parameter& parameter);
  void move_into_arena(Parameter& parameter);
  virtual const kernels::NarrowWeights* narrow_weights() const { return nullptr; }
#endif

 private:
  friend class Context;
  friend class Parameter;
  struct Root;
  struct Tape;
  struct Shaped {
    ConstMatrix in;
    Matrix out;
  };

  /// Parents first. It needs no recursion, whose stack a device would pay for.
  template <class Visit>
  void for_each_layer(const Visit& visit) const {
    for (const Layer* layer = this; layer; layer = layer->following(this)) visit(*layer);
  }
  const Layer* following(const Layer* top) const {
    if (first_child_) return first_child();
    const Layer* layer = this;
    while (layer != top && !layer->next_sibling_) layer = layer->parent_;
    return layer == top ? nullptr : next_sibling(layer);
  }
  Layer& root() const;
  void adopt_layer(std::unique_ptr<Layer> child);
  void unprepare();
  void prepare_network() const;
  void move_parameters_to(Buffer arena);
  void plan_all();
#if MOONLET_PORTABLE
  static constexpr size_t narrow_weight_count() { return 0; }
#else
  size_t narrow_weight_count() const;
#endif
  Tape& tape();
  Shaped shape_rows(std::span<const float> in, std::span<float> out) const;

  Layer* parent_ = nullptr;
  std::unique_ptr<Layer> first_child_;
  std::unique_ptr<Layer> next_sibling_;
  Parameter* first_parameter_ = nullptr;
  std::unique_ptr<Root> root_;
  uint16_t position_ = 0;
  std::atomic<bool> prepared_{false};
};

/// Memory for `predict`, for callers that must control where it comes from. One serves one thread.
class Workspace {
 public:
  /// Enough to take `rows` rows through `network` at a time. Longer inputs go in several turns.
  explicit Workspace(const Layer& network, int rows = MOONLET_PORTABLE ? 1 : 96);
  /// In the caller's memory, which holds at least `floats_needed(network, rows)`.
  explicit Workspace(std::span<float> memory, int rows = 1) : memory_(memory), rows_(rows) {}

  static size_t floats_needed(const Layer& network, int rows = 1);

 private:
  friend class Layer;
  Buffer memory_;
  int rows_;
};

}  // namespace moonlet
