#pragma once

#include <limits>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "moonlet/table/table.hpp"

namespace moonlet {

class ColumnKind;
class Vocabulary;

/// What was learnt about one column. Its `kind()` says what each field means for its features.
/// A raw value is a number, seconds since 1970, or a position in `categories`. NaN is a gap, and
/// any other value of a category is one that training never saw.
struct ColumnEncoding : ColumnSchema {
  // Of a number or a date.
  double center = 0;
  double scale = 1;    ///< 0 for a constant.
  double limit = 1e6;  ///< z is clamped to ± this, so that no finite input overflows the network.
  bool clips = false;  ///< Whether z gets the soft clip.
  std::vector<double> periods = {};

  // Of a category.
  std::vector<std::string> categories = {};
  bool pools_rare = false;  ///< Whether all other values share a slot.
  bool as_index = false;    ///< Whether the slot is one feature, and not one-hot.
  /// How many of the last `categories` only lookup tables tell apart. They share the rare slot.
  std::size_t without_slots = 0;

  /// Makes a category a text.
  std::shared_ptr<const Vocabulary> vocabulary = {};

  bool marks_gaps = false;

  // What training saw. These never change a prediction.
  double lowest = -std::numeric_limits<double>::infinity();
  double highest = std::numeric_limits<double>::infinity();
  std::size_t gaps = 0;
  /// The rows that would have been `UnusualRows` to all the others, and the rows in all. Both are
  /// 0 if there were none.
  std::size_t rare_rows = 0, rare_among = 0;

  const ColumnKind& kind() const;
  /// "number", "date", "category" or "text".
  std::string_view kind_name() const { return vocabulary ? "text" : type_name(type); }
  /// A number outside it counts among the `UnusualRows`.
  std::pair<double, double> usual_range() const;
};

/// How a recipe wants its columns encoded.
struct EncodingRules {
  enum Scaling : std::uint8_t {
    STANDARD,  ///< By mean and standard deviation, unless outliers would flatten the other values.
    ROBUST,    ///< By median and quartiles.
  };
  Scaling scaling = STANDARD;
  bool clips = true;          ///< Whether values that are scaled by quartiles get the smooth clip.
  bool limits = false;        ///< Whether a value is held within a range's width of the range.
  bool marks_gaps = true;     ///< An indicator for each number column that has gaps.
  int most_categories = 256;  ///< In a column. Rarer ones share a slot.
  int index_above = 0;        ///< If above 0, a column with more categories becomes an index.
  int most_statistics = 96;   ///< The features that target statistics may add. Time grows with it.
  bool finds_text = true;     ///< Whether free text is taken as such without being told.
};

}  // namespace moonlet
