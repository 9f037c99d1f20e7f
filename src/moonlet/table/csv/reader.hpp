#pragma once

// Reads CSV and TSV files, plain or gzipped. The first pass decides the types, and the second
// parses.

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "moonlet/table/table_source.hpp"

namespace moonlet {

/// Reads files with the same columns into one table. All of their cells decide the types.
Examples read_table(const std::vector<std::string>& paths, const ReadOptions& options = {},
                    const ColumnRoles& roles = {}, ReadReport* report = nullptr);

/// Reads files a chunk at a time, in constant memory.
class CsvReader {
 public:
  /// For prediction.
  CsvReader(std::vector<std::string> paths, ReadOptions options, ColumnRequest request,
            const Streaming& streaming = {});

  /// For training on more than fits in memory: the chunks of what `read_table` would give.
  /// Unless it may guess, it goes through the files once here, to decide the types.
  CsvReader(std::vector<std::string> paths, ReadOptions options, const ColumnRoles& roles,
            const Streaming& streaming = {});

  CsvReader(CsvReader&&) noexcept;
  CsvReader& operator=(CsvReader&&) noexcept;
  ~CsvReader();

  /// Replaces `chunk` with the next rows, at least one, or returns false at the end. From a pipe it
  /// returns the rows that have arrived. Each chunk has its own `categories`.
  bool next(Table& chunk);

  /// Which file the latest chunk came from, counting those that this reader reads.
  std::size_t file() const;
  /// Complete once `next` has returned false.
  ReadReport report() const;

 private:
  friend Examples read_table(const std::vector<std::string>&, const ReadOptions&,
                             const ColumnRoles&, ReadReport*);
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace moonlet
