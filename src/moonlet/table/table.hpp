#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "moonlet/io/text.hpp"

namespace moonlet {

inline constexpr std::size_t kMaxColumns = 100'000;
inline constexpr std::size_t kMaxCellBytes = 1 << 20;

enum class ColumnType : std::uint8_t { NUMBER, DATE, CATEGORY };

/// "number", "date" or "category".
std::string_view type_name(ColumnType type);

/// How a file spelt a column. A model stores it, to break ties in the files that it reads later.
struct Notation {
  char decimal = 0;                  ///< '.' or ','; 0 if no cell showed it.
  std::string unit;                  ///< The currency sign or "%" on every number, if any.
  std::string date_format;           ///< Such as "%d/%m/%Y"; empty if the dates need none.
  std::vector<std::string> missing;  ///< The user's own marks for a gap.
  bool is_text = false;              ///< Whether the user said that these categories are free text.

  bool operator==(const Notation&) const = default;
};

/// A column without its cells.
struct ColumnSchema {
  std::string name;
  ColumnType type = ColumnType::NUMBER;
  Notation notation;

  static ColumnSchema of_number(std::string name) {
    return {std::move(name), ColumnType::NUMBER, {}};
  }
  static ColumnSchema of_category(std::string name) {
    return {std::move(name), ColumnType::CATEGORY, {}};
  }

  bool is_number() const { return type == ColumnType::NUMBER; }
  bool is_date() const { return type == ColumnType::DATE; }
  bool is_category() const { return type == ColumnType::CATEGORY; }
};

struct Column : ColumnSchema {
  /// NUMBER, or DATE as seconds since 1970 in UTC. NaN is a gap; a file never gives infinity.
  std::vector<double> values;
  /// CATEGORY: an index into `categories`, or `kGap`.
  std::vector<std::int32_t> codes;
  /// Distinct UTF-8 texts. A reader lists them in order of first appearance.
  std::vector<std::string> categories;

  static Column of_numbers(std::string name, std::vector<double> values);
  static Column of_dates(std::string name, std::vector<double> seconds);
  static Column of_categories(std::string name, std::vector<std::int32_t> codes,
                              std::vector<std::string> categories);

  std::size_t size() const { return is_category() ? codes.size() : values.size(); }
  bool is_gap(std::size_t row) const;
  std::size_t count_gaps() const;
};

/// Maps rows to files and lines. It stores only the rows at which the lines jump.
class RowOrigins {
 public:
  /// Says that `row`, and those after it until the next call, come from consecutive lines.
  void add(std::size_t row, std::string_view file, std::size_t line);
  /// "sales.csv:812", or "row 811" (counted from 1) for a table that was built in memory.
  std::string where(std::size_t row) const;
  /// Adds the origins of another table's rows from `begin` to `end`, which follow from `first_row`.
  void append(const RowOrigins& more, std::size_t first_row, std::size_t begin = 0,
              std::size_t end = SIZE_MAX);
  /// The origins that are left once the rows with a zero in `keep` are gone.
  RowOrigins filtered(std::span<const std::uint8_t> keep) const;

  /// Shows them to a `StateArchive`.
  void list(auto& archive) {
    archive.list(runs_);
    archive.lists(files_);
  }

 private:
  struct Run {
    std::size_t row, file, line;
  };
  std::vector<std::string> files_;
  std::vector<Run> runs_;
};

/// Typed columns of one length. To build one in memory, fill `columns` and call `validate`.
struct Table {
  std::vector<Column> columns;
  RowOrigins origins;

  std::size_t rows() const { return columns.empty() ? 0 : columns.front().size(); }
  std::string where(std::size_t row) const { return origins.where(row); }
  std::vector<std::string> names() const;

  /// The column that a user means by `name`; see `NameIndex::require`. For many names, build a
  /// `NameIndex` from `names()` once.
  std::size_t index_of(std::string_view name) const;

  /// Throws on unequal lengths, two columns of one name, too many columns, infinity or a bad code.
  void validate() const;

  /// A copy of `count` rows, with all the categories.
  Table slice(std::size_t first, std::size_t count) const;

  /// Drops the rows with a zero in `keep`, and the categories that only they had.
  void keep_rows(std::span<const std::uint8_t> keep);

  /// Drops the rows with a gap in any of these columns, and returns how many there were.
  std::size_t drop_rows_with_gaps(std::span<const std::size_t> column_indices);
};

}  // namespace moonlet
