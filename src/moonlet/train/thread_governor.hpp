#pragma once

#include <array>

#include "moonlet/base/config.hpp"
#include "moonlet/train/stepper.hpp"

#if !MOONLET_PORTABLE
#include <chrono>
#endif

namespace moonlet {

#if MOONLET_PORTABLE
struct ThreadGovernor {
  ThreadGovernor(int /*threads*/, int /*shards*/, size_t /*multiply_adds*/) {}
  static StepThreads threads() { return {}; }
  static void restart_clock() {}
  static void step_done(int /*rows*/) {}
};
#else
/// Times the steps, and uses whichever way of threading them is fastest just now, down to one
/// thread. Whether threads pay depends on how far apart the cores are and on what else they run,
/// which no rule on shapes can know. The choice never changes a result.
class ThreadGovernor {
 public:
  ThreadGovernor(int threads, int shards, size_t multiply_adds);

  StepThreads threads() const { return ways_[current_].threads; }
  /// Call after a pause that is no fault of the steps.
  void restart_clock();
  void step_done(int rows) {
    if (way_count_ > 1) measure(rows);
  }

 private:
  using Clock = std::chrono::steady_clock;
  struct Way {
    StepThreads threads;
    double seconds_per_row = 0;  ///< 0 until it has been tried.
  };
  static constexpr int kFirstInterval = 8;

  void measure(int rows);
  int fastest() const;

  std::array<Way, 3> ways_;
  int way_count_ = 0;
  int current_ = 0;
  int favourite_ = 0;
  int trials_ = 0;
  int interval_ = kFirstInterval;  ///< Windows from one trial of another way to the next.
  int windows_left_ = kFirstInterval;
  Clock::time_point last_step_;
  Clock::duration window_time_{};
  double window_rows_ = 0;
  bool cold_ = true;
};
#endif

}  // namespace moonlet
