#pragma once

// The C that turns raw columns into a network's inputs.

#include <optional>
#include <string>
#include <vector>

#include "moonlet/base/message.hpp"
#include "moonlet/columns/encoder.hpp"
#include "moonlet/formats/c/source.hpp"

namespace moonlet::c {

/// What callers subtract from a column whose values a float cannot tell apart.
std::optional<double> origin_of(const ColumnEncoding& column);

/// Writes the names of the columns, their categories and their origins. Returns a note on each
/// origin.
Notes write_column_names(Source& source, const Encoder& encoder);

/// Writes `NAME_encode`.
void write_encode(Source& source, const Encoder& encoder);

}  // namespace moonlet::c
