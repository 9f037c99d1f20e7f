// Any bytes give a sound table or an Error. The last byte picks the options.

#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include "moonlet/base/error.hpp"
#include "moonlet/io/text.hpp"
#include "moonlet/table/csv/csv_writer.hpp"
#include "moonlet/table/csv/grid.hpp"
#include "moonlet/table/csv/reader.hpp"
#include "moonlet/table/csv/records.hpp"
#include "moonlet/table/screening.hpp"
#include "tests/table/scratch_file.hpp"

namespace {

using namespace moonlet;

void require(bool condition) {
  if (!condition) std::abort();
}

/// Threads get slabs from the quick scan, so it must end records where the splitter does.
void check_record_ends(const std::string& text) {
  std::size_t start = 0;
  for (RecordSplitter splitter(text, ','); splitter.next(); start = splitter.offset()) {
    require(whole_records(text, ',', start) == splitter.offset());
  }
}

/// Rows that are split in bulk must have the fields that the splitter gives them.
void check_grid(const std::string& text) {
  RecordSplitter splitter(text, ',');
  if (!splitter.next()) return;
  Layout layout;
  layout.separator = ',';
  layout.names.assign(splitter.fields().begin(), splitter.fields().end());
  layout.fewest_fields = layout.most_fields = layout.names.size();
  Grid grid;
  const std::size_t start = splitter.offset();
  const std::size_t rows = grid.split(std::string_view(text).substr(start), layout, 20);
  for (std::size_t row = 0; row < rows; ++row) {
    require(splitter.next() && !splitter.is_blank() && splitter.fields().size() == grid.width());
    require(splitter.offset() == start + grid.bytes(row + 1));
    for (std::size_t i = 0; i < grid.width(); ++i) {
      require(Grid::Column::unwrap(grid.column(i).raw(row)) == splitter.fields()[i]);
    }
  }
}

ReadOptions options_from(std::uint8_t bits) {
  ReadOptions options;
  options.skip_bad_rows = (bits & 1) != 0;
  if ((bits & 16) != 0) options.header = (bits >> 1) & 3;
  if ((bits & 32) != 0) options.decimal = ',';
  if ((bits & 64) != 0) options.missing = {"-", "0"};
  if ((bits & 0x88) == 0x88) options.encoding = "UTF-16LE";
  if ((bits & 0x88) == 0x80) options.types = {{"a", ColumnType::DATE, "%y%m%d %T"}};
  return options;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0) return 0;
  const std::string text(data, data + size - 1);
  const ReadOptions options = options_from(data[size - 1]);
  check_record_ends(text + "\n");
  check_grid(text + "\n");
  const test::ScratchFile file(text);
  Table table;
  try {
    table = read_table({file.path()}, options).table;
    CsvReader reader({file.path()}, options,
                     ColumnRequest{{table.columns.begin(), table.columns.end()}, {}});
    for (Table chunk; reader.next(chunk);) require(chunk.columns.size() == table.columns.size());
  } catch (const Error& error) {
    require(printable(error.what()) == error.what());
  }
  table.validate();
  require(find_useless_columns(table).size() <= table.columns.size());
  require(is_utf8(to_csv(table)));
  return 0;
}
