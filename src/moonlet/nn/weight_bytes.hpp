#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "moonlet/nn/layer.hpp"

// A network's parameters as checked bytes, for flash. They are little-endian 32-bit words: "MLW1",
// a checksum of the network's shapes and activations, the tag, the parameters, and a CRC-32 of all
// that comes before it.
//
// The tag is for whatever else the weights depend on, such as the scaling of the inputs: bytes are
// restored only under the tag that they were saved with.
namespace moonlet {

enum class Restored : uint8_t {
  YES,
  NOTHING_SAVED,  ///< Blank flash, or something else.
  DAMAGED,        ///< Changed or cut short, as by a loss of power while writing.
  OTHER_NETWORK,  ///< Another shape, activation or tag.
};

/// The bytes that a network with this `arena_floats()` is saved in.
constexpr size_t weight_bytes_for(size_t floats) { return 4 * (floats + 4); }

/// The saved form without a copy of the weights: write its three pieces one after another, before
/// the network changes. Fails if a weight is not finite.
class WeightBytes {
 public:
  explicit WeightBytes(const Layer& network, uint32_t tag = 0);

  /// Each starts and ends on a multiple of 4 bytes.
  std::array<std::span<const uint8_t>, 3> pieces() const;

 private:
  std::array<uint32_t, 3> header_;
  std::span<const float> weights_;
  uint32_t checksum_;
};

/// Writes to the start of `bytes`, and returns how many it took.
size_t save_weights(const Layer& network, std::span<uint8_t> bytes, uint32_t tag = 0);

/// The network changes only if the answer is YES. `bytes` may be unaligned, and longer than needed.
[[nodiscard]] Restored restore_weights(Layer& network, std::span<const uint8_t> bytes,
                                       uint32_t tag = 0);

/// A CRC-32 of the parameters. That of the weights that learning started from makes a good tag.
uint32_t weights_checksum(const Layer& network);

}  // namespace moonlet
