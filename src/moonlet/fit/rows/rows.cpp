#include "moonlet/fit/rows/rows.hpp"

#include "moonlet/fit/rows/memory_budget.hpp"
#include "moonlet/table/normalize_categories.hpp"

namespace moonlet {
namespace {

/// More rows than these would change no decision.
constexpr std::size_t kUniformRows = 100'000;
constexpr std::size_t kGatheredRows = 20'000;

}  // namespace

Rows::Rows(Examples examples, std::unique_ptr<RowStore> store)
    : store_(std::move(store)), sample_(std::make_shared<Chunk>(Chunk{std::move(examples)})) {}

std::size_t Rows::skip_rows_with_gaps(const std::vector<std::size_t>& columns) {
  return store_ ? store_->skip_rows_with_gaps(columns)
                : sample_->examples.table.drop_rows_with_gaps(columns);
}

void Rows::read_as_category(std::size_t column) {
  convert_to_category(sample_->examples.table.columns[column]);
  if (store_) store_->read_as_category(column);
}

void Rows::move_to(std::unique_ptr<RowStore> store) {
  store_ = std::move(store);
  store_->add(sample_->examples, 0);
  store_->finish();
}

void Rows::draw_sample(std::span<const std::size_t> inputs, std::size_t targets) {
  if (store_) {
    drop_sample();
    require_sample(store_->memory(), store_->bytes_per_row() / budget::kSample);
    // The task may not be known yet, so the targets are taken to be values.
    const std::size_t per_row = budget::kBytesPerRow + targets * sizeof(double);
    *sample_ =
        store_->sample(std::min(kUniformRows, store_->sample_size(budget::kSample, per_row)));
  }
  for (const std::size_t i : inputs) normalize_categories(sample_->examples.table.columns[i]);
}

void Rows::drop_sample() {
  if (!store_) return;
  *sample_ = {store_->shape()};
  release_free_memory();
}

void Rows::for_each(const RowStore::Columns& columns, const RowStore::Visit& visit) const {
  store_ ? store_->for_each(columns, visit) : visit(*sample_);
}

std::shared_ptr<const Chunk> Rows::gather(const RowStore::Columns& columns,
                                          const RowStore::Pick& pick) const {
  if (!store_) return sample_;
  auto gathered = std::make_shared<Chunk>(store_->gather(columns, pick));
  for (Column& column : gathered->examples.table.columns) normalize_categories(column);
  return gathered;
}

std::size_t Rows::gather_size() const {
  if (!store_) return count();
  return std::min(kGatheredRows, store_->sample_size(budget::kGathered, budget::kBytesPerRow));
}

Chunk Rows::take(const RowStore::Pick& pick) {
  return store_ ? store_->gather({}, pick) : std::exchange(*sample_, {});
}

void require_sample(const MemoryBound& memory, double room_per_row) {
  memory.require(RowStore::kFewestRowsInSample * room_per_row, 1, "a sample of these rows",
                 "Leave columns out with " + option("ignore") + ".");
}

}  // namespace moonlet
