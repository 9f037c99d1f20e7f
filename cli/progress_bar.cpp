#include "cli/progress_bar.hpp"

#include <unistd.h>

#include <cmath>

#include "cli/output.hpp"
#include "moonlet/io/number_text.hpp"
#include "moonlet/io/text.hpp"

namespace moonlet::cli {
namespace {

constexpr int kWidth = 24;
constexpr std::chrono::seconds kBetweenLogLines{30};
constexpr const char* kClearLine = "\r\x1b[K";

std::string duration_text(double seconds) {
  if (seconds < 100) return number_text(std::ceil(seconds)) + " s";
  if (seconds < 6000) return number_text(std::round(seconds / 60)) + " min";
  return rounded_text(seconds / 3600, 2) + " h";
}

}  // namespace

ProgressBar::ProgressBar() : on_terminal_(isatty(STDERR_FILENO) != 0) {}

ProgressBar::~ProgressBar() {
  if (drawn_) print_progress(kClearLine);
}

void ProgressBar::interrupt(const Message& line) {
  print_progress((isatty(STDERR_FILENO) != 0 ? kClearLine : "") + for_command(line) + "\n");
}

void ProgressBar::show(const Progress& progress) {
  std::string text =
      number_text(std::floor(100 * progress.done)) + "%  loss " + rounded_text(progress.loss, 3);
  if (progress.seconds_left > 0) text += "  " + duration_text(progress.seconds_left) + " left";
  if (on_terminal_) {
    std::string bar(std::lround(kWidth * progress.done), '#');
    bar.resize(kWidth, '.');
    print_progress(kClearLine + ("[" + bar + "] " + text));
    drawn_ = true;
  } else if (const auto now = std::chrono::steady_clock::now();
             now - last_line_ > kBetweenLogLines) {
    last_line_ = now;
    print_note(text);
  }
}

}  // namespace moonlet::cli
