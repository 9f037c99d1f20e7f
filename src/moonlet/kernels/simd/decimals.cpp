#include "moonlet/kernels/decimals.hpp"

#include <cstring>
#include <limits>

#define MOONLET_KERNEL_FILE "moonlet/kernels/simd/decimals.cpp"
#include "moonlet/kernels/each_target.hpp"

MOONLET_TARGET_BEGIN

constexpr double kDeclined = std::numeric_limits<double>::quiet_NaN();

#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128

bool read_all(BoundedTexts texts, char /*mark*/, double* values) {
  std::fill_n(values, texts.count, kDeclined);
  return false;
}

#else

// A lane holds eight bytes of one text.
constexpr hn::ScalableTag<int64_t> kWord;
constexpr hn::ScalableTag<double> kReal;
using Words = hn::Vec<hn::ScalableTag<int64_t> >;
using Reals = hn::Vec<hn::ScalableTag<double> >;
constexpr size_t kTexts = hn::MaxLanes(kWord);

template <class Lane, class Vector>
MOONLET_INLINE auto as(Vector vector) {
  return hn::BitCast(hn::ScalableTag<Lane>(), vector);
}
MOONLET_INLINE Words words(int64_t value) { return hn::Set(kWord, value); }
MOONLET_INLINE Words bytes(uint8_t value) {
  return as<int64_t>(hn::Set(hn::ScalableTag<uint8_t>(), value));
}
MOONLET_INLINE Reals reals(double value) { return hn::Set(kReal, value); }
MOONLET_INLINE Words ones_where(hn::Mask<hn::ScalableTag<int64_t> > mask) {
  return hn::VecFromMask(kWord, mask);
}

