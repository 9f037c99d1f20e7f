#pragma once

// Raw columns to a network's inputs.

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "moonlet/columns/column_kind.hpp"
#include "moonlet/columns/unusual_rows.hpp"

namespace moonlet {

/// Where a column's raw values are in a row, and its own features in an encoded row.
struct FeaturePlace {
  int first_raw = 0;
  int value = -1;  ///< The scaled value or the index; -1 for a one-hot category.
  int first_extra = 0;
  int extras = 0;
};

class Encoder {
 public:
  Encoder() = default;
  /// The texts' values, and then the tables', follow the other numbers. Throws if anything
  /// contradicts itself.
  explicit Encoder(std::vector<ColumnEncoding> columns, std::vector<LookupTable> lookups = {});
  /// Number columns that become (x − center) × scale. With neither, they pass as they are.
  static Encoder of_numbers(std::vector<std::string> names, std::span<const double> centers = {},
                            std::span<const double> scales = {});
  /// "column1", "column2", …, as in a file with no header.
  static std::vector<std::string> default_names(std::size_t count);

  const std::vector<ColumnEncoding>& columns() const { return columns_; }
  std::span<const LookupTable> lookups() const;
  /// The operations that the columns and the tables lower to.
  const EncodingGraph& graph() const { return graph_; }
  const std::vector<FeaturePlace>& places() const { return places_; }
  const FeatureLayout& layout() const { return graph_.layout(); }
  int width() const { return layout().width(); }
  /// The raw values in a row, of which a column may have several, and the column of each.
  int raw_width() const { return graph_.inputs(); }
  int column_of(int raw) const { return column_of_raw_[raw]; }
  std::vector<ColumnSchema> schema() const;
  /// The categories of a column, for turning text into raw values.
  const NameIndex& category_index(std::size_t column) const { return category_indices_[column]; }
  /// Writes a text column's several raw values into their places in `row`. "" is a gap.
  void fill_text(std::size_t column, std::string_view text, double* row) const;

  /// Encodes `out.rows()` rows of raw values, each in the order of `columns()`.
  void encode(const double* raw, const Matrix& out) const;
  void encode(const float* raw, const Matrix& out) const;

 private:
  std::vector<ColumnEncoding> columns_;
  std::shared_ptr<const std::vector<LookupTable>> lookups_;  ///< Every copy's graph points to them.
  EncodingGraph graph_;
  std::vector<FeaturePlace> places_;
  std::vector<int> column_of_raw_;
  std::vector<NameIndex> category_indices_;
};

/// An encoder matched to one table's columns and categories, by name. Both must outlive it.
class TableEncoder {
 public:
  TableEncoder(const Encoder& encoder, const Table& table);

  /// Encodes `out.rows()` rows from `first_row` on.
  void encode(std::size_t first_row, const Matrix& out, int threads = 1) const;
  void count_unusual_rows(UnusualRows& unusual) const;
  /// The table's column for one of the encoder's.
  const Column& source(std::size_t column) const {
    return *raw_[encoder_.places()[column].first_raw].column;
  }
  /// The raw value at this position of a row.
  double raw(std::size_t position, std::size_t row) const { return raw_[position][row]; }

 private:
  void encode_tile(std::size_t first_row, const Matrix& out) const;

  const Encoder& encoder_;
  const Table& table_;
  std::vector<RawCells> raw_;
};

}  // namespace moonlet
