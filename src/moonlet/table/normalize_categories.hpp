#pragma once

#include "moonlet/table/table.hpp"

namespace moonlet {

/// Makes one category of those that nobody could tell apart: they differ only in the kind of a
/// space, or in whether an accent is a character of its own. The first spelling stays.
void normalize_categories(Column& column);

}  // namespace moonlet