/// Of eight bytes from 0 to 9, the first being the most significant.
MOONLET_INLINE Reals value_of_digits(Words digits) {
  const hn::ScalableTag<uint16_t> pair;
  const hn::ScalableTag<uint32_t> four;
  const auto pairs = hn::ShiftRight<8>(as<uint16_t>(digits) * hn::Set(pair, 10 << 8 | 1));
  const auto fours = hn::ShiftRight<16>(as<uint32_t>(pairs) * hn::Set(four, 100 << 16 | 1));
  const auto whole =
      hn::MulEven(fours, hn::Set(four, 10'000)) + hn::ShiftRight<32>(as<uint64_t>(fours));
  return hn::Or(as<double>(whole), reals(0x1p52)) - reals(0x1p52);
}

/// (high × 10⁸ + low) / power. The sum may need two doubles, so the quotient is corrected by its
/// remainder, and declined if that leaves the rounding in doubt.
MOONLET_INLINE Reals divide_exactly(Reals high, Reals low, Reals power) {
  const Reals product = high * reals(1e8);
  const Reals sum = product + low;
  const Reals quotient = sum / power;
#if HWY_NATIVE_FMA
  const Reals lost = hn::MulSub(high, reals(1e8), product) + ((product - sum) + low);
  const Reals correction = (hn::NegMulAdd(quotient, power, sum) + lost) / power;
  const Reals result = hn::MulAdd(correction, reals(1 - 0x1p-40), quotient);
  const auto is_sure = result == hn::MulAdd(correction, reals(1 + 0x1p-40), quotient);
  return hn::IfThenElse(is_sure, result, reals(kDeclined));
#else
  return hn::IfThenElse(sum < reals(0x1p53), quotient, reals(kDeclined));
#endif
}

// A text's head is its size, then its first two bytes. Its tails are its words, from the end.
MOONLET_INLINE Words ones_if_negative(Words heads) {
  return ones_where(hn::And(heads, words(0xFF)) == words('-'));
}
MOONLET_INLINE Words unsigned_size(Words heads) {
  return hn::ShiftRight<16>(heads) + ones_if_negative(heads);
}

template <int kWords>
MOONLET_INLINE Reals read_vector(const Words (&tails)[kWords], Words heads, char mark) {
  const Words zero = words(0);
  const Words minus = ones_if_negative(heads);
  const Words first = hn::IfThenElse(minus == zero, heads, hn::ShiftRight<8>(heads));
  const Words size = unsigned_size(heads);
  Words digits[kWords + 1];
  digits[kWords] = zero;
  for (int k = 0; k < kWords; ++k) {
    const Words outside = hn::ShiftLeft<3>(hn::Max(words(8 * k + 8) - size, zero));
    const auto inside = as<uint64_t>(words(-1)) << as<uint64_t>(hn::And(outside, words(63)));
    digits[k] = hn::IfThenElseZero(outside < words(64),
                                   hn::And(hn::Xor(tails[k], bytes('0')), as<int64_t>(inside)));
  }

  // The digits before the last mark move up into its place.
  Words has_mark = zero, after_mark = zero, others = zero;
  Reals parts[kWords];
  for (int k = 0; k < kWords; ++k) {
    const auto is_mark = as<uint8_t>(digits[k]) == as<uint8_t>(bytes(mark ^ '0'));
    const Words marks = hn::And(as<int64_t>(hn::VecFromMask(hn::ScalableTag<uint8_t>(), is_mark)),
                                bytes(mark == 0 ? 0 : 0x80));
    const Words moves =
        hn::Or(has_mark, hn::IfThenZeroElse(marks == zero, hn::Xor(marks, marks - words(1))));
    has_mark = hn::Not(ones_where(moves == zero));
    after_mark = after_mark + hn::AndNot(moves, bytes(1));
    const Words moved = hn::Or(hn::ShiftLeft<8>(digits[k]),
                               as<int64_t>(hn::ShiftRight<56>(as<uint64_t>(digits[k + 1]))));
    const Words word = hn::Or(hn::And(moves, moved), hn::AndNot(moves, digits[k]));
    others =
        hn::Or(others, as<int64_t>(hn::SaturatedSub(as<uint8_t>(word), as<uint8_t>(bytes(9)))));
    parts[k] = value_of_digits(word);
  }
  const Words places = hn::And(has_mark, as<int64_t>(hn::SumsOf8(as<uint8_t>(after_mark))));
  Reals power = reals(1);
  double factor = 10;
  for (int bit = 1; bit < 8 * kWords; bit *= 2, factor *= factor) {
    const auto has_bit = hn::RebindMask(kReal, hn::TestBit(places, words(bit)));
    power = hn::IfThenElse(has_bit, power * reals(factor), power);
  }

  // 10²² is the last power of ten that a double holds.
  const Words count = size + has_mark;
  const Words leading_zero =
      ones_where(hn::And(hn::And(first, words(0xFF)) == words('0'), size > words(1)));
  others = hn::Or(hn::Or(others, hn::AndNot(has_mark, leading_zero)),
                  ones_where(hn::Or(count<words(1), count> words(22))));
  Reals value;
  if constexpr (kWords == 1) {
    value = parts[0] / power;
  } else {
    value = divide_exactly(parts[2] * reals(1e8) + parts[1], parts[0], power);
  }
  value = hn::Or(value, as<double>(hn::ShiftLeft<63>(minus)));
  return hn::IfThenElse(hn::RebindMask(kReal, others == zero), value, reals(kDeclined));
}

/// The words of many texts, a vector's load apart.
template <int kWords>
struct Gathered {
  HWY_ALIGN int64_t tails[kWords][kMostDecimals];
  HWY_ALIGN int64_t heads[kMostDecimals];
  size_t count;

  explicit Gathered(BoundedTexts texts) : count(texts.count) {
    const size_t last = (count - 1) / kTexts * kTexts;
    hn::Store(words(0), kWord, &heads[last]);
    for (int k = 0; k < kWords; ++k) hn::Store(words(0), kWord, &tails[k][last]);
    for (size_t i = 0; i < texts.count; ++i, texts.bounds += texts.stride) {
      const size_t start = texts.bounds[0] + 1;
      const size_t end = texts.bounds[1];
      uint16_t first = 0;
      std::memcpy(&first, texts.base + start, sizeof first);
      heads[i] = static_cast<int64_t>((end - start) << 16 | first);
      for (int k = 0; k < kWords; ++k) std::memcpy(&tails[k][i], texts.base + end - 8 - 8 * k, 8);
    }
  }

  bool fits() const {
    Words longest = words(0);
    for (size_t i = 0; i < count; i += kTexts) {
      longest = hn::Max(longest, unsigned_size(hn::Load(kWord, &heads[i])));
    }
    return hn::AllFalse(kWord, longest > words(8 * kWords));
  }

  bool read(char mark, double* values) const {
    HWY_ALIGN double rest[kTexts];
    auto declined = hn::FirstN(kReal, 0);
    for (size_t i = 0; i < count; i += kTexts) {
      Words own[kWords];
      for (int k = 0; k < kWords; ++k) own[k] = hn::Load(kWord, &tails[k][i]);
      const Reals value = read_vector(own, hn::Load(kWord, &heads[i]), mark);
      if (count - i >= kTexts) [[likely]] {
        hn::StoreU(value, kReal, values + i);
        declined = hn::Or(declined, hn::IsNaN(value));
      } else {
        hn::Store(value, kReal, rest);
        std::copy_n(rest, count - i, values + i);
        declined = hn::Or(declined, hn::And(hn::IsNaN(value), hn::FirstN(kReal, count - i)));
      }
    }
    return hn::AllFalse(kReal, declined);
  }
};

bool read_all(BoundedTexts texts, char mark, double* values) {
  if (texts.bounds[1] - texts.bounds[0] <= 10) {
    if (const Gathered<1> gathered(texts); gathered.fits()) return gathered.read(mark, values);
  }
  return Gathered<3>(texts).read(mark, values);
}

#endif

MOONLET_TARGET_END

#if MOONLET_ONCE
namespace moonlet::kernels {

MOONLET_EXPORT(read_all);

bool read_decimals(BoundedTexts texts, char mark, double* values) {
  return MOONLET_DISPATCH(read_all)(texts, mark, values);
}

}  // namespace moonlet::kernels
#endif
