// The first stage: what the task is, what the columns are for, and which rows will be held out.

#include "moonlet/fit/features/free_text.hpp"
#include "moonlet/fit/recipes/recipe.hpp"
#include "moonlet/fit/rows/encoded_rows.hpp"
#include "moonlet/fit/splits/copies.hpp"
#include "moonlet/fit/splits/ids.hpp"
#include "moonlet/fit/stages.hpp"
#include "moonlet/fit/target_leakage.hpp"
#include "moonlet/io/number_text.hpp"
#include "moonlet/tasks/choose_task.hpp"
#include "moonlet/tasks/labels.hpp"

namespace moonlet {
namespace {

Message random_overrides() { return " " + option("split", "random") + " overrides that."; }

std::string names_of(const Table& table, std::span<const std::size_t> columns) {
  std::vector<std::string> names;
  for (const std::size_t i : columns) names.push_back(table.columns[i].name);
  return listed(names);
}

void skip_rows_without_targets(Rows& rows, Decisions& decided) {
  const std::size_t skipped = rows.skip_rows_with_gaps(decided.roles.targets);
  decided.record.rows = rows.count();
  if (skipped > 0 && rows.sample().examples.array)
    throw Error(count_of(skipped, "label") + " missing");
  if (rows.count() == 0) throw Error("no row has a value for the target");
  if (skipped == 0) return;
  decided.record.notes.push_back(
      data_loss("Skipped " + count_of(skipped, "row") + " with no target."));
}

void add_new_classes(const Rows& rows, Decisions& decided) {
  const auto sample = sample_every_class(rows, decided.roles.targets);
  const Table& table = sample->examples.table;
  const Column& labels = table.columns[rows.store() ? 0 : decided.roles.targets[0]];
  Notes& notes = decided.record.notes;
  note_respelt_label(decided.decoder, table, notes);
  const std::vector<std::string> added = add_classes(labels, decided.decoder);
  if (!added.empty()) notes.emplace_back("New classes: " + listed(added) + ".");
}

/// Returns the sample's targets.
TargetValues choose_task(const Rows& rows, const Job& job, Decisions& decided) {
  const std::vector<std::size_t>& columns = decided.roles.targets;
  const TaskOptions options = task_options(job.options);
  Decoder& decoder = decided.decoder;
  if (job.context.from) {
    decoder = job.context.from->decoder();
    if (decoder.has_classes()) add_new_classes(rows, decided);
  } else {
    const auto sample = sample_every_class(rows, columns);
    const Table& table = sample->examples.table;
    decoder = choose_decoder(table, rows.store() ? first_columns(columns.size()) : columns, options,
                             find_value_order(rows.table(), columns, decided.roles.inputs()));
  }
  TargetValues targets = read_learnable_truth(decoder, rows.table(), job.options.weight);
  decided.bounds =
      find_target_bounds(decoder, with_extreme_targets(rows, columns, decoder, targets), options);
  UnusualRows::Count counted_later;
  clip_target_outliers(decided.bounds, decoder, rows.table(), targets, counted_later);
  if (!job.context.from && decoder.classes.size() == 2) {
    TargetMoments moments;
    moments.add(decoder, targets, first_rows(targets.rows));
    if (moments.weight > 0 && moments.means[0] < kRareShare / 2) decoder.positive = 0;
  }
  apply_decision_options(options, decoder);
  return targets;
}

/// What the rows show of their order and of their belonging together.
struct Structure {
  std::optional<TimeColumns> time;
  Ids ids;
  std::optional<Runs> runs;
};

/// Ignored columns count too.
Structure find_structure(const Rows& rows, const Job& job, const Decisions& decided) {
  const std::vector<std::size_t> inputs = decided.roles.inputs();
  std::vector<std::size_t> candidates = inputs;
  candidates.insert(candidates.end(), decided.roles.ignored.begin(), decided.roles.ignored.end());
  Structure found{find_time_order(rows.table(), candidates),
                  find_named_ids(rows, candidates, decided.decoder),
                  {}};
  if (inputs.empty()) return found;
  const Stretches stretches = sample_stretches(rows);
  found.runs = Runs::find(stretches, inputs, decided.decoder, rows.count());
  if (job.context.from) return found;
  Ids unnamed = find_unnamed_ids(stretches, inputs, decided.decoder);
  for (const std::size_t i : unnamed.repeating) {
    // Within a run every number repeats, so there that is no sign of an id.
    if (found.runs && rows.table().columns[i].is_number()) continue;
    if (std::ranges::count(found.ids.repeating, i) == 0) found.ids.repeating.push_back(i);
    if (!found.ids.groups && unnamed.groups == i) found.ids.groups = i;
  }
  return found;
}

/// Makes categories of the numbers that are ids, or that are categories to the earlier model.
void read_ids_as_categories(Rows& rows, const Ids& ids, const Job& job, Decisions& decided) {
  if (const Model* from = job.context.from) {
    const NameIndex names(rows.table().names());
    for (const ColumnSchema& column : from->encoder().schema()) {
      const std::int32_t i = column.is_category() ? names.find(column.name) : -1;
      if (i >= 0 && rows.table().columns[i].is_number()) rows.read_as_category(i);
    }
    return;
  }
  const NameIndex typed(job.context.typed_columns);
  std::vector<std::size_t> codes = ids.repeating;
  std::erase_if(codes, [&](std::size_t i) {
    const Column& column = rows.table().columns[i];
    return !decided.roles.is_input[i] || !column.is_number() || typed.find(column.name) >= 0;
  });
  if (codes.empty()) return;
  std::ranges::sort(codes);
  for (const std::size_t i : codes) rows.read_as_category(i);
  decided.record.notes.push_back(
      "The numbers in " + names_of(rows.table(), codes) +
      " look like codes, so they are categories. " +
      option("type", printable(rows.table().columns[codes[0]].name) + "=number") +
      " overrides that.");
}

/// The inputs that the user calls text and, if the preset looks for it, those that hold language.
std::vector<std::size_t> find_texts(const Rows& rows, const Job& job, const Decisions& decided) {
  const TableFacts facts{.rows = rows.count()};
  const bool looks = find_recipe(job.options.preset).plan(facts, job.options).encoding.finds_text;
  const NameIndex typed(job.context.typed_columns);
  std::vector<std::size_t> texts = decided.roles.inputs();
  std::erase_if(texts, [&](std::size_t i) {
    const Column& column = rows.table().columns[i];
    if (!column.is_category() || column.notation.is_text) return !column.is_category();
    return !looks || typed.find(column.name) >= 0 || !is_free_text(column);
  });
  return texts;
}

/// Leaves out the columns that say nothing, and names one that says too much.
void screen_inputs(const Rows& rows, const Ids& ids, const TargetValues& targets, const Job& job,
                   Decisions& decided) {
  const Table& table = rows.table();
  decided.texts = find_texts(rows, job, decided);
  std::vector<std::size_t> exempt = ids.repeating;
  exempt.insert(exempt.end(), decided.texts.begin(), decided.texts.end());
  const NameIndex typed(job.context.typed_columns);
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    if (!decided.roles.is_input[i] || typed.find(table.columns[i].name) >= 0) exempt.push_back(i);
  }
  std::vector<UselessColumn> useless = find_useless_columns(table, exempt);
  keep_rarely_varying(rows, useless);
  for (const UselessColumn& column : useless) {
    decided.roles.is_input[column.index] = false;
    decided.record.left_out.push_back({table.columns[column.index].name, column.why});
  }
  if (decided.roles.inputs().empty()) {
    std::string message = "there is no column to learn from, beside the target";
    for (const auto& [column, why] : decided.record.left_out) {
      if (message.size() < 200) message += "; " + in_quotes(column) + " is " + why;
    }
    throw Error(message);
  }
  const auto found =
      find_target_leakage(table, decided.roles.inputs(), targets, job.options.threads);
  if (found.empty()) return;
  decided.record.notes.push_back(
      in_quotes(table.columns[found[0]].name) + " alone all but gives the target away" +
      (found.size() > 1 ? " (as can " + count_of(found.size() - 1, "other column") + ")" : "") +
      ". If it will not be known when you predict, leave it out with " + option("ignore") + ".");
}

Split given_split(const Table& table, const Job& job) {
  const SplitRule& rule = *job.options.split;
  if (rule.kind == SplitRule::RANDOM) return {};
  const std::size_t column = table.index_of(rule.column);
  if (rule.kind == SplitRule::TIME) return {.time = time_in_column(table, column)};
  // A user who names the groups asks about new ones, unless an earlier model takes their ids.
  const Model* from = job.context.from;
  const bool is_input =
      from && std::ranges::count(from->encoder().schema(), table.columns[column].name,
                                 &ColumnSchema::name) > 0;
  return {.group_column = column, .scores_known_groups = is_input};
}

/// The split that keeps the score honest: by time, else by groups, else at random.
Split detected_split(const Rows& rows, const Structure& found, const Roles& roles, Notes& notes) {
  if (found.time) {
    notes.push_back("The rows run in the order of " +
                    names_of(rows.table(), found.time->columns()) +
                    ", so the latest are held out." + random_overrides());
    return {.time = found.time};
  }
  Split split{.group_column = found.ids.groups,
              .runs = found.ids.groups ? std::nullopt : found.runs};
  split.scores_known_groups = split.has_groups();
  if (split.has_groups()) {
    notes.push_back(
        (split.runs ? "The rows come in runs that are nearly equal"
                    : in_quotes(rows.table().columns[*split.group_column].name) +
                          " looks like an id that repeats") +
        ", so whole groups are held out for one score, and rows of the other groups for another." +
        random_overrides());
  }
  if (const double copies = fraction_of_copies(rows, roles.inputs(), roles.targets); copies > 0) {
    split.copies = roles.inputs();
    notes.push_back(
        "About " + rounded_text(100 * copies, 2) +
        "% of the rows are copies of others, so a row is held out together with its copies." +
        random_overrides());
  }
  return split;
}

}  // namespace

