#include <gtest/gtest.h>

#include "moonlet/nn/mlp.hpp"
#include "moonlet/nn/weight_bytes.hpp"
#include "tests/support/failure.hpp"
#include "tests/support/numbers.hpp"

namespace moonlet::test {
namespace {

std::vector<uint8_t> saved(const Layer& network, uint32_t tag = 0) {
  std::vector<uint8_t> bytes(weight_bytes_for(network.arena_floats()));
  EXPECT_EQ(save_weights(network, bytes, tag), bytes.size());
  return bytes;
}

TEST(WeightBytes, ComeBackFromUnalignedFlashWithRoomToSpare) {
  MLP model({3, 4, 2});
  model.initialize(5);
  std::vector<uint8_t> flash(1000, 0xFF);
  MLP restored({3, 4, 2}, ActType::RELU, false);
  EXPECT_EQ(restore_weights(restored, flash, 7), Restored::NOTHING_SAVED);
  save_weights(model, std::span(flash).subspan(1), 7);
  EXPECT_EQ(restore_weights(restored, std::span(flash).subspan(1), 7), Restored::YES);
  EXPECT_TRUE(same_bytes(restored.parameters(), model.parameters()));
}

// Devices in the field hold such bytes. These were made with Python's struct and zlib.
TEST(WeightBytes, KeepTheirFormat) {
  const std::vector<uint8_t> bytes = {0x4D, 0x4C, 0x57, 0x31, 0x99, 0x29, 0x05, 0x99,
                                      0x09, 0x00, 0x00, 0x00, 0x00, 0x00, 0x80, 0x3F,
                                      0x00, 0x00, 0x00, 0xC0, 0x00, 0x00, 0x00, 0x3F,
                                      0x00, 0x00, 0x40, 0x40, 0x76, 0xE5, 0xAD, 0x2B};
  MLP model({1, 1, 1}, ActType::TANH, false);
  ASSERT_EQ(restore_weights(model, bytes, 9), Restored::YES);
  EXPECT_EQ(copy_of(model.parameters()), (std::vector{1.0f, -2.0f, 0.5f, 3.0f}));
  EXPECT_EQ(saved(model, 9), bytes);
}

TEST(WeightBytes, AnyDamageIsNoticedAndChangesNothing) {
  MLP model({3, 4, 2});
  const std::vector<uint8_t> bytes = saved(model);
  model.initialize(1);
  const std::vector<float> before = copy_of(model.parameters());
  for (size_t bit = 0; bit < 8 * bytes.size(); ++bit) {
    std::vector<uint8_t> flipped = bytes;
    flipped[bit / 8] ^= 1 << bit % 8;
    EXPECT_NE(restore_weights(model, flipped), Restored::YES);
    const std::vector<uint8_t> cut(bytes.data(), &bytes[bit / 8]);
    EXPECT_EQ(restore_weights(model, cut), bit < 32 ? Restored::NOTHING_SAVED : Restored::DAMAGED);
  }
  EXPECT_TRUE(same_bytes(model.parameters(), before));
}

TEST(WeightBytes, SuitOnlyTheirOwnNetwork) {
  MLP model({2, 3, 2}, ActType::RELU, true, false);
  MLP as_large({3, 2, 3}, ActType::RELU, true, false);
  MLP with_tanh({2, 3, 2}, ActType::TANH, true, false);
  EXPECT_EQ(restore_weights(as_large, saved(model)), Restored::OTHER_NETWORK);
  EXPECT_EQ(restore_weights(with_tanh, saved(model)), Restored::OTHER_NETWORK);
  EXPECT_EQ(restore_weights(model, saved(model, 1), 2), Restored::OTHER_NETWORK);
}

TEST(WeightBytes, RefuseTooLittleRoomAndSpoiltWeights) {
  MLP model({3, 2});
  std::vector<uint8_t> flash(48, 0xFF);
  EXPECT_FAILS(save_weights(model, std::span(flash).first(47)), "48", "47");
  model.parameters()[2] = NAN;
  EXPECT_FAILS(save_weights(model, flash), "NaN");
  EXPECT_EQ(flash, std::vector<uint8_t>(48, 0xFF));
}

}  // namespace
}  // namespace moonlet::test
