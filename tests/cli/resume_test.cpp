#include <spawn.h>

#include <chrono>
#include <csignal>
#include <random>
#include <set>
#include <thread>

#include "tests/cli/command.hpp"

namespace moonlet::test {
namespace {

const std::string kSaving = " -o m --checkpoint-every 0";

class Resume : public Command {
 protected:
  /// Runs a training whose model cannot be saved, so that its checkpoint stays: the output turns
  /// into a folder once it has been checked, while the command waits for its rows.
  Result train_in_vain(const std::string& options = "") const {
    return run("mkfifo in; train in" + kSaving + " " + options +
               " & exec 3>in; mkdir m; cat rows.csv >&3; exec 3>&-; wait; rmdir m; rm in");
  }

  bool has_checkpoint() const { return fs::exists(folder() / "m.checkpoint"); }

  pid_t start(const std::string& arguments) const {
    const std::string line = "cd '" + folder().string() + "' && exec '" MOONLET_COMMAND "' train " +
                             arguments + " >/dev/null 2>>log";
    const char* words[] = {"sh", "-c", line.c_str(), nullptr};
    // The tests may themselves run in the background, where Ctrl-C is ignored.
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
    pid_t child = 0;
    if (posix_spawnp(&child, "sh", nullptr, &attributes, const_cast<char**>(words), environ) != 0) {
      throw std::runtime_error("the shell did not start");
    }
    posix_spawnattr_destroy(&attributes);
    return child;
  }

