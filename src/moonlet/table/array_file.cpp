// Reads NumPy's .npy files and the IDX files of MNIST and its relatives.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <string_view>
#include <utility>

#include "moonlet/base/error.hpp"
#include "moonlet/io/byte_source.hpp"
#include "moonlet/io/cell_text.hpp"
#include "moonlet/io/temporary_file.hpp"
#include "moonlet/io/text.hpp"
#include "moonlet/io/usable_memory.hpp"
#include "moonlet/table/dense_array.hpp"

namespace moonlet {
namespace {

constexpr std::size_t kMagicBytes = 4;
constexpr std::size_t kStep = 4 << 20;
constexpr std::string_view kNpyMagic = "\x93NUM";

constexpr std::array<std::pair<char, ElementType>, 6> kIdxTypes = {{
    {0x08, ElementType::U8},
    {0x09, ElementType::I8},
    {0x0B, ElementType::I16},
    {0x0C, ElementType::I32},
    {0x0D, ElementType::F32},
    {0x0E, ElementType::F64},
}};

constexpr std::array<std::pair<std::string_view, ElementType>, 12> kNpyTypes = {{
    {"b1", ElementType::U8},
    {"u1", ElementType::U8},
    {"i1", ElementType::I8},
    {"u2", ElementType::U16},
    {"i2", ElementType::I16},
    {"u4", ElementType::U32},
    {"i4", ElementType::I32},
    {"u8", ElementType::U64},
    {"i8", ElementType::I64},
    {"f2", ElementType::F16},
    {"f4", ElementType::F32},
    {"f8", ElementType::F64},
}};

template <class Types, class Key>
const ElementType* look_up(const Types& types, Key key) {
  const auto found =
      std::find_if(types.begin(), types.end(), [&](const auto& type) { return type.first == key; });
  return found == types.end() ? nullptr : &found->second;
}

bool is_idx_magic(std::string_view magic) {
  return magic.size() == kMagicBytes && magic[0] == 0 && magic[1] == 0 &&
         look_up(kIdxTypes, magic[2]) != nullptr && magic[3] != 0;
}

/// The text after `'key':` in a .npy header, which is a Python dictionary.
std::string_view after_key(std::string_view header, std::string_view key) {
  const std::size_t colon = header.find(':', header.find(key));
  return colon == std::string_view::npos ? "" : trim(header.substr(colon + 1));
}

}  // namespace

class ArrayFile::Reader {
 public:
  explicit Reader(const std::string& path)
      : name_(source_name(path)), source_(ByteSource::open(path)) {
    const std::string magic = take(kMagicBytes);
    if (magic == kNpyMagic) {
      read_npy_header();
    } else if (is_idx_magic(magic)) {
      read_idx_header(magic);
    } else {
      refuse("this is neither a .npy nor an IDX file.");
    }
    row_bytes_ = checked_row_bytes();
  }

  /// With no bytes.
  const DenseArray& header() const { return array_; }

  DenseArray next(std::size_t count) {
    DenseArray part = array_;
    part.shape.front() = std::min(count, array_.rows() - rows_read_);
    if (part.rows() > usable_memory_ / row_bytes_) {
      refuse("the array is larger than this machine's memory. Split it, or save it as CSV.");
    }
    if (is_column_major_ && part.rows() < array_.rows()) {
      part.bytes = read_part_of_each_column(part.rows());
    } else {
      part.bytes = read_elements(part.rows() * row_bytes_);
    }
    if (order_ != std::endian::native) swap_bytes(part);
    if (is_column_major_) make_row_major(part);
    refuse_infinity(part);
    rows_read_ += part.rows();
    return part;
  }

 private:
  [[noreturn]] void refuse(std::string_view reason) const {
    throw Error(fmt::format("{}: {}", name_, reason));
  }
  [[noreturn]] void refuse_as_short() const {
    refuse("the file is shorter than its header says. Copy or download it again.");
  }
  [[noreturn]] void refuse_header() const { refuse("the .npy header is damaged. Save it again."); }

