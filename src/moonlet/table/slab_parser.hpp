#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "moonlet/table/dictionary.hpp"
#include "moonlet/table/layout.hpp"
#include "moonlet/table/records.hpp"
#include "moonlet/table/table.hpp"

namespace moonlet {

/// What words such as NA and ? mean in a column of categories.
enum class Markers : std::uint8_t {
  KEPT,         ///< They are text.
  GAPS,         ///< They are gaps: the other cells are codes in digits.
  GAPS_BUT_NA,  ///< They are gaps, but NA may be Namibia.
  NA_IS_ERROR,  ///< The same in a target, where a wrong guess would invent or lose a class.
  VERBATIM,     ///< No cell is changed at all.
};

/// How to read one column from one file.
struct ColumnPlan : ColumnSchema {
  std::size_t field = 0;
  Markers markers = Markers::KEPT;
};

struct FilePlan {
  const Layout* layout = nullptr;
  std::vector<ColumnPlan> columns;
  bool skip_bad_rows = false;
  /// The plan comes from a sample, so any cell that a full survey might judge otherwise is a
  /// problem.
  bool is_guess = false;
  bool types_are_fixed = false;  ///< By a model, so that --type is no remedy.
};

/// The second pass: turns one slab of text into values, on one thread. Lines count from 0.
class alignas(128) SlabParser {
 public:
  struct Problem {
    std::size_t line = 0;
    std::string message;
  };
  struct Jump {
    std::size_t row = 0;
    std::size_t line = 0;
  };

  struct Category {
    std::string_view text = {};
    std::uint32_t hash = 0;
    bool is_gap = false;
  };

  /// What a slab held. Its texts point into the slab.
  struct Result {
    std::size_t rows = 0;
    std::size_t lines = 0;
    /// Tiles of `tile_rows` rows, each stored column by column, so that a thread that copies one
    /// column fetches no other. A category is its position in `categories`.
    std::vector<double> cells;
    std::size_t tile_rows = 1;
    /// For each column, in order of first appearance.
    std::vector<std::vector<Category>> categories;
    std::vector<Jump> jumps;  ///< The rows that are not on the line after the one before.
    std::size_t bad_rows = 0;
    std::size_t first_bad_line = 0;
    std::size_t bare_rows = 0;       ///< Rows of separators alone.
    std::optional<Problem> problem;  ///< What stopped the parser.
  };

  void parse(std::string_view slab, const FilePlan& plan);
  const Result& result() const { return result_; }

  struct Fault {
    std::string message;
    bool is_the_rows_own = true;  ///< False if it is the whole file's, so that skipping is no cure.
  };
  /// One cell of a column of numbers or dates.
  static std::optional<Fault> parse_value(std::string_view cell, const ColumnPlan& column,
                                          const FilePlan& plan, double& value);

 private:
  /// What the loop over cells needs of a column, packed so that a wide table's stay in the cache.
  struct Step {
    std::uint32_t field;
    char decimal;
    bool is_plain_number;  ///< It has no unit, and no marks of the user's for a gap.
    bool is_category;
  };
  struct Row {
    std::size_t line = 0;
    std::optional<Fault> fault;  ///< The first from the left.
  };

  void list_categories(const FilePlan& plan);
  void start_tile();
  /// Fills `rows_` and `texts_`, and returns the number of rows.
  std::size_t split_rows(std::size_t most, const Layout& layout);
  void parse_column(std::size_t column, std::span<Row> rows, double* values, const FilePlan& plan);
  /// Closes up the values over skipped rows. Returns false at a problem.
  bool keep_sound_rows(std::span<Row> rows, double* values, const FilePlan& plan);
  static std::optional<Fault> parse_number(std::string_view cell, const ColumnPlan& column,
                                           const FilePlan& plan, double& value);
  static std::optional<Fault> parse_date(std::string_view cell, const ColumnPlan& column,
                                         const FilePlan& plan, double& value);
  static std::optional<Fault> check_category(std::string_view cell, const ColumnPlan& column,
                                             const FilePlan& plan);
  static Fault stray(std::string_view cell, const ColumnPlan& column, const FilePlan& plan);

  std::string_view slab_;
  std::size_t expected_line_ = 0;
  std::vector<Row> rows_;
  std::vector<std::string_view> texts_;  ///< For each of `rows_`, a cell for each column.
  std::vector<Step> steps_;
  std::vector<Dictionary<std::string_view>> dictionaries_;
  std::optional<RecordSplitter> splitter_;
  Result result_;
};

/// The category that a cell stands for, or nothing for a gap.
std::optional<std::string_view> category_of(std::string_view cell, const ColumnPlan& column);

}  // namespace moonlet
