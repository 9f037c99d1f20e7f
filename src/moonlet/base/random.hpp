#pragma once

#include <cstdint>

namespace moonlet {

inline constexpr uint32_t kScrambleFirst = 0x85EBCA6BU;
inline constexpr uint32_t kScrambleSecond = 0xC2B2AE35U;
inline constexpr uint32_t kGoldenRatio = 0x9E3779B9U;

/// A one-to-one map in which every input bit affects every output bit.
constexpr uint32_t scramble(uint32_t x) {
  x = (x ^ (x >> 16)) * kScrambleFirst;
  x = (x ^ (x >> 13)) * kScrambleSecond;
  return x ^ (x >> 16);
}

/// Counter-based random numbers: draw `index` depends on the key and the index alone, so draws can
/// be made in any order, on any thread, and again after a restart.
class Random {
 public:
  constexpr explicit Random(uint64_t seed = 0)
      : key_(scramble(static_cast<uint32_t>(seed) ^
                      scramble(static_cast<uint32_t>(seed >> 32) + kGoldenRatio))) {}

  /// An independent generator for one purpose, such as an epoch or a layer.
  constexpr Random stream(uint32_t id) const { return Random(uint64_t{key_} << 32 | id); }

  constexpr uint32_t key() const { return key_; }
  constexpr uint32_t bits(uint32_t index) const { return scramble((index * kGoldenRatio) ^ key_); }
  /// In [0, 1).
  constexpr float uniform(uint32_t index) const {
    return static_cast<float>(bits(index) >> 8) * 0x1p-24f;
  }
  /// Mean 0, variance 1.
  float normal(uint32_t index) const;

 private:
  uint32_t key_;
};

}  // namespace moonlet
