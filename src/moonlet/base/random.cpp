#include "moonlet/base/random.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace moonlet {
namespace {

/// `value` plus a keyed hash of `other`, modulo `size`. Sizes are at most 65,536.
uint32_t shift(uint32_t value, uint32_t other, uint32_t key, uint32_t size) {
  uint32_t hash = (other + key) * kScrambleFirst;
  hash = (hash ^ (hash >> 15)) * kScrambleSecond;
  const uint32_t sum = value + ((hash >> 16) * size >> 16);
  return sum >= size ? sum - size : sum;
}

}  // namespace

float Random::normal(uint32_t index) const {
  const float radius = std::sqrt(-2.0f * std::log(1.0f - uniform(2 * index)));
  return radius * std::cos(2.0f * std::numbers::pi_v<float> * uniform(2 * index + 1));
}

// A grid under 4 × 4 has too few orders to look random.
Shuffle::Shuffle(uint32_t count, Random random)
    : count_(count),
      height_(std::max<uint32_t>(4, static_cast<uint32_t>(std::sqrt(static_cast<float>(count))))),
      width_(std::max<uint32_t>(4, count / height_ + (count % height_ != 0))),
      key_(random.key()) {}

inline void Shuffle::mix(uint32_t& row, uint32_t& column) const {
  row = shift(row, column, key_, height_);
  column = shift(column, row, key_ + kGoldenRatio, width_);
  row = shift(row, column, key_ + 2 * kGoldenRatio, height_);
  column = shift(column, row, key_ + 3 * kGoldenRatio, width_);
}

uint32_t Shuffle::operator()(uint32_t position) const {
  uint32_t row = position / width_;
  uint32_t column = position % width_;
  do {  // The few cells beyond the count lead on to one within it.
    mix(row, column);
  } while (row * width_ + column >= count_);
  return row * width_ + column;
}

void Shuffle::fill(uint32_t first, int count, uint32_t* items) const {
  const Shuffle self = *this;  // A copy cannot alias `items`, so the inner loop is vectorised.
  for (int done = 0; done < count;) {
    const uint32_t start_row = (first + done) / self.width_;
    const uint32_t start_column = (first + done) % self.width_;
    const int run = std::min(count - done, static_cast<int>(self.width_));
    for (int i = 0; i < run; ++i) {
      const bool wraps = start_column + i >= self.width_;
      uint32_t row = start_row + wraps;
      uint32_t column = start_column + i - (wraps ? self.width_ : 0);
      self.mix(row, column);
      items[done + i] = row * self.width_ + column;
    }
    done += run;
  }
  for (int i = 0; i < count; ++i) {
    if (items[i] >= count_) items[i] = (*this)(items[i]);
  }
}

}  // namespace moonlet
