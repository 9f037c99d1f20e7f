#pragma once

// Results go to standard output or a file; progress and notes go to standard error. Of several
// ranks, all but the first are silent and write nothing.

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "moonlet/io/atomic_file.hpp"
#include "moonlet/io/text.hpp"

namespace moonlet::cli {

/// Throws if standard output cannot take it.
void print_result(std::string_view text);
/// Text of our own, as it is.
void print_progress(std::string_view text);
/// One line, which may hold users' text.
void print_note(const Message& line);
void print_notes(const Notes& lines);

/// What a command writes, and so the only kind of file that it may replace.
struct FileKind {
  std::string name;  ///< As in "it is not ...".
  std::function<bool(std::string_view head)> matches;

  static FileKind model();
  static FileKind starting_with(std::string name, std::string start);
};

/// A file that a command writes, or standard output for "" and "-". Make it before the work: it
/// throws if the path cannot be written or is one of `inputs`, or if a file of another `kind` is
/// there. A signal leaves nothing behind.
class OutputFile {
 public:
  OutputFile(const std::string& path, const FileKind& kind, const std::vector<std::string>& inputs);
  ~OutputFile();

  bool is_terminal() const;
  void write(std::string_view bytes);
  void commit();

 private:
  void open();

  std::string path_;  ///< Empty for standard output.
  std::optional<AtomicFile> file_;
};

}  // namespace moonlet::cli