  /// Returns the child's status if it ends before the checkpoint has changed so many times.
  std::optional<int> await_saves(pid_t child, unsigned saves) const {
    using Version = std::pair<fs::path, fs::file_time_type>;
    std::set<Version> seen;
    std::optional<std::size_t> at_first;
    while (!at_first || seen.size() < *at_first + saves) {
      if (int status = 0; waitpid(child, &status, WNOHANG) == child) return status;
      std::error_code gone;
      for (fs::directory_iterator file(folder() / "m.checkpoint", gone); file != end(file);
           file.increment(gone)) {
        if (file->path().extension() == ".tmp") continue;
        seen.emplace(file->path(), file->last_write_time(gone));
      }
      if (!at_first) at_first = seen.size();
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
    return std::nullopt;
  }

  /// Where the signals land is up to the scheduler, so it repeats until enough have landed.
  void expect_same_bytes_after_signals(const std::string& arguments) const {
    ASSERT_EQ(run("moonlet train -o whole " + arguments).status, 0);
    constexpr int kSignals[] = {SIGKILL, SIGINT, SIGTERM};
    std::mt19937 random(1);
    for (int landed = 0, attempts = 0; landed < 6 || has_checkpoint(); ++attempts) {
      ASSERT_LT(attempts, 500);
      const pid_t child =
          start(arguments + kSaving + " --resume --threads " + std::to_string(1 + random() % 3));
      std::optional<int> status = await_saves(child, landed < 6 ? 2 + random() % 4 : 1'000'000);
      if (!status) {
        std::this_thread::sleep_for(std::chrono::microseconds(random() % 2000));
        kill(child, kSignals[landed % 3]);
        waitpid(child, &status.emplace(), 0);
      }
      if (WIFSIGNALED(*status)) {
        ASSERT_EQ(WTERMSIG(*status), kSignals[landed++ % 3]);
        continue;
      }
      ASSERT_EQ(WEXITSTATUS(*status), 0) << read("log");
      ASSERT_TRUE(read("m") == read("whole"));
      ASSERT_FALSE(has_checkpoint());
      fs::remove(folder() / "m");
    }
    EXPECT_THAT(read("log"), HasSubstr("Resuming from m.checkpoint"));
  }
};

TEST_F(Resume, AnEnsembleEndsOnTheSameBytes) {
  expect_same_bytes_after_signals("rows.csv --target kind");
}

TEST_F(Resume, ACrossValidationEndsOnTheSameBytes) {
  expect_same_bytes_after_signals("rows.csv --preset plain --hidden 64,64 --epochs 200");
}

TEST_F(Resume, FurtherTrainingWithValidationRowsEndsOnTheSameBytes) {
  expect_same_bytes_after_signals("rows.csv --from price.moonlet --valid rows.csv --epochs 3000");
}

TEST_F(Resume, FinishedNetworksAreNotTrainedAgainUnlessDamaged) {
  EXPECT_THAT(train_in_vain().err, HasSubstr("If this run stops, repeat it with --resume"));
  // A file that is written again loses its second name.
  const std::string count_rewritten = "find m.checkpoint -type f -links 1 | wc -l";
  run("mkdir links; ln m.checkpoint/* links");
  train_in_vain("--resume");
  EXPECT_EQ(std::stoi(run(count_rewritten).out), 0);

  run("set -- m.checkpoint/[0-9]*; printf x | dd of=$1 bs=1 seek=99 conv=notrunc; : >$2");
  EXPECT_THAT(train_in_vain("--resume").err, HasSubstr("is damaged, so that network trains again"));
  EXPECT_EQ(std::stoi(run(count_rewritten).out), 2);
  EXPECT_EQ(run("train rows.csv -o m --resume && train rows.csv -o whole && cmp m whole").status,
            0);
  EXPECT_FALSE(has_checkpoint());
}

TEST_F(Resume, RefusesOtherOptionsOrDataAndKeepsTheCheckpoint) {
  train_in_vain("--seed 1");
  const std::string list = "cksum m.checkpoint/*";
  const std::string before = run(list).out;
  const auto expect_refusal = [&](const std::string& script, const char* words) {
    const Result result = run(script);
    EXPECT_EQ(result.status, 1) << script;
    EXPECT_THAT(result.err, HasSubstr(words));
    EXPECT_EQ(run(list).out, before) << script;
  };
  expect_refusal("train rows.csv -o m --seed 1", "Pass --resume to go on with it, or --restart");
  expect_refusal("train rows.csv -o m --resume --seed 2",
                 "had --seed 1, but this one has --seed 2");
  expect_refusal("train rows.csv -o m --resume", "but this one has no --seed");
  expect_refusal("train rows.csv -o m --resume --seed 1 --lr 0.1", "had no --lr");
  for (const char* edit : {"'$d'", "s/Oslo/Osaka/", "1s/size/area/", "'9s/[.]/1./'"}) {
    expect_refusal(std::string("sed ") + edit + " rows.csv | train - -o m --resume --seed 1",
                   "learnt from other data");
  }
  expect_refusal("train absent.csv -o m --restart", "absent.csv");
  expect_failure("train rows.csv -o m --resume --restart", 2, "not both");
  expect_failure(": >m.checkpoint/facts.moonlet-state; train rows.csv -o m --resume", 1, "damaged");

  EXPECT_EQ(run("echo mine >m.checkpoint/notes; train rows.csv -o m --restart").status, 0);
  EXPECT_EQ(run("ls -A m.checkpoint").out, "notes\n");
}

TEST_F(Resume, TwoRunsNeverShareACheckpoint) {
  const pid_t child = start("rows.csv --preset plain --epochs 100000000" + kSaving);
  run("for i in $(seq 6000); do test -f m.checkpoint/facts.* && break; sleep 0.01; done");
  expect_failure("train rows.csv -o m --restart", 1, "in use by a run that is still training");
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
}

TEST_F(Resume, ARunThatIsShortOrDivergesLeavesNothing) {
  EXPECT_THAT(run("train rows.csv -o m --checkpoint-every 1e6").err, Not(HasSubstr("heckpoint")));
  EXPECT_THAT(run("train rows.csv -o m --resume").err, HasSubstr("There is no checkpoint"));
  train_in_vain();
  EXPECT_THAT(run("train rows.csv -o m --restart --optimizer sgd --lr 1e9").err,
              HasSubstr("diverged"));
  EXPECT_FALSE(has_checkpoint());
}

TEST_F(Resume, TrainingGoesOnWithoutRoomForCheckpointsOrAReaderOfItsLog) {
  // The limit, in blocks, has room for the model but not for a state with its moments.
  const std::string train = "moonlet train rows.csv --preset plain --hidden 200,200 --epochs 40";
  ASSERT_EQ(run(train + " -o whole").status, 0);
  const Result full = run("ulimit -f $(($(wc -c <whole) / 512 + 1)); " + train + kSaving);
  EXPECT_THAT(full.err, HasSubstr("A checkpoint was not saved, but training goes on"));
  EXPECT_TRUE(read("m") == read("whole"));
  EXPECT_FALSE(has_checkpoint());

  EXPECT_THAT(run("rm m; echo mine >m.checkpoint; " + train + kSaving).err, HasSubstr("not saved"));
  EXPECT_TRUE(read("m") == read("whole"));
  EXPECT_EQ(read("m.checkpoint"), "mine\n");

  run("rm m m.checkpoint; mkfifo log; : <log & exec 3>log; wait; " + train + kSaving + " >&3 2>&3");
  EXPECT_TRUE(read("m") == read("whole"));
}

}  // namespace
}  // namespace moonlet::test
