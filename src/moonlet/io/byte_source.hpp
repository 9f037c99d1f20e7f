#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

namespace moonlet {

/// A stream of bytes: a file or a pipe, unpacked if it is gzip.
class ByteSource {
 public:
  struct Facts {
    bool is_regular = false;     ///< It can be opened again, and never keeps a reader waiting.
    bool is_decoded = false;     ///< Reading it again costs more than a copy.
    std::size_t most_bytes = 0;  ///< An upper bound on its length, before any change of encoding.
  };

  /// Opens `path`, or standard input for "-". Text in an `encoding`, or in UTF-16 with its
  /// byte order mark, comes out as UTF-8.
  static std::unique_ptr<ByteSource> open(const std::string& path,
                                          const std::string& encoding = {});

  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;
  virtual ~ByteSource() = default;

  /// Waits for at least one byte, and returns 0 only at the end. Give it room for 8 or more.
  virtual std::size_t read(char* out, std::size_t capacity) = 0;
  /// Whether more has arrived, so that `read` would not wait.
  virtual bool ready() const = 0;

  /// Reads `count` bytes, or fewer at the end.
  std::size_t read_fully(char* out, std::size_t count);
  const Facts& facts() const { return facts_; }

 protected:
  ByteSource() = default;
  void set_facts(const Facts& facts) { facts_ = facts; }

 private:
  Facts facts_;
};

/// The size of a file that can be read twice, or nothing for a pipe or a device.
std::optional<std::size_t> regular_file_size(const std::string& path);

/// How messages name `path`.
std::string source_name(const std::string& path);

}  // namespace moonlet
