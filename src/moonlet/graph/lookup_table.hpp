#pragma once

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <vector>

namespace moonlet {

/// Features that are looked up by the raw values of one or two columns, such as what training
/// learnt of the target for each category, exact number or pair.
struct LookupTable {
  /// The key of a gap.
  static constexpr float kGapKey = -FLT_MAX;
  /// Raw values are matched as floats, so that callers with floats and with doubles agree.
  static float key_of(double raw) {
    return std::isnan(raw) ? kGapKey
                           : static_cast<float>(std::clamp<double>(raw, -FLT_MAX, FLT_MAX));
  }

  std::vector<int> columns;     ///< One or two of the encoder's.
  std::vector<float> keys;      ///< [rows][columns], in rising order. There is at least one row.
  std::vector<float> vectors;   ///< [rows][width].
  std::vector<float> fallback;  ///< [width], for every other key.

  int width() const { return static_cast<int>(fallback.size()); }
  std::size_t rows() const { return keys.size() / columns.size(); }
  /// Throws if the fields contradict each other.
  void validate() const;
};

/// Finds a valid table's vectors in constant time. The table must outlive it.
class LookupIndex {
 public:
  explicit LookupIndex(const LookupTable& table);

  const LookupTable& table() const { return table_; }

  /// The vector for these keys. `second` is 0 if the table has one column.
  const float* find(float first, float second) const {
    const std::uint64_t key = joined(first, second);
    std::size_t at = home_of(key);
    while (slots_[at].row >= 0 && slots_[at].key != key) at = (at + 1) & (slots_.size() - 1);
    return vector_of(slots_[at].row);
  }

  /// The same for a table of one column, with no hashing for a category's code.
  const float* find(float key) const {
    if (!(key >= 0 && key < static_cast<float>(row_of_code_.size()))) return find(key, 0);
    const auto code = static_cast<int>(key);
    return static_cast<float>(code) == key ? vector_of(row_of_code_[code]) : find(key, 0);
  }

 private:
  struct Slot {
    std::uint64_t key = 0;
    std::int32_t row = -1;
  };

  /// Adding 0 turns −0 into 0.
  static std::uint64_t joined(float first, float second) {
    return std::uint64_t{std::bit_cast<std::uint32_t>(first + 0.0f)} << 32 |
           std::bit_cast<std::uint32_t>(second + 0.0f);
  }
  /// Fibonacci hashing. The fold comes first because whole floats differ only in their high bits.
  std::size_t home_of(std::uint64_t key) const {
    return (key ^ key >> 45) * 0x9e3779b97f4a7c15 >> shift_;
  }
  const float* vector_of(std::int32_t row) const {
    return row < 0 ? table_.fallback.data() : &table_.vectors[row * table_.fallback.size()];
  }

  const LookupTable& table_;
  std::vector<std::int32_t> row_of_code_;  ///< For small whole keys of one column; −1 for none.
  std::vector<Slot> slots_;                ///< All other keys, by open addressing.
  int shift_;
};

}  // namespace moonlet
