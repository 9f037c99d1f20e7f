#pragma once

#include "moonlet/table/table.hpp"

namespace moonlet {

/// 150 irises of three species, in centimetres: measured by Edgar Anderson, and published by
/// R. A. Fisher in "The use of multiple measurements in taxonomic problems" (1936).
Table iris_table();

}  // namespace moonlet
