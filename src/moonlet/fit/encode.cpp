// The second stage: from raw rows to folds and features.

#include "moonlet/fit/full_pass.hpp"
#include "moonlet/fit/learnt_features.hpp"
#include "moonlet/fit/recipes/recipe.hpp"
#include "moonlet/fit/rows/memory_budget.hpp"
#include "moonlet/fit/stages.hpp"
#include "moonlet/fit/training_files.hpp"
#include "moonlet/io/number_text.hpp"
#include "moonlet/tasks/labels.hpp"
#include "moonlet/train/ranks.hpp"

namespace moonlet {
namespace {

/// The sample of rows on disk, for a network's first weights and for the linear baseline.
constexpr std::size_t kRowsForRecipes = 50'000;
/// Held-out rows on disk are seldom learnt from afterwards, so they are fewer than a small table's.
constexpr double kLargestFractionOnDisk = 0.1;

/// The encoder's columns, in the table or in the array.
std::vector<std::size_t> input_columns(const Rows& rows, const Decisions& decided, const Job& job) {
  if (const auto& array = rows.sample().examples.array) return first_columns(array->columns());
  if (!job.context.from) return decided.roles.inputs();
  const NameIndex names(rows.table().names());
  std::vector<std::size_t> columns;
  for (const ColumnSchema& column : job.context.from->encoder().schema())
    columns.push_back(names.require(column.name));
  return columns;
}

/// Whether the networks take the id of the groups that are held out.
bool takes_group_ids(const Rows& rows, const Decisions& decided, const Job& job) {
  const std::optional<std::size_t> column = decided.split.group_column;
  return column && !rows.sample().examples.array && rows.table().columns[*column].is_category() &&
         std::ranges::count(input_columns(rows, decided, job), *column) > 0;
}

RecipePlan make_plan(const Rows& rows, const Decisions& decided, const Job& job) {
  const bool is_on_disk = rows.store() != nullptr;
  TableFacts facts{.rows = rows.count()};
  std::size_t with_many_categories = 0;
  for (const std::size_t i : input_columns(rows, decided, job)) {
    const bool is_category = !rows.sample().examples.array && rows.table().columns[i].is_category();
    with_many_categories +=
        is_category && rows.table().columns[i].categories.size() > TableFacts::kManyCategories;
  }
  facts.holds_out_latest = decided.split.time.has_value();
  facts.holds_out_ids = takes_group_ids(rows, decided, job);
  facts.has_one_fold = facts.holds_out_latest || job.has_validation() || is_on_disk;
  if (is_on_disk) {
    facts.bytes_for_categories =
        job.memory.budget(budget::kEmbeddings) / std::max<std::size_t>(with_many_categories, 1);
  }
  const Model* from = job.context.from;
  RecipePlan plan =
      (from ? plan_continuation : find_recipe(job.options.preset).plan)(facts, job.options);
  if (facts.has_one_fold) plan.folds = 1;
  // On disk, training again with the held-out rows takes as long again, and there are few of them.
  if (is_on_disk) plan.learns_from_every_row = from != nullptr;
  // But the latest rows, and a whole group's, have what no other row can teach.
  plan.learns_from_every_row |= facts.holds_out_latest || facts.holds_out_ids;
  return plan;
}

/// What one encoded row takes in memory, with its targets and bookkeeping.
struct RowBytes {
  double learnt = 0;
  double scored = 0;

