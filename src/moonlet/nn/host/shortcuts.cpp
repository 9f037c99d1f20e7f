#include "moonlet/nn/shortcuts.hpp"

#include <typeinfo>

#include "moonlet/nn/affine.hpp"
#include "moonlet/nn/embedding.hpp"
#include "moonlet/nn/gather.hpp"
#include "moonlet/nn/parallel.hpp"

namespace moonlet {
namespace {

template <class... Classes>
bool is_one_of(const Layer& layer) {
  return ((typeid(layer) == typeid(Classes)) || ...);
}

}  // namespace

bool ignores_own_output(const Layer& layer) {
  return is_one_of<Sequential, Affine, Gather, CategoryEmbedding, Parallel>(layer);
}

bool children_ignore_own_outputs(const Layer& layer) {
  for (int i = layer.child_count() - 1; i >= 0; --i) {
    if (!ignores_own_output(layer.child(i))) return false;
  }
  return true;
}

bool leaves_discarded_gradient(const Layer& layer) { return is_one_of<Affine>(layer); }

std::optional<Range> passed_columns(const Layer& layer) {
  if (!is_one_of<Gather>(layer)) return {};
  const std::span<const Range> runs = static_cast<const Gather&>(layer).runs();
  return runs.size() == 1 ? std::optional(runs.front()) : std::nullopt;
}

}  // namespace moonlet
