#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "moonlet/io/byte_source.hpp"
#include "moonlet/io/temporary_file.hpp"
#include "moonlet/table/csv/layout.hpp"

namespace moonlet {

/// One file's rows, as slabs of text that hold whole records and so can be parsed side by side.
class CsvFile {
 public:
  /// What to keep in memory for a second pass.
  enum class Hold : std::uint8_t { NOTHING, PIPES, PIPES_AND_DECODED };

  /// Opens the file and finds its layout. What it holds beyond `most_held` bytes goes to disk.
  CsvFile(std::string path, const ReadOptions& options, const NameIndex& expected, Hold hold,
          std::size_t most_held = SIZE_MAX);

  const std::string& name() const { return name_; }
  const Layout& layout() const { return layout_; }
  bool can_rewind() const { return is_regular_ || is_held_; }

  /// The first rows, which have been read already. Ask before `next`.
  std::string_view sample() const { return arrived_records(pending()); }
  /// Up to `count` slabs, or none at the end. They last until the next call.
  std::vector<std::string_view> next(std::size_t count);
  /// Whether `next` is known to have nothing more.
  bool at_end() const;
  /// Whether the whole file is known to fit one slab.
  bool is_short() const { return is_short_; }
  /// Goes back to the first row. A file that is held must have been read to its end.
  void rewind();

 private:
  std::string_view pending() const { return {buffer_.get() + begin_, end_ - begin_}; }
  void fill(std::size_t wanted);
  void read_head(const ReadOptions& options, const NameIndex& expected);
  void reopen();
  std::string_view arrived_records(std::string_view text) const;
  std::vector<std::string_view> cut_slabs(std::size_t count);
  void keep(std::string_view slab);
  std::vector<std::string_view> replay(std::size_t count);

  std::string path_;
  std::string name_;
  std::string encoding_;
  Layout layout_;
  std::unique_ptr<ByteSource> source_;
  bool is_regular_ = false;
  bool is_held_ = false;
  bool is_short_ = false;
  bool is_replaying_ = false;
  bool is_exhausted_ = false;
  bool after_carriage_return_ = false;
  std::deque<std::string> held_;
  std::size_t replayed_ = 0;
  std::size_t room_to_hold_;
  TemporaryFile overflow_;  ///< The slabs that follow `held_`, each after its size.
  std::size_t overflow_replayed_ = 0;

  // Unlike a vector, it touches no page that is never filled.
  std::unique_ptr<char[]> buffer_;
  std::size_t capacity_ = 0;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
};

}  // namespace moonlet
