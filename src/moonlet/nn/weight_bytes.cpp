#include "moonlet/nn/weight_bytes.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "moonlet/base/error.hpp"
#include "moonlet/kernels/arithmetic.hpp"
#include "moonlet/nn/activation_layer.hpp"

namespace moonlet {
namespace {

static_assert(std::endian::native == std::endian::little);

enum Word : size_t { kSignatureWord, kStructureWord, kTagWord, kFirstWeightWord };
constexpr uint32_t kSignature = 'M' | 'L' << 8 | uint32_t{'W'} << 16 | uint32_t{'1'} << 24;

std::span<const uint8_t> bytes_at(const void* data, size_t count) {
  return {static_cast<const uint8_t*>(data), count};
}

/// zlib's checksum, a bit at a time: a table would take 1 KB of flash.
uint32_t crc32(std::span<const uint8_t> bytes, uint32_t before = 0) {
  uint32_t crc = ~before;
  for (const uint8_t byte : bytes) {
    crc ^= byte;
    for (int i = 0; i < 8; ++i) crc = (crc >> 1) ^ ((crc & 1) != 0 ? 0xEDB88320U : 0);
  }
  return ~crc;
}

/// A last activation is left out, since it does not change what the weights mean.
uint32_t structure_checksum(const Layer& layer, const Layer* last, uint32_t crc = 0) {
  if (const ActivationLayer* activation = layer.as_activation(); activation && activation != last) {
    const char* name = name_of(activation->type());
    crc = crc32(bytes_at(name, std::strlen(name)), crc);
  }
  layer.for_each_own_parameter([&](const Parameter& parameter) {
    const int32_t shape[] = {parameter.rows(), parameter.cols()};
    crc = crc32(bytes_at(shape, sizeof shape), crc);
  });
  for (int i = 0; i < layer.child_count(); ++i) crc = structure_checksum(layer.child(i), last, crc);
  return crc;
}

uint32_t word_at(std::span<const uint8_t> bytes, size_t index) {
  uint32_t word = 0;
  std::memcpy(&word, &bytes[index * sizeof word], sizeof word);
  return word;
}

}  // namespace

WeightBytes::WeightBytes(const Layer& network, uint32_t tag)
    : header_{kSignature, structure_checksum(network, network.last_activation()), tag},
      weights_(network.parameters()),
      checksum_(crc32(pieces()[1], crc32(pieces()[0]))) {
  if (!kernels::all_finite(weights_)) {
    fail("a weight is NaN or infinite, so none is saved. Restore the last good ones.");
  }
}

std::array<std::span<const uint8_t>, 3> WeightBytes::pieces() const {
  return {bytes_at(header_.data(), sizeof header_),
          bytes_at(weights_.data(), weights_.size_bytes()), bytes_at(&checksum_, sizeof checksum_)};
}

size_t save_weights(const Layer& network, std::span<uint8_t> bytes, uint32_t tag) {
  const size_t needed = weight_bytes_for(network.arena_floats());
  if (bytes.size() < needed) {
    fail("the weights take %lu bytes, but there is room for %lu. See weight_bytes_for.",
         static_cast<unsigned long>(needed), static_cast<unsigned long>(bytes.size()));
  }
  const WeightBytes saved(network, tag);
  uint8_t* next = bytes.data();
  for (const auto piece : saved.pieces()) next = std::copy(piece.begin(), piece.end(), next);
  return needed;
}

Restored restore_weights(Layer& network, std::span<const uint8_t> bytes, uint32_t tag) {
  if (bytes.size() < sizeof kSignature || word_at(bytes, kSignatureWord) != kSignature) {
    return Restored::NOTHING_SAVED;
  }
  if (bytes.size() < weight_bytes_for(0)) return Restored::DAMAGED;
  if (word_at(bytes, kStructureWord) != structure_checksum(network, network.last_activation()) ||
      word_at(bytes, kTagWord) != tag) {
    return Restored::OTHER_NETWORK;
  }
  const std::span<float> weights = network.parameters();
  const size_t checksum_word = kFirstWeightWord + weights.size();
  if (bytes.size() < weight_bytes_for(weights.size()) ||
      word_at(bytes, checksum_word) != crc32(bytes.first(checksum_word * sizeof(uint32_t)))) {
    return Restored::DAMAGED;
  }
  const auto saved = [&](size_t i) {
    return std::bit_cast<float>(word_at(bytes, kFirstWeightWord + i));
  };
  for (size_t i = 0; i < weights.size(); ++i) {
    if (!std::isfinite(saved(i))) return Restored::DAMAGED;
  }
  for (size_t i = 0; i < weights.size(); ++i) weights[i] = saved(i);
  return Restored::YES;
}

uint32_t weights_checksum(const Layer& network) {
  const std::span<const float> weights = network.parameters();
  return crc32(bytes_at(weights.data(), weights.size_bytes()));
}

}  // namespace moonlet