  std::string take(std::size_t count) {
    std::string bytes(count, '\0');
    if (source_->read_fully(bytes.data(), count) != count) refuse_as_short();
    return bytes;
  }

  std::size_t take_integer(std::size_t size, std::endian order) {
    std::string bytes = take(size);
    if (order == std::endian::little) std::reverse(bytes.begin(), bytes.end());
    std::size_t value = 0;
    for (const char byte : bytes) value = value << 8 | static_cast<unsigned char>(byte);
    return value;
  }

  void read_idx_header(std::string_view magic) {
    array_.type = *look_up(kIdxTypes, magic[2]);
    order_ = std::endian::big;
    array_.shape.resize(static_cast<unsigned char>(magic[3]));
    for (std::size_t& length : array_.shape) length = take_integer(4, order_);
  }

  void read_npy_header() {
    const std::string rest = take(4);
    if (!rest.starts_with("PY") || rest[2] < 1 || rest[2] > 3) refuse_header();
    const std::size_t length = take_integer(rest[2] == 1 ? 2 : 4, std::endian::little);
    if (length > kMaxCellBytes) refuse_header();
    const std::string header = take(length);

    std::string_view descr = after_key(header, "descr");
    if (descr.size() < 2) refuse_header();
    const bool has_fields = descr.starts_with('[');
    descr = descr.substr(1, descr.find_first_of("'\"", 1) - 1);
    const ElementType* type = descr.empty() ? nullptr : look_up(kNpyTypes, descr.substr(1));
    if (type == nullptr) {
      refuse(
          fmt::format("the array holds {}, not plain numbers. Save it with astype(\"float32\"), "
                      "or as CSV.",
                      has_fields ? "records" : in_quotes(descr)));
    }
    array_.type = *type;
    if (descr.front() == '<') order_ = std::endian::little;
    if (descr.front() == '>') order_ = std::endian::big;

    const std::string_view fortran = after_key(header, "fortran_order");
    is_column_major_ = fortran.starts_with("True");
    if (!is_column_major_ && !fortran.starts_with("False")) refuse_header();
    read_shape(after_key(header, "shape"));
  }

  void read_shape(std::string_view text) {
    constexpr std::size_t kMostAxes = 64;
    if (!consume(text, "(")) refuse_header();
    for (text = trim(text); !text.starts_with(')'); text = trim(text)) {
      const std::string_view digits = consume_digits(text);
      std::size_t& length = array_.shape.emplace_back();
      if (std::from_chars(digits.data(), digits.data() + digits.size(), length).ec != std::errc() ||
          array_.shape.size() > kMostAxes) {
        refuse_header();
      }
      consume(text, "L");  // As Python 2 wrote it.
      text = trim(text);
      consume(text, ",");
    }
  }

  /// A row's bytes, once the header is known to be within the limits.
  std::size_t checked_row_bytes() const {
    const auto& shape = array_.shape;
    if (shape.empty() || std::find(shape.begin(), shape.end(), 0) != shape.end()) {
      refuse("the array has no rows of data.");
    }
    std::size_t columns = 1;
    for (const std::size_t length : std::span(shape).subspan(1)) {
      if (length > kMaxColumns / columns) {
        refuse("a row has more than the limit of 100,000 columns.");
      }
      columns *= length;
    }
    const std::size_t row_bytes = columns * element_size(array_.type);
    if (array_.rows() > source_->facts().most_bytes / row_bytes) refuse_as_short();
    return row_bytes;
  }

  std::vector<std::uint8_t> read_elements(std::size_t size) {
    // Pages are touched only as data arrives, so a header that lies costs little.
    std::vector<std::uint8_t> bytes;
    if (source_->facts().is_regular) bytes.reserve(size);
    while (bytes.size() < size) {
      const std::size_t count = std::min(kStep, size - bytes.size());
      bytes.resize(bytes.size() + count);
      char* out = reinterpret_cast<char*>(bytes.data() + bytes.size() - count);
      if (source_->read_fully(out, count) != count) refuse_as_short();
    }
    bytes_read_ += size;
    // This also makes gzip check its checksum.
    if (char extra = 0; bytes_left() == 0 && source_->read_fully(&extra, 1) != 0) {
      refuse("the file is longer than its header says. Save one array to a file.");
    }
    return bytes;
  }

