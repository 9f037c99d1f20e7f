#pragma once

#include <chrono>

#include "moonlet/base/message.hpp"
#include "moonlet/model/progress.hpp"

namespace moonlet::cli {

/// A line that redraws itself on a terminal, and is gone when this is. A log gets a line now and
/// then.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void show(const Progress& progress);
  /// Prints a line in the bar's place. Any thread may call this.
  static void interrupt(const Message& line);

 private:
  bool on_terminal_;
  bool drawn_ = false;
  std::chrono::steady_clock::time_point last_line_ = std::chrono::steady_clock::now();
};

}  // namespace moonlet::cli
