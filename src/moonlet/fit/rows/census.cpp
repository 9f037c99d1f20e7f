#include "moonlet/fit/rows/census.hpp"

#include "moonlet/train/ranks.hpp"

namespace moonlet {
namespace {

/// What `mean_truth` and `learn_target_scaling` give for some rows, in a form that adds up.
struct TargetMoments {
  double weight = 0;
  std::vector<double> means = {};
  std::vector<double> offsets = {};
  std::vector<double> scales = {};

  static TargetMoments of(const Decoder& decoder, const TargetValues& truth,
                          std::span<const std::uint32_t> rows, bool learns_scaling) {
    TargetMoments moments;
    for (const std::uint32_t row : rows) moments.weight += truth.weight(row);
    if (moments.weight == 0) return moments;
    moments.means = mean_truth(truth, rows);
    if (!learns_scaling) return moments;
    Decoder scaled = decoder;
    learn_target_scaling(truth, rows, scaled);
    moments.offsets = std::move(scaled.offsets);
    moments.scales = std::move(scaled.scales);
    return moments;
  }

  void add(const TargetMoments& more) {
    if (more.weight == 0) return;
    if (weight == 0) {
      *this = more;
      return;
    }
    weight += more.weight;
    const double share = more.weight / weight;
    for (std::size_t j = 0; j < means.size(); ++j) means[j] += share * (more.means[j] - means[j]);
    for (std::size_t j = 0; j < offsets.size(); ++j) {
      const double apart = more.offsets[j] - offsets[j];
      offsets[j] += share * apart;
      scales[j] = std::hypot(std::sqrt(1 - share) * scales[j], std::sqrt(share) * more.scales[j],
                             std::sqrt(share * (1 - share)) * apart);
    }
  }

  void apply(bool learns_scaling, Decoder& decoder) const {
    if (weight == 0) throw Error("every training row has a weight of 0");
    decoder.baseline = means;
    if (!learns_scaling) return;
    if (decoder.loss.type == LossType::POISSON) {  // Its scaling comes from the means alone.
      return learn_target_scaling({.rows = 1, .width = decoder.width(), .values = means},
                                  first_rows(1), decoder);
    }
    decoder.offsets = offsets;
    decoder.scales = scales;
  }
};

void find_byte_columns(const Examples& examples, std::span<const std::size_t> columns,
                       std::vector<bool>& holds_bytes) {
  if (examples.array && examples.array->type == ElementType::U8) return;
  if (std::ranges::count(holds_bytes, true) == 0) return;
  const auto is_byte = [](double x) { return x >= 0 && x <= 255 && x == static_cast<int>(x); };
  for_each_part(examples, [&](const Table& part, std::size_t /*first*/) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const Column& column = part.columns[columns[i]];
      holds_bytes[i] = holds_bytes[i] && column.type == ColumnType::NUMBER &&
                       std::ranges::all_of(column.values, is_byte);
    }
  });
}

std::array<UnusualRows::Count*, 4> counts_in(Census& census) {
  UnusualRows& unusual = census.unusual;
  return {&unusual.unseen_categories, &unusual.new_gaps, &unusual.far_values,
          &census.target_outliers};
}

void add_other_ranks(Ranks& ranks, Census& census, TargetMoments& moments) {
  Census part = census;
  TargetMoments part_moments = std::exchange(moments, {});
  const Serialize list = [&](StateArchive& archive) {
    archive.values(part.rows, part.largest_weight, part_moments.weight);
    for (auto* values : {&part_moments.means, &part_moments.offsets, &part_moments.scales}) {
      archive.list(*values);
    }
    for (UnusualRows::Count* count : counts_in(part)) {
      archive.values(count->rows);
      archive.list(count->first);
    }
  };
  census.rows = {};
  const auto totals = counts_in(census);
  for (UnusualRows::Count* total : totals) *total = {};
  for (const std::string& bytes : ranks.all_gather(pack_state(list))) {
    unpack_state(bytes, list);
    for (const Pile pile : {TRAINING, HELD_OUT}) census.rows[pile] += part.rows[pile];
    census.largest_weight = std::max(census.largest_weight, part.largest_weight);
    moments.add(part_moments);
    for (std::size_t i = 0; i < totals.size(); ++i) {
      const UnusualRows::Count& count = *counts_in(part)[i];
      if (totals[i]->rows == 0) totals[i]->first = count.first;
      totals[i]->rows += count.rows;
    }
  }
}

}  // namespace

Census take_census(const RowStore& store, const CensusRequest& request, Decoder& decoder) {
  const bool learns_scaling = request.learner && decoder.task == Task::REGRESS;
  Census census{.holds_bytes = std::vector<bool>(request.input_columns.size(), true)};
  TargetMoments moments;
  // It shows the learner the columns, even on a rank that has no rows.
  if (request.learner) {
    const Examples& shape = store.shape();
    request.learner->add(shape.array ? shape.array->to_table(0, 0) : shape.table, {});
  }
  store.for_each({}, [&](const Piece& piece) {
    const Examples& examples = piece.examples;
    TargetValues truth = read_learnable_truth(decoder, examples.table, request.weight);
    clip_target_outliers(request.bounds, decoder, examples.table, truth, census.target_outliers);
    const std::vector<std::uint8_t> piles = request.hold_out.mark(piece);
    for (std::size_t row = 0; row < truth.rows; ++row) {
      ++census.rows[piles[row]];
      census.largest_weight = std::max(census.largest_weight, truth.weight(row));
    }
    const std::vector<std::uint32_t> learnt = rows_where(
        piece, [&](auto row) { return request.learns_from_held_out || piles[row] == TRAINING; });
    moments.add(TargetMoments::of(decoder, truth, learnt, learns_scaling));
    find_byte_columns(examples, request.input_columns, census.holds_bytes);
    if (request.learner) {
      learn_encoding(examples, learnt, *request.learner);
    } else if (!examples.array) {
      TableEncoder(*request.earlier, examples.table).count_unusual_rows(census.unusual);
    }
  });
  census.own_rows = census.rows;
  if (Ranks* ranks = store.ranks()) {
    add_other_ranks(*ranks, census, moments);
    if (request.learner) request.learner->merge(*ranks);
  }
  moments.apply(learns_scaling, decoder);
  return census;
}

}  // namespace moonlet
