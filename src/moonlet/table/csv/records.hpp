#pragma once

// CSV syntax. A quote opens a field only at its start; lines end with LF, CR LF or CR.

#include <cstddef>
#include <cstdint>
#include <forward_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace moonlet {

/// Splits text, which must end with a line end, into records of trimmed and unquoted fields.
class RecordSplitter {
 public:
  /// A fault after which no later record can be trusted.
  enum class Fault : std::uint8_t { NONE, OPEN_QUOTE, LONG_CELL, MANY_FIELDS };

  RecordSplitter(std::string_view text, char separator);

  /// Moves to the next record. Returns false at the end, or at a fault.
  bool next();
  /// Moves past records of one line each, which the caller has split. `line` is then the first's.
  void skip(std::size_t bytes, std::size_t lines);

  /// The text of the fields lasts as long as the splitter and its input.
  std::span<const std::string_view> fields() const { return {fields_.data() + kMargin, count_}; }
  /// Whether every field is empty. A lone `""` is not: it is a gap in a table of one column.
  bool is_blank() const;
  /// The lines before this record; at the end, all of the lines.
  std::size_t line() const { return line_; }
  /// Where the next record starts.
  std::size_t offset() const { return static_cast<std::size_t>(next_ - text_.data()); }

  Fault fault() const { return fault_; }
  /// The fault and its remedy, to follow "file:line: ".
  std::string describe_fault() const;

 private:
  /// Unused fields at each end, so that no other thread's data shares a cache line with the rest.
  static constexpr std::size_t kMargin = 8;

  /// The delimiters not yet taken in a block of 64 bytes. Finding them a block at a time means
  /// that no field has to wait for the one before it.
  struct Cursor {
    const char* block;
    std::uint64_t marks;
  };

  const char* take_delimiter(Cursor& cursor) const;
  const char* find_delimiter(const char* from);
  const char* read_padded_or_quoted(const char* start, std::string_view& field);

  std::string_view text_;
  char separator_;
  const char* next_;
  Cursor cursor_;
  std::size_t line_ = 0;
  std::size_t next_line_ = 0;
  std::vector<std::string_view> fields_{4 * kMargin};
  std::size_t count_ = 0;
  bool saw_quotes_ = false;
  std::forward_list<std::string> unescaped_;
  Fault fault_ = Fault::NONE;
};

/// The length of the fewest whole records that reach past `least` bytes, or 0 if `text` ends first.
/// It agrees with `RecordSplitter`, and is much faster.
std::size_t whole_records(std::string_view text, char separator, std::size_t least);

/// The length of `text`, which is whole records, without the blank ones at its end.
std::size_t without_blank_end(std::string_view text, char separator);

}  // namespace moonlet
