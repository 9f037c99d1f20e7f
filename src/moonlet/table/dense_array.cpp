#include "moonlet/table/dense_array.hpp"

#include <cmath>
#include <cstring>
#include <functional>
#include <limits>
#include <numeric>

#include "moonlet/base/error.hpp"
#include "moonlet/io/cell_text.hpp"

namespace moonlet {
namespace {

/// An IEEE 754 binary16 value.
struct Half {
  std::uint16_t bits;

  explicit operator float() const {
    const int exponent = (bits >> 10) & 0x1F;
    const auto fraction = static_cast<float>(bits & 0x3FF);
    float magnitude = std::ldexp(exponent == 0 ? 2 * fraction : 1024 + fraction, exponent - 25);
    if (exponent == 0x1F) {
      magnitude = fraction == 0 ? std::numeric_limits<float>::infinity()
                                : std::numeric_limits<float>::quiet_NaN();
    }
    return (bits & 0x8000) != 0 ? -magnitude : magnitude;
  }
  explicit operator double() const { return static_cast<double>(static_cast<float>(*this)); }
};

/// Calls `visit` with a value of the C++ type that `type` stands for.
template <class Visit>
auto with_element(ElementType type, Visit visit) {
  switch (type) {
    case ElementType::U8:
      return visit(std::uint8_t{});
    case ElementType::I8:
      return visit(std::int8_t{});
    case ElementType::U16:
      return visit(std::uint16_t{});
    case ElementType::I16:
      return visit(std::int16_t{});
    case ElementType::U32:
      return visit(std::uint32_t{});
    case ElementType::I32:
      return visit(std::int32_t{});
    case ElementType::U64:
      return visit(std::uint64_t{});
    case ElementType::I64:
      return visit(std::int64_t{});
    case ElementType::F16:
      return visit(Half{});
    case ElementType::F32:
      return visit(float{});
    case ElementType::F64:
      break;
  }
  return visit(double{});
}

template <class Out>
void convert_rows(const DenseArray& array, std::size_t first_row, std::span<Out> out) {
  const std::size_t columns = array.columns();
  if (columns == 0 || out.size() % columns != 0 || first_row > array.rows() ||
      out.size() / columns > array.rows() - first_row) {
    fail("copy_rows: %zu values from row %zu do not fit an array of %zu rows by %zu columns",
         out.size(), first_row, array.rows(), columns);
  }
  with_element(array.type, [&](auto element) {
    const std::uint8_t* in = array.bytes.data() + first_row * columns * sizeof element;
    for (std::size_t i = 0; i < out.size(); ++i) {
      std::memcpy(&element, in + i * sizeof element, sizeof element);
      out[i] = static_cast<Out>(element);
    }
  });
}

}  // namespace

std::size_t element_size(ElementType type) {
  return with_element(type, [](auto element) { return sizeof element; });
}

std::size_t DenseArray::columns() const {
  if (shape.empty()) return 0;
  return std::accumulate(shape.begin() + 1, shape.end(), std::size_t{1}, std::multiplies<>());
}

void DenseArray::copy_rows(std::size_t first_row, std::span<float> out) const {
  convert_rows(*this, first_row, out);
}

void DenseArray::copy_rows(std::size_t first_row, std::span<double> out) const {
  convert_rows(*this, first_row, out);
}

Table DenseArray::to_table(std::size_t first_row, std::size_t row_count) const {
  Table table;
  std::vector<double> row(columns());
  for (std::size_t i = 0; i < row.size(); ++i) {
    table.columns.push_back(Column::of_numbers(positional_name(i), std::vector<double>(row_count)));
  }
  for (std::size_t r = 0; r < row_count; ++r) {
    copy_rows(first_row + r, std::span(row));
    for (std::size_t i = 0; i < row.size(); ++i) table.columns[i].values[r] = row[i];
  }
  table.origins.add(0, "", first_row + 1);
  return table;
}

}  // namespace moonlet
