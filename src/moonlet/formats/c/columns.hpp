#pragma once

// The C that turns raw columns into a network's inputs.

#include <string>
#include <vector>

#include "moonlet/base/message.hpp"
#include "moonlet/columns/encoder.hpp"
#include "moonlet/formats/c/source.hpp"

namespace moonlet::c {

/// What callers subtract from the raw value at this position, or 0.
double origin_of(const Encoder& encoder, int input);

/// Writes the names of the columns, their categories and their origins. Returns a note on each
/// origin.
Notes write_column_names(Source& source, const Encoder& encoder);

/// Writes `NAME_encode`.
void write_encode(Source& source, const Encoder& encoder);

/// Writes `NAME_text`, if some column is free text.
void write_text(Source& source, const Encoder& encoder);

}  // namespace moonlet::c
