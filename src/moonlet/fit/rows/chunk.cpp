#include "moonlet/fit/rows/chunk.hpp"

#include <bit>
#include <numeric>

#include "moonlet/io/number_text.hpp"

namespace moonlet {

std::uint64_t mix_bits(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
  return x ^ (x >> 31);
}

void convert_to_category(Column& column) {
  Dictionary texts;
  for (const double value : std::exchange(column.values, {})) {
    column.codes.push_back(std::isnan(value) ? kGap : texts.code_of(number_text(value + 0.0)));
  }
  column.categories = texts.take();
  ColumnSchema schema = ColumnSchema::of_category(column.name);
  schema.notation.missing = column.notation.missing;
  static_cast<ColumnSchema&>(column) = std::move(schema);
}

double unit_hash(std::uint64_t key, std::uint64_t salt) {
  return static_cast<double>(mix_bits(mix_bits(key) + mix_bits(salt + 1)) >> 11) * 0x1p-53;
}

std::vector<std::uint64_t> hash_cells(const Examples& examples,
                                      std::span<const std::size_t> columns) {
  const Table& table = examples.table;
  std::vector<std::uint64_t> hashes(table.rows());
  for (std::size_t row = 0; columns.empty() && row < hashes.size(); ++row) {
    const std::size_t size = examples.array->bytes.size() / hashes.size();
    const auto* cells = reinterpret_cast<const char*>(&examples.array->bytes[row * size]);
    hashes[row] = std::hash<std::string_view>()({cells, size});
  }
  for (const std::size_t i : columns) {
    const Column& column = table.columns[i];
    std::vector<std::uint64_t> of_code{0};
    for (const std::string& text : column.categories) {
      of_code.push_back(std::hash<std::string>()(fold_text(text)));
    }
    for (std::size_t row = 0; row < hashes.size(); ++row) {
      const std::uint64_t cell = column.is_category()
                                     ? of_code[column.codes[row] + 1]
                                     : std::bit_cast<std::uint64_t>(column.values[row] + 0.0);
      hashes[row] = mix_bits(hashes[row] + cell + 1);
    }
  }
  return hashes;
}

RowList number_keys(std::span<const std::uint64_t> keys) {
  // Open addressing, with a key's first row plus 1 in its slot: a map takes five times the memory.
  RowList slots(std::bit_ceil(2 * keys.size()));
  RowList numbers(keys.size());
  for (std::uint32_t row = 0, count = 0; row < keys.size(); ++row) {
    std::size_t at = mix_bits(keys[row]) & (slots.size() - 1);
    while (slots[at] != 0 && keys[slots[at] - 1] != keys[row]) at = (at + 1) & (slots.size() - 1);
    if (slots[at] == 0) slots[at] = row + 1;
    numbers[row] = slots[at] == row + 1 ? count++ : numbers[slots[at] - 1];
  }
  return numbers;
}

std::vector<std::uint32_t> first_rows(std::size_t count) {
  std::vector<std::uint32_t> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

std::vector<std::size_t> first_columns(std::size_t count) {
  std::vector<std::size_t> columns(count);
  std::iota(columns.begin(), columns.end(), 0);
  return columns;
}

void ChunkJoiner::start(const Examples& chunk) {
  for (const Column& from : chunk.table.columns) {
    Column& to = table_.columns.emplace_back(Column{ColumnSchema(from), {}, {}, {}});
    if (to.is_category()) {
      to.codes.reserve(expected_rows_);
    } else {
      to.values.reserve(expected_rows_);
    }
  }
  dictionaries_.resize(table_.columns.size());
  if (!chunk.array) return;
  array_ = {chunk.array->type, {0, chunk.array->columns()}, {}};
  array_.bytes.reserve(expected_rows_ * array_.columns() * element_size(array_.type));
}

void ChunkJoiner::add_categories(std::size_t column, const Column& from,
                                 std::span<const std::uint32_t> rows) {
  constexpr std::int32_t kNotMet = -2;
  std::vector<std::int32_t> renumbered(from.categories.size() + 1, kNotMet);
  renumbered[0] = kGap;
  for (const std::uint32_t row : rows) {
    const std::int32_t old = from.codes[row];
    std::int32_t& code = renumbered[old + 1];
    if (code == kNotMet) code = dictionaries_[column].code_of(from.categories[old]);
    table_.columns[column].codes.push_back(code);
  }
}

void ChunkJoiner::add(const Examples& chunk, std::span<const std::uint32_t> rows,
                      std::span<const std::uint64_t> positions) {
  if (table_.columns.empty()) start(chunk);
  const std::size_t earlier = table_.rows();
  for (std::size_t first = 0, end = 0; first < rows.size(); first = end) {
    for (end = first + 1; end < rows.size() && rows[end] == rows[end - 1] + 1;) ++end;
    table_.origins.append(chunk.table.origins, earlier + first, rows[first], rows[end - 1] + 1);
  }
  for (std::size_t i = 0; i < table_.columns.size(); ++i) {
    const Column& from = chunk.table.columns[i];
    if (from.is_category()) {
      add_categories(i, from, rows);
      continue;
    }
    std::vector<double>& values = table_.columns[i].values;
    values.resize(earlier + rows.size());
    std::ranges::transform(rows, values.data() + earlier,
                           [&](std::uint32_t row) { return from.values[row]; });
  }
  if (!positions.empty()) {
    for (const std::uint32_t row : rows) positions_.push_back(positions[row]);
  }
  if (!chunk.array) return;
  const std::size_t row_bytes = array_.columns() * element_size(array_.type);
  for (const std::uint32_t row : rows) {
    const std::uint8_t* cells = &chunk.array->bytes[row * row_bytes];
    array_.bytes.insert(array_.bytes.end(), cells, cells + row_bytes);
  }
  array_.shape[0] += rows.size();
}

Chunk ChunkJoiner::take() {
  for (std::size_t i = 0; i < table_.columns.size(); ++i) {
    table_.columns[i].categories = dictionaries_[i].take();
  }
  Chunk chunk{std::exchange(table_, {}), std::exchange(positions_, {})};
  if (!array_.shape.empty()) {
    chunk.examples.array = std::make_shared<DenseArray>(std::exchange(array_, {}));
  }
  return chunk;
}

}  // namespace moonlet