Decisions decide(Rows& rows, const Job& job) {
  const std::optional<SplitRule>& rule = job.options.split;
  const Model* from = job.context.from;
  Decisions decided{.roles = assign_roles(rows.sample().examples, job.options, from)};
  TrainingRecord& record = decided.record;
  skip_rows_without_targets(rows, decided);
  rows.draw_sample(decided.roles.inputs(), decided.roles.targets.size());
  const TargetValues targets = choose_task(rows, job, decided);

  const Structure found = find_structure(rows, job, decided);
  read_ids_as_categories(rows, found.ids, job, decided);
  if (!from && rule && rule->kind == SplitRule::GROUP) {
    record.left_out.push_back(
        {rows.table().columns[rows.table().index_of(rule->column)].name, "it names the groups"});
  }
  if (!from && !rows.sample().examples.array) screen_inputs(rows, found.ids, targets, job, decided);

  if (job.has_validation()) return decided;
  decided.split = rule ? given_split(rows.table(), job)
                       : detected_split(rows, found, decided.roles, record.notes);
  if (const std::optional<std::size_t> column = decided.split.group_column) {
    decided.split_name = in_quotes(rows.table().columns[*column].name);
    record.split = "group:" + rows.table().columns[*column].name;
  } else if (decided.split.time) {
    decided.split_name = names_of(rows.table(), decided.split.time->columns());
    if (rule) record.split = "time:" + rule->column;
  } else if (decided.split.runs) {
    decided.split_name = "nearly equal rows";
  }
  return decided;
}

}  // namespace moonlet
