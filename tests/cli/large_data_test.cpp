#include "moonlet/base/random.hpp"
#include "tests/cli/command.hpp"
#include "tests/support/sanitizers.hpp"

namespace moonlet::test {
namespace {

constexpr const char* kTrain = "moonlet train --preset plain --hidden 8 --epochs 1 ";

class LargeData : public Command {
 protected:
  void SetUp() override {
    Command::SetUp();
#ifdef MOONLET_SANITIZED
    GTEST_SKIP() << "sanitizers take memory of their own";
#endif
    fs::create_directory(folder() / "tmp");
  }

  /// 200 bytes a row: a text that never repeats, 20 numbers, and the class, by which it is sorted.
  void write_table(const std::string& name, int rows) const {
    std::ofstream file(folder() / name);
    file << "note";
    for (int i = 0; i < 20; ++i) file << ",x" << i;
    file << ",y\n";
    for (int row = 0; row < rows; ++row) {
      const bool is_high = row >= rows / 2;
      std::string line = std::string(47, 'n') + std::to_string(10'000'000 + row);
      for (int i = 0; i < 20; ++i) {
        line +=
            "," + std::to_string(100'000 + Random(i).bits(row) % 500'000 + (is_high ? 200'000 : 0));
      }
      file << line << (is_high ? ",high\n" : ",low\n");
    }
  }

  /// Runs a pipeline that ends in a training, and checks its peak of resident memory.
  nlohmann::json train_within_40_megabytes(const std::string& pipeline) const {
    const Result result =
        run("export TMPDIR=tmp; " + pipeline + " --memory 40M --json & " +
            "while grep VmHWM /proc/$!/status >>peaks 2>/dev/null; do sleep 0.01; done; wait $!");
    EXPECT_EQ(result.status, 0) << result.err;
    EXPECT_THAT(result.err, HasSubstr("temporary file in tmp"));
    EXPECT_LT(1024 * std::stol(run("tail -1 peaks | tr -dc 0-9; rm peaks").out), 40'000'000);
    EXPECT_TRUE(fs::is_empty(folder() / "tmp"));
    return result.json();
  }
};

TEST_F(LargeData, ATableOfFourTimesTheBoundIsLearntWithinIt) {
  write_table("big.csv", 800'000);
  EXPECT_GT(train_within_40_megabytes(kTrain + std::string("big.csv"))["scores"]["accuracy"], 0.99);

  // With no option, under a cap that the system enforces.
  const Result capped =
      run("ulimit -v 60000; cat big.csv | " + (kTrain + std::string("- --json --threads 1")));
  ASSERT_EQ(capped.status, 0) << capped.err;
  EXPECT_GT(capped.json()["scores"]["accuracy"], 0.99);
}

TEST_F(LargeData, GzipFromAPipeAndValidationRowsStayWithinTheBound) {
  write_table("big.csv", 200'000);
  const nlohmann::json result = train_within_40_megabytes(
      "gzip -1 <big.csv | " + (kTrain + std::string("- --valid big.csv")));
  EXPECT_GT(result["scores"]["accuracy"], 0.99);
}

TEST_F(LargeData, AnArrayOfThreeTimesTheBoundIsLearntWithinIt) {
  constexpr int kRows = 0x02'00'00;
  constexpr int kColumns = 0x03'C0;
  std::ofstream images(folder() / "x.idx", std::ios::binary);
  images << std::string("\0\0\x08\x02\0\x02\0\0\0\0\x03\xC0", 12);
  std::string labels("\0\0\x08\x01\0\x02\0\0", 8);
  for (int row = 0; row < kRows; ++row) {
    labels += static_cast<char>(4 * row / kRows);
    std::string pixels(kColumns, static_cast<char>(Random(1).bits(row) % 64));
    pixels[labels.back()] = 100;
    images << pixels;
  }
  images.close();
  write("y.idx", labels);
  EXPECT_GT(
      train_within_40_megabytes(kTrain + std::string("x.idx --labels y.idx"))["scores"]["accuracy"],
      0.99);
}

TEST_F(LargeData, ABoundChangesNothingWhileTheRowsFit) {
  write_table("small.csv", 3000);
  const std::string train = kTrain;
  const Result result = run("export TMPDIR=absent; " + train + "small.csv -o a && " + train +
                            "small.csv --memory 40M -o b && gzip <small.csv | " + train +
                            "- -o c && cmp a b && cmp a c");
  EXPECT_EQ(result.status, 0) << result.err;
}

TEST_F(LargeData, AFullOrMissingFolderIsAnError) {
  write_table("big.csv", 100'000);
  const std::string train = kTrain + std::string("big.csv --memory 40M");
  const Result full = run("ulimit -f 4000; TMPDIR=tmp " + train);
  EXPECT_EQ(full.status, 1);
  EXPECT_THAT(full.err, HasSubstr("tmp: there is no room"));
  EXPECT_THAT(full.err, HasSubstr("set TMPDIR"));
  expect_failure("TMPDIR=absent " + train, 1, "absent: cannot hold the rows");
}

TEST_F(LargeData, ABoundTooSmallForTheNetworkNamesTheLeastThatDoes) {
  const std::string train =
      "moonlet train rows.csv --epochs 1 --threads 1 --hidden 300,300 --memory ";
  const std::string error = run(train + "40M").err;
  const std::size_t at = error.find("needs --memory ");
  ASSERT_NE(at, std::string::npos) << error;
  const int least = std::stoi(error.substr(at + 15));
  EXPECT_EQ(run(train + std::to_string(least - 1) + "M").status, 1);
  EXPECT_EQ(run(train + std::to_string(least) + "M").status, 0);
}

TEST_F(LargeData, AKilledRunLeavesNoFileAndResumesToTheSameBytes) {
  write_table("big.csv", 100'000);
  const std::string train =
      "moonlet train big.csv --preset plain --hidden 32 --epochs 30 --memory ";
  const Result killed = run("TMPDIR=tmp " + train + "40M -o b --checkpoint-every 0 & " +
                            "until ls b.checkpoint/[0-9]* >/dev/null 2>&1; do kill -0 $! || exit; "
                            "sleep 0.01; done; kill -9 $!; wait $!");
  ASSERT_EQ(killed.status, 128 + SIGKILL) << killed.err;
  EXPECT_TRUE(fs::is_empty(folder() / "tmp"));
  EXPECT_THAT(run(train + "41M -o b --resume").err, HasSubstr("had --memory 40M"));
  const Result result = run(train + "40M -o b --resume && " + train + "40M -o a && cmp a b");
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(result.err, HasSubstr("Resuming"));
}

}  // namespace
}  // namespace moonlet::test
