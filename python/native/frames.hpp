#pragma once

// Python's columns, which _frames.py makes, as the library's.

#include <vector>

#include "moonlet/table/frame_columns.hpp"
#include "python/native/bindings.hpp"

namespace moonlet::python {

/// Each item is (name, kind, values or codes, texts).
std::vector<FrameColumn> frame_columns(nb::handle items);

/// Appends targets as they are: a label such as "NA" or "007" is the user's own.
void append_targets(Table& table, nb::handle items);

/// Asks `pick(names)` for the columns of these names, and reads them as these types.
Table pick_columns_as(nb::handle pick, const std::vector<ColumnSchema>& wanted);

}  // namespace moonlet::python