  RowBytes(std::size_t features, const Decisions& decided, bool is_on_disk) {
    const std::size_t outputs = decided.decoder.width();
    // A class on disk needs no outputs, unless its row is held out.
    const bool has_outputs = !is_on_disk || !decided.decoder.has_classes();
    // The rows of new groups, which are half of all, may be there twice.
    const double times = decided.split.scores_known_groups ? 1.5 : 1;
    learnt = times * static_cast<double>(budget::kBytesPerRow + features * sizeof(float) +
                                         (has_outputs ? outputs * budget::kBytesPerTarget : 0));
    scored = learnt + static_cast<double>(outputs * budget::kBytesPerOutput);
  }
};

std::size_t most_features(const Rows& rows, const RecipePlan& plan, const Decisions& decided,
                          const Job& job) {
  if (const Model* from = job.context.from) {
    std::size_t features = from->encoder().width();
    for (const Column& column : rows.table().columns) {  // Each category may be new.
      features += std::min<std::size_t>(column.categories.size(), plan.encoding.most_categories);
    }
    return features;
  }
  if (const auto& array = rows.sample().examples.array) return array->columns();
  std::size_t features = most_learnt_features(rows.table(), plan.encoding, decided);
  for (const std::size_t i : decided.roles.inputs()) {
    features += EncoderLearner::most_features(plan.encoding, rows.table().columns[i]);
  }
  return features;
}

/// Moves a table to disk if it fits in memory, but its features would not.
void make_room(Rows& rows, const Decisions& decided, const Job& job) {
  if (rows.store()) return;
  const Examples& examples = rows.sample().examples;
  std::size_t raw = examples.array ? examples.array->bytes.size() : 0;
  for (const Column& column : examples.table.columns) {
    raw += std::span(column.values).size_bytes() + std::span(column.codes).size_bytes();
    for (const std::string& text : column.categories) raw += budget::kBytesPerText + text.size();
  }
  const auto count = static_cast<double>(rows.count());
  const RowBytes bytes(most_features(rows, make_plan(rows, decided, job), decided, job), decided,
                       false);
  const double judged = std::min(count * decided.decoder.width(), budget::kMostJudgedOutputs);
  const auto encoded =
      static_cast<std::size_t>(count * bytes.learnt + judged * budget::kBytesPerOutput);
  const double others = job.has_validation() ? budget::kScoredRows : 0;
  if (encoded <= job.memory.budget(1 - budget::kNetworks - others) &&
      encoded + raw <= job.memory.budget(budget::kTableAndFeatures - others)) {
    return;
  }
  Ranks* ranks = dividing_ranks(job.options, job.context);
  auto store = std::make_unique<RowStore>(job.memory, 0, ranks, job.context.on_note);
  if (ranks) store->take_turns(ranks->rank(), ranks->size());
  rows.move_to(std::move(store));
  rows.draw_sample(decided.roles.inputs(), decided.roles.targets.size());
}

/// How many training and held-out rows may be in memory: as cells, and then as features.
RowCounts rows_that_fit(const Rows& rows, std::size_t features, const Decisions& decided) {
  const RowStore* store = rows.store();
  if (!store) return {rows.count(), rows.count()};
  const RowBytes bytes(features, decided, true);
  const auto within = [&](double room_per_row) {
    require_sample(store->memory(), room_per_row);
    const auto count =
        static_cast<std::size_t>(static_cast<double>(store->memory().budget(1)) / room_per_row);
    return std::min(std::max(count, RowStore::kFewestRowsInSample),
                    store->sample_size(budget::kSample, 0));
  };
  return {std::min(kRowsForRecipes, within(bytes.learnt / budget::kTrainingSample)),
          within(bytes.scored / budget::kScoredRows)};
}

HoldOut choose_hold_out(const Rows& rows, const RecipePlan& plan, const Decisions& decided,
                        const Job& job) {
  if (job.has_validation()) return {};
  double fraction = plan.held_out_fraction;
  if (rows.store()) {
    const std::size_t most =
        rows_that_fit(rows, most_features(rows, plan, decided, job), decided)[HELD_OUT];
    fraction = std::min({fraction, kLargestFractionOnDisk,
                         static_cast<double>(most) / static_cast<double>(rows.count())});
  }
  return {decided.split, rows.sample(), read_truth(decided.decoder, rows.table(), std::nullopt),
          plan.folds,    fraction,      job.options.seed};
}

/// Sets the class weights, or says why they might be wanted.
void weigh_by_baseline(const FitOptions& options, Decoder& decoder, Notes& notes) {
  weigh_classes(task_options(options), decoder);
  if (!has_rare_class(decoder) || decoder.positive < 0 || decoder.threshold ||
      !decoder.class_weights.empty())
    return;
  notes.push_back("Only " + rounded_text(100 * decoder.baseline[decoder.positive], 2) +
                  "% of rows are " + in_quotes(decoder.classes[decoder.positive]) +
                  ". To find more of them, for more false alarms, use " + option("threshold") +
                  " or " + option("class-weight", "balanced") + ".");
}

/// The user's validation rows, or a sample of them that fits.
std::shared_ptr<const Examples> read_validation(const Decisions& decided, const Job& job,
                                                Encoded& encoded) {
  const FitContext& context = job.context;
  std::shared_ptr<const Examples> all(context.validation, [](const Examples*) {});
  if (!all)
    all = std::make_shared<Examples>(
        context.read_validation(encoded.encoder.schema(), encoded.decoder));
  check_examples(*all);
  const std::size_t count = all->table.rows();
  const double room = static_cast<double>(job.memory.budget(budget::kScoredRows));
  const std::size_t most = std::max(
      static_cast<std::size_t>(room / RowBytes(encoded.encoder.width(), decided, false).scored),
      RowStore::kFewestRowsInSample);
  if (count <= most) return all;
  RowList some = first_rows(count);
  std::erase_if(some, [&](std::uint32_t row) { return !is_sampled(~row, most, count); });
  ChunkJoiner sample(some.size());
  sample.add(*all, some);
  encoded.notes.emplace_back(
      "The validation rows do not fit in memory, so a random sample of them is scored.");
  return std::make_shared<Examples>(sample.take().examples);
}

/// Appends their targets, and makes them the held-out rows of the one fold.
void hold_out_validation_rows(const Table& table, const FitOptions& options, Encoded& encoded) {
  TargetValues more = read_truth(encoded.decoder, table, options.weight);
  check_learnable(encoded.decoder, more, table);
  UnusualRows::Count outliers;
  clip_target_outliers(find_target_bounds(encoded.decoder, more, task_options(options)),
                       encoded.decoder, table, more, outliers);
  if (outliers.rows > 0) encoded.notes.push_back(target_outliers_note(outliers));
  RowList& held_out = encoded.folds[0].held_out;
  for (std::size_t row = 0; row < more.rows; ++row) {
    if (more.has_gap(row) || (!more.labels.empty() && more.labels[row] < 0)) continue;
    held_out.push_back(static_cast<std::uint32_t>(encoded.targets.rows + row));
  }
  if (held_out.empty()) throw Error("no validation row has a target that training has");
  if (const std::size_t unused = more.rows - held_out.size(); unused > 0) {
    encoded.notes.emplace_back("The score leaves out " + count_of(unused, "validation row") +
                               " with no target, or with a class that training lacks.");
  }
  for (std::int32_t& label : more.labels) label = std::max(label, 0);
  encoded.targets.append(more);
}

/// The features of a group that is held out whole know its id and its other rows' targets. So such
/// rows are scored as copies that follow all other rows, and whose features know neither.
/// Returns which rows are to be copied.
std::vector<std::uint8_t> hold_out_copies(std::span<const Place> places, std::vector<Fold>& folds) {
  std::vector<std::uint8_t> is_copied(places.size());
  for (const Fold& fold : folds) {
    for (const std::uint32_t row : fold.held_out) is_copied[row] = places[row].with_whole_group;
  }
  RowList held_as = first_rows(places.size());
  auto next = static_cast<std::uint32_t>(places.size());
  for (std::uint32_t& row : held_as) row = is_copied[row] ? next++ : row;
  for (Fold& fold : folds) {
    for (std::uint32_t& row : fold.held_out) row = held_as[row];
    std::ranges::sort(fold.held_out);
  }
  return is_copied;
}

/// Fills in the folds, targets and features of the rows that stay in memory.
void encode_kept_rows(Chunk kept, const HoldOut& hold_out, const LearntValues& learnt,
                      UnusualRows unusual, const Decisions& decided, const Job& job,
                      Encoded& encoded) {
  const FitOptions& options = job.options;
  Table& table = kept.examples.table;
  const std::size_t count = table.rows();
  const std::vector<Place> places = hold_out.places(kept);
  encoded.targets = read_clipped_targets(encoded.decoder, decided.bounds, table, options.weight);
  encoded.folds = make_folds(places, encoded.targets);
  encoded.learnable = encoded.plan.learns_from_every_row || encoded.folds.size() > 1
                          ? first_rows(count)
                          : encoded.folds[0].train;
  if (decided.split.time) encoded.times = decided.split.time->times(table);

  if (const Model* from = job.context.from) {
    encoded.rehearsal = Rehearsal(*from, encoded.encoder, encoded.decoder, kept.examples,
                                  encoded.targets, Random(options.seed));
    keep_shares_of_lacking_classes(from->decoder(), encoded.decoder);
  }

  const auto validation = job.has_validation() ? read_validation(decided, job, encoded) : nullptr;
  if (validation) hold_out_validation_rows(validation->table, options, encoded);
  const bool has_own_values = !learnt.as_new_groups.parts.empty();
  const auto is_copied = encoded.holds_out_ids || has_own_values
                             ? hold_out_copies(places, encoded.folds)
                             : std::vector<std::uint8_t>();
  const std::size_t all = encoded.targets.rows + std::ranges::count(is_copied, 1);
  const std::size_t width = encoded.encoder.width();
  const std::span<const float> made_up = encoded.rehearsal.features().span();
  encoded.features = std::make_unique_for_overwrite<float[]>(all * width + made_up.size());
  std::ranges::copy(made_up, encoded.features.get() + all * width);
  float* const scored_only = encoded.features.get() + count * width;
  encode_examples(encoded.encoder, kept.examples, encoded.features.get(), options.threads, nullptr);
  const FeatureLayout& layout = encoded.encoder.layout();
  for (std::size_t row = 0; row < count; ++row)
    learnt.for_training.replace(kept.position(row), layout, &encoded.features[row * width]);
  if (validation)
    encode_examples(encoded.encoder, *validation, scored_only, options.threads, &unusual);
  if (all > encoded.targets.rows) {
    table.keep_rows(is_copied);
    if (encoded.holds_out_ids) {
      Column& ids = table.columns[*decided.split.group_column];
      ids.categories = {"\xff"};  // No text in UTF-8 equals it.
      for (std::int32_t& code : ids.codes) code = std::min(code, 0);
      encode_examples(encoded.encoder, kept.examples, scored_only, options.threads, nullptr);
    }
    float* copy = scored_only;
    for (std::size_t row = 0; row < count; ++row) {
      if (!is_copied[row]) continue;
      if (!encoded.holds_out_ids) std::copy_n(&encoded.features[row * width], width, copy);
      learnt.as_new_groups.replace(kept.position(row), layout, copy);
      copy += width;
    }
    encoded.targets.append(
        read_clipped_targets(encoded.decoder, decided.bounds, table, options.weight));
  }
  if (decided.split.scores_known_groups) {
    for (const Place& place : places) encoded.is_of_known_group.push_back(!place.with_whole_group);
    encoded.is_of_known_group.resize(all);
  }
  for (Message& note : unusual.notes()) encoded.notes.push_back(std::move(note));
}

}  // namespace

Encoded encode(Rows rows, const Decisions& decided, const Job& job) {
  make_room(rows, decided, job);
  Encoded encoded{.plan = make_plan(rows, decided, job), .ranks = rows.ranks()};
  RecipePlan& plan = encoded.plan;
  encoded.holds_out_ids = takes_group_ids(rows, decided, job);
  const HoldOut hold_out = choose_hold_out(rows, plan, decided, job);
  const auto sides_of = [&](const Chunk& chunk) {
    std::vector<Side> sides;
    for (const Place& place : hold_out.places(chunk))
      sides.push_back(place.fold == 0 ? HELD_OUT : TRAINING);
    return sides;
  };
  rows.drop_sample();

  // Scaling comes from the rows that the saved network learns from, and no others.
  Totals totals = full_pass(rows, sides_of, plan, input_columns(rows, decided, job), decided, job);
  encoded.encoder = std::move(totals.encoder);
  encoded.decoder = std::move(totals.decoder);
  encoded.notes = std::move(totals.notes);
  note_near_duplicates(encoded.decoder.targets[0].name, encoded.decoder.classes, encoded.notes);
  for (const ColumnEncoding& column : encoded.encoder.columns()) {
    if (column.is_category()) note_near_duplicates(column.name, column.categories, encoded.notes);
  }
  encoded.largest_weight = totals.counts.largest_weight;
  if (totals.target_outliers.rows > 0)
    encoded.notes.push_back(target_outliers_note(totals.target_outliers));
  weigh_by_baseline(job.options, encoded.decoder, encoded.notes);
  // A class whose few rows were all held out would never be learnt.
  if (encoded.decoder.has_classes() && std::ranges::count(encoded.decoder.baseline, 0.0) > 0) {
    plan.learns_from_every_row = true;
  }

  const LearntValues learnt = learn_features(rows, hold_out, decided, job, encoded);

  const RowCounts most = rows_that_fit(rows, encoded.encoder.width(), decided);
  Chunk kept = rows.take([&](const Chunk& chunk) {
    const std::vector<Place> places = hold_out.places(chunk);
    return rows_where(chunk, [&](auto row) {
      // The encoder's own values know a new group's targets, so they cannot be scored.
      if (places[row].with_whole_group && !learnt.as_new_groups.has(chunk.positions[row]))
        return false;
      const Side side = places[row].fold == 0 ? HELD_OUT : TRAINING;
      return is_sampled(chunk.positions[row], most[side], totals.counts.rows[side]);
    });
  });
  encode_kept_rows(std::move(kept), hold_out, learnt, std::move(totals.unusual), decided, job,
                   encoded);
  release_free_memory();
  if (rows.store()) {
    const StoredRows::Encoding encoding{encoded.encoder, learnt.for_training, encoded.decoder,
                                        decided.bounds, job.options};
    encoded.stored = std::make_unique<StoredRows>(*rows.store(), encoding, sides_of, totals.counts,
                                                  plan.learns_from_every_row);
    release_free_memory();
  }
  return encoded;
}

}  // namespace moonlet
