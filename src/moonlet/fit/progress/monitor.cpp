#include "moonlet/fit/progress/monitor.hpp"

#include <algorithm>
#include <cmath>

#include "moonlet/fit/progress/checkpoint_folder.hpp"
#include "moonlet/train/ranks.hpp"

namespace moonlet {
namespace {

constexpr double kSecondsBetweenCalls = 0.05;

}  // namespace

Monitor::Monitor(ProgressCallback callback, std::optional<double> time_limit,
                 CheckpointFolder* checkpoint, Ranks* ranks)
    : callback_(std::move(callback)),
      time_limit_(time_limit),
      checkpoint_(checkpoint),
      ranks_(ranks && ranks->size() > 1 ? ranks : nullptr) {}

bool Monitor::is_out_of_time() const {
  const bool is_late = seconds_left() <= 0;
  return ranks_ ? ranks_->any(is_late) : is_late;
}

double Monitor::settle(const std::string& name, double value) const {
  if (checkpoint_) value = checkpoint_->remember(name, value);
  if (ranks_) ranks_->broadcast([&](StateArchive& archive) { archive.values(value); });
  return value;
}

double Monitor::seconds_used() const {
  return seconds_here() + (checkpoint_ ? checkpoint_->seconds_restored() : 0);
}

double Monitor::seconds_here() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

double Monitor::seconds_left() const { return time_limit_.value_or(HUGE_VAL) - seconds_used(); }

bool Monitor::report(double done, double loss) {
  if (callback_ && std::this_thread::get_id() == caller_) {
    const double now = seconds_used();
    if (!first_report_) first_report_ = seconds_here();
    if (now - last_call_ >= kSecondsBetweenCalls) {
      last_call_ = now;
      done = std::clamp(done, 0.0, 1.0);
      const double estimate = done > 0 ? (now - *first_report_) * (1 - done) / done : 0;
      const double left = std::max(0.0, std::min(estimate, seconds_left()));
      if (!callback_({done, loss, left})) cancelled_ = true;
    }
  }
  if (cancelled_) throw Cancelled();
  return seconds_left() > 0;
}

}  // namespace moonlet
