#include "moonlet/base/message.hpp"

#include <gmock/gmock.h>

#include "moonlet/io/text.hpp"
#include "moonlet/train/state_bytes.hpp"
#include "tests/table/reading.hpp"

namespace moonlet::test {
namespace {

std::optional<std::string> no_options(const Message::Part&) { return std::nullopt; }

TEST(Messages, EachFrontEndSpellsTheOptions) {
  const Message message = "Try " + option("log-target") + ", " + option("missing", "it's") +
                          " or " + option("missing", "") + ".";
  EXPECT_EQ(for_command(message), R"(Try --log-target, --missing 'it'\''s' or --missing ''.)");
  EXPECT_STREQ(Error(message).what(), R"(Try `log_target`, `missing=it's` or `missing=""`.)");
  EXPECT_EQ(Error(message).message(), message);
  EXPECT_EQ(Error("plain").message(), "plain");
}

TEST(Messages, AdviceIsLeftOutWhereItsOptionIsNotOffered) {
  const Message message = "Stop" + if_offered(", or pass " + option("restart"), " now") + ".";
  EXPECT_EQ(for_command(message), "Stop, or pass --restart.");
  EXPECT_EQ(message.text(no_options), "Stop now.");
}

TEST(Messages, AUsersTextIsNeverTakenForAnOption) {
  std::string rows = "--target,y\n";
  for (int row = 0; row < 2000; ++row) rows += std::to_string(row) + ",a\n";
  try {
    read(rows + "--skip-bad-rows,a\n");
    FAIL();
  } catch (const Error& error) {
    EXPECT_THAT(error.message().text(no_options),
                testing::EndsWith(R"(column "--target" holds numbers, but this cell is )"
                                  R"("--skip-bad-rows". Fix the cell, or pass )"
                                  "`missing=--skip-bad-rows` if it marks a gap, or "
                                  "`type=--target=category`."));
  }
}

TEST(Messages, SurviveTheWayToAnotherRank) {
  Message sent = data_loss("a" + if_offered(option("b", ""), option("c")));
  Message received;
  unpack_state(pack_state([&](StateArchive& archive) { sent.serialize(archive); }),
               [&](StateArchive& archive) { received.serialize(archive); });
  EXPECT_EQ(received, sent);
}

TEST(Messages, SayWhetherRowsWereLost) {
  EXPECT_TRUE(read("x,y\n1,a\n2,\n3,b\n").notes.at(0).is_data_loss);
  EXPECT_FALSE(read("1,2\n3,4\n").notes.at(0).is_data_loss);
}

}  // namespace
}  // namespace moonlet::test
