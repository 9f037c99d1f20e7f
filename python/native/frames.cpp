#include "python/native/frames.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "moonlet/io/large_pages.hpp"
#include "python/native/arrays.hpp"

namespace moonlet::python {
namespace {

std::vector<double> values_of(const nb::object& array) {
  const Numbers held(array);
  if (!held.is_valid()) throw Error("a column has the wrong type, or 2³¹ rows or more");
  std::vector<double> values;
  reserve_in_large_pages(values, held.rows());
  map_ahead(values, held.rows());
  values.resize(held.rows());
  held.copy_column(0, {0, held.rows()}, values.data(), 1);
  return values;
}

std::vector<std::int32_t> codes_of(const nb::object& array) {
  const Array held(array);
  const auto codes = held.values<const std::int32_t>();
  return {codes.begin(), codes.end()};
}

FrameColumn frame_column(nb::handle item) {
  auto name = nb::cast<std::string>(item[0]);
  const auto kind = nb::cast<std::string>(item[1]);
  if (kind == "number") return {Column::of_numbers(std::move(name), values_of(item[2]))};
  if (kind == "date") return {Column::of_dates(std::move(name), values_of(item[2]))};
  std::vector<std::string> texts;
  if (!nb::try_cast(item[3], texts)) {
    throw Error("column \"" + name + "\" has text that is not valid Unicode. Decode it afresh.");
  }
  return {Column::of_categories(std::move(name), codes_of(item[2]), std::move(texts)),
          kind == "text"};
}

}  // namespace

std::vector<FrameColumn> frame_columns(nb::handle items) {
  std::vector<FrameColumn> columns;
  for (const nb::handle item : items) columns.push_back(frame_column(item));
  return columns;
}

void append_targets(Table& table, nb::handle items) {
  for (FrameColumn& target : frame_columns(items)) table.columns.push_back(std::move(target.cells));
  table.validate();
}

Table pick_columns_as(nb::handle pick, const std::vector<ColumnSchema>& wanted) {
  nb::list names;
  for (const ColumnSchema& column : wanted) names.append(column.name);
  return read_frame_as(frame_columns(call(pick, names)), wanted);
}

}  // namespace moonlet::python
