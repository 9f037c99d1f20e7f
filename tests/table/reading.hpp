#pragma once

#include <zlib.h>

#include <string>
#include <string_view>

#include "moonlet/table/csv/csv_writer.hpp"
#include "moonlet/table/csv/reader.hpp"
#include "tests/support/failure.hpp"
#include "tests/table/scratch_file.hpp"

namespace moonlet::test {

struct Reading : ReadReport {
  Table table;
};

inline Reading read(std::string_view text, const ReadOptions& options = {},
                    const ColumnRoles& roles = {}) {
  Reading result;
  result.table = read_table({ScratchFile(text).path()}, options, roles, &result).table;
  return result;
}

/// A table as its types ("n", "d" or "c" each), a colon and its CSV.
inline std::string show(const Table& table) {
  std::string types;
  for (const Column& column : table.columns) types += type_name(column.type).front();
  return types + ":" + to_csv(table);
}

inline std::string shown(std::string_view text, const ReadOptions& options = {},
                         const ColumnRoles& roles = {}) {
  return show(read(text, options, roles).table);
}

template <class Field, class Value>
ReadOptions with(Field ReadOptions::*field, const Value& value) {
  ReadOptions options;
  options.*field = value;
  return options;
}

inline std::string gzipped(std::string_view bytes) {
  const ScratchFile file("", "packed.gz");
  gzFile out = gzopen(file.path().c_str(), "wb1");
  gzwrite(out, bytes.data(), static_cast<unsigned>(bytes.size()));
  gzclose(out);
  std::string packed(std::filesystem::file_size(file.path()), '\0');
  std::ifstream(file.path(), std::ios::binary).read(packed.data(), std::ssize(packed));
  return packed;
}

}  // namespace moonlet::test
