#include "moonlet/table/csv/csv_file.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "moonlet/base/error.hpp"
#include "moonlet/table/csv/records.hpp"

namespace moonlet {
namespace {

constexpr std::size_t kSlabBytes = 1 << 20;
constexpr std::size_t kHeadBytes = 1 << 16;
constexpr std::size_t kLargestHead = 32 << 20;
constexpr std::size_t kHeadLines = 20;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

void refuse_other_formats(std::string_view head, const std::string& name) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 3> kSignatures = {{
      {"PK\x03\x04", "an Excel workbook or a zip archive. Save the table as CSV, or unpack it."},
      {"\xD0\xCF\x11\xE0", "an Excel workbook. Save the table as CSV."},
      {"PAR1\x15", "a Parquet file. Save the table as CSV."},
  }};
  if (head.starts_with("\x93NUMPY")) {
    throw Error(name + ": this is a NumPy array, not a CSV file. Give it by its path, with " +
                option("labels") + " to train.");
  }
  for (const auto& [signature, message] : kSignatures) {
    if (head.starts_with(signature)) throw Error(name + ": this is " + std::string(message));
  }
  // Only the start is checked: a device's log may have noise further down.
  if (head.substr(0, std::max<std::size_t>(std::min(head.find('\n'), kHeadBytes), 16)).find('\0') !=
      std::string_view::npos) {
    throw Error(name + ": this is a binary file, not UTF-8 text. Save the table as CSV, or pass " +
                option("encoding") + " if it is text such as UTF-16LE.");
  }
}

std::size_t count_line_ends(std::string_view text) {
  return static_cast<std::size_t>(std::max(std::count(text.begin(), text.end(), '\n'),
                                           std::count(text.begin(), text.end(), '\r')));
}

/// Whether the last record, which is not whole yet, already breaks a limit, so that reading on
/// would waste memory.
bool breaks_limit(std::string_view partial, char separator) {
  // The quote closes an open cell, so that the splitter can measure it.
  const std::string closed = std::string(partial) + "\"\n";
  RecordSplitter splitter(closed, separator);
  while (splitter.next()) {
  }
  return splitter.fault() == RecordSplitter::Fault::LONG_CELL ||
         splitter.fault() == RecordSplitter::Fault::MANY_FIELDS;
}

}  // namespace

CsvFile::CsvFile(std::string path, const ReadOptions& options, const NameIndex& expected, Hold hold,
                 std::size_t most_held)
    : path_(std::move(path)),
      name_(source_name(path_)),
      encoding_(options.encoding),
      source_(ByteSource::open(path_, encoding_)),
      is_regular_(source_->facts().is_regular),
      is_held_((hold != Hold::NOTHING && !is_regular_) ||
               (hold == Hold::PIPES_AND_DECODED && source_->facts().is_decoded)),
      room_to_hold_(most_held) {
  read_head(options, expected);
  is_short_ = is_exhausted_ && end_ <= kSlabBytes;
  if (is_short_ && hold != Hold::PIPES) is_held_ = true;  // Cheaper than opening it again.
}

/// Reads until `wanted` bytes are pending or the input ends, which it does with a line end.
/// It returns sooner, with something new, if a pipe that nobody reads twice has run dry.
void CsvFile::fill(std::size_t wanted) {
  if (is_exhausted_ || pending().size() >= wanted) return;
  constexpr std::size_t kSlack = 16;
  const std::string_view kept = pending();
  if (wanted + kSlack > capacity_) {
    capacity_ = wanted + kSlack;
    auto larger = std::make_unique_for_overwrite<char[]>(capacity_);
    std::copy(kept.begin(), kept.end(), larger.get());
    buffer_ = std::move(larger);
  } else if (begin_ > 0) {
    std::copy(kept.begin(), kept.end(), buffer_.get());
  }
  begin_ = 0;
  end_ = kept.size();
  do {
    const std::size_t count = source_->read(buffer_.get() + end_, wanted + kSlack / 2 - end_);
    end_ += count;
    is_exhausted_ = count == 0;
  } while (!is_exhausted_ && end_ < wanted && (can_rewind() || source_->ready()));
  if (is_exhausted_ && end_ > 0 && buffer_[end_ - 1] != '\n') buffer_[end_++] = '\n';
}

