// `Model::fit`: everything around a recipe, from the raw table to the scored and calibrated model.

#include <numeric>

#include "moonlet/model/checkpoint_folder.hpp"
#include "moonlet/model/copied_rows.hpp"
#include "moonlet/model/give_away.hpp"
#include "moonlet/model/held_out.hpp"
#include "moonlet/model/hidden_groups.hpp"
#include "moonlet/model/memory_limit.hpp"
#include "moonlet/model/model.hpp"
#include "moonlet/model/number_text.hpp"
#include "moonlet/model/problem_state.hpp"
#include "moonlet/model/roles.hpp"
#include "moonlet/model/splits.hpp"
#include "moonlet/model/wild_targets.hpp"
#include "moonlet/table/lookalikes.hpp"
#include "moonlet/table/screening.hpp"

namespace moonlet {
namespace {

using Rows = std::vector<std::uint32_t>;

/// Calls `visit(table, first_row)` on the inputs: the table itself, or an array piece by piece.
template <class Visit>
void for_each_piece(const Examples& examples, const Visit& visit) {
  if (!examples.array) return visit(examples.table, std::size_t{0});
  const DenseArray& array = *examples.array;
  const std::size_t piece = std::max<std::size_t>(256, (1 << 18) / array.columns());
  for (std::size_t first = 0; first < array.rows(); first += piece) {
    visit(array.to_table(first, std::min(piece, array.rows() - first)), first);
  }
}

class Fitting {
 public:
  Fitting(Examples examples, const FitOptions& options, const FitContext& context)
      : examples_(std::move(examples)),
        table_(examples_.table),
        options_(options),
        context_(context),
        from_(context.from),
        monitor_(context.on_progress,
                 options.time_limit ? std::optional(*options.time_limit - context.seconds_spent)
                                    : std::nullopt,
                 context.checkpoint, context.ranks) {}

  Model run() {
    check_examples(examples_);
    check_options(options_, context_);
    roles_ = assign_roles(examples_, options_, from_);
    // Not the targets: a caller may know its classes by their positions.
    for (const std::size_t i : roles_.inputs()) merge_lookalike_categories(table_.columns[i]);
    drop_rows_without_targets();
    choose_split();
    read_targets();
    choose_inputs();
    plan_folds();
    learn_scaling();
    encode();
    if (context_.on_start) context_.on_start(encoder_, decoder_, record_);
    table_ = {};
    return train();
  }

 private:
  void note(std::string line) { record_.notes.push_back(std::move(line)); }

  void leave_out(std::size_t column, std::string why) {
    roles_.is_input[column] = false;
    record_.left_out.push_back({table_.columns[column].name, std::move(why)});
  }

  std::vector<ColumnSchema> input_schema() const {
    if (from_) return from_->encoder().schema();
    if (examples_.array) {
      return Encoder::of_numbers(Encoder::default_names(examples_.array->columns())).schema();
    }
    std::vector<ColumnSchema> schema;
    for (const std::size_t i : roles_.inputs()) schema.push_back(table_.columns[i]);
    return schema;
  }

  bool has_validation() const { return context_.validation || context_.read_validation; }
  const Examples& validation_rows() const {
    return read_validation_ ? *read_validation_ : *context_.validation;
  }

  void drop_rows_without_targets() {
    const std::size_t skipped = table_.drop_rows_with_gaps(roles_.targets);
    if (skipped > 0 && examples_.array) throw Error(count_of(skipped, "label") + " missing");
    if (table_.rows() == 0) throw Error("no row has a value for the target");
    if (skipped > 0) note("Skipped " + count_of(skipped, "row") + " with no target.");
    record_.rows = table_.rows();
  }

