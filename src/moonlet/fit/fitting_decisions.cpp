// What the columns are for, what the task is, and which rows will be held out.

#include "moonlet/fit/encoded_rows.hpp"
#include "moonlet/fit/fitting.hpp"
#include "moonlet/fit/rows/memory_budget.hpp"
#include "moonlet/fit/rows/probes.hpp"
#include "moonlet/fit/target_leakage.hpp"
#include "moonlet/table/normalize_categories.hpp"
#include "moonlet/table/screening.hpp"

namespace moonlet {

void Fitting::decide() {
  roles_ = assign_roles(examples_, options_, from_);
  normalize_inputs();
  drop_rows_without_targets();
  if (store_) draw_sample();
  choose_split();
  choose_task();
  choose_inputs();
  make_plan();
}

/// Not the targets: a caller may know its classes by their positions.
void Fitting::normalize_inputs() {
  for (const std::size_t i : roles_.inputs()) normalize_categories(table_.columns[i]);
}

void Fitting::leave_out(std::size_t column, std::string why) {
  roles_.is_input[column] = false;
  record_.left_out.push_back({table_.columns[column].name, std::move(why)});
}

std::vector<ColumnSchema> Fitting::input_schema() const {
  if (from_) return from_->encoder().schema();
  if (examples_.array) {
    return Encoder::of_numbers(Encoder::default_names(examples_.array->columns())).schema();
  }
  std::vector<ColumnSchema> schema;
  for (const std::size_t i : roles_.inputs()) schema.push_back(table_.columns[i]);
  return schema;
}

void Fitting::drop_rows_without_targets() {
  const std::size_t skipped = store_ ? store_->skip_rows_with_gaps(roles_.targets)
                                     : table_.drop_rows_with_gaps(roles_.targets);
  record_.rows = store_ ? store_->rows() : table_.rows();
  if (skipped > 0 && examples_.array) throw Error(count_of(skipped, "label") + " missing");
  if (record_.rows == 0) throw Error("no row has a value for the target");
  if (skipped > 0) note(data_loss("Skipped " + count_of(skipped, "row") + " with no target."));
}

void Fitting::look_for_groups() {
  const auto found = store_ ? probe_hidden_groups(*store_, roles_)
                            : find_hidden_groups(table_, roles_.inputs(), roles_.targets.front());
  if (!found) return;
  const std::string& name = table_.columns[found->column].name;
  if (found->is_certain) {
    split_ = {SplitRule::GROUP, name};
    return;
  }
  note("Rows that share a value of " + in_quotes(name) +
       " have like targets. If new rows will have new values there, as with an id, the score "
       "flatters: name the column in --split group:COL.");
}

void Fitting::choose_split() {
  if (has_validation()) return;
  split_ = options_.split ? *options_.split : detect_split(table_, roles_.inputs(), roles_.ignored);
  if (options_.split) {
    const bool has_groups = split_.kind == SplitRule::GROUP;
    if (has_groups && !from_) leave_out(table_.index_of(split_.column), kNamesTheGroups);
    return;
  }
  if (store_) split_ = probe_split(*store_, roles_, split_);
  if (split_.kind == SplitRule::RANDOM && !from_) look_for_groups();
  if (split_.kind == SplitRule::RANDOM) return;
  if (split_.kind == SplitRule::TIME) {
    note("The rows run in the order of " + in_quotes(split_.column) +
         ", so the latest are held out. --split random overrides that.");
    return;
  }
  note(in_quotes(split_.column) +
       " looks like an id that repeats, so whole groups are held out. --split random overrides "
       "that.");
  if (!from_) leave_out(table_.index_of(split_.column), kNamesTheGroups);
}

void Fitting::clip_outliers(std::span<const TargetBounds> bounds, const Table& table,
                            TargetValues& truth) {
  UnusualRows::Count found;
  clip_target_outliers(bounds, decoder_, table, truth, found);
  if (found.rows > 0) note(target_outliers_note(found));
}

void Fitting::choose_task() {
  const ValueOrder order = find_value_order(table_, roles_.targets, roles_.inputs());
  decoder_ = from_    ? from_->decoder()
             : store_ ? probe_decoder(*store_, roles_.targets, options_, order)
                      : choose_decoder(table_, roles_.targets, task_options(options_), order);
  truth_ = read_learnable_truth(decoder_, table_, options_.weight);
  if (store_) {
    bounds_ = probe_target_bounds(*store_, roles_, decoder_, options_, truth_, positions_);
  } else {
    bounds_ = find_target_bounds(decoder_, truth_, task_options(options_));
    clip_outliers(bounds_, table_, truth_);
  }
  learnable_ = first_rows(truth_.rows);
  if (!from_ && decoder_.classes.size() == 2) {
    TargetMoments moments;
    moments.add(decoder_, truth_, learnable_);
    if (moments.weight > 0 && moments.means[0] < kRareShare / 2) decoder_.positive = 0;
  }
  apply_decision_options(task_options(options_), decoder_);
}

void Fitting::choose_inputs() {
  if (from_ || examples_.array) return;
  std::vector<std::size_t> exempt;
  const NameIndex typed(context_.typed_columns);
  for (std::size_t i = 0; i < roles_.is_input.size(); ++i) {
    if (!roles_.is_input[i] || typed.find(table_.columns[i].name) >= 0) exempt.push_back(i);
  }
  std::vector<UselessColumn> useless = find_useless_columns(table_, exempt);
  if (store_) keep_rarely_varying(*store_, table_, useless);
  for (const UselessColumn& column : useless) leave_out(column.index, column.why);
  if (roles_.inputs().empty()) {
    std::string message = "there is no column to learn from, beside the target";
    for (const auto& [column, why] : record_.left_out) {
      if (message.size() < 200) message += "; " + in_quotes(column) + " is " + why;
    }
    throw Error(message);
  }
  const auto found = find_target_leakage(table_, roles_.inputs(), truth_, options_.threads);
  if (found.empty()) return;
  note(in_quotes(table_.columns[found[0]].name) + " alone all but gives the target away" +
       (found.size() > 1 ? " (as can " + count_of(found.size() - 1, "other column") + ")" : "") +
       ". If it will not be known when you predict, leave it out with " + option("ignore") + ".");
}

void Fitting::make_plan() {
  TableFacts facts{.task = decoder_.task, .rows = record_.rows, .outputs = decoder_.width()};
  for (const ColumnSchema& column : input_schema()) {
    ++(column.type == ColumnType::CATEGORY ? facts.category_columns : facts.number_columns);
  }
  facts.holds_out_latest = split_.kind == SplitRule::TIME;
  facts.has_one_fold = facts.holds_out_latest || has_validation() || store_;
  if (store_) {
    const auto has_many = [&](std::size_t i) {
      return table_.columns[i].categories.size() > TableFacts::kManyCategories;
    };
    const std::size_t columns = std::ranges::count_if(roles_.inputs(), has_many);
    facts.bytes_for_categories =
        memory_.budget(budget::kEmbeddings) / std::max<std::size_t>(columns, 1);
  }
  const Recipe& recipe = find_recipe(options_.preset);
  record_.preset = from_ ? from_->record().preset : recipe.name;
  record_.options = recorded_options(options_, from_);
  plan_ = (from_ ? plan_continuation : recipe.plan)(facts, options_);
}

}  // namespace moonlet
