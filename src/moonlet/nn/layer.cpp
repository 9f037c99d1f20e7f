// The tree of layers, and its arena of parameters.

#include "moonlet/nn/layer.hpp"

#include <algorithm>
#include <cmath>

#include "moonlet/base/error.hpp"
#include "moonlet/nn/layer_root.hpp"

#if !MOONLET_PORTABLE
#include <pthread.h>

#include <mutex>
#endif

namespace moonlet {

Parameter::Parameter(Layer* owner, const char* name, int rows, int cols, Role role)
    : role_(role), rows_(rows), cols_(cols), name_(name) {
  if (rows < 0 || cols < 0) {
    fail("parameter \"%s\" cannot have the shape %d x %d. Give positive sizes.", name, rows, cols);
  }
  if (rows == 0) return;
  Parameter** end = &owner->first_parameter_;
  while (*end) end = &(*end)->next_;
  *end = this;
  owner->unprepare();
}

Layer::Layer() = default;

Layer::~Layer() {
  // One at a time, or a long network would be freed by as long a recursion.
  while (first_child_) first_child_ = std::move(first_child_->next_sibling_);
}

Layer::Layer(Layer&& other) noexcept { *this = std::move(other); }

Layer& Layer::operator=(Layer&& other) noexcept {
  std::swap(first_child_, other.first_child_);
  std::swap(root_, other.root_);
  for (Layer* owner : {this, &other}) {
    for (Layer* child = owner->first_child(); child; child = next_sibling(child)) {
      child->parent_ = owner;
    }
    owner->unprepare();
  }
  return *this;
}

size_t Layer::workspace_floats(const Pass& pass, int in_width) const {
  size_t floats = 0;
  for (const Layer* child = first_child(); child; child = next_sibling(child)) {
    floats += child->workspace_floats(pass, child->in_width() > 0 ? child->in_width() : in_width);
  }
  return floats;
}

void Layer::check_in_width(int width) const {
  const int needed = in_width();
  if (needed != 0 && needed != width) {
    fail("a %s layer takes %d inputs, but is given %d. Make the two sizes equal.", kind(), needed,
         width);
  }
}

int Layer::child_count() const {
  int count = 0;
  for (const Layer* child = first_child(); child; child = next_sibling(child)) ++count;
  return count;
}

Layer& Layer::child(int index) const {
  int position = 0;
  for (Layer* child = first_child(); child; child = next_sibling(child)) {
    if (position++ == index) return *child;
  }
  fail("there is no layer %d in a %s of %d layers.", index, kind(), position);
}

bool Layer::children_split_rows() const {
  for (const Layer* child = first_child(); child; child = next_sibling(child)) {
    if (!child->splits_rows()) return false;
  }
  return true;
}

Layer& Layer::root() const {
  const Layer* layer = this;
  while (layer->parent_) layer = layer->parent_;
  return const_cast<Layer&>(*layer);
}

void Layer::adopt_layer(std::unique_ptr<Layer> child) {
  if (!child) fail("a null layer cannot be added to a network.");
  if (child->parent_ || child.get() == &root()) {
    static_cast<void>(child.release());
    fail("that layer is already in a network. Make a new one for each place.");
  }
  child->unprepare();
  child->parent_ = this;  // Its own arena, if it has one, lasts until the values have been moved.
  std::unique_ptr<Layer>* end = &first_child_;
  while (*end) end = &(*end)->next_sibling_;
  *end = std::move(child);
  unprepare();
}

void Layer::unprepare() {
  Layer& top = root();
  if (!top.prepared_.load(std::memory_order_relaxed) && !top.root_) return;
  top.for_each_layer([](const Layer& layer) { const_cast<Layer&>(layer).prepared_ = false; });
}

#if !MOONLET_PORTABLE
namespace {

std::recursive_mutex preparing;
// A fork waits for the lock, which a child would otherwise inherit from a thread that it lacks.
[[maybe_unused]] const int kForkHandlers =
    pthread_atfork([] { preparing.lock(); }, [] { preparing.unlock(); },
                   [] { new (&preparing) std::recursive_mutex; });

}  // namespace
#endif

// Parameters appear at first use, when the whole network is known: a Dense can then suit the
// activation after it, and a large network is never held twice while it grows.
void Layer::prepare_network() const {
#if !MOONLET_PORTABLE
  const std::lock_guard lock(preparing);
#endif
  Layer& top = root();
  if (top.prepared_.load(std::memory_order_acquire)) return;
  std::span<float> lent;
  top.for_each_layer([&](const Layer& layer) {
    if (!layer.root_ || !layer.root_->arena.is_lent()) return;
    lent = layer.root_->arena.span();
    if (&layer == &top && lent.size() == top.arena_floats()) return;
    fail("the network has outgrown the memory of use_memory. Call that after the last add.");
  });
  lent.empty() ? top.move_parameters_to(Buffer(top.arena_floats())) : top.use_memory(lent);
}

void Layer::move_parameters_to(Buffer arena) {
  if (const int width = in_width(); width > 0) out_width(width);  // Fails on a bad structure.
  uint16_t position = 0;
  uint32_t index = 0;
  float* next = arena.data();
  for_each_layer([&](const Layer& layer) {
    const_cast<Layer&>(layer).position_ = position++;
    for (Parameter* parameter = layer.first_parameter_; parameter; parameter = parameter->next_) {
      const float* before = std::exchange(parameter->data_, next);
      if (before) {
        std::copy_n(before, parameter->size(), next);
      } else {
        layer.initialize_parameter(*parameter, Random().stream(index));
      }
      next += parameter->size();
      ++index;
    }
  });
  for_each_layer([](const Layer& layer) { const_cast<Layer&>(layer).root_.reset(); });
  root_ = std::make_unique<Root>();
  root_->arena = std::move(arena);
  plan_all();
  if (const int width = in_width(); width > 0) {
    root_->in_width = width;
    root_->out_width = out_width(width);
    root_->one_row_floats = workspace_floats({}, width);
  }
  for_each_layer([](const Layer& layer) {
    const_cast<Layer&>(layer).prepared_.store(true, std::memory_order_release);
  });
}

// Inlined into itself, it would be the deepest stack that a device needs.
[[gnu::noinline]] void Layer::plan_all() {
  for (Layer* child = first_child(); child; child = next_sibling(child)) child->plan_all();
  plan();
}

void Layer::use_memory(std::span<float> memory) {
  if (parent_) fail("use_memory belongs to the whole network. Call it on the outermost layer.");
  if (memory.size() < arena_floats()) {
    fail("the parameters need %lu floats, but the memory holds %lu.",
         static_cast<unsigned long>(arena_floats()), static_cast<unsigned long>(memory.size()));
  }
  if (root_ && root_->arena.data() == memory.data()) move_parameters_to(Buffer(arena_floats()));
  move_parameters_to(Buffer(memory.first(arena_floats())));
}

void Layer::initialize(uint64_t seed) {
  if (narrow_weight_count() > 0) fail("only float32 weights can be drawn afresh. Convert them.");
  prepare();
  uint32_t index = 0;
  for_each_layer([&](const Layer& layer) {
    for (Parameter* parameter = layer.first_parameter_; parameter; parameter = parameter->next_) {
      std::fill_n(parameter->data(), parameter->size(), 0.0f);
      layer.initialize_parameter(*parameter, Random(seed).stream(index++));
    }
  });
}

void Layer::initialize_parameter(const Parameter& parameter, Random random) const {
  if (parameter.rows() == 1) return;
  fill_uniform(parameter, std::sqrt(3.0f / static_cast<float>(parameter.rows())), random);
}

void Layer::fill_uniform(const Parameter& parameter, float limit, Random random) {
  float* values = parameter.data();
  const size_t size = parameter.size();
  for (size_t i = 0; i < size; ++i) {
    values[i] = (2 * random.uniform(static_cast<uint32_t>(i)) - 1) * limit;
  }
}

std::span<const float> Layer::parameters() const {
  prepare();
  if (root_) return root_->arena.span();
  const float* first = nullptr;
  for_each_parameter([&](const Parameter& parameter) { first = first ? first : parameter.data(); });
  return {first, arena_floats()};
}

std::span<float> Layer::parameters() {
  const std::span<const float> values = std::as_const(*this).parameters();
  return {const_cast<float*>(values.data()), values.size()};
}

size_t Layer::parameter_count() const {
  size_t count = narrow_weight_count();
  for_each_parameter([&](const Parameter& parameter) {
    if (parameter.role() != Parameter::STATISTIC) count += parameter.size();
  });
  return count;
}

size_t Layer::arena_floats() const {
  size_t count = 0;
  for_each_parameter([&](const Parameter& parameter) { count += parameter.size(); });
  return count;
}

void Layer::freeze(bool frozen) {
  for_each_parameter([frozen](Parameter& parameter) { parameter.frozen = frozen; });
}

}  // namespace moonlet
