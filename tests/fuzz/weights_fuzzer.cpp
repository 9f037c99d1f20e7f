// Bytes from flash either change nothing, or give weights that save to the same bytes again.

#include <zlib.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "moonlet/nn/mlp.hpp"
#include "moonlet/nn/weight_bytes.hpp"

namespace {

using namespace moonlet;

constexpr uint32_t kTag = 9;
constexpr size_t kSize = weight_bytes_for(4);

void check(std::span<const uint8_t> bytes) {
  MLP model({1, 1, 1}, ActType::TANH, false);
  const uint32_t before = weights_checksum(model);
  if (restore_weights(model, bytes, kTag) != Restored::YES) {
    if (weights_checksum(model) != before) std::abort();
    return;
  }
  uint8_t again[kSize];
  save_weights(model, again, kTag);
  if (!std::ranges::equal(again, bytes.first(kSize))) std::abort();
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  check({data, size});
  if (size < kSize) return 0;
  // Again with a right checksum, to reach what lies behind it.
  std::vector<uint8_t> mended(data, data + size);
  const auto checksum = static_cast<uint32_t>(crc32(0, data, kSize - sizeof(uint32_t)));
  std::memcpy(&mended[kSize - sizeof checksum], &checksum, sizeof checksum);
  check(mended);
  return 0;
}