  void look_for_groups() {
    const auto found = find_hidden_groups(table_, roles_.inputs(), roles_.targets.front());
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

  void choose_split() {
    if (has_validation()) return;
    split_ =
        options_.split ? *options_.split : detect_split(table_, roles_.inputs(), roles_.ignored);
    if (options_.split) {
      const bool has_groups = split_.kind == SplitRule::GROUP;
      if (has_groups && !from_) leave_out(table_.index_of(split_.column), kNamesTheGroups);
      return;
    }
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

  void check_targets(Truth& truth, const Table& table) {
    check_learnable(decoder_, truth, table);
    const std::vector<TargetBounds> bounds = find_target_bounds(decoder_, truth, options_);
    for (std::string& line : hold_wild_targets(bounds, decoder_, table, truth)) note(line);
  }

  void read_targets() {
    decoder_ = from_ ? from_->decoder() : choose_decoder(table_, roles_.targets, options_);
    truth_ = read_truth(decoder_, table_, options_.weight);
    check_targets(truth_, table_);
    for (std::size_t row = 0; row < truth_.labels.size(); ++row) {
      if (truth_.labels[row] >= 0) continue;
      throw Error(table_.where(row) +
                  ": this row's class is not one of the model's. --from keeps " +
                  "a model's classes, so train afresh to add one.");
    }
    learnable_.resize(truth_.rows);
    std::iota(learnable_.begin(), learnable_.end(), 0);
    if (!from_ && decoder_.classes.size() == 2) {
      const std::vector<double> shares = mean_truth(truth_, learnable_);
      if (shares[0] < kRareShare / 2) decoder_.positive = 0;
    }
    apply_decision_options(options_, decoder_);
  }

  void choose_inputs() {
    if (from_ || examples_.array) return;
    std::vector<std::size_t> exempt;
    const NameIndex typed(context_.typed_columns);
    for (std::size_t i = 0; i < roles_.is_input.size(); ++i) {
      if (!roles_.is_input[i] || typed.find(table_.columns[i].name) >= 0) exempt.push_back(i);
    }
    for (const UselessColumn& useless : find_useless_columns(table_, exempt)) {
      leave_out(useless.index, useless.why);
    }
    if (roles_.inputs().empty()) {
      std::string message = "there is no column to learn from, beside the target";
      for (const auto& [column, why] : record_.left_out) {
        if (message.size() < 200) message += "; " + in_quotes(column) + " is " + why;
      }
      throw Error(message);
    }
    const auto found = find_give_aways(table_, roles_.inputs(), truth_, options_.threads);
    if (found.empty()) return;
    note(in_quotes(table_.columns[found[0]].name) + " alone all but gives the target away" +
         (found.size() > 1 ? " (as can " + count_of(found.size() - 1, "other column") + ")" : "") +
         ". If it will not be known when you predict, leave it out with --ignore.");
  }

  TableFacts facts() const {
    TableFacts facts{.task = decoder_.task, .rows = truth_.rows, .outputs = decoder_.width()};
    for (const ColumnSchema& column : input_schema()) {
      ++(column.type == ColumnType::CATEGORY ? facts.category_columns : facts.number_columns);
    }
    facts.holds_out_latest = split_.kind == SplitRule::TIME;
    facts.has_one_fold = facts.holds_out_latest || has_validation();
    return facts;
  }

  void keep_copies_together() {
    if (options_.split || split_.kind != SplitRule::RANDOM) return;
    Rows groups = examples_.array ? find_copied_rows(*examples_.array, table_, roles_.targets)
                                  : find_copied_rows(table_, roles_.inputs(), roles_.targets);
    if (groups.empty()) return;
    note(
        "Many rows are copies of others, so a row is held out together with its copies. --split "
        "random overrides that.");
    splitter_->keep_together(std::move(groups));
  }

  void plan_folds() {
    const Recipe& recipe = find_recipe(options_.preset);
    record_.preset = from_ ? from_->record().preset : recipe.name;
    record_.options = recorded_options(options_, from_);
    plan_ = (from_ ? plan_continuation : recipe.plan)(facts(), options_);
    if (!has_validation()) {
      splitter_.emplace(split_, table_, truth_, decoder_.task);
      keep_copies_together();
      folds_ = make_folds(0);
      return;
    }
    if (!context_.validation) read_validation_ = context_.read_validation(input_schema(), decoder_);
    const Examples& validation = validation_rows();
    check_examples(validation);
    Truth more = read_truth(decoder_, validation.table, options_.weight);
    check_targets(more, validation.table);
    folds_ = {{learnable_, {}}};
    for (std::size_t row = 0; row < more.rows; ++row) {
      if (more.has_gap(row) || (!more.labels.empty() && more.labels[row] < 0)) continue;
      folds_[0].held_out.push_back(static_cast<std::uint32_t>(truth_.rows + row));
    }
    if (folds_[0].held_out.empty()) throw Error("no validation row has a target that training has");
    if (const std::size_t unused = more.rows - folds_[0].held_out.size(); unused > 0) {
      note("The score leaves out " + count_of(unused, "validation row") +
           " with no target, or with a class that training lacks.");
    }
    truth_.append(more);
    for (std::int32_t& label : truth_.labels) label = std::max(label, 0);
  }

  std::vector<Fold> make_folds(int repeat) const {
    if (!splitter_) return folds_;
    constexpr std::uint32_t kSplitStream = 0x5711;
    return splitter_->folds(plan_.folds, plan_.held_out_share,
                            Random(options_.seed).stream(kSplitStream + repeat));
  }

  /// From the rows that the saved network learns from, and no others.
  void learn_scaling() {
    const Rows& rows = plan_.learns_from_every_row ? learnable_ : folds_[0].train;
    decoder_.baseline = mean_truth(truth_, rows);
    weigh_classes(options_, decoder_);
    if (has_rare_class(decoder_) && decoder_.positive >= 0 && !decoder_.threshold &&
        decoder_.class_weights.empty()) {
      note("Only " + rounded_text(100 * decoder_.baseline[decoder_.positive], 2) +
           "% of rows are " + in_quotes(decoder_.classes[decoder_.positive]) +
           ". To find more of them, for more false alarms, use --threshold or --class-weight "
           "balanced.");
    }
    if (from_) {
      encoder_ = from_->encoder();
      return;
    }
    if (decoder_.task == Task::REGRESS) learn_target_scaling(truth_, rows, decoder_);

    std::vector<std::size_t> columns = roles_.inputs();
    if (examples_.array) {
      columns.resize(examples_.array->columns());
      std::iota(columns.begin(), columns.end(), 0);
    }
    EncoderLearner learner(plan_.encoding, std::move(columns), rows.size(), options_.threads);
    auto next = rows.begin();
    for_each_piece(examples_, [&](const Table& piece, std::size_t first) {
      Rows within;
      for (; next != rows.end() && *next < first + piece.rows(); ++next) {
        within.push_back(static_cast<std::uint32_t>(*next - first));
      }
      learner.add(piece, within);
    });
    encoder_ = learner.finish();
  }

  void encode() {
    const int width = encoder_.width();
    require_memory(static_cast<double>(truth_.rows) * width * sizeof(float),
                   count_of(truth_.rows, "row") + " of " + count_of(width, "feature"),
                   "Use fewer rows, or leave columns out with --ignore.");
    features_ = std::make_unique_for_overwrite<float[]>(truth_.rows * width);
    Surprises surprises;
    const auto encode_from = [&](const Examples& examples, std::size_t start, bool is_new) {
      if (examples.array && examples.array->columns() != encoder_.columns().size()) {
        throw Error("the array has " + count_of(examples.array->columns(), "column") +
                    ", but the model takes " + std::to_string(encoder_.columns().size()));
      }
      for_each_piece(examples, [&](const Table& piece, std::size_t first) {
        const TableEncoder matched(encoder_, piece);
        const Matrix out(&features_[(start + first) * width], static_cast<int>(piece.rows()),
                         width);
        matched.encode(0, out, options_.threads);
        if (is_new && !examples.array) matched.count_surprises(surprises);
      });
    };
    encode_from(examples_, 0, from_ != nullptr);
    if (has_validation()) encode_from(validation_rows(), learnable_.size(), true);
    for (std::string& line : surprises.notes()) note(std::move(line));
  }

  std::vector<float> training_weights() const {
    std::vector<float> weights;
    if (truth_.weights.empty() && decoder_.class_weights.empty()) return weights;
    const double largest = truth_.weights.empty() ? 1 : std::ranges::max(truth_.weights);
    for (std::size_t row = 0; row < truth_.rows; ++row) {
      const double of_class =
          decoder_.class_weights.empty() ? 1 : decoder_.class_weights[truth_.labels[row]];
      weights.push_back(static_cast<float>(truth_.weight(row) / largest * of_class));
    }
    return weights;
  }

  std::string scored_rows_text(const FoldOutputs& outputs) const {
    const std::size_t rows = record_.scores.rows;
    if (rows == 0) return "";
    if (has_validation()) return count_of(rows, "validation row");
    const std::string column = in_quotes(split_.column);
    if (split_.kind == SplitRule::TIME)
      return "the latest " + count_of(rows, "row") + " by " + column;
    const std::string how = split_.kind == SplitRule::GROUP ? ", in whole groups of " + column : "";
    const std::size_t used = outputs.size() - std::ranges::count(outputs, std::vector<float>());
    if (used == 1) return count_of(rows, "held-out row") + how;
    return count_of(rows, "row") + ", each held out in one of " + count_of(used, "fold") + how;
  }

  Model train() {
    const std::vector<float> values = training_values(decoder_, truth_);
    const std::vector<float> weights = training_weights();
    const Problem problem{
        .task = decoder_.task,
        .plan = plan_,
        .encoder = &encoder_,
        .layout = encoder_.layout(),
        .inputs = ConstMatrix(features_.get(), static_cast<int>(truth_.rows), encoder_.width()),
        .outputs = decoder_.width(),
        .labels = truth_.labels,
        .values = values,
        .weights = weights,
        .loss = decoder_.loss,
        .folds = folds_,
        .repeat_folds = [this](int repeat) { return make_folds(repeat); },
        .learnable = learnable_};

    if (context_.checkpoint) {
      context_.checkpoint->begin(record_.options, [&](StateArchive& archive) {
        show_problem(problem, decoder_, from_, archive);
      });
    }

    // It comes first, so that it counts against a time limit.
    FoldOutputs linear = linear_outputs(problem, options_);
    Trained trained = from_ ? continue_training(from_->network(), problem, options_, monitor_)
                            : find_recipe(options_.preset).train(problem, options_, monitor_);

    HeldOutResult result = assess(decoder_, truth_, folds_, trained.held_out_outputs);
    for (std::size_t k = 0; k < linear.size(); ++k) {
      if (k >= trained.held_out_outputs.size() || trained.held_out_outputs[k].empty())
        linear[k] = {};
    }
    if (!linear.empty()) record_.linear = assess(decoder_, truth_, folds_, linear).scores.metrics;
    record_.scores = std::move(result.scores);
    record_.scores.confusion.clear();
    record_.baseline = std::move(result.baseline);
    record_.scored_on = scored_rows_text(trained.held_out_outputs);
    if (from_ && !record_.scored_on.empty()) {
      record_.scored_on += " (a fair score only if the earlier model never saw them)";
    }
    record_.curve = std::move(trained.curve);
    record_.method = std::move(trained.method);
    return {encoder_, std::move(trained.network), std::move(result.decoder), std::move(record_)};
  }

  Examples examples_;
  Table& table_;
  const FitOptions& options_;
  const FitContext& context_;
  const Model* from_;
  Monitor monitor_;
  std::optional<Examples> read_validation_;

  Roles roles_;
  SplitRule split_;
  Truth truth_;
  Rows learnable_;
  RecipePlan plan_;
  std::optional<Splitter> splitter_;
  std::vector<Fold> folds_;
  std::unique_ptr<float[]> features_;

  Encoder encoder_;
  Decoder decoder_;
  TrainingRecord record_;
};

}  // namespace

Model Model::fit(Examples examples, const FitOptions& options, const FitContext& context) {
  FitOptions settled = options;
  if (context.from && !options.split && !context.validation && !context.read_validation) {
    const std::optional<SplitRule> split = split_of(context.from->record());
    if (split && NameIndex(examples.table.names()).find(split->column) >= 0) settled.split = split;
  }
  return Fitting(std::move(examples), settled, context).run();
}

}  // namespace moonlet
