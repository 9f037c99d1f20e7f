#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <cmath>
#include <string>
#include <vector>

#include "moonlet/io/text.hpp"
#include "tests/table/reading.hpp"

namespace moonlet::test {
namespace {

TEST(Writing, NumbersAreShortAndTextStaysText) {
  CsvWriter writer;
  writer.number(0.1F);
  writer.number(100000.0);
  writer.number(std::nan(""));
  for (const char* text : {"a\"b", "=1+1", "@x", "-2+3", "-1 year", "-", "%n"}) writer.text(text);
  writer.end_row();
  EXPECT_EQ(writer.take(), "0.1,100000,,\"a\"\"b\",'=1+1,'@x,'-2+3,-1 year,-,%n\n");
}

TEST(Writing, TerminalsGetNoControlCharacters) {
  EXPECT_EQ(printable("é\x1B[2J\n\xFF\xE2\x80\xAE\xC2\x9B"), R"(é\x1b[2J\n\xff\u202e\u009b)");
  EXPECT_EQ(display_width("日本e\u0301"), 5);
  EXPECT_FAILS(read("a,b\n1,1\n2,1\n\x1B[0m,1\n"), R"("\x1b[0m")");
}

TEST(Tables, BuiltInMemoryAreChecked) {
  Table table;
  table.columns = {Column::of_numbers("x", {1, INFINITY}),
                   Column::of_categories("y", {kGap, 0}, {"a"})};
  EXPECT_FAILS(table.validate(), "row 2", "\"x\"", "infinity");
  table.columns[0].values[1] = 2;
  table.validate();
  EXPECT_EQ(table.drop_rows_with_gaps(std::vector<std::size_t>{1}), 1);
  EXPECT_EQ(table.where(0), "row 2");
  table.columns[1].codes[0] = 1;
  EXPECT_FAILS(table.validate(), "\"y\"", "code 1");
}

/// Awkward text that is neither a number nor a gap, and has no space around it.
std::string any_text() {
  static const std::vector<std::string> kPieces = {
      ",", ";", "\t", "\"", "\n", "\r", " ", "'", "=1", "-", "é", "|", "1", "\\", "</script>"};
  std::string text = *rc::gen::element<std::string>("x", "=", "'", "\"", "'=", "+");
  for (int n = *rc::gen::inRange(0, 5); n > 0; --n) text += *rc::gen::elementOf(kPieces);
  return text + "z";
}

Column any_column(const std::string& name, std::size_t rows, bool may_have_gaps) {
  Column column;
  column.name = name;
  column.type = *rc::gen::element(ColumnType::NUMBER, ColumnType::DATE, ColumnType::CATEGORY);
  for (std::size_t row = 0; row < rows; ++row) {
    const bool is_gap = may_have_gaps && row > 0 && *rc::gen::inRange(0, 5) == 0;
    if (column.type == ColumnType::CATEGORY) {
      column.categories.push_back(any_text());
      column.codes.push_back(is_gap ? kGap : static_cast<std::int32_t>(row));
      continue;
    }
    const auto whole = static_cast<double>(*rc::gen::inRange(-4'000'000'000LL, 4'000'000'000LL));
    const double value = column.type == ColumnType::DATE
                             ? whole / 4
                             : std::ldexp(whole / 3, *rc::gen::inRange(-900, 900));
    column.values.push_back(is_gap ? std::nan("") : value);
  }
  return column;
}

TEST(Writing, AnyTableSurvivesWritingAndReading) {
  EXPECT_TRUE(rc::check([] {
    const auto rows = *rc::gen::inRange<std::size_t>(1, 12);
    Table table;
    for (int i = *rc::gen::inRange(1, 6); i >= 0; --i) {
      table.columns.push_back(any_column(any_text() + std::to_string(i), rows, i > 0));
    }
    const Table back = read(to_csv(table), with(&ReadOptions::header, std::size_t{1})).table;
    RC_ASSERT(back.names() == table.names());
    RC_ASSERT(back.rows() == rows);
    for (std::size_t i = 0; i < table.columns.size(); ++i) {
      const Column& before = table.columns[i];
      const Column& after = back.columns[i];
      RC_ASSERT(after.type == before.type);
      for (std::size_t row = 0; row < rows; ++row) {
        RC_ASSERT(after.is_gap(row) == before.is_gap(row));
        if (before.is_gap(row)) continue;
        if (before.type == ColumnType::CATEGORY) {
          RC_ASSERT(after.categories[static_cast<std::size_t>(after.codes[row])] ==
                    before.categories[row]);
        } else {
          RC_ASSERT(after.values[row] == before.values[row]);
        }
      }
    }
  }));
}

}  // namespace
}  // namespace moonlet::test
