#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "moonlet/kernels/decimals.hpp"
#include "moonlet/table/cells.hpp"
#include "moonlet/table/csv/grid.hpp"
#include "moonlet/table/csv/layout.hpp"
#include "moonlet/table/csv/records.hpp"
#include "moonlet/table/dictionary.hpp"
#include "moonlet/table/table.hpp"

namespace moonlet {

struct FilePlan {
  const Layout* layout = nullptr;
  std::vector<ColumnPlan> columns;
  bool skip_bad_rows = false;
  /// The plan comes from a sample, so any cell that a full scan might judge otherwise is a
  /// problem.
  bool is_guess = false;
  bool keeps_bare_rows = false;  ///< A row of separators alone is a row of gaps, not skipped.
};

/// The second pass: turns one slab of text into values, on one thread. Lines count from 0.
class alignas(128) SlabParser {
 public:
  struct Problem {
    std::size_t line = 0;
    Message message;
  };
  struct Jump {
    std::size_t row = 0;
    std::size_t line = 0;
  };

  /// The cells of a column that its dictionary lacked, as they are spelt, in order of appearance.
  struct NewTexts {
    std::vector<std::string> texts;  ///< Distinct, unless the column `seems_unique`.
    std::vector<std::uint32_t> hashes;
    std::int32_t first_code = 0;  ///< The size that the dictionary had.
    bool has_gap = false;
    bool has_respelling = false;  ///< Some text stands for another: see `category_of`.
  };

  /// What a slab held.
  struct Result {
    std::size_t rows = 0;
    std::size_t lines = 0;
    /// Tiles of `tile_rows` rows, each stored column by column, so that a thread that copies one
    /// column fetches no other. A text is its code in the dictionary, counting on through
    /// `new_texts`.
    std::vector<double> cells;
    std::size_t tile_rows = 1;
    std::vector<NewTexts> new_texts;  ///< For each column.
    std::vector<Jump> jumps;          ///< The rows that are not on the line after the one before.
    std::size_t bad_rows = 0;
    std::size_t first_bad_line = 0;
    std::size_t bare_rows = 0;       ///< Rows of separators alone.
    std::optional<Problem> problem;  ///< What stopped the parser.
  };

  /// `known` has each column's texts from the table's first `known_rows` rows.
  void parse(std::string_view slab, const FilePlan& plan, std::span<const Dictionary> known,
             std::size_t known_rows);
  Result& result() { return result_; }

 private:
  /// What the loop over cells needs of a column, packed so that a wide table's stay in the cache.
  struct Step {
    std::uint32_t field;
    char decimal;
    bool is_plain_number;  ///< It has no unit, and no marks of the user's for a gap.
    bool is_category;
    bool seems_unique;  ///< So looking for its texts would be in vain.
  };

  /// Where words can be loaded around a cell: not near the slab's ends, nor once it is unescaped.
  struct Loadable {
    std::uintptr_t first = 0;
    std::size_t bytes = 0;

    bool has(std::string_view cell) const {
      return reinterpret_cast<std::uintptr_t>(cell.data()) - first < bytes;
    }
  };

  void start_slab(std::string_view slab, const FilePlan& plan, std::size_t known_rows);
  void start_tile();
  /// Fills `lines_` and `texts_`, and returns the number of rows.
  std::size_t split_rows(std::size_t most, const FilePlan& plan);
  /// Notes a row's fault, unless it has one further left.
  void blame(std::size_t row, std::optional<CellFault> fault);
  bool is_faulty(std::size_t row) const { return has_faults_ && faults_[row]; }
  template <class Cells>
  kernels::BoundedTexts bounds_of(Cells cells, std::size_t rows);
  template <class Cells>
  void parse_column(std::size_t column, Cells cells, std::span<double> values,
                    const FilePlan& plan);
  template <class Cells>
  void parse_texts(std::size_t column, Cells cells, std::span<double> codes, const FilePlan& plan);
  std::int32_t code_of_new(std::size_t column, std::size_t row, std::string_view cell,
                           std::uint32_t hash, const FilePlan& plan);
  /// Closes up the values over skipped rows. Returns false at a problem.
  bool keep_sound_rows(std::size_t rows, double* values, const FilePlan& plan);
  void keep_rows(std::size_t count, std::size_t first_line);
  static std::optional<CellFault> check_category(std::string_view cell, const ColumnPlan& column,
                                                 const FilePlan& plan);

  const char* slab_ = nullptr;
  Loadable loadable_;
  std::size_t expected_line_ = 0;
  std::vector<Step> steps_;
  std::span<const Dictionary> known_;
  std::vector<Dictionary> unknown_;

  // The few rows in hand.
  Grid grid_;
  std::vector<std::string_view> texts_;  ///< Without a grid: for each row, a cell for each column.
  std::vector<std::uint32_t> bounds_;    ///< One column's.
  std::vector<std::size_t> lines_;
  std::vector<std::optional<CellFault>> faults_;
  bool has_faults_ = false;

  std::optional<RecordSplitter> splitter_;
  Result result_;
};

/// Whether a column's texts have been so distinct that they may never repeat.
constexpr bool seems_unique(std::size_t texts, std::size_t rows) {
  return rows >= 2000 && texts >= rows - rows / 500;
}

}  // namespace moonlet
