// `Model::fit`: the order of its stages, and the last of them, which trains and scores.

#include "moonlet/fit/encoded_rows.hpp"
#include "moonlet/fit/fingerprint.hpp"
#include "moonlet/fit/fitting.hpp"
#include "moonlet/fit/progress/checkpoint_folder.hpp"
#include "moonlet/fit/training_files.hpp"

namespace moonlet {

Fitting::Fitting(Examples examples, std::unique_ptr<RowStore> store, FitOptions options,
                 const FitContext& context)
    : examples_(std::move(examples)),
      table_(examples_.table),
      store_(std::move(store)),
      options_(std::move(options)),
      context_(context),
      from_(context.from),
      monitor_(context.on_progress,
               options_.time_limit ? std::optional(*options_.time_limit - context.seconds_spent)
                                   : std::nullopt,
               context.checkpoint, context.ranks),
      memory_(options_.memory, monitor_.ranks()) {
  if (from_ && !options_.split && !has_validation()) {
    const std::optional<SplitRule> split = split_of(from_->record());
    if (split && NameIndex(table_.names()).find(split->column) >= 0) options_.split = split;
  }
}

Model Fitting::run() {
  if (!store_) check_examples(examples_);
  check_options(options_, context_);
  options_.threads = memory_.threads(options_.threads);
  decide();
  if (store_) {
    prepare_store(/*is_checked=*/false);
  } else if (fits_in_memory()) {
    prepare_table();
  } else {
    store_table();
    prepare_store(/*is_checked=*/true);
  }
  return train();
}

std::string Fitting::scored_rows_text(const FoldOutputs& outputs) const {
  const std::size_t rows = record_.scores.rows;
  if (rows == 0) return "";
  if (has_validation()) return count_of(rows, "validation row");
  const std::string column = in_quotes(split_.column);
  if (split_.kind == SplitRule::TIME) {
    return "the latest " + count_of(rows, "row") + " by " + column;
  }
  const std::string how = split_.kind == SplitRule::GROUP ? ", in whole groups of " + column : "";
  const std::size_t used = outputs.size() - std::ranges::count(outputs, std::vector<float>());
  if (used == 1) return count_of(rows, "held-out row") + how;
  return count_of(rows, "row") + ", each held out in one of " + count_of(used, "fold") + how;
}

Model Fitting::train() {
  const std::vector<float> values = training_values(decoder_, truth_);
  for (const double weight : truth_.weights) largest_weight_ = std::max(largest_weight_, weight);
  const std::vector<float> weights =
      training_weights(decoder_, truth_, truth_.weights.empty() ? 1 : largest_weight_);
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
      .times = times_,
      .loss = decoder_.loss,
      .folds = folds_,
      .learnable = learnable_,
      .ranks = store_ ? store_->ranks() : nullptr,
      .stored = stored_ ? &*stored_ : nullptr,
      .memory = memory_};

  const Serialize list_problem = [&](StateArchive& archive) {
    show_problem(problem, decoder_, from_, archive);
  };
  if (monitor_.ranks() && !problem.ranks) check_same_problem(*monitor_.ranks(), list_problem);
  if (context_.checkpoint) {
    OptionValues options = record_.options;
    if (stored_) options.emplace_back("memory", memory_.text());  // It decides the rows' order.
    context_.checkpoint->begin(options, list_problem);
  }

  // It comes first, so that it counts against a time limit.
  FoldOutputs linear = linear_outputs(problem, options_);
  Trained trained = from_ ? continue_training(from_->network(), problem, options_, monitor_)
                          : find_recipe(options_.preset).train(problem, options_, monitor_);

  const bool drifts = split_.kind == SplitRule::TIME;
  HeldOutResult result =
      assess(with_true_totals(decoder_, truth_, problem, *trained.network, options_.threads),
             truth_, folds_, trained.held_out_outputs, drifts);
  for (std::size_t k = 0; k < linear.size(); ++k) {
    if (k >= trained.held_out_outputs.size() || trained.held_out_outputs[k].empty()) linear[k] = {};
  }
  if (!linear.empty())
    record_.linear = assess(decoder_, truth_, folds_, linear, drifts).scores.metrics;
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

Model Model::fit(Examples examples, const FitOptions& options, const FitContext& context) {
  return Fitting(std::move(examples), nullptr, options, context).run();
}

Model fit_rows(TrainingRows rows, const FitOptions& options, const FitContext& context) {
  FitOptions remaining = options;
  for (const std::string& name : rows.unread) std::erase(remaining.ignore, name);
  return Fitting(std::move(rows.examples), std::move(rows.store), remaining, context).run();
}

}  // namespace moonlet
