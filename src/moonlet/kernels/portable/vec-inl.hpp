// The operations that kernels are written in, on one float. simd/vec-inl.hpp documents them.

MOONLET_TARGET_BEGIN

using Vec = float;
using Mask = bool;
inline constexpr int kLanes = 1;

MOONLET_INLINE Vec splat(float value) { return value; }
MOONLET_INLINE Vec count_from(int first) { return static_cast<float>(first); }
MOONLET_INLINE Vec mul_add(Vec a, Vec b, Vec c) { return a * b + c; }
MOONLET_INLINE Vec select(Mask mask, Vec yes, Vec no) { return mask ? yes : no; }
MOONLET_INLINE Vec zero_unless(Mask mask, Vec value) { return mask ? value : 0.0f; }
MOONLET_INLINE Vec at_least(Vec value, Vec low) { return value < low ? low : value; }
MOONLET_INLINE Vec at_most(Vec value, Vec high) { return value > high ? high : value; }
MOONLET_INLINE Vec negate(Vec value) { return -value; }
MOONLET_INLINE Vec absolute(Vec value) { return std::fabs(value); }
MOONLET_INLINE Vec square_root(Vec value) { return std::sqrt(value); }
MOONLET_INLINE Vec logarithm(Vec value) { return std::log(value); }
MOONLET_INLINE Vec log_one_plus(Vec value) { return std::log1p(value); }
MOONLET_INLINE Vec bits_to_exponent(Vec value) {
  return std::bit_cast<float>(std::bit_cast<uint32_t>(value) << 23);
}
MOONLET_INLINE Vec sum_of_lanes(Vec value) { return value; }
MOONLET_INLINE Vec max_of_lanes(Vec value) { return value; }
MOONLET_INLINE float first_lane(Vec value) { return value; }
MOONLET_INLINE void splat_four(const float* from, Vec (&to)[4]) { std::copy_n(from, 4, to); }
template <class Source>
Vec permute(Vec value, const Source& /*source*/) {
  return value;
}
MOONLET_INLINE uint64_t nonzero_bits(Vec value) { return value != 0; }
MOONLET_INLINE Vec uniform_draws(Random random, uint32_t first) { return random.uniform(first); }
MOONLET_INLINE void unzip(Vec low, Vec high, Vec& even, Vec& odd) {
  even = low;
  odd = high;
}

struct AllLanes {
  static Vec load(const float* from) { return *from; }
  static void store(Vec value, float* to) { *to = value; }
  static Vec only(Vec value, Vec /*elsewhere*/ = 0) { return value; }
};

struct FirstLanes : AllLanes {
  static constexpr bool kAsFastAsAll = true;
  explicit FirstLanes(int /*count*/) {}
};

MOONLET_TARGET_END