  std::size_t bytes_left() const { return array_.rows() * row_bytes_ - bytes_read_; }

  /// From a copy, since gzip cannot seek.
  std::vector<std::uint8_t> read_part_of_each_column(std::size_t rows) {
    while (bytes_left() > 0) {
      const std::vector<std::uint8_t> step = read_elements(std::min(kStep, bytes_left()));
      copy_.append({reinterpret_cast<const char*>(step.data()), step.size()});
    }
    const std::size_t size = element_size(array_.type);
    std::vector<std::uint8_t> bytes(rows * row_bytes_);
    for (std::size_t column = 0; column < array_.columns(); ++column) {
      copy_.read((column * array_.rows() + rows_read_) * size,
                 {reinterpret_cast<char*>(bytes.data()) + column * rows * size, rows * size});
    }
    return bytes;
  }

  static void swap_bytes(DenseArray& array) {
    const auto size = static_cast<std::ptrdiff_t>(element_size(array.type));
    if (size == 1) return;
    for (auto at = array.bytes.begin(); at != array.bytes.end(); at += size) {
      std::reverse(at, at + size);
    }
  }

  static void make_row_major(DenseArray& array) {
    const std::size_t size = element_size(array.type);
    const std::size_t rows = array.rows();
    const std::size_t columns = array.columns();
    std::vector<std::uint8_t> result(array.bytes.size());
    for (std::size_t stored = 0; stored < columns; ++stored) {
      std::size_t column = 0;
      std::size_t rest = stored;
      for (const std::size_t length : std::span(array.shape).subspan(1)) {
        column = column * length + rest % length;
        rest /= length;
      }
      for (std::size_t row = 0; row < rows; ++row) {
        std::copy_n(&array.bytes[(stored * rows + row) * size], size,
                    &result[(row * columns + column) * size]);
      }
    }
    array.bytes = std::move(result);
  }

  void refuse_infinity(const DenseArray& array) const {
    if (array.type < ElementType::F16) return;
    std::vector<double> values(array.columns());
    for (std::size_t row = 0; row < array.rows(); ++row) {
      array.copy_rows(row, std::span(values));
      const auto found =
          std::find_if(values.begin(), values.end(), [](double v) { return std::isinf(v); });
      if (found == values.end()) continue;
      refuse(fmt::format("row {}, column {} is infinite. Use a number, or NaN for a gap.",
                         rows_read_ + row + 1, found - values.begin() + 1));
    }
  }

  std::string name_;
  std::unique_ptr<ByteSource> source_;
  DenseArray array_;
  std::endian order_ = std::endian::native;
  bool is_column_major_ = false;
  std::size_t usable_memory_ = usable_memory();
  std::size_t row_bytes_ = 0;
  std::size_t bytes_read_ = 0;
  std::size_t rows_read_ = 0;
  TemporaryFile copy_;
};

ArrayFile::ArrayFile(const std::string& path) : reader_(std::make_unique<Reader>(path)) {}
ArrayFile::~ArrayFile() = default;
std::size_t ArrayFile::rows() const { return reader_->header().rows(); }
std::size_t ArrayFile::columns() const { return reader_->header().columns(); }
DenseArray ArrayFile::next(std::size_t count) { return reader_->next(count); }

bool is_array_file(const std::string& path) {
  // Looking into a pipe would use up its first bytes.
  if (!regular_file_size(path)) return false;
  std::string magic(kMagicBytes, '\0');
  magic.resize(ByteSource::open(path)->read_fully(magic.data(), magic.size()));
  return magic == kNpyMagic || is_idx_magic(magic);
}

DenseArray read_array(const std::string& path) { return ArrayFile(path).next(SIZE_MAX); }

}  // namespace moonlet
