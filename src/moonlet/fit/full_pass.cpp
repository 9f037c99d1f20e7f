#include "moonlet/fit/full_pass.hpp"

#include "moonlet/fit/continuation/new_categories.hpp"
#include "moonlet/fit/rows/memory_budget.hpp"
#include "moonlet/train/ranks.hpp"

namespace moonlet {
namespace {

void find_byte_columns(const Examples& examples, std::span<const std::size_t> columns,
                       std::vector<bool>& holds_bytes) {
  if (examples.array && examples.array->type == ElementType::U8) return;
  if (std::ranges::count(holds_bytes, true) == 0) return;
  const auto is_byte = [](double x) { return x >= 0 && x <= 255 && x == static_cast<int>(x); };
  for_each_part(examples, [&](const Table& part, std::size_t /*first*/) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const Column& column = part.columns[columns[i]];
      holds_bytes[i] =
          holds_bytes[i] && column.is_number() && std::ranges::all_of(column.values, is_byte);
    }
  });
}

void add_other_ranks(Ranks& ranks, Totals& totals, TargetMoments& moments) {
  StoredRows::Counts counts = totals.counts;
  TargetMoments part = std::exchange(moments, {});
  UnusualRows unusual = std::exchange(totals.unusual, {});
  auto outliers = std::exchange(totals.target_outliers, {});
  const Serialize serialize = [&](StateArchive& archive) {
    archive.values(counts.rows, counts.largest_weight, outliers.rows);
    archive.list(outliers.first);
    part.serialize(archive);
    unusual.serialize(archive);
  };
  totals.counts.rows = {};
  for (const std::string& bytes : ranks.all_gather(pack_state(serialize))) {
    unpack_state(bytes, serialize);
    for (const Side side : {TRAINING, HELD_OUT}) totals.counts.rows[side] += counts.rows[side];
    totals.counts.largest_weight = std::max(totals.counts.largest_weight, counts.largest_weight);
    moments.merge(part);
    totals.unusual.merge(unusual);
    if (totals.target_outliers.rows == 0) totals.target_outliers.first = outliers.first;
    totals.target_outliers.rows += outliers.rows;
  }
}

}  // namespace

Totals full_pass(const Rows& rows, const SidesOf& sides_of, const RecipePlan& plan,
                 const std::vector<std::size_t>& columns, const Decisions& decided,
                 const Job& job) {
  const Decoder& decoder = decided.decoder;
  const Examples& sample = rows.sample().examples;
  Totals totals{.decoder = decoder};
  StoredRows::Counts& counts = totals.counts;
  if (rows.store()) counts.holds_bytes.assign(columns.size(), true);
  std::optional<EncoderLearner> learner;
  std::optional<NewCategories> new_categories;
  const std::size_t most_bytes = rows.store() ? job.memory.budget(budget::kTallies) : SIZE_MAX;
  if (job.context.from) {
    totals.encoder = job.context.from->encoder();
    check_array_width(totals.encoder, sample);
    if (!sample.array)
      new_categories.emplace(job.context.from->encoder(), sample.table, columns, most_bytes);
  } else {
    learner.emplace(plan.encoding, columns, rows.count(), job.options.threads, most_bytes);
    // A rank that has no rows must meet the columns too.
    if (rows.ranks()) learner->add(sample.array ? sample.array->to_table(0, 0) : sample.table, {});
  }
  TargetMoments moments;
  rows.for_each({}, [&](const Chunk& chunk) {
    const Examples& examples = chunk.examples;
    const TargetValues targets = read_clipped_targets(decoder, decided.bounds, examples.table,
                                                      job.options.weight, &totals.target_outliers);
    const std::vector<Side> sides = sides_of(chunk);
    for (std::size_t row = 0; row < targets.rows; ++row) {
      ++counts.rows[sides[row]];
      counts.largest_weight = std::max(counts.largest_weight, targets.weight(row));
    }
    const RowList learnt = rows_where(
        chunk, [&](auto row) { return plan.learns_from_every_row || sides[row] == TRAINING; });
    moments.add(decoder, targets, learnt);
    find_byte_columns(examples, columns, counts.holds_bytes);
    if (learner) {
      learn_encoding(examples, learnt, *learner);
    } else if (new_categories) {
      new_categories->add(examples.table, learnt);
      TableEncoder(totals.encoder, examples.table).count_unusual_rows(totals.unusual);
    }
  });
  counts.own_rows = counts.rows;
  if (Ranks* ranks = rows.ranks()) {
    add_other_ranks(*ranks, totals, moments);
    if (learner) learner->merge(*ranks);
    if (new_categories) new_categories->merge(*ranks);
  }
  learn_targets(moments, /*continues=*/!learner, totals.decoder);
  if (learner) totals.encoder = learner->finish();
  if (new_categories) totals.encoder = new_categories->finish(totals.unusual, totals.notes);
  return totals;
}

}  // namespace moonlet
