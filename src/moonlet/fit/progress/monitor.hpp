#pragma once

#include <atomic>
#include <chrono>
#include <optional>
#include <string>
#include <thread>

#include "moonlet/model/progress.hpp"

namespace moonlet {

class CheckpointFolder;
class Ranks;

/// A recipe's link to its caller: progress, cancelling, the time limit and the checkpoint.
class Monitor {
 public:
  Monitor(ProgressCallback callback, std::optional<double> time_limit, CheckpointFolder* checkpoint,
          Ranks* ranks = nullptr);

  /// Any thread may call this, as often as it likes, with the fraction of the whole recipe that is
  /// done. Returns false once the time is up; throws `Cancelled` if the caller has asked for that.
  bool report(double done, double loss);

  bool has_time_limit() const { return time_limit_.has_value(); }
  /// Infinite without a limit.
  double seconds_left() const;
  /// With the time that a resumed run's restored work had taken.
  double seconds_used() const;
  /// Null if runs are not saved.
  CheckpointFolder* checkpoint() const { return checkpoint_; }
  /// Null for one process.
  Ranks* ranks() const { return ranks_; }

  // The clock differs between ranks and between runs, so what depends on it goes through these.
  // Every rank must call them, from the thread that called `fit`.
  bool is_out_of_time() const;
  /// Rank 0's `value`, or what the resumed run chose. Call it before the first kept run.
  double settle(const std::string& name, double value) const;

 private:
  double seconds_here() const;

  ProgressCallback callback_;
  std::optional<double> time_limit_;
  CheckpointFolder* checkpoint_;
  Ranks* ranks_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::thread::id caller_ = std::this_thread::get_id();
  std::optional<double> first_report_;
  double last_call_ = -1;
  std::atomic<bool> cancelled_{false};
};

}  // namespace moonlet
