#include "tests/cli/command.hpp"
#include "tests/support/sanitizers.hpp"

namespace moonlet::test {
namespace {

/// Caps on memory and on processor time, which a busy machine does not use up.
std::string capped(const std::string& script) {
  return "export MOONLET_THREADS=1; ulimit -v 400000; ulimit -t 20; " + script;
}

class Limits : public Command {
 protected:
  void SetUp() override {
    Command::SetUp();
#ifdef MOONLET_SANITIZED
    GTEST_SKIP() << "sanitizers reserve terabytes of addresses";
#endif
  }

  void expect_refusal(const std::string& script, const char* words) const {
    const Result result = run(capped(script));
    EXPECT_EQ(result.status, 1) << script;
    EXPECT_THAT(result.err, HasSubstr(words)) << script;
  }
};

TEST_F(Limits, AnEndlessLineCellOrQuoteIsRefused) {
  for (const std::string command : {" | train -", " | moonlet predict kind.moonlet -"}) {
    expect_refusal("yes 7, | tr -d '\\n'" + command, ":1: this line is longer than the limit");
    expect_refusal("(cat rows.csv; yes 7, | tr -d '\\n')" + command, ":82: this row has more than");
    expect_refusal("(cat rows.csv; yes x | tr -d '\\n')" + command, ":82: the cell in column 1");
    expect_refusal("(cat rows.csv; printf '\"'; yes x)" + command, ":82: a quote opens");
  }
}

TEST_F(Limits, TooManyClassesAreRefusedAndRareCategoriesShareASlot) {
  expect_refusal("seq 20002 | awk '{print $1 % 7 \",c\" $1 % 10001}' | train - --header none",
                 "10,000 classes");
  const Result result =
      run(capped("seq 60000 | awk '{print \"c\" $1 % 30000 \",\" $1 % 2}' | "
                 "moonlet train - --header none --preset plain --epochs 1"));
  EXPECT_EQ(result.status, 0) << result.err;
}

TEST_F(Limits, WhatDoesNotFitIsRefusedBeforeItIsTaken) {
  expect_refusal("train rows.csv --hidden 10000,10000", "has 410 MB for it. Give smaller sizes");
  expect_refusal("moonlet train rows.csv --hidden 10000,10000", "has 410 MB for it");

  constexpr std::uintmax_t kSparseSize = 1'100'000'000;
  write("x.idx", std::string("\0\0\x08\x02\0\x10\0\0\0\0\x04\0", 12));
  expect_refusal("train x.idx --labels x.idx", "shorter than its header says");
  fs::resize_file(folder() / "x.idx", kSparseSize);
  expect_refusal("moonlet export kind.moonlet -o k.h --int8 --calibrate x.idx",
                 "larger than this machine's memory");
  write("m", std::string("\0\0\0\x10\0\0\0\0{", 9));
  fs::resize_file(folder() / "m", kSparseSize);
  expect_refusal("moonlet predict m rows.csv", "more than 100 MB");
}

TEST_F(Limits, PredictTakesMoreRowsThanTheMemoryHolds) {
  const Result result = run(capped(
      "ulimit -v 100000; (echo note,day,city,size; yes $(printf %0500d 1),2023-03-01,Oslo,12 | "
      "head -300000) | moonlet predict kind.moonlet - | wc -l"));
  EXPECT_EQ(std::stoi(result.out), 300'001) << result.err;
}

}  // namespace
}  // namespace moonlet::test
