// The operations that kernels are written in, on Highway's vectors. `Vec` also has + - * / < > ==.

MOONLET_TARGET_BEGIN

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::ScalableTag<float>;
using BitsTag = hn::RebindToUnsigned<Tag>;
using Vec = hn::Vec<Tag>;
using Mask = hn::Mask<Tag>;
inline constexpr int kLanes = static_cast<int>(hn::MaxLanes(Tag()));

MOONLET_INLINE Vec splat(float value) { return hn::Set(Tag(), value); }

/// first, first + 1, …
MOONLET_INLINE Vec count_from(int first) {
  static constexpr float kSteps[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return hn::LoadU(Tag(), kSteps) + splat(static_cast<float>(first));
}

MOONLET_INLINE Vec mul_add(Vec a, Vec b, Vec c) { return hn::MulAdd(a, b, c); }
MOONLET_INLINE Vec select(Mask mask, Vec yes, Vec no) { return hn::IfThenElse(mask, yes, no); }
MOONLET_INLINE Vec zero_unless(Mask mask, Vec value) { return hn::IfThenElseZero(mask, value); }

// Both keep a NaN in `value`, so that bad input cannot turn into a plausible answer.
MOONLET_INLINE Vec at_least(Vec value, Vec low) {
  return HWY_ARCH_X86 ? hn::Max(low, value) : select(value < low, low, value);
}
MOONLET_INLINE Vec at_most(Vec value, Vec high) {
  return HWY_ARCH_X86 ? hn::Min(high, value) : select(value > high, high, value);
}

MOONLET_INLINE Vec negate(Vec value) { return hn::Neg(value); }
MOONLET_INLINE Vec absolute(Vec value) { return hn::Abs(value); }
MOONLET_INLINE Vec square_root(Vec value) { return hn::Sqrt(value); }
MOONLET_INLINE Vec logarithm(Vec value) { return hn::Log(Tag(), value); }
MOONLET_INLINE Vec log_one_plus(Vec value) { return hn::Log1p(Tag(), value); }

/// Shifts a float's lowest bits into its exponent.
MOONLET_INLINE Vec bits_to_exponent(Vec value) {
  return hn::BitCast(Tag(), hn::ShiftLeft<23>(hn::BitCast(BitsTag(), value)));
}

// Both give their result in every lane.
MOONLET_INLINE Vec sum_of_lanes(Vec value) { return hn::SumOfLanes(Tag(), value); }
MOONLET_INLINE Vec max_of_lanes(Vec value) { return hn::MaxOfLanes(Tag(), value); }
MOONLET_INLINE float first_lane(Vec value) { return hn::GetLane(value); }

/// Each of four floats in all lanes of a vector.
MOONLET_INLINE void splat_four(const float* from, Vec (&to)[4]) {
  const Vec four = hn::LoadDup128(Tag(), from);
  to[0] = hn::Broadcast<0>(four);
  to[1] = hn::Broadcast<1>(four);
  to[2] = hn::Broadcast<2>(four);
  to[3] = hn::Broadcast<3>(four);
}

/// Lane i of the result is lane `source(i)` of `value`.
template <class Source>
MOONLET_INLINE Vec permute(Vec value, const Source& source) {
  int32_t lanes[kLanes];
  MOONLET_UNROLL for (int i = 0; i < kLanes; ++i) lanes[i] = source(i);
  return hn::TableLookupLanes(value, hn::SetTableIndices(Tag(), lanes));
}

/// Bit i is set where lane i is not zero.
MOONLET_INLINE uint64_t nonzero_bits(Vec value) {
  uint64_t bits = 0;
  hn::StoreMaskBits(Tag(), hn::Not(value == splat(0)), reinterpret_cast<uint8_t*>(&bits));
  return bits;
}

/// `random.uniform(first)`, `random.uniform(first + 1)`, …
MOONLET_INLINE Vec uniform_draws(Random random, uint32_t first) {
  const BitsTag tag;
  auto x = hn::Iota(tag, 0) * hn::Set(tag, kGoldenRatio) + hn::Set(tag, first * kGoldenRatio);
  x = hn::Xor(x, hn::Set(tag, random.key()));
  x = hn::Xor(x, hn::ShiftRight<16>(x)) * hn::Set(tag, kScrambleFirst);
  x = hn::Xor(x, hn::ShiftRight<13>(x)) * hn::Set(tag, kScrambleSecond);
  x = hn::ShiftRight<8>(hn::Xor(x, hn::ShiftRight<16>(x)));
  return hn::ConvertTo(Tag(), hn::BitCast(hn::RebindToSigned<Tag>(), x)) * splat(0x1p-24f);
}

/// Deals the lanes of `low` and then `high` alternately to `even` and `odd`.
MOONLET_INLINE void unzip(Vec low, Vec high, Vec& even, Vec& odd) {
  even = hn::ConcatEven(Tag(), high, low);
  odd = hn::ConcatOdd(Tag(), high, low);
}

struct AllLanes {
  static MOONLET_INLINE Vec load(const float* from) { return hn::LoadU(Tag(), from); }
  static MOONLET_INLINE void store(Vec value, float* to) { hn::StoreU(value, Tag(), to); }
  static MOONLET_INLINE Vec only(Vec value, Vec /*elsewhere*/ = splat(0)) { return value; }
};

/// The first 1 … kLanes lanes. Memory beyond them is never touched, and they load as zeros.
class FirstLanes {
 public:
  static constexpr bool kAsFastAsAll = kLanes == 16;

  MOONLET_INLINE explicit FirstLanes(int count) : mask_(hn::FirstN(Tag(), count)), count_(count) {}

  MOONLET_INLINE Vec load(const float* from) const {
    if constexpr (kLanes >= 8) return hn::MaskedLoad(mask_, Tag(), from);
    return count_ == kLanes ? AllLanes::load(from) : load_pieces(Tag(), from);
  }
  MOONLET_INLINE void store(Vec value, float* to) const {
    if constexpr (kAsFastAsAll) return hn::BlendedStore(value, mask_, Tag(), to);
    // AVX2's masked store is microcoded on AMD.
    count_ == kLanes ? AllLanes::store(value, to) : store_pieces(Tag(), value, to);
  }
  MOONLET_INLINE Vec only(Vec value) const { return zero_unless(mask_, value); }
  MOONLET_INLINE Vec only(Vec value, Vec elsewhere) const {
    return select(mask_, value, elsewhere);
  }

 private:
  template <class D>
  MOONLET_INLINE hn::Vec<D> load_pieces(D tag, const float* from) const {
    if constexpr (hn::MaxLanes(D()) == 1) {
      return hn::Zero(tag);
    } else {
      constexpr hn::Half<D> kHalf;
      constexpr int kSize = hn::MaxLanes(kHalf);
      const auto rest = load_pieces(kHalf, from + (count_ & kSize));
      return count_ & kSize ? hn::Combine(tag, rest, hn::LoadU(kHalf, from))
                            : hn::Combine(tag, hn::Zero(kHalf), rest);
    }
  }

  template <class D>
  MOONLET_INLINE void store_pieces(D /*tag*/, hn::Vec<D> value, float* to) const {
    if constexpr (hn::MaxLanes(D()) > 1) {
      constexpr hn::Half<D> kHalf;
      constexpr int kSize = hn::MaxLanes(kHalf);
      auto rest = hn::LowerHalf(kHalf, value);
      if (count_ & kSize) {
        hn::StoreU(rest, kHalf, to);
        rest = hn::UpperHalf(kHalf, value);
      }
      store_pieces(kHalf, rest, to + (count_ & kSize));
    }
  }

  Mask mask_;
  int count_;
};

MOONLET_TARGET_END
