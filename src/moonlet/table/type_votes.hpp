#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "moonlet/table/table.hpp"

namespace moonlet {

/// Counts the cells that make sense under only one of two conventions.
struct Votes {
  std::size_t first = 0;
  std::size_t second = 0;
  bool in_doubt = false;  ///< Some cell makes sense under both, with different values.
};

/// What a column's cells say about its type and notation. Their order makes no difference.
struct TypeVotes {
  std::size_t numbers = 0;
  std::size_t dates = 0;
  std::size_t texts = 0;
  std::size_t with_unit = 0;
  Votes decimal;                   ///< Point against comma.
  Votes date_order;                ///< Day first against month first.
  std::uint64_t number_kinds = 0;  ///< One bit for each hash: a rough count of distinct cells.
  std::uint64_t text_kinds = 0;
  bool leading_zeros = false;
  bool doubtful_point = false;  ///< Some cell is like 1.234.
  bool markers = false;         ///< Some cell is like NA.
  std::string unit;

  /// Takes a cell that is not empty.
  void observe(std::string_view cell);
  void merge(const TypeVotes& other);
  /// Saves it to a `StateArchive`, or loads it from one.
  void serialize(auto& archive) {
    archive.values(numbers, dates, texts, with_unit, decimal, date_order, number_kinds, text_kinds,
                   leading_zeros, doubtful_point, markers);
    archive.list(unit);
  }

  bool is_empty() const { return numbers + dates + texts == 0 && !markers; }
  ColumnType likely_type() const;
};

/// What all of a file's columns, or several files, agree on. It settles a column that is in doubt.
class Conventions {
 public:
  /// `comma_separated` files can hold 1.234 only as a fraction, unless they show otherwise.
  void add(const TypeVotes& votes, ColumnType type, bool comma_separated);

  /// Fills in what `notation` lacks: from the column's `own` cells, or else from these conventions.
  void complete(Notation& notation, ColumnType type, const TypeVotes& own) const;

 private:
  Votes decimal_;
  Votes date_order_;
  bool presume_point_ = false;
};

/// Settles what new cells left open in `notation` by the one that a model was trained on.
void break_ties(Notation& notation, const Notation& trained);

/// Whether `cell` is one of the user's `marks` for a gap, or the same number as one.
bool is_marked_missing(std::string_view cell, std::span<const std::string> marks);

}  // namespace moonlet
