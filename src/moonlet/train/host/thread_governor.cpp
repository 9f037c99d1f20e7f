#include "moonlet/train/thread_governor.hpp"

#include <algorithm>
#include <utility>

namespace moonlet {

ThreadGovernor::ThreadGovernor(int threads, int shards, size_t multiply_adds) {
  constexpr size_t kFewestSharedMultiplyAdds = 500'000;
  if (threads > 1 && shards > 1) ways_[way_count_++].threads = {threads, 1};
  if (threads > shards && multiply_adds >= kFewestSharedMultiplyAdds) {
    ways_[way_count_++].threads = {1, threads};
  }
  ways_[way_count_++].threads = {1, 1};
}

void ThreadGovernor::restart_clock() {
  if (way_count_ > 1) last_step_ = Clock::now();
}

int ThreadGovernor::fastest() const {
  int best = favourite_;
  for (int way = 0; way < way_count_; ++way) {
    const double cost = ways_[way].seconds_per_row;
    if (cost > 0 && cost < ways_[best].seconds_per_row) best = way;
  }
  return best;
}

void ThreadGovernor::measure(int rows) {
  constexpr std::chrono::milliseconds kWindow(2);
  constexpr int kLongestInterval = 256;
  const Clock::time_point now = Clock::now();
  const Clock::duration step_time = now - std::exchange(last_step_, now);
  if (std::exchange(cold_, false)) return;  // The first step pays for its pages and its threads.
  window_time_ += step_time;
  window_rows_ += rows;
  if (window_time_ < kWindow) return;
  const double cost = std::chrono::duration<double>(std::exchange(window_time_, {})).count() /
                      std::exchange(window_rows_, 0);

  // A trial replaces what was known. The favourite's cost is smoothed, to ride out one hiccup.
  const bool was_trial = current_ != favourite_;
  double& known = ways_[current_].seconds_per_row;
  known = was_trial || known == 0 ? cost : known + (cost - known) / 8;
  if (const int best = fastest(); best != favourite_) {
    favourite_ = best;
    windows_left_ = interval_ = kFirstInterval;
  } else if (was_trial) {
    windows_left_ = interval_ = std::min(4 * interval_, kLongestInterval);
  }
  current_ = favourite_;
  if (--windows_left_ <= 0) current_ = (favourite_ + 1 + trials_++ % (way_count_ - 1)) % way_count_;
}

}  // namespace moonlet
