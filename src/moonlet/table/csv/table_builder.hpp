#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "moonlet/base/message.hpp"
#include "moonlet/table/csv/slab_parser.hpp"
#include "moonlet/table/dictionary.hpp"
#include "moonlet/table/table.hpp"

namespace moonlet {

/// Runs the second pass: parses slabs side by side, and appends their rows to columns in order.
class TableBuilder {
 public:
  /// Starts an empty table, with room for `rows`.
  void start_table(std::span<const ColumnSchema> schema, std::size_t rows);
  void start_file(std::string name, const Layout& layout);
  /// Once the slabs' text is no longer needed, it calls `meanwhile`, beside the rest of its work.
  void add(std::span<const std::string_view> slabs, const FilePlan& plan,
           const std::function<void()>& meanwhile);
  /// Refuses or skips a last row of totals.
  void finish_file(const FilePlan& plan);
  Table take();

  std::size_t rows() const { return table_.rows(); }
  /// What was skipped, in all files so far.
  Notes notes() const;

 private:
  /// A number column's cells in this file, with the last apart.
  struct Total {
    double sum = 0;
    double largest = 0;
    double last = 0;
    std::size_t terms = 0;  ///< Those that are not zero.
  };

  /// What must be done to make categories of a column's texts as they are spelt.
  struct Spelling {
    std::optional<ColumnPlan> plan;  ///< Set if some text is a gap or stands for another.
    bool may_merge = false;
  };

  std::vector<std::int32_t> merge_texts(std::size_t column, SlabParser::Result& slab,
                                        const ColumnPlan& plan);
  void settle_categories(std::size_t column);
  void append_numbers(std::size_t column, std::span<const double> cells);
  void append_columns(std::size_t first, std::size_t last, std::size_t slabs, const FilePlan& plan);
  void count_bad_rows(std::size_t count, std::size_t first_line);
  const Column* column_with_total() const;

  Table table_;
  std::vector<Dictionary> dictionaries_;
  std::vector<Spelling> spellings_;
  bool has_skipped_rows_ = false;  ///< In this table, so that some texts may be no row's.
  std::vector<SlabParser> parsers_;
  std::vector<Total> totals_;
  std::string file_;
  std::size_t line_ = 0;
  std::size_t last_row_line_ = 0;
  std::size_t bad_rows_ = 0;
  std::size_t bare_rows_ = 0;
  std::string first_bad_row_;
};

}  // namespace moonlet
