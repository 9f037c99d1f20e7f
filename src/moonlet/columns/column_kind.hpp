#pragma once

// What a kind of column does: it learns from rows, reads cells, lowers itself to operations, saves
// itself and describes itself. Each kind has a file in this folder.

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "moonlet/columns/column_encoding.hpp"
#include "moonlet/graph/encoding.hpp"

namespace moonlet {

class StateArchive;

/// Learns one column from training rows, a chunk at a time.
class ColumnLearner {
 public:
  virtual ~ColumnLearner() = default;

  /// `sampled` is a part of `rows`, which over all chunks stays small enough to keep.
  virtual void add(const Column& cells, std::span<const std::uint32_t> rows,
                   std::span<const std::uint32_t> sampled) = 0;
  /// Whether its memory grows with the rows, so that it needs `shrink_to`.
  virtual bool grows() const { return false; }
  virtual void shrink_to(std::size_t /*bytes*/) {}

  /// Sends what it has learnt to another rank, or receives that into a new learner.
  virtual void serialize(StateArchive& archive) = 0;
  /// `other` is of the same kind.
  virtual void merge(const ColumnLearner& other) = 0;

  /// Fills in `column`, which has its schema.
  virtual void finish(const EncodingRules& rules, ColumnEncoding& column) = 0;
};

/// One raw value for every row of a table's column.
struct RawCells {
  /// The raw value of a category that training never saw.
  static constexpr double kUnseen = -1;

  const Column* column;
  std::vector<double> raw_of_code = {};  ///< If set: entry 0 is a gap's, then each code's.
  std::vector<double> converted = {};    ///< If set, the values in place of the column's own.

  /// Empty if the rows go through `raw_of_code`.
  std::span<const double> values() const { return converted.empty() ? column->values : converted; }
  double operator[](std::size_t row) const {
    return raw_of_code.empty() ? values()[row] : raw_of_code[column->codes[row] + 1];
  }
};

/// A field in the model file. It is left out while it has the value of a new `ColumnEncoding`.
struct SavedField {
  template <class... Values>
  using Member = std::variant<Values ColumnEncoding::*...>;

  const char* key;
  Member<bool, std::size_t, double, std::vector<double>, std::vector<std::string>> member;
};

class ColumnKind {
 public:
  virtual ~ColumnKind() = default;

  virtual std::unique_ptr<ColumnLearner> learner() const = 0;
  /// About the most features that a column with these cells could become.
  virtual std::size_t most_features(const EncodingRules& rules, const Column& cells) const = 0;

  /// How many raw values one cell fills.
  virtual int raw_width(const ColumnEncoding& /*column*/) const { return 1; }
  /// Appends `raw_width` items for a table's cells, whose type may differ from the column's.
  /// `categories` indexes the column's own.
  virtual void read(const ColumnEncoding& column, const NameIndex& categories, const Column& cells,
                    std::vector<RawCells>& raw) const = 0;
  /// Appends the operations that make the column's features from its raw values, which start at
  /// `input`. Throws if the column contradicts itself.
  virtual void lower(const ColumnEncoding& column, int input,
                     std::vector<EncodingGraph::Node>& nodes) const = 0;

  /// Besides the schema and the counts of gaps and rare rows.
  virtual std::span<const SavedField> saved_fields() const = 0;
  /// The values that training saw, in a few words.
  virtual std::string values_text(const ColumnEncoding& column) const = 0;
  /// A plausible raw value, which differs with `pick`.
  virtual double example(const ColumnEncoding& column, std::size_t pick) const = 0;
  /// What a caller with only floats must first subtract, if a float cannot tell the values apart.
  virtual std::optional<double> origin(const ColumnEncoding& /*column*/) const { return {}; }

 protected:
  /// For cells of a type that the kind cannot read: gaps if they have no values, or else an error.
  static RawCells only_gaps(const ColumnEncoding& column, const Column& cells);
};

const ColumnKind& kind_of(const ColumnSchema& column);

const ColumnKind& number_kind();
const ColumnKind& date_kind();
const ColumnKind& category_kind();
const ColumnKind& text_kind();

/// Writes the raw values of one cell of a text column. An empty text is a gap.
void read_text(const ColumnEncoding& column, const NameIndex& categories, std::string_view text,
               double* raw);

}  // namespace moonlet
