#include "moonlet/fit/rows/packed_chunk.hpp"

#include <bit>
#include <cstring>

#include "moonlet/train/state_bytes.hpp"

// A packed chunk is its first position, its count of rows, and then sections that each begin with
// their size: the positions, the origins, each column, and the array.

namespace moonlet {
namespace {

static_assert(std::endian::native == std::endian::little);

/// Numbers as codes of `bits` each. A code stands for (code + base) ÷ divisor, which is exactly
/// what the decimal text gave, or for one of `kSpecial`.
struct Coding {
  static constexpr double kSpecial[] = {kUnknown, -0.0};
  static constexpr std::int64_t kSpecials = std::size(kSpecial);
  static constexpr std::int64_t kUncoded = 64;

  double divisor = 1;
  std::int64_t base = 0;
  std::int64_t bits = kUncoded;

  std::int64_t whole(double x) const {
    return static_cast<std::int64_t>(x * divisor + std::copysign(0.5, x));
  }
  std::uint64_t code(double x) const {
    if (std::isnan(x)) return 0;
    return std::bit_cast<std::uint64_t>(x) == 1ULL << 63 ? 1 : whole(x) - base;
  }
};

Coding choose_coding(std::span<const double> values) {
  // Up to here a product is within a quarter of its whole number, so more places keep it exact.
  constexpr double kLargestWhole = 1e15;
  constexpr double kLargestDivisor = 1e18;
  double lowest = HUGE_VAL;
  double highest = -HUGE_VAL;
  for (const double x : values) {
    lowest = std::min(lowest, x);  // NaN leaves both as they are.
    highest = std::max(highest, x);
  }
  if (lowest > highest) lowest = highest = 0;
  const double most = std::min(kLargestWhole / std::max({-lowest, highest, 1e-9}), kLargestDivisor);
  Coding coding;
  if (most < 1) return {};
  for (const double x : values) {
    while (!std::isnan(x) && static_cast<double>(coding.whole(x)) / coding.divisor != x) {
      coding.divisor *= 10;
      if (coding.divisor > most) return {};
    }
  }
  coding.base = coding.whole(lowest) - Coding::kSpecials;
  coding.bits = std::bit_width(static_cast<std::uint64_t>(coding.whole(highest) - coding.base));
  return coding;
}

class Writer {
 public:
  template <class Plain>
  void put(const Plain& value) {
    bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
  }

  void put_text(std::string_view text) {
    put(static_cast<std::uint32_t>(text.size()));
    bytes_ += text;
  }

  void put_numbers(std::span<const double> values) {
    const Coding coding = choose_coding(values);
    put(coding);
    if (coding.bits == Coding::kUncoded) {
      bytes_.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
      return;
    }
    const std::size_t start = bytes_.size();
    bytes_.resize(start + values.size() * coding.bits / 8 + sizeof(std::uint64_t));
    char* out = &bytes_[start];
    std::uint64_t pending = 0;
    std::int64_t filled = 0;
    for (const double x : values) {
      pending |= coding.code(x) << filled;
      filled += coding.bits;
      std::memcpy(out, &pending, sizeof pending);
      out += filled / 8;
      pending >>= filled / 8 * 8;
      filled %= 8;
    }
  }

  template <class Fill>
  void put_section(const Fill& fill) {
    const std::size_t start = bytes_.size();
    put(std::uint32_t{0});
    fill();
    const auto size = static_cast<std::uint32_t>(bytes_.size() - start - sizeof(std::uint32_t));
    std::memcpy(&bytes_[start], &size, sizeof size);
  }

  std::string take() { return std::move(bytes_); }

 private:
  std::string bytes_;
};

class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  template <class Plain>
  Plain get() {
    Plain value;
    std::memcpy(&value, rest_.data(), sizeof value);
    rest_.remove_prefix(sizeof value);
    return value;
  }

  std::string_view rest() const { return rest_; }

