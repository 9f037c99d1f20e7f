#pragma once

// The built command, run through a shell in a folder of its own.

#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

namespace moonlet::test {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

struct Result {
  int status;
  std::string out;
  std::string err;

  nlohmann::json json() const { return nlohmann::json::parse(out); }
};

class Command : public testing::Test {
 protected:
  void SetUp() override {
    fs::create_directory(folder_);
    fs::copy("tests/model/data/rows.csv", folder_ / "rows.csv");
    fs::copy("tests/model/data/plain-classifier.moonlet", folder_ / "kind.moonlet");
    fs::copy("tests/model/data/plain-regressor.moonlet", folder_ / "price.moonlet");
  }
  void TearDown() override { fs::remove_all(folder_); }

  /// In `script`, `moonlet` is the built command, and `train` a quick training.
  Result run(const std::string& script) const {
    const std::string line =
        "cd '" + folder_.string() + "' && PATH='" +
        fs::path(MOONLET_COMMAND).parent_path().string() +
        "':$PATH && train() { moonlet train --preset plain --epochs 10 \"$@\"; } && (" + script +
        ") >.out 2>.err";
    const int status = std::system(line.c_str());
    return {WEXITSTATUS(status), read(".out"), read(".err")};
  }

  std::string read(const std::string& name) const {
    std::ostringstream text;
    text << std::ifstream(folder_ / name, std::ios::binary).rdbuf();
    return text.str();
  }
  void write(const std::string& name, const std::string& bytes) const {
    std::ofstream(folder_ / name, std::ios::binary) << bytes;
  }

  void expect_failure(const std::string& script, int status, const char* words) const {
    SCOPED_TRACE(script);
    const Result result = run(script);
    EXPECT_EQ(result.status, status);
    EXPECT_THAT(result.err, testing::AllOf(StartsWith("moonlet: "), HasSubstr(words)));
    EXPECT_EQ(std::ranges::count(result.err, '\n'), 1);
    EXPECT_THAT(run("ls -A").out, Not(HasSubstr(".tmp")));
  }

  const fs::path& folder() const { return folder_; }

 private:
  fs::path folder_ = fs::temp_directory_path() / ("moonlet-cli-" + std::to_string(getpid()));
};

}  // namespace moonlet::test
