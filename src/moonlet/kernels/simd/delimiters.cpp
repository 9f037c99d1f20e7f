#include "moonlet/kernels/delimiters.hpp"

#include <array>
#include <cstring>

#define MOONLET_KERNEL_FILE "moonlet/kernels/simd/delimiters.cpp"
#include "moonlet/kernels/each_target.hpp"

MOONLET_TARGET_BEGIN

constexpr size_t kBlockBytes = 64;

/// Bit i is set where byte i of a block is `wanted`.
MOONLET_INLINE uint64_t bits_of(const char* block, char wanted) {
  namespace simd = hwy::HWY_NAMESPACE;
  const simd::CappedTag<uint8_t, kBlockBytes> tag;
  const auto* bytes = reinterpret_cast<const uint8_t*>(block);
  uint64_t bits = 0;
  for (size_t i = 0; i < kBlockBytes; i += simd::Lanes(tag)) {
    const auto equal = simd::LoadU(tag, bytes + i) == simd::Set(tag, static_cast<uint8_t>(wanted));
    uint64_t part = 0;
    simd::StoreMaskBits(tag, equal, reinterpret_cast<uint8_t*>(&part));
    bits |= part << i;
  }
  return bits;
}

/// Bit i is set where bits 0 to i hold an odd number of ones.
MOONLET_INLINE uint64_t running_parity(uint64_t bits) {
  for (int shift = 1; shift < 64; shift *= 2) bits ^= bits << shift;
  return bits;
}

/// Finds the delimiters of one block after another.
class BlockScanner {
 public:
  struct Bits {
    uint64_t delimiters, line_feeds;
  };

  explicit BlockScanner(char separator) : separator_(separator) {}

  /// Those before the first byte that is not plain, after which `has_stopped`.
  MOONLET_INLINE Bits next(const char* block) {
    const uint64_t quotes = bits_of(block, '"');
    const uint64_t returns = bits_of(block, '\r');
    const uint64_t feeds = bits_of(block, '\n');
    uint64_t delimiters = bits_of(block, separator_) | feeds;
    odd_ = (returns << 1 | returns_ >> 63) & ~feeds;
    all_quotes_ |= quotes;
    if (all_quotes_ != 0) {
      quoted_ = running_parity(quotes) ^ (0 - (quoted_ >> 63));
      const uint64_t closing = quotes & ~quoted_;
      delimiters &= ~quoted_;
      odd_ |= (quotes & quoted_ & ~(delimiters << 1 | delimiters_ >> 63)) |
              ((closing << 1 | closing_ >> 63) & ~(delimiters | returns)) |
              ((feeds | returns) & quoted_);
      closing_ = closing;
    }
    returns_ = returns;
    delimiters_ = delimiters;
    if (odd_ != 0) [[unlikely]]
      delimiters &= ~odd_ & (odd_ - 1);
    return {delimiters, feeds & delimiters};
  }

  bool has_stopped() const { return odd_ != 0; }

 private:
  char separator_;
  uint64_t all_quotes_ = 0;  // A test of each block's own would be mispredicted.
  // The last block's bits.
  uint64_t delimiters_ = ~uint64_t{0}, quoted_ = 0, closing_ = 0, returns_ = 0, odd_ = 0;
};

/// Writes in runs of a fixed length, since a loop that ends with the bits is mispredicted.
MOONLET_INLINE uint32_t* write_offsets(uint64_t bits, uint32_t start, uint32_t* out) {
  constexpr int kRun = 10;
  uint32_t* const end = out + std::popcount(bits);
  do {
    MOONLET_UNROLL
    for (int i = 0; i < kRun; ++i, bits &= bits - 1) {
      uint32_t offset = start + std::countr_zero(bits | uint64_t{1} << 63);
      asm("" : "+r"(offset));  // Packing the run into a vector would be slower.
      *out++ = offset;
    }
  } while (out < end);
  return end;
}

Delimiters scan(std::string_view text, char separator, std::span<uint32_t> offsets) {
  const size_t wanted = offsets.empty() ? SIZE_MAX : offsets.size() - kSpareDelimiters;
  BlockScanner scanner(separator);
  size_t count = 0, line_feeds = 0, start = 0;
  uint32_t* out = offsets.data();
  const auto goes_on = [&] {
    return start < text.size() && count < wanted && !scanner.has_stopped();
  };
  // Many blocks are scanned before any is written out, so that no load waits for a store's address.
  std::array<uint64_t, 32> found;
  std::array<char, kBlockBytes> tail;
  tail.fill('\r');
  const size_t whole = text.size() / kBlockBytes * kBlockBytes;
  text.copy(tail.data(), kBlockBytes, whole);
  while (goes_on()) {
    const size_t first = start;
    size_t blocks = 0;
    for (; blocks < found.size() && goes_on(); ++blocks, start += kBlockBytes) {
      const BlockScanner::Bits bits = scanner.next(start < whole ? &text[start] : tail.data());
      found[blocks] = bits.delimiters;
      count += std::popcount(bits.delimiters);
      line_feeds += std::popcount(bits.line_feeds);
    }
    for (size_t i = 0; i < blocks && out != nullptr; ++i) {
      out = write_offsets(found[i], static_cast<uint32_t>(first + i * kBlockBytes), out);
    }
  }
  return {count, line_feeds, std::min(start - std::min(start, kBlockBytes), whole)};
}

MOONLET_TARGET_END

#if MOONLET_ONCE
namespace moonlet::kernels {

MOONLET_EXPORT(scan);

Delimiters find_delimiters(std::string_view text, char separator, std::span<uint32_t> offsets) {
  return MOONLET_DISPATCH(scan)(text, separator, offsets);
}

}  // namespace moonlet::kernels
#endif
