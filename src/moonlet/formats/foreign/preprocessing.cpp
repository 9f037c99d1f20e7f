#include "moonlet/formats/foreign/preprocessing.hpp"

#include <tuple>

#include "moonlet/base/error.hpp"

namespace moonlet::foreign {

Preprocessing::Preprocessing(const Trace& trace, int output, std::vector<ColumnEncoding> columns)
    : trace_(trace) {
  for (int i = 0; i < trace.size(); ++i) {
    covered_.push_back(trace[i].op <= Op::ONE_HOT &&
                       std::ranges::all_of(trace[i].inputs, [&](int in) { return covers(in); }));
  }
  std::vector<bool> is_used(trace.size());
  is_used[output] = true;
  for (int i = output; i > 0; --i) {
    if (!is_used[i] || covers(i)) continue;
    for (const int in : trace[i].inputs) is_used[in] = true;
  }
  std::vector<bool> is_set(columns.size());
  for (int i = 0; i <= output; ++i) {
    if (is_used[i] && covers(i)) adopt(i, columns, is_set);
  }
  encoder_ = Encoder(std::move(columns));
}

/// Follows one value back to its raw column.
Preprocessing::Feature Preprocessing::feature(int position, int index) const {
  Feature found{};
  double inner_scale = 1, inner_shift = 0;  // Of the steps before the one that fills gaps.
  while (true) {
    std::tie(position, index) = trace_.source_of(position, index);
    if (position == 0) break;
    const Step& step = trace_[position];
    position = step.inputs.front();
    if (step.op == Op::AFFINE) {
      if (found.category) throw Error(step.origin + ": it changes a column that is then encoded");
      found.shift += found.scale * step.shift_at(index);
      found.scale *= step.scale_at(index);
      inner_shift += inner_scale * step.shift_at(index);
      inner_scale *= step.scale_at(index);
    }
    if (found.category && (step.op == Op::FILL_GAPS || step.op == Op::ONE_HOT)) {
      throw Error(step.origin + ": only a raw column can be one-hot encoded");
    }
    if (step.op == Op::FILL_GAPS) {
      found.gap = step.shift_at(index);
      inner_scale = 1;
      inner_shift = 0;
    }
    if (step.op == Op::ONE_HOT) {
      found.category = &step.categories[index];
      index = 0;
    }
  }
  if (found.gap) found.gap = inner_scale == 0 ? 0 : (*found.gap - inner_shift) / inner_scale;
  found.column = index;
  return found;
}

/// A column's first use decides its encoding. A gap is encoded as 0, so its value is the centre.
void Preprocessing::adopt(int step, std::vector<ColumnEncoding>& columns,
                          std::vector<bool>& is_set) const {
  for (int j = 0; j < trace_[step].width; ++j) {
    const Feature use = feature(step, j);
    ColumnEncoding& column = columns[use.column];
    const bool is_first = !is_set[use.column];
    is_set[use.column] = true;
    if (use.category && is_first) column.type = ColumnType::CATEGORY;
    if (column.is_category() != (use.category != nullptr)) {
      throw Error("the input " + in_quotes(column.name) + " is both a category and a number");
    }
    const bool is_gap_slot = use.category && use.category->empty();
    if (is_gap_slot || use.gap) column.gaps = 1;  // So that a gap is no unusual row.
    if (is_gap_slot) {
      column.marks_gaps = true;
    } else if (use.category) {
      if (std::ranges::count(column.categories, *use.category) > 0) continue;
      column.categories.push_back(*use.category);
    } else if (is_first) {
      column.scale = use.scale == 0 ? 1 : use.scale;
      column.center = use.gap.value_or(0 - use.shift / column.scale);
    } else if (use.gap && *use.gap != column.center) {
      throw Error("the gaps of the input " + in_quotes(column.name) + " are filled in two ways");
    }
  }
}

std::vector<Step> Preprocessing::steps_to(int step) const {
  const int width = trace_[step].width;
  Step gather{Op::GATHER, {}, width};
  Step affine{Op::AFFINE, {}, width};
  for (int j = 0; j < width; ++j) {
    const Feature use = feature(step, j);
    const ColumnEncoding& column = encoder_.columns()[use.column];
    const FeaturePlace place = encoder_.places()[use.column];
    if (column.is_category() && !use.category) {
      throw Error("the input " + in_quotes(column.name) + " must be one-hot encoded first");
    }
    const auto slot = [&](const std::string& text) {
      const auto gap_slot = static_cast<std::int32_t>(column.categories.size());
      return text.empty() ? gap_slot : encoder_.category_index(use.column).find(text);
    };
    gather.columns.push_back(use.category ? place.first_extra + slot(*use.category) : place.value);
    const double rest = use.shift + use.scale * column.center;
    affine.scale.push_back(use.scale / column.scale);
    affine.shift.push_back(std::abs(rest) <= 1e-15 * std::abs(use.shift) ? 0 : rest);
  }
  return {std::move(gather), std::move(affine)};
}

}  // namespace moonlet::foreign
