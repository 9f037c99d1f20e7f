#pragma once

// Raw columns to a network's inputs. The comments here are the specification that exporters follow.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "moonlet/base/matrix.hpp"
#include "moonlet/base/message.hpp"
#include "moonlet/io/text.hpp"
#include "moonlet/table/table.hpp"

namespace moonlet {

/// How one column becomes features. Its raw value is a number, seconds since 1970, or a position in
/// `categories`; NaN is a gap, and any other value of a category is one that training never saw.
struct ColumnEncoding : ColumnSchema {
  // A number or a date gives `scaled(x)`, or 0 for a gap. Its extras are the sine and cosine of
  // 2π x / period for each period (both 0 for a gap), then the gap's indicator if `marks_gaps`.
  double center = 0;
  double scale = 1;    ///< 0 for a constant.
  double limit = 1e6;  ///< z is clamped to ± this, so that no finite input overflows the network.
  bool clips = false;  ///< Whether z becomes z / sqrt(1 + (z / 3)²).
  std::vector<double> periods = {};

  // A category has a slot for each of `categories`, then one for all others if `pools_rare`, then
  // one for a gap if `marks_gaps`. Its extras are one-hot, and all 0 for a value with no slot.
  // With `as_index` it gives a single feature instead: the slot plus 1, or 0 with no slot.
  std::vector<std::string> categories = {};
  bool pools_rare = false;
  bool as_index = false;

  bool marks_gaps = false;

  // What training saw. These never change a prediction.
  double lowest = -std::numeric_limits<double>::infinity();
  double highest = std::numeric_limits<double>::infinity();
  std::size_t gaps = 0;

  int slots() const { return static_cast<int>(categories.size()) + pools_rare + marks_gaps; }
  /// The slot of a category's raw value, or -1.
  int slot_of(double raw) const;
  int extras() const;
  /// A number outside it counts among the `UnusualRows`.
  std::pair<double, double> usual_range() const;

  float scaled(double x) const;
};

/// An encoded row holds all scaled values, then all extras, then all indices, each in column order.
struct FeatureLayout {
  int numbers = 0;
  int extras = 0;
  std::vector<int> index_levels = {};  ///< For each index feature: its values are below this.
  std::vector<int> times = {};         ///< Which of the `numbers` are dates.
  int statistics = 0;                  ///< How many of the last `numbers` come from lookup tables.

  int width() const { return numbers + extras + static_cast<int>(index_levels.size()); }
};

/// Where a column's features are in an encoded row.
struct FeaturePlace {
  int value = -1;  ///< The scaled value or the index; -1 for a one-hot category.
  int first_extra = 0;
};

class Encoder {
 public:
  Encoder() = default;
  /// Throws if the columns contradict themselves.
  explicit Encoder(std::vector<ColumnEncoding> columns);
  /// Number columns that become (x − center) × scale. With neither, they pass as they are.
  static Encoder of_numbers(std::vector<std::string> names, std::span<const double> centers = {},
                            std::span<const double> scales = {});
  /// "column1", "column2", …, as in a file with no header.
  static std::vector<std::string> default_names(std::size_t count);

  const std::vector<ColumnEncoding>& columns() const { return columns_; }
  const std::vector<FeaturePlace>& places() const { return places_; }
  const FeatureLayout& layout() const { return layout_; }
  int width() const { return layout_.width(); }
  std::vector<ColumnSchema> schema() const;
  /// The categories of a column, for turning text into raw values.
  const NameIndex& category_index(std::size_t column) const { return category_indices_[column]; }

  /// Encodes `out.rows()` rows of raw values, each in the order of `columns()`.
  void encode(const double* raw, const Matrix& out) const;
  void encode(const float* raw, const Matrix& out) const;

 private:
  std::vector<ColumnEncoding> columns_;
  std::vector<FeaturePlace> places_;
  std::vector<NameIndex> category_indices_;
  FeatureLayout layout_;
};

/// Counts the rows that hold something that training did not prepare the model for.
struct UnusualRows {
  struct Count {
    std::size_t rows = 0;
    std::string first = {};  ///< The place, column and value of the first one.
  };
  Count unseen_categories;
  Count new_gaps;
  Count far_values;  ///< Further outside the training range than that range is wide.

  Notes notes() const;
};

/// An encoder matched to one table's columns and categories, by name. Both must outlive it.
class TableEncoder {
 public:
  TableEncoder(const Encoder& encoder, const Table& table);

  /// Encodes `out.rows()` rows from `first_row` on.
  void encode(std::size_t first_row, const Matrix& out, int threads = 1) const;
  void count_unusual_rows(UnusualRows& unusual) const;
  /// The table's column for one of the encoder's, and its raw value in a row.
  const Column& source(std::size_t column) const { return *sources_[column].column; }
  double raw(std::size_t column, std::size_t row) const { return sources_[column].raw(row); }

 private:
  struct Source {
    const Column* column;
    std::vector<double> raw_of_code;  ///< For a category: entry 0 is a gap's, then each code's.
    std::vector<double> converted;    ///< All raw values, if the table's type is not the model's.

    double raw(std::size_t row) const;
  };
  void encode_tile(std::size_t first_row, const Matrix& out) const;

  const Encoder& encoder_;
  const Table& table_;
  std::vector<Source> sources_;
};

}  // namespace moonlet
