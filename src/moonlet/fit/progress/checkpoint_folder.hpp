#pragma once

#include <dirent.h>

#include <atomic>
#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "moonlet/base/message.hpp"
#include "moonlet/model/options.hpp"
#include "moonlet/train/run_state.hpp"

namespace moonlet {

struct CheckpointOptions {
  /// What to do with an earlier checkpoint in the folder.
  enum Earlier : std::uint8_t { REFUSE, RESUME, DISCARD };
  Earlier earlier = REFUSE;
  /// Seconds between saves. By default 10, or longer if saving would take over 2% of the time.
  std::optional<double> every = {};
  /// Gets lines for the user, on any thread. A save that fails is only a note.
  NoteCallback on_note = {};
  /// Those of `FitContext`. Each rank has a `CheckpointFolder` on the same path. Rank 0 saves the
  /// runs that they share, and the others save their own in subfolders, so a shared file system is
  /// not needed.
  Ranks* ranks = nullptr;
};

/// A folder that holds the latest state of each network of one `Model::fit`. Recipes are
/// deterministic, so to resume, a recipe runs again and each network starts where it had got to.
/// Nothing is written until the first save is due.
class CheckpointFolder {
 public:
  /// Throws if the folder holds a checkpoint that is in use, or that `options` refuses.
  CheckpointFolder(std::filesystem::path folder, CheckpointOptions options);

  /// Call this once the model is safe.
  void remove();

  // For `Model::fit` and its recipes.

  /// Throws if the earlier run had other options or data. `list_data` is called at most once, while
  /// training lasts, and only if something is resumed or saved.
  void begin(const OptionValues& options, Serialize list_data);
  /// A `Trainer::Config::on_pause` for one run. `name` tells apart runs that start from the same
  /// state, and `list_own` lists whatever the run's callbacks change.
  std::function<void(const RunPause&)> keep(std::string name, Serialize list_own);
  /// For a choice that depends on the clock, before the first kept run: `value`, or what the
  /// earlier run chose.
  double remember(const std::string& name, double value);
  /// The earlier run's time that the restored states have made up for.
  double seconds_restored() const { return seconds_restored_; }

 private:
  using Clock = std::chrono::steady_clock;
  using Facts = std::map<std::string, std::string>;
  class KeptRun;
  struct Lock {
    void operator()(DIR* folder) const;
  };

  bool is_subfolder() const;
  double seconds_used() const;
  void note(const Message& line) const;
  [[noreturn]] void refuse(const Message& why) const;
  [[noreturn]] void fail_with(int error) const;
  void lock_folder();
  void agree_with_other_ranks();
  void compare_facts() const;
  void restore(const std::filesystem::path& file, const Serialize& list);
  void save(const std::filesystem::path& file, const Serialize& list);
  void start_folder();

  std::filesystem::path folder_;
  std::string shown_;  ///< The folder, for messages.
  CheckpointOptions options_;
  Serialize list_data_;
  double time_limit_ = 0;
  Facts facts_;
  std::optional<Facts> earlier_facts_;
  Clock::time_point start_ = Clock::now();
  std::atomic<double> seconds_restored_{0};

  std::mutex mutex_;
  std::unique_ptr<DIR, Lock> lock_;  ///< Held while the folder is ours.
  bool is_started_ = false;
  bool has_failed_ = false;
};

/// Calls `work`, which fits a model and makes it safe, and then removes `folder` if there is one.
/// A failure leaves the folder to resume from, unless the run diverged: it could only do so again.
void run_to_the_end(CheckpointFolder* folder, const std::function<void()>& work);

}  // namespace moonlet
