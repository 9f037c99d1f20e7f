#include "moonlet/columns/encoder_learner.hpp"

#include <utility>

#include "moonlet/base/random.hpp"
#include "moonlet/kernels/parallel.hpp"
#include "moonlet/train/ranks.hpp"

namespace moonlet {

EncoderLearner::EncoderLearner(const EncodingRules& rules, std::vector<std::size_t> columns,
                               std::size_t expected_rows, int threads, std::size_t most_bytes)
    : rules_(rules),
      columns_(std::move(columns)),
      schema_(columns_.size()),
      threads_(threads),
      most_bytes_(most_bytes) {
  const std::size_t width = std::max<std::size_t>(columns_.size(), 1);
  const std::size_t affordable =
      std::max<std::size_t>(most_bytes / width / (2 * sizeof(double)), 64);
  const std::size_t sample_rows =
      std::min(std::clamp<std::size_t>(2'000'000 / width, 500, 20'000), affordable);
  sample_every_ = static_cast<std::uint32_t>(1 + expected_rows / sample_rows);
  for (const ColumnSchema& column : schema_) learners_.push_back(kind_of(column).learner());
}

std::size_t EncoderLearner::most_features(const EncodingRules& rules, const Column& column) {
  return kind_of(column).most_features(rules, column);
}

/// The encoder and the model's file will each hold the categories a few times more.
std::size_t EncoderLearner::bytes_per_growing_column() const {
  const std::size_t columns = std::ranges::count_if(learners_, &ColumnLearner::grows);
  return most_bytes_ / 2 / std::max<std::size_t>(columns, 1);
}

void EncoderLearner::add(const Table& chunk, std::span<const std::uint32_t> rows) {
  std::vector<std::uint32_t> sampled;
  for (const std::uint32_t row : rows) {
    if (scramble(rows_seen_++) % sample_every_ == 0) sampled.push_back(row);
  }
  parallel_for(static_cast<int>(columns_.size()), threads_, [&](int i) {
    const Column& cells = chunk.columns[columns_[i]];
    if (cells.type != schema_[i].type) learners_[i] = kind_of(cells).learner();
    schema_[i] = static_cast<const ColumnSchema&>(cells);
    learners_[i]->add(cells, rows, sampled);
  });
  const std::size_t most_bytes = bytes_per_growing_column();
  for (const auto& learner : learners_) learner->shrink_to(most_bytes);
}

void EncoderLearner::merge(Ranks& ranks) {
  const auto new_learners = [&] {
    std::vector<std::unique_ptr<ColumnLearner>> learners;
    for (const ColumnSchema& column : schema_) learners.push_back(kind_of(column).learner());
    return learners;
  };
  auto own = std::exchange(learners_, new_learners());
  const std::size_t most_bytes = bytes_per_growing_column();
  for (int rank = 0; rank < ranks.size(); ++rank) {
    auto theirs = rank == ranks.rank() ? std::exchange(own, {}) : new_learners();
    const Serialize serialize = [&](StateArchive& archive) {
      for (const auto& learner : theirs) learner->serialize(archive);
    };
    ranks.broadcast(serialize, rank);
    for (std::size_t i = 0; i < learners_.size(); ++i) {
      learners_[i]->merge(*theirs[i]);
      theirs[i].reset();
      learners_[i]->shrink_to(most_bytes);
    }
  }
}

Encoder EncoderLearner::finish() {
  std::vector<ColumnEncoding> columns(learners_.size());
  parallel_for(static_cast<int>(columns.size()), threads_, [&](int i) {
    columns[i] = {std::move(schema_[i])};
    learners_[i]->finish(rules_, columns[i]);
  });
  return Encoder(std::move(columns));
}

}  // namespace moonlet
