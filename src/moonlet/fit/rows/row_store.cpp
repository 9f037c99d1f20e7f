#include "moonlet/fit/rows/row_store.hpp"

#include <numeric>

#include "moonlet/fit/rows/memory_budget.hpp"
#include "moonlet/fit/rows/packed_chunk.hpp"
#include "moonlet/train/ranks.hpp"

namespace moonlet {
namespace {

/// A position is the file's number above these bits, and the row's number in them.
constexpr int kRowBits = 40;
using budget::kBytesPerText;
/// What the reader, the chunks, the tallies and the encoder keep for a column, whatever its rows.
constexpr double kBytesPerColumn = 4000;
constexpr std::size_t kFewestRowsInChunk = 32;

std::size_t array_columns(const Examples& examples) {
  return examples.array ? examples.array->columns() : 0;
}

std::size_t text_size(const Column& column, std::int32_t code) {
  return code == kGap ? 0 : column.categories[code].size();
}

void list_shape(StateArchive& archive, Table& table, DenseArray& array) {
  archive.size_of(table.columns);
  for (Column& column : table.columns) {
    Notation& notation = column.notation;
    archive.values(column.type, notation.decimal);
    for (std::string* text : {&column.name, &notation.unit, &notation.date_format}) {
      archive.list(*text);
    }
    archive.size_of(notation.missing);
    for (std::string& mark : notation.missing) archive.list(mark);
  }
  archive.values(array.type);
  archive.list(array.shape);
}

}  // namespace

RowStore::RowStore(const MemoryBound& memory, std::size_t most_in_memory, Ranks* ranks,
                   NoteCallback on_note)
    : memory_(memory),
      ranks_(ranks),
      on_note_(std::move(on_note)),
      most_in_memory_(most_in_memory),
      file_(most_in_memory) {}

void RowStore::move_to_disk() {
  file_.move_to_disk();
  const NoteCallback note = std::exchange(on_note_, {});
  if (!note) return;
  const std::string folder = temporary_folder();
  note("The rows are kept in a temporary file in " + printable(folder) + ", to stay within " +
       option("memory", memory_.text()) + "." +
       (is_memory_folder(folder)
            ? " But that folder's files are in memory too: set TMPDIR to a folder on a disk."
            : ""));
}

void RowStore::take_turns(int index, int count) {
  turn_ = index;
  turns_ = count;
}

/// What each row adds to a chunk, in which an array's cells become doubles for the encoder.
std::vector<std::size_t> RowStore::row_sizes(const Examples& chunk) const {
  constexpr std::size_t kBytesPerRow = 32;
  const std::size_t cells = chunk.table.columns.size() + array_columns(chunk);
  std::vector<std::size_t> sizes(chunk.table.rows(), kBytesPerRow + cells * sizeof(double));
  for (const Column& column : chunk.table.columns) {
    for (std::size_t row = 0; row < column.codes.size(); ++row) {
      sizes[row] += text_size(column, column.codes[row]);
    }
  }
  return sizes;
}

void RowStore::add(const Examples& chunk, std::size_t file) {
  if (shape_.table.columns.empty()) {
    const std::size_t columns = chunk.table.columns.size() + array_columns(chunk);
    memory_.require(kBytesPerColumn * static_cast<double>(columns), 0.5,
                    "a table of " + count_of(columns, "column"),
                    "Leave columns out with " + option("ignore") + ".");
    joiner_.add(chunk, {});
    shape_ = joiner_.take().examples;
    chunk_bytes_ = std::max(std::clamp<std::size_t>(memory_.budget(1.0 / 64), 1 << 18, 1 << 21),
                            kFewestRowsInChunk * columns * sizeof(double));
  }
  if (next_position_ >> kRowBits != file) {
    end_chunk();
    next_position_ = std::uint64_t{file} << kRowBits;
  }
  const std::vector<std::size_t> sizes = row_sizes(chunk);
  std::vector<std::uint32_t> rows;
  for (std::uint32_t row = 0; row < sizes.size(); ++row) {
    rows.push_back(row);
    joined_bytes_ += sizes[row];
    if (joined_bytes_ < chunk_bytes_ && row + 1 < sizes.size()) continue;
    if (std::cmp_equal(chunks_met_ % turns_, turn_)) joiner_.add(chunk, rows);
    next_position_ += rows.size();
    rows.clear();
    if (joined_bytes_ >= chunk_bytes_) end_chunk();
  }
}

void RowStore::end_chunk() {
  chunks_met_ += std::exchange(joined_bytes_, 0) > 0 ? 1 : 0;
  Chunk chunk = joiner_.take();
  if (chunk.rows() == 0) return;
  chunk.positions.resize(chunk.rows());
  std::iota(chunk.positions.begin(), chunk.positions.end(), next_position_ - chunk.rows());
  for (const Column& column : chunk.examples.table.columns) {
    std::size_t every = 0;
    std::size_t distinct = 0;
    for (const std::int32_t code : column.codes) every += kBytesPerText + text_size(column, code);
    for (const std::string& text : column.categories) distinct += kBytesPerText + text.size();
    text_bytes_ += static_cast<double>(every);
    distinct_text_bytes_ += static_cast<double>(distinct);
  }
  rows_ += chunk.rows();
  const std::string packed = pack_chunk(chunk);
  fingerprint_ = 31 * fingerprint_ + std::hash<std::string_view>()(packed_cells(packed));
  if (file_.size() + packed.size() > most_in_memory_) move_to_disk();
  file_.append(packed);
  ends_.push_back(file_.size());
}

void RowStore::broadcast_shape() {
  Table table = shape_.table;
  DenseArray array = shape_.array ? *shape_.array : DenseArray();
  const Serialize list = [&](StateArchive& archive) { list_shape(archive, table, array); };
  // A rank whose files have no rows has met no columns.
  const std::vector<std::string> met = ranks_->all_gather(table.columns.empty() ? "" : "y");
  const auto first = std::ranges::find(met, "y");
  if (first == met.end()) return;
  ranks_->broadcast(list, static_cast<int>(first - met.begin()));
  shape_ = array.shape.empty() ? Examples(std::move(table))
                               : Examples(std::move(array), std::move(table));
}

void RowStore::finish() {
  end_chunk();
  if (ranks_) {
    broadcast_shape();
    double sums[] = {static_cast<double>(rows_), text_bytes_, distinct_text_bytes_,
                     static_cast<double>(fingerprint_ >> 32)};
    ranks_->sum(sums);
    rows_ = static_cast<std::size_t>(sums[0]);
    text_bytes_ = sums[1];
    distinct_text_bytes_ = sums[2];
    fingerprint_ = static_cast<std::uint64_t>(sums[3]);
  }
  if (rows_ == 0) throw Error("there are no rows to learn from");
  for (const Column& column : shape_.table.columns) {
    cell_bytes_ += column.is_category() ? sizeof(std::int32_t) : sizeof(double);
  }
  if (shape_.array) cell_bytes_ += array_columns(shape_) * element_size(shape_.array->type);
}

double RowStore::bytes_per_row() const {
  return static_cast<double>(cell_bytes_) + text_bytes_ / static_cast<double>(rows_);
}

std::size_t RowStore::rows_within(std::size_t bytes, std::size_t more_per_row) const {
  const auto room = static_cast<double>(bytes);
  const auto more = static_cast<double>(more_per_row);
  return static_cast<std::size_t>(
      std::max((room - distinct_text_bytes_) / (static_cast<double>(cell_bytes_) + more),
               room / (bytes_per_row() + more)));
}

std::size_t RowStore::sample_size(double part, std::size_t more_per_row) const {
  return std::max(rows_within(memory_.budget(part), more_per_row), kFewestRowsInSample);
}

std::size_t RowStore::skip_rows_with_gaps(std::vector<std::size_t> columns) {
  required_ = std::move(columns);
  std::size_t kept = 0;
  for_each(required_, [&](const Chunk& chunk) { kept += chunk.rows(); });
  if (ranks_) kept = static_cast<std::size_t>(ranks_->sum(static_cast<double>(kept)));
  return std::exchange(rows_, kept) - kept;
}

void RowStore::read_as_category(std::size_t column) {
  if (!packed_shape_) packed_shape_ = shape_;
  convert_to_category(shape_.table.columns[column]);
  // Its texts have not been counted, so every cell is taken to have its own.
  text_bytes_ += static_cast<double>(rows_ * kBytesPerText);
  distinct_text_bytes_ += static_cast<double>(rows_ * kBytesPerText);
}

std::vector<std::size_t> RowStore::with_required(const Columns& columns) const {
  if (!columns) return first_columns(shape_.table.columns.size());
  std::vector<std::size_t> all = *columns;
  std::ranges::copy_if(required_, std::back_inserter(all),
                       [&](std::size_t i) { return std::ranges::count(*columns, i) == 0; });
  return all;
}

Chunk RowStore::read(std::size_t start, std::size_t end, const Columns& columns) const {
  std::string packed(end - start, '\0');
  file_.read(start, packed);
  const std::vector<std::size_t> wanted = with_required(columns);
  Chunk chunk = unpack_chunk(packed, packed_shape_ ? *packed_shape_ : shape_, wanted,
                             /*with_array=*/!columns);
  for (std::size_t k = 0; k < wanted.size(); ++k) {
    Column& column = chunk.examples.table.columns[k];
    if (column.type != shape_.table.columns[wanted[k]].type) convert_to_category(column);
  }
  std::vector<const Column*> gappy;
  for (const std::size_t i : required_) {
    const Column& column =
        chunk.examples.table.columns[std::ranges::find(wanted, i) - wanted.begin()];
    if (column.count_gaps() > 0) gappy.push_back(&column);
  }
  if (gappy.empty()) return chunk;
  const auto is_whole = [&](std::uint32_t row) {
    return std::ranges::none_of(gappy, [&](const Column* column) { return column->is_gap(row); });
  };
  ChunkJoiner whole;
  whole.add(chunk.examples, rows_where(chunk, is_whole), chunk.positions);
  return whole.take();
}

void RowStore::for_each(const Columns& columns, const Visit& visit) const {
  std::size_t start = 0;
  for (const std::size_t end : ends_) {
    const Chunk chunk = read(std::exchange(start, end), end, columns);
    if (chunk.rows() > 0) visit(chunk);
  }
}

void RowStore::drain(const Visit& visit) {
  // The system reads ahead only for those who read forwards.
  constexpr std::size_t kStep = 16 << 20;
  std::size_t fetched = file_.size();
  while (!ends_.empty()) {
    ends_.pop_back();
    const std::size_t start = ends_.empty() ? 0 : ends_.back();
    if (fetched > 0 && start < fetched + kStep) {
      const std::size_t count = std::min(fetched, kStep);
      file_.prefetch(fetched -= count, count);
    }
    const Chunk chunk = read(start, file_.size(), {});
    file_.truncate(start);
    if (chunk.rows() > 0) visit(chunk);
  }
}

Chunk RowStore::gather(const Columns& columns, const Pick& pick, std::size_t expected_rows) const {
  const std::vector<std::size_t> wanted = with_required(columns);
  Examples shape = Table();
  for (const std::size_t i : wanted) shape.table.columns.push_back(shape_.table.columns[i]);
  if (!columns) shape.array = shape_.array;
  ChunkJoiner joiner(expected_rows);
  joiner.add(shape, {});
  if (!ranks_) {
    for_each(columns,
             [&](const Chunk& chunk) { joiner.add(chunk.examples, pick(chunk), chunk.positions); });
    return joiner.take();
  }

  std::vector<std::string> parts;
  const auto list_parts = [](std::vector<std::string>& list) {
    return [&list](StateArchive& archive) {
      archive.size_of(list);
      for (std::string& part : list) archive.list(part);
    };
  };
  std::vector<std::string> own;
  for_each(columns, [&](const Chunk& chunk) {
    ChunkJoiner picked;
    picked.add(chunk.examples, pick(chunk), chunk.positions);
    if (picked.rows() > 0) own.push_back(pack_chunk(picked.take()));
  });
  for (int rank = 0; rank < ranks_->size(); ++rank) {
    std::vector<std::string> theirs;
    if (rank == ranks_->rank()) theirs.swap(own);
    ranks_->broadcast(list_parts(theirs), rank);
    std::ranges::move(theirs, std::back_inserter(parts));
  }
  std::ranges::sort(parts, {}, first_position);
  const std::vector<std::size_t> all = first_columns(wanted.size());
  for (std::string& part : parts) {
    const Chunk chunk = unpack_chunk(std::exchange(part, {}), shape, all, /*with_array=*/true);
    joiner.add(chunk.examples, first_rows(chunk.rows()), chunk.positions);
  }
  return joiner.take();
}

Chunk RowStore::sample(std::size_t count) const {
  const auto pick = [&](const Chunk& chunk) {
    return rows_where(chunk,
                      [&](auto row) { return is_sampled(chunk.positions[row], count, rows_); });
  };
  return gather({}, pick, std::min(rows_, count + count / 8));
}

}  // namespace moonlet
