#include "moonlet/fit/rows/census.hpp"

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
      holds_bytes[i] = holds_bytes[i] && column.type == ColumnType::NUMBER &&
                       std::ranges::all_of(column.values, is_byte);
    }
  });
}

void add_other_ranks(Ranks& ranks, Census& census, TargetMoments& moments) {
  Census part = census;
  TargetMoments part_moments = std::exchange(moments, {});
  const Serialize list = [&](StateArchive& archive) {
    archive.values(part.rows, part.largest_weight);
    part_moments.serialize(archive);
    part.unusual.serialize(archive);
    archive.values(part.target_outliers.rows);
    archive.list(part.target_outliers.first);
  };
  census.rows = {};
  census.unusual = {};
  census.target_outliers = {};
  for (const std::string& bytes : ranks.all_gather(pack_state(list))) {
    unpack_state(bytes, list);
    for (const Pile pile : {TRAINING, HELD_OUT}) census.rows[pile] += part.rows[pile];
    census.largest_weight = std::max(census.largest_weight, part.largest_weight);
    moments.merge(part_moments);
    census.unusual.merge(part.unusual);
    if (census.target_outliers.rows == 0) census.target_outliers.first = part.target_outliers.first;
    census.target_outliers.rows += part.target_outliers.rows;
  }
}

}  // namespace

Census take_census(const RowStore& store, const CensusRequest& request, Decoder& decoder) {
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
    moments.add(decoder, truth, learnt);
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
  learn_targets(moments, /*continues=*/!request.learner, decoder);
  return census;
}

}  // namespace moonlet
