#pragma once

#include <cstdint>

#include "moonlet/base/random.hpp"

namespace moonlet {

/// A random order of 0 … count-1 that needs no array: a Feistel network on a grid that just covers
/// the count.
class Shuffle {
 public:
  Shuffle(uint32_t count, Random random);

  uint32_t key() const { return grid_.key; }
  uint32_t operator()(uint32_t position) const;
  /// The items at `count` positions from `first` on.
  void fill(uint32_t first, int count, uint32_t* items) const;

  struct Grid {
    uint32_t height;
    uint32_t width;
    uint32_t key;

    /// The cell that this one moves to, counted along the rows.
    uint32_t destination(uint32_t row, uint32_t column) const {
      row = shift(row, column + key, height);
      column = shift(column, row + key + kGoldenRatio, width);
      row = shift(row, column + key + 2 * kGoldenRatio, height);
      column = shift(column, row + key + 3 * kGoldenRatio, width);
      return row * width + column;
    }

    /// `value` plus a hash of `other`, modulo `size`, which is at most 65,536.
    static uint32_t shift(uint32_t value, uint32_t other, uint32_t size) {
      uint32_t hash = other * kScrambleFirst;
      hash = (hash ^ (hash >> 15)) * kScrambleSecond;
      const uint32_t sum = value + ((hash >> 16) * size >> 16);
      return sum >= size ? sum - size : sum;
    }
  };

 private:
  uint32_t count_;
  Grid grid_;
};

}  // namespace moonlet
