#pragma once

// Columns from a data frame, read by the rules for a file's cells, so that both give one model.

#include <string>
#include <vector>

#include "moonlet/table/read_options.hpp"
#include "moonlet/table/table.hpp"

namespace moonlet {

struct FrameColumn {
  /// Text arrives as a CATEGORY, whose `categories` may repeat or go unused.
  Column cells;
  /// Whether its text may turn out to be numbers or dates. Not so if the frame calls it a category.
  bool is_plain_text = false;
};

/// For training: the cells and `options` decide the types.
Table read_frame(std::vector<FrameColumn> columns, const ReadOptions& options);

/// For a model: each column is read as the one in the same place of `wanted`, and takes its name.
Table read_frame_as(std::vector<FrameColumn> columns, const std::vector<ColumnSchema>& wanted);

}  // namespace moonlet
