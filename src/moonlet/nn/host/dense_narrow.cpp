// Dense layers' weights in other types than float32.

#include "moonlet/nn/dense.hpp"

#include <algorithm>

#include "moonlet/base/error.hpp"
#include "moonlet/kernels/arithmetic.hpp"

namespace moonlet {
namespace {

using kernels::NarrowWeights;

void transpose(const ConstMatrix& from, const Matrix& to) {
  for (int c = 0; c < from.cols(); ++c) {
    for (int r = 0; r < from.rows(); ++r) to.at(c, r) = from.at(r, c);
  }
}

/// Calls `take(first_input, first_output, block)` for [inputs][outputs] blocks that cover the
/// weights, in about the order in which they are stored.
template <class Take>
void for_each_block(const WeightSource& source, int inputs, int outputs, const Take& take) {
  const int rows = source.transposed ? outputs : inputs;
  const int cols = source.transposed ? inputs : outputs;
  const int most_rows = std::min(rows, NarrowWeights::kGroup);
  const int most_cols = std::min(cols, 8 * NarrowWeights::kGroup);
  const Buffer stored(Context::scratch_floats(most_rows, most_cols));
  const Buffer turned(Context::scratch_floats(most_cols, most_rows));
  for (int row = 0; row < rows; row += most_rows) {
    for (int col = 0; col < cols; col += most_cols) {
      const Matrix block(stored.data(), std::min(most_rows, rows - row),
                         std::min(most_cols, cols - col), Context::stride_for(most_cols));
      for (int r = 0; r < block.rows(); ++r) {
        source.read(static_cast<size_t>(row + r) * cols + col,
                    std::span(block.row(r), block.cols()));
      }
      if (source.transposed) {
        const Matrix upright(turned.data(), block.cols(), block.rows(),
                             Context::stride_for(most_rows));
        transpose(block, upright);
        take(col, row, upright);
      } else {
        take(row, col, block);
      }
    }
  }
}

}  // namespace

void Dense::load_weights(const WeightSource& source, WeightType type) {
  if (type == WeightType::FLOAT32) {
    if (narrow_) move_into_arena(weights_);
    narrow_.reset();
    const Matrix to = weights();
    return for_each_block(
        source, to.rows(), to.cols(), [&](int input, int output, const ConstMatrix& block) {
          kernels::copy(block, to.slice_rows(input, block.rows()).slice_cols(output, block.cols()));
        });
  }
  auto narrow = std::make_shared<NarrowWeights>(type, in_features(), out_features());
  for_each_block(source, in_features(), out_features(),
                 [&](int input, int output, const ConstMatrix& block) {
                   narrow->store(input, output, block);
                 });
  move_out_of_arena(weights_);
  narrow_ = std::move(narrow);
}

void Dense::convert_own_weights(WeightType type) {
  if (type == weight_type()) return;
  const auto read = [narrow = narrow_, floats = weights_.data()](size_t first,
                                                                 std::span<float> to) {
    if (!narrow) return void(std::copy_n(floats + first, to.size(), to.begin()));
    const auto input = static_cast<int>(first / narrow->outputs());
    auto output = static_cast<int>(first % narrow->outputs());
    for (float& value : to) value = narrow->at(input, output++);
  };
  load_weights({read}, type);
}

void Dense::refuse_if_narrow(const char* action) const {
  if (!narrow_) return;
  fail(
      "a dense layer with %s weights cannot %s. Use the float32 network, or first convert its "
      "weights back to float32, which keeps their rounding.",
      name_of(narrow_->type()), action);
}

void Dense::forward_narrow(const ConstMatrix& in, ActType activation, const Matrix& out,
                           Context& context) const {
  if (context.training()) refuse_if_narrow("be trained or give gradients");
  if (in.empty() && in.rows() > 0) refuse_if_narrow("take sparse rows");
  if (bias_.size() > 0 && !bias_.data()) fail_not_adopted();
  const Context::Scope scope(context);
  const Matrix scratch = context.scratch(in.rows(), kernels::narrow_scratch_cols(*narrow_));
  kernels::narrow_forward(*narrow_, bias_.data(), activation, in, out, scratch.data(),
                          context.threads());
}

size_t Dense::workspace_floats(const Pass& pass, int /*in_width*/) const {
  return narrow_ ? Context::scratch_floats(pass.rows, kernels::narrow_scratch_cols(*narrow_)) : 0;
}

Description Dense::describe() const {
  refuse_if_narrow("be saved or exported");
  return describe_structure();
}

void Layer::convert_weights(WeightType type) {
  prepare();
  for_each_layer([type](const Layer& layer) {
    if (Dense* dense = const_cast<Layer&>(layer).as_dense()) dense->convert_own_weights(type);
  });
  prepare();  // A new arena, which frees the floats that have left it.
}

size_t Layer::parameter_bytes() const {
  size_t bytes = arena_floats() * sizeof(float);
  for_each_layer([&](const Layer& layer) {
    if (const NarrowWeights* narrow = layer.narrow_weights()) bytes += narrow->bytes();
  });
  return bytes;
}

size_t Layer::narrow_weight_count() const {
  size_t count = 0;
  for_each_layer([&](const Layer& layer) {
    if (const NarrowWeights* narrow = layer.narrow_weights()) {
      count += static_cast<size_t>(narrow->inputs()) * narrow->outputs();
    }
  });
  return count;
}

void Layer::move_out_of_arena(Parameter& parameter) {
  Parameter** link = &first_parameter_;
  while (*link && *link != &parameter) link = &(*link)->next_;
  if (*link) *link = parameter.next_;
  parameter.data_ = nullptr;
  unprepare();
}

void Layer::move_into_arena(Parameter& parameter) {
  parameter.next_ = std::exchange(first_parameter_, &parameter);
  unprepare();
}

}  // namespace moonlet
