#pragma once

#include <memory>

#include "moonlet/table/table_source.hpp"

namespace moonlet {

/// The source for the format of the first path. Throws on files that cannot go together.
std::unique_ptr<TableSource> open_source(const DataFiles& files);

// One for each format, in a file of its own. Each gives null for a file of another format.

/// A .npy or IDX array, with its labels. Its chunks have an `array`.
std::unique_ptr<TableSource> open_array(const DataFiles& files);
/// Text with separators. It takes any file, and says what is wrong with it when it reads.
std::unique_ptr<TableSource> open_csv(const DataFiles& files);

}  // namespace moonlet
