// `Model::fit`, in four stages: decide, encode, train and assess. The first two have files of their
// own. Each takes values and returns values.

#include "moonlet/fit/continuation/grow_network.hpp"
#include "moonlet/fit/fingerprint.hpp"
#include "moonlet/fit/held_out.hpp"
#include "moonlet/fit/progress/checkpoint_folder.hpp"
#include "moonlet/fit/stages.hpp"
#include "moonlet/fit/training_files.hpp"

namespace moonlet {
namespace {

/// Checks the options, and adds those that follow from the context.
Job make_job(const TrainingRows& rows, const FitOptions& options, const FitContext& context) {
  FitOptions remaining = options;
  for (const std::string& name : rows.unread) std::erase(remaining.ignore, name);
  check_options(remaining, context);
  Job job{std::move(remaining), context, MemoryBound(options.memory, context.ranks)};
  job.options.threads = job.memory.threads(options.threads);
  if (context.from && !options.split && !job.has_validation()) {
    const std::optional<SplitRule> split = split_of(context.from->record());
    if (split && NameIndex(rows.examples.table.names()).find(split->column) >= 0)
      job.options.split = split;
  }
  return job;
}

struct Learnt {
  Trained trained;
  Decoder decoder;     ///< Under which the network's predictions add up to the targets.
  FoldOutputs linear;  ///< A linear model's, to compare with.
};

Learnt train(const Encoded& encoded, const Job& job, Monitor& monitor) {
  const Decoder& decoder = encoded.decoder;
  const Model* from = job.context.from;
  const std::vector<float> values = training_values(decoder, encoded.targets);
  const std::vector<float> weights =
      training_weights(decoder, encoded.targets, encoded.largest_weight);
  const Problem problem{
      .plan = encoded.plan,
      .encoder = &encoded.encoder,
      .layout = encoded.encoder.layout(),
      .inputs = ConstMatrix(encoded.features.get(), static_cast<int>(encoded.targets.rows),
                            encoded.encoder.width()),
      .outputs = decoder.width(),
      .labels = encoded.targets.labels,
      .values = values,
      .weights = weights,
      .times = encoded.times,
      .loss = decoder.loss,
      .folds = encoded.folds,
      .learnable = encoded.learnable,
      .holds_out_ids = encoded.holds_out_ids,
      .is_of_known_group = encoded.is_of_known_group,
      .ranks = encoded.ranks,
      .stored = encoded.stored.get(),
      .has_grown = from && has_grown(*from, encoded.encoder, decoder),
      .memory = job.memory};

  const Serialize data = [&](StateArchive& archive) {
    fingerprint_problem(problem, decoder, from, archive);
  };
  if (monitor.ranks() && !problem.ranks) check_same_problem(*monitor.ranks(), data);
  if (CheckpointFolder* checkpoint = job.context.checkpoint) {
    OptionValues options = recorded_options(job.options, job.context);
    if (problem.stored)
      options.emplace_back("memory", job.memory.text());  // It decides the rows' order.
    checkpoint->begin(options, data);
  }

  // It comes first, so that it counts against a time limit.
  FoldOutputs linear = linear_outputs(problem, job.options);
  const auto run = [&](const Problem& given) {
    if (!from) return find_recipe(job.options.preset).train(given, job.options, monitor);
    return continue_training(*grow_network(*from, encoded.encoder, decoder), given, job.options,
                             monitor);
  };
  Trained trained = encoded.rehearsal.train(problem, run);
  Decoder matched =
      with_true_totals(decoder, encoded.targets, problem, *trained.network, job.options.threads);
  return {std::move(trained), std::move(matched), std::move(linear)};
}

/// Says in words which rows the scores come from.
std::string scored_rows_text(std::size_t rows, std::size_t folds, const Decisions& decided,
                             const Job& job) {
  const Split& split = decided.split;
  if (job.has_validation()) return count_of(rows, "validation row");
  if (split.time) return "the latest " + count_of(rows, "row") + " by " + decided.split_name;
  const std::string how = split.has_groups() ? ", in whole groups of " + decided.split_name : "";
  if (folds == 1) return count_of(rows, "held-out row") + how;
  return count_of(rows, "row") + ", each held out in one of " + count_of(folds, "fold") + how;
}

/// Calibrates and scores on the held-out rows, and puts the model together.
Model assess(Learnt learnt, const Encoded& encoded, const Decisions& decided, TrainingRecord record,
             const Job& job) {
  const FoldOutputs& outputs = learnt.trained.held_out_outputs;
  const auto score = [&](const Decoder& decoder, const FoldOutputs& of_model) {
    return assess(decoder, encoded.targets, encoded.folds, of_model, decided.split.time.has_value(),
                  encoded.is_of_known_group);
  };
  HeldOutResult result = score(learnt.decoder, outputs);
  if (!learnt.linear.empty()) record.linear = score(encoded.decoder, learnt.linear).scores.metrics;
  record.scores = std::move(result.scores);
  record.scores.confusion.clear();
  record.scores_known_groups = {result.known_groups.rows, std::move(result.known_groups.metrics)};
  record.baseline = std::move(result.baseline);
  if (record.scores.rows > 0) {
    const std::size_t folds = outputs.size() - std::ranges::count(outputs, std::vector<float>());
    record.scored_on = scored_rows_text(record.scores.rows, folds, decided, job);
    if (job.context.from)
      record.scored_on += " (a fair score only if the earlier model never saw them)";
  }
  record.curve = std::move(learnt.trained.curve);
  record.method = std::move(learnt.trained.method);
  return {encoded.encoder, std::move(learnt.trained.network), std::move(result.decoder),
          std::move(record)};
}

}  // namespace

Model fit_rows(TrainingRows given, const FitOptions& options, const FitContext& context) {
  if (!given.store) check_examples(given.examples);
  const Job job = make_job(given, options, context);
  const auto time_limit = options.time_limit
                              ? std::optional(*options.time_limit - context.seconds_spent)
                              : std::nullopt;
  Monitor monitor(context.on_progress, time_limit, context.checkpoint, context.ranks);
  Rows rows(std::move(given.examples), std::move(given.store));

  const Decisions decided = decide(rows, job);
  const Encoded encoded = encode(std::move(rows), decided, job);

  TrainingRecord record = decided.record;
  record.preset = context.from ? context.from->record().preset : find_recipe(options.preset).name;
  record.options = recorded_options(job.options, job.context);
  record.row_sketch = encoded.row_sketch;
  record.notes.insert(record.notes.end(), encoded.notes.begin(), encoded.notes.end());
  if (context.on_start) context.on_start(encoded.encoder, encoded.decoder, record);

  return assess(train(encoded, job, monitor), encoded, decided, std::move(record), job);
}

Model Model::fit(Examples examples, const FitOptions& options, const FitContext& context) {
  return fit_rows({std::move(examples)}, options, context);
}

}  // namespace moonlet
