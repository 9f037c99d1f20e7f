#pragma once

#include "moonlet/table/table.hpp"

namespace moonlet {

/// Whether a column of categories holds language, such as remarks, names or titles, whose words say
/// more than its levels do. Codes and identifiers do not.
bool is_free_text(const Column& column);

}  // namespace moonlet
