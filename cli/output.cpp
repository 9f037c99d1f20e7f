#include "cli/output.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <system_error>

#include "cli/launch.hpp"
#include "moonlet/base/error.hpp"
#include "moonlet/io/safetensors.hpp"
#include "moonlet/io/text.hpp"

namespace moonlet::cli {
namespace {

constexpr int kEndingSignals[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};

std::array<char, PATH_MAX> unfinished_file{};

void remove_unfinished_file_and_end(int signal) {
  unlink(unfinished_file.data());
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

bool is_same_file(const std::string& output, const std::string& input) {
  struct stat written {};
  struct stat read {};
  return stat(output.c_str(), &written) == 0 && S_ISREG(written.st_mode) &&
         (input == "-" ? fstat(STDIN_FILENO, &read) : stat(input.c_str(), &read)) == 0 &&
         written.st_dev == read.st_dev && written.st_ino == read.st_ino;
}

void check_replaceable(const std::string& path, const FileKind& kind) {
  std::string head(1 << 16, '\0');
  std::ifstream file(path, std::ios::binary);
  head.resize(file.read(head.data(), std::ssize(head)).gcount());
  if (head.empty() || kind.matches(head)) return;
  throw Error(printable(path) + " is not " + kind.name +
              ", so it will not be overwritten. Name another file with -o, or delete it first.");
}

}  // namespace

FileKind FileKind::model() {
  return {"a moonlet model", [](std::string_view head) {
            return starts_like_safetensors(head) && head.find(R"("format":"moonlet")") != head.npos;
          }};
}

FileKind FileKind::starting_with(std::string name, std::string start) {
  return {std::move(name),
          [start = std::move(start)](std::string_view head) { return head.starts_with(start); }};
}

void print_result(std::string_view text) {
  if (!is_first_rank()) return;
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw Error("standard output cannot be written: " + std::generic_category().message(errno));
  }
}

void print_progress(std::string_view text) {
  if (is_first_rank()) std::fwrite(text.data(), 1, text.size(), stderr);
}

void print_note(const Message& line) { print_progress(for_command(line) + "\n"); }

void print_notes(const Notes& lines) {
  for (const Message& line : lines) print_note(line);
}

OutputFile::OutputFile(const std::string& path, const FileKind& kind,
                       const std::vector<std::string>& inputs) {
  if (!is_first_rank()) return;
  const bool is_standard = path.empty() || path == "-";
  for (const std::string& input : inputs) {
    if (!is_same_file(is_standard ? "/dev/stdout" : path, input)) continue;
    throw Error(printable(input == "-" ? path : input) +
                " is an input, so it will not be overwritten. Name another file with -o.");
  }
  if (is_standard) return;
  path_ = path;
  open();
  // That was the check. With no file open during long work, even `kill -9` leaves nothing behind.
  if (file_->temporary_path().empty()) return;
  file_.reset();
  check_replaceable(path, kind);
}

void OutputFile::open() {
  file_.emplace(path_);
  unfinished_file.fill(0);
  file_->temporary_path().copy(unfinished_file.data(), unfinished_file.size() - 1);
  for (const int signal : kEndingSignals) {
    // Under nohup, a signal that was ignored stays so.
    if (std::signal(signal, remove_unfinished_file_and_end) == SIG_IGN) {
      std::signal(signal, SIG_IGN);
    }
  }
  // A file-size limit then fails the write, which we report, and does not end the process.
  std::signal(SIGXFSZ, SIG_IGN);
}

OutputFile::~OutputFile() {
  file_.reset();
  unfinished_file.fill(0);
}

bool OutputFile::is_terminal() const { return path_.empty() && isatty(STDOUT_FILENO) != 0; }

void OutputFile::write(std::string_view bytes) {
  if (path_.empty()) return print_result(bytes);
  if (!file_) open();
  file_->write(bytes);
}

void OutputFile::commit() {
  write("");
  if (file_) file_->commit();
}

}  // namespace moonlet::cli