  /// A text, or a section.
  std::string_view get_text() {
    const auto size = get<std::uint32_t>();
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  /// They end their section.
  std::vector<double> get_numbers(std::size_t count) {
    const auto coding = get<Coding>();
    std::vector<double> values(count);
    if (coding.bits == Coding::kUncoded) {
      std::memcpy(values.data(), rest_.data(), count * sizeof(double));
      return values;
    }
    const std::uint64_t mask = (1ULL << coding.bits) - 1;
    const char* in = rest_.data();
    std::size_t bit = 0;
    for (double& value : values) {
      std::uint64_t word = 0;
      std::memcpy(&word, in + bit / 8, sizeof word);
      const auto code = static_cast<std::int64_t>(word >> bit % 8 & mask);
      value = code < Coding::kSpecials ? Coding::kSpecial[code]
                                       : static_cast<double>(code + coding.base) / coding.divisor;
      bit += coding.bits;
    }
    return values;
  }

 private:
  std::string_view rest_;
};

void pack_column(const Column& column, Writer& out) {
  if (!column.is_category()) return out.put_numbers(column.values);
  out.put(static_cast<std::uint32_t>(column.categories.size()));
  for (const std::string& text : column.categories) out.put_text(text);
  out.put_numbers(std::vector<double>(column.codes.begin(), column.codes.end()));
}

Column unpack_column(Reader in, const ColumnSchema& schema, std::size_t rows) {
  if (!schema.is_category()) return {schema, in.get_numbers(rows), {}, {}};
  std::vector<std::string> categories(in.get<std::uint32_t>());
  for (std::string& text : categories) text = in.get_text();
  const std::vector<double> codes = in.get_numbers(rows);
  return {schema, {}, {codes.begin(), codes.end()}, std::move(categories)};
}

}  // namespace

std::string pack_chunk(const Chunk& chunk) {
  Writer out;
  out.put(chunk.positions.front());
  out.put(static_cast<std::uint32_t>(chunk.rows()));
  std::vector<double> skipped;
  for (const std::uint64_t position : chunk.positions) {
    skipped.push_back(static_cast<double>(position - chunk.positions.front() - skipped.size()));
  }
  out.put_section([&] { out.put_numbers(skipped); });
  RowOrigins origins = chunk.examples.table.origins;
  out.put_text(pack_state([&](StateArchive& archive) { origins.list(archive); }));
  for (const Column& column : chunk.examples.table.columns) {
    out.put_section([&] { pack_column(column, out); });
  }
  if (const auto& array = chunk.examples.array) {
    out.put_text({reinterpret_cast<const char*>(array->bytes.data()), array->bytes.size()});
  }
  return out.take();
}

std::uint64_t first_position(std::string_view packed) {
  return Reader(packed).get<std::uint64_t>();
}

std::string_view packed_cells(std::string_view packed) {
  Reader in(packed);
  in.get<std::uint64_t>();
  in.get<std::uint32_t>();
  in.get_text();
  in.get_text();
  return in.rest();
}

Chunk unpack_chunk(std::string_view packed, const Examples& shape,
                   std::span<const std::size_t> columns, bool with_array) {
  Reader in(packed);
  Chunk chunk;
  Table& table = chunk.examples.table;
  const auto first = in.get<std::uint64_t>();
  const std::size_t rows = in.get<std::uint32_t>();
  chunk.positions.reserve(rows);
  for (const double skipped : Reader(in.get_text()).get_numbers(rows)) {
    chunk.positions.push_back(first + chunk.positions.size() + static_cast<std::uint64_t>(skipped));
  }
  unpack_state(in.get_text(), [&](StateArchive& archive) { table.origins.list(archive); });
  std::vector<std::string_view> sections(shape.table.columns.size());
  for (std::string_view& section : sections) section = in.get_text();
  table.columns.reserve(columns.size());
  for (const std::size_t i : columns) {
    table.columns.push_back(unpack_column(Reader(sections[i]), shape.table.columns[i], rows));
  }
  if (with_array && shape.array) {
    const std::string_view bytes = in.get_text();
    const auto* cells = reinterpret_cast<const std::uint8_t*>(bytes.data());
    chunk.examples.array = std::make_shared<DenseArray>(DenseArray{
        shape.array->type, {rows, shape.array->columns()}, {cells, cells + bytes.size()}});
  }
  return chunk;
}

}  // namespace moonlet
