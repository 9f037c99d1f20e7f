#include "moonlet/nn/parallel.hpp"

#include <algorithm>
#include <cstdio>

#include "moonlet/base/error.hpp"
#include "moonlet/kernels/arithmetic.hpp"
#include "moonlet/nn/shortcuts.hpp"

namespace moonlet {

Parallel& Parallel::add(std::unique_ptr<Layer> branch) {
  if (const int width = in_width(); width > 0 && branch) branch->check_in_width(width);
  adopt(std::move(branch));
  return *this;
}

int Parallel::in_width() const {
  for (const Layer* branch = first_child(); branch; branch = next_sibling(branch)) {
    if (const int width = branch->in_width(); width != 0) return width;
  }
  return 0;
}

int Parallel::total_width(int in_width) const {
  int total = 0;
  for (const Layer* branch = first_child(); branch; branch = next_sibling(branch)) {
    total += branch->out_width(in_width);
  }
  return total;
}

int Parallel::out_width(int in_width) const {
  if (!first_child()) fail("Parallel has no branches. Add them before adding it to a network.");
  if (merge_ == Merge::CONCAT) return total_width(in_width);
  const int width = first_child()->out_width(in_width);
  for (const Layer* branch = next_sibling(first_child()); branch; branch = next_sibling(branch)) {
    if (branch->out_width(in_width) != width) {
      fail("Parallel: branches of %d and %d outputs have no %s. Make them equal, or use CONCAT.",
           width, branch->out_width(in_width), kMergeNames[static_cast<int>(merge_)]);
    }
  }
  return width;
}

bool Parallel::gives_probabilities() const {
  for (const Layer* branch = first_child(); branch; branch = next_sibling(branch)) {
    if (!branch->gives_probabilities()) return false;
  }
  return merge_ == Merge::MEAN;
}

size_t Parallel::workspace_floats(const Pass& pass, int in_width) const {
  size_t inner = 0;
  for (const Layer* branch = first_child(); branch; branch = next_sibling(branch)) {
    const size_t floats = branch->workspace_floats(pass, in_width);
    inner = pass.training ? inner + floats : std::max(inner, floats);
  }
  const size_t one_output =
      merge_ == Merge::CONCAT ? 0 : Context::scratch_floats(pass.rows, out_width(in_width));
  if (!pass.training) return inner + one_output;
  return inner + one_output + Context::keep_floats(pass.rows, total_width(in_width)) +
         Context::scratch_floats(pass.rows, in_width);
}

void Parallel::forward(const ConstMatrix& in, const Matrix& out, Context& context) const {
  const Context::Scope scope(context);
  const bool concat = merge_ == Merge::CONCAT;
  // Training keeps every branch's output, side by side.
  const bool side_by_side = concat || context.training();
  Matrix outputs = context.training() ? context.keep(this, in.rows(), total_width(in.cols()))
                   : concat           ? out
                                      : context.scratch(in.rows(), out.cols());
  const bool is_direct = concat && context.training() && children_ignore_own_outputs(*this);
  if (is_direct) outputs = out;
  int column = 0;
  int count = 0;
  for (const Layer* branch = first_child(); branch; branch = next_sibling(branch), ++count) {
    const Matrix part =
        outputs.slice_cols(column, concat ? branch->out_width(in.cols()) : out.cols());
    if (side_by_side) column += part.cols();
    const Context::Scope branch_scope(context);
    branch->forward(in, part, context);
    if (concat) continue;
    if (count == 0) {
      kernels::copy(part, out);
    } else {
      (merge_ == Merge::PRODUCT ? kernels::multiply : kernels::add)(out, part, out);
    }
  }
  if (concat && context.training() && !is_direct) kernels::copy(outputs, out);
  if (merge_ == Merge::MEAN) kernels::scale(out, 1.0f / static_cast<float>(count), out);
}

void Parallel::backward(const ConstMatrix& in, const ConstMatrix& /*out*/,
                        const ConstMatrix& grad_out, const Matrix& grad_in, Context& context) {
  const Context::Scope scope(context);
  const int rows = in.rows();
  const Matrix outputs = context.recall(this, rows, total_width(in.cols()));
  const bool adds_up = !context.discards(grad_in);
  const Matrix branch_grad_in = context.scratch(rows, in.cols());
  const Matrix scaled = merge_ == Merge::CONCAT ? Matrix() : context.scratch(rows, grad_out.cols());
  if (merge_ == Merge::MEAN) {
    kernels::scale(grad_out, 1.0f / static_cast<float>(child_count()), scaled);
  }

  int column = 0;
  for (Layer* branch = first_child(); branch; branch = next_sibling(branch)) {
    const int width = branch->out_width(in.cols());
    ConstMatrix gradient = merge_ == Merge::CONCAT ? grad_out.slice_cols(column, width)
                           : merge_ == Merge::MEAN ? scaled
                                                   : grad_out;
    for (int other = 0; merge_ == Merge::PRODUCT && other < outputs.cols(); other += width) {
      if (other == column) continue;
      kernels::multiply(gradient, outputs.slice_cols(other, width), scaled);
      gradient = scaled;
    }
    const bool direct = column == 0 || !adds_up;
    const Context::Scope branch_scope(context);
    branch->backward(in, outputs.slice_cols(column, width), gradient,
                     direct ? grad_in : branch_grad_in, context);
    if (!direct) kernels::add(grad_in, branch_grad_in, grad_in);
    column += width;
  }
}

void Parallel::print_detail(std::span<char> text) const {
  std::snprintf(text.data(), text.size(), "%s", kMergeNames[static_cast<int>(merge_)]);
}

#if !MOONLET_PORTABLE
Description Parallel::describe() const {
  Description description = describe_structure();
  description.attributes["merge"] = kMergeNames[static_cast<int>(merge_)];
  return description;
}
#endif

}  // namespace moonlet