void CsvFile::read_head(const ReadOptions& options, const NameIndex& expected) {
  for (std::size_t wanted = kHeadBytes;;) {
    fill(wanted);
    std::string_view text = pending();
    refuse_other_formats(text, name_);
    const std::size_t mark = text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
    text.remove_prefix(mark);
    const bool is_full = end_ >= wanted;
    const bool is_final = is_exhausted_ || end_ >= kLargestHead ||
                          count_line_ends(text) >= kHeadLines + options.header.value_or(0);
    if (is_full) wanted *= 2;
    if (is_full && !is_final) continue;

    const std::size_t whole_lines = text.find_last_of("\r\n") + 1;
    if (whole_lines == 0 && end_ >= kLargestHead) {
      throw Error(name_ + ":1: this line is longer than the limit of 32 MB. Is the file a table?");
    }
    auto layout = find_layout({name_, text.substr(0, whole_lines), is_final}, options, expected);
    if (!layout) continue;
    layout_ = std::move(*layout);
    layout_.data_offset += mark;
    begin_ = layout_.data_offset;
    after_carriage_return_ = begin_ > 0 && buffer_[begin_ - 1] == '\r';
    return;
  }
}

void CsvFile::reopen() {
  source_ = ByteSource::open(path_, encoding_);
  fill(layout_.data_offset + kHeadBytes);
  begin_ = std::min(layout_.data_offset, end_);
  after_carriage_return_ = begin_ > 0 && buffer_[begin_ - 1] == '\r';
}

std::string_view CsvFile::arrived_records(std::string_view text) const {
  std::size_t size = 0;
  while (const std::size_t more = whole_records(text.substr(size), layout_.separator, 0))
    size += more;
  return text.substr(0, size);
}

std::vector<std::string_view> CsvFile::cut_slabs(std::size_t count) {
  // The last cut may have fallen between the two bytes of a line end.
  if (!pending().empty() && std::exchange(after_carriage_return_, false) &&
      pending().front() == '\n') {
    ++begin_;
  }
  std::vector<std::string_view> slabs;
  while (slabs.size() < count && !pending().empty()) {
    const std::string_view text = pending();
    std::size_t size = whole_records(text, layout_.separator, kSlabBytes);
    if (size == 0 && is_exhausted_) size = text.size();
    if (size == 0 && slabs.empty() && !can_rewind()) size = arrived_records(text).size();
    if (size == 0) break;
    slabs.push_back(text.substr(0, size));
    begin_ += size;
    after_carriage_return_ = text[size - 1] == '\r';
  }
  return slabs;
}

void CsvFile::keep(std::string_view slab) {
  const std::size_t size = slab.size();
  if (size <= room_to_hold_ && overflow_.size() == 0) {
    room_to_hold_ -= size;
    held_.emplace_back(slab);
    return;
  }
  overflow_.append({reinterpret_cast<const char*>(&size), sizeof size});
  overflow_.append(slab);
}

std::vector<std::string_view> CsvFile::replay(std::size_t count) {
  for (; replayed_ > 0; --replayed_) held_.pop_front();
  while (held_.size() < count && overflow_replayed_ < overflow_.size()) {
    std::size_t size = 0;
    overflow_.read(overflow_replayed_, {reinterpret_cast<char*>(&size), sizeof size});
    overflow_.read(overflow_replayed_ + sizeof size, held_.emplace_back(size, '\0'));
    overflow_replayed_ += sizeof size + size;
  }
  std::vector<std::string_view> slabs;
  for (; replayed_ < std::min(count, held_.size()); ++replayed_) slabs.push_back(held_[replayed_]);
  return slabs;
}

std::vector<std::string_view> CsvFile::next(std::size_t count) {
  if (is_replaying_) return replay(count);
  std::vector<std::string_view> slabs;
  if (!source_ && !is_exhausted_) reopen();
  if (!can_rewind()) slabs = cut_slabs(count);  // Answer what has arrived before waiting for more.
  for (std::size_t wanted = count * kSlabBytes + kHeadBytes; slabs.empty() && !at_end();) {
    fill(wanted);
    slabs = cut_slabs(count);
    if (!slabs.empty() || pending().size() < wanted) continue;
    wanted *= 2;
    if (breaks_limit(pending(), layout_.separator)) {
      // Stop here. Whoever splits the rest meets the fault, and knows its line.
      buffer_[end_++] = '\n';
      is_exhausted_ = true;
    }
  }
  if (is_held_) {
    for (const std::string_view slab : slabs) keep(slab);
  }
  return slabs;
}

bool CsvFile::at_end() const {
  if (!is_replaying_) return is_exhausted_ && pending().empty();
  return replayed_ == held_.size() && overflow_replayed_ == overflow_.size();
}

void CsvFile::rewind() {
  // Thousands of files may wait for their second pass, so let go of everything.
  source_.reset();
  buffer_.reset();
  capacity_ = begin_ = end_ = 0;
  is_exhausted_ = false;
  is_replaying_ = is_held_;
}

}  // namespace moonlet
