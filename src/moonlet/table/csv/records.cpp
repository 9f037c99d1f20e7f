#include "moonlet/table/csv/records.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "moonlet/io/cell_text.hpp"
#include "moonlet/kernels/delimiters.hpp"
#include "moonlet/table/table.hpp"

namespace moonlet {
namespace {

constexpr std::size_t kNone = std::string_view::npos;

bool is_line_end(char c) { return c == '\n' || c == '\r'; }
bool is_padding(char c, char separator) { return is_blank(c) && c != separator; }

/// The quote that closes the one at `opening`, past any doubled ones.
std::size_t closing_quote(std::string_view text, std::size_t opening) {
  std::size_t at = text.find('"', opening + 1);
  while (at != kNone && at + 1 < text.size() && text[at + 1] == '"') at = text.find('"', at + 2);
  return at;
}

/// Steps over the quote at `at`, and over its field if it opens one.
std::size_t skip_quote(std::string_view text, char separator, std::size_t at) {
  std::size_t start = at;
  while (start > 0 && is_padding(text[start - 1], separator)) --start;
  if (start > 0 && text[start - 1] != separator && !is_line_end(text[start - 1])) return at + 1;
  const std::size_t closing = closing_quote(text, at);
  return closing == kNone ? text.size() : closing + 1;
}

std::size_t count_lines(std::string_view text) {
  if (text.find('\n') == kNone && text.find('\r') == kNone) return 0;
  std::size_t lines = 0;
  char previous = 0;
  for (const char c : text) {
    lines += c == '\r' || (c == '\n' && previous != '\r') ? 1 : 0;
    previous = c;
  }
  return lines;
}

constexpr std::size_t kBlockBytes = 64;

/// One bit for each separator or line end among the first 64 bytes of `text`.
std::uint64_t mark_delimiters(std::string_view text, char separator) {
  std::array<char, kBlockBytes> tail;
  const char* bytes = text.data();
  if (text.size() < kBlockBytes) {
    std::fill(std::copy(text.begin(), text.end(), tail.begin()), tail.end(), '\n');
    bytes = tail.data();
  }
  // The compiler turns this loop into a few vector comparisons.
  std::array<std::uint8_t, kBlockBytes> flags;
  for (std::size_t i = 0; i < kBlockBytes; ++i) {
    flags[i] = static_cast<std::uint8_t>(static_cast<int>(bytes[i] == separator) |
                                         static_cast<int>(bytes[i] == '\n') |
                                         static_cast<int>(bytes[i] == '\r'));
  }
  // Multiplying by this gathers the low bits of a word's bytes in its top byte, in memory order.
  constexpr std::uint64_t kGather =
      std::endian::native == std::endian::little ? 0x0102040810204080 : 0x8040201008040201;
  std::uint64_t marks = 0;
  for (std::size_t i = 0; i < kBlockBytes; i += 8) {
    std::uint64_t word = 0;
    std::memcpy(&word, &flags[i], sizeof word);
    marks |= (word * kGather >> 56) << i;
  }
  return marks;
}

}  // namespace

RecordSplitter::RecordSplitter(std::string_view text, char separator)
    : text_(text),
      separator_(separator),
      next_(text.data()),
      cursor_{text.data(), mark_delimiters(text, separator)} {}

inline const char* RecordSplitter::take_delimiter(Cursor& cursor) const {
  while (cursor.marks == 0) {
    cursor.block += kBlockBytes;
    cursor.marks = mark_delimiters({cursor.block, text_.data() + text_.size()}, separator_);
  }
  const char* found = cursor.block + std::countr_zero(cursor.marks);
  cursor.marks &= cursor.marks - 1;
  return found;
}

inline const char* RecordSplitter::find_delimiter(const char* from) {
  while (from - cursor_.block >= static_cast<std::ptrdiff_t>(kBlockBytes)) {
    cursor_.block += kBlockBytes;
    cursor_.marks = mark_delimiters({cursor_.block, text_.data() + text_.size()}, separator_);
  }
  if (from > cursor_.block) cursor_.marks &= ~std::uint64_t{0} << (from - cursor_.block);
  return take_delimiter(cursor_);
}

const char* RecordSplitter::read_padded_or_quoted(const char* start, std::string_view& field) {
  while (is_padding(*start, separator_)) ++start;
  if (*start != '"') {
    const char* stop = find_delimiter(start);
    field = trim({start, stop});
    return stop;
  }
  saw_quotes_ = true;
  const std::size_t closing = closing_quote(text_, static_cast<std::size_t>(start - text_.data()));
  if (closing == kNone) {
    fault_ = Fault::OPEN_QUOTE;
    return nullptr;
  }
  const char* after = text_.data() + closing + 1;
  const std::string_view inner(start + 1, after - 1);
  const std::size_t lines = count_lines(inner);
  next_line_ += lines;
  const char* stop = find_delimiter(after);
  if (!trim({after, stop}).empty()) {
    // Such as `"Big" Jim`. Across lines, it is a stray quote that has swallowed rows.
    field = trim({start, stop});
    if (lines > 0) fault_ = Fault::OPEN_QUOTE;
    return lines > 0 ? nullptr : stop;
  }
  field = trim(inner);
  if (field.find('"') != kNone) {
    std::string& plain = unescaped_.emplace_front();
    plain.reserve(field.size());
    for (std::size_t i = 0; i < field.size(); i += field[i] == '"' ? 2 : 1) plain += field[i];
    field = plain;
  }
  return stop;
}

bool RecordSplitter::next() {
  line_ = next_line_;
  const char* const end = text_.data() + text_.size();
  if (next_ == end) return false;
  saw_quotes_ = false;
  const char* at = next_;
  std::size_t count = 0;
  // Local copies stay in registers.
  Cursor cursor = cursor_;
  const char separator = separator_;
  std::string_view* fields = fields_.data() + kMargin;
  std::size_t room = fields_.size() - 2 * kMargin;
  do {
    if (count == room) {
      if (count > kMaxColumns) break;
      room = std::min(2 * count + 16, kMaxColumns + 1);
      fields_.resize(room + 2 * kMargin);
      fields = fields_.data() + kMargin;
    }
    std::string_view& field = fields[count++];
    const char* start = at;
    if (may_be_space(*start) || *start == '"') {
      cursor_ = cursor;
      at = read_padded_or_quoted(start, field);
      cursor = cursor_;
      if (at == nullptr) return false;
    } else {
      at = take_delimiter(cursor);
      field = {start, at};
      if (at != start && may_be_space(at[-1])) field = trim(field);
    }
    if (static_cast<std::size_t>(at - start) > kMaxCellBytes && field.size() > kMaxCellBytes) {
      fault_ = Fault::LONG_CELL;
      count_ = count;
      return false;
    }
  } while (*at++ == separator);
  cursor_ = cursor;
  count_ = count;
  if (count > kMaxColumns) {
    fault_ = Fault::MANY_FIELDS;
    return false;
  }
  next_ = at[-1] == '\r' && at != end && *at == '\n' ? take_delimiter(cursor_) + 1 : at;
  ++next_line_;
  return true;
}

void RecordSplitter::skip(std::size_t bytes, std::size_t lines) {
  next_ += bytes;
  cursor_ = {next_, mark_delimiters(text_.substr(offset()), separator_)};
  line_ = next_line_;
  next_line_ += lines;
}

bool RecordSplitter::is_blank() const {
  const auto all = fields();
  return std::all_of(all.begin(), all.end(), [](const auto& field) { return field.empty(); }) &&
         !(count_ == 1 && saw_quotes_);
}

std::string RecordSplitter::describe_fault() const {
  if (fault_ == Fault::OPEN_QUOTE) {
    return "a quote opens in this row and does not close within the limit of 1 MB a cell, or "
           "closes inside a later row. Close or remove it.";
  }
  if (fault_ == Fault::LONG_CELL) {
    return "the cell in column " + std::to_string(count_) +
           " is longer than the limit of 1 MB. Shorten it.";
  }
  return "this row has more than the limit of 100,000 columns. Keep fewer.";
}

std::size_t whole_records(std::string_view text, char separator, std::size_t least) {
  if (least >= text.size()) return 0;
  const std::string_view head = text.substr(0, least);
  std::size_t at = least;
  if (head.find('"') != kNone) {
    // In plain text, every line feed ends a record.
    at = head.substr(0, kernels::find_delimiters(head, separator).plain_bytes).rfind('\n') + 1;
  }
  while (at < least) {
    const std::size_t quote = head.find('"', at);
    at = quote == kNone ? least : skip_quote(text, separator, quote);
  }
  while (at < text.size() && !is_line_end(text[at])) {
    at = text[at] == '"' ? skip_quote(text, separator, at) : at + 1;
  }
  if (at == text.size()) return 0;
  return at + (text.substr(at).starts_with("\r\n") ? 2 : 1);
}

std::size_t without_blank_end(std::string_view text, char separator) {
  while (!text.empty()) {
    const std::size_t end = text.size() - (text.ends_with("\r\n") ? 2 : 1);
    const std::size_t start = text.substr(0, end).find_last_of("\r\n") + 1;
    // The last line of a longer record closes a quote, so it never looks blank by itself.
    RecordSplitter line(text.substr(start), separator);
    if (!line.next() || !line.is_blank()) break;
    text = text.substr(0, start);
  }
  return text.size();
}

}  // namespace moonlet
