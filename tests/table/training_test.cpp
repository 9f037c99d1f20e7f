#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "moonlet/base/random.hpp"
#include "moonlet/io/text.hpp"
#include "moonlet/kernels/target.hpp"
#include "moonlet/table/screening.hpp"
#include "tests/table/reading.hpp"

namespace moonlet::test {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;
using Strings = std::vector<std::string>;

const ReadOptions kSkip = with(&ReadOptions::skip_bad_rows, true);
const ReadOptions kNoHeader = with(&ReadOptions::header, ReadOptions::kNoHeader);

ReadOptions typed(std::string_view argument) {
  return with(&ReadOptions::types, std::vector{parse_type_option(argument)});
}

/// What becomes of these cells in a column of a semicolon file.
std::string column(const Strings& cells, const ReadOptions& options = {}) {
  std::string text = "x;y\n";
  for (const std::string& cell : cells) text += cell + ";k\n";
  Table table = read(text, options).table;
  table.columns.pop_back();
  std::string result = show(table);
  std::replace(result.begin(), result.end(), '\n', '|');
  return result.erase(2, 2);
}

TEST(Saving, EveryFormGivesTheCleanTable) {
  const std::string clean = "a,b,c\n1.5,x,12\n1234.5,y z,7\n-3,x,12\n";
  const Strings forms = {
      clean,
      "a;b;c\n1,5;x;12\n1.234,5;y z;7\n-3;x;12\n",
      "a\tb\tc\n1.5\tx\t12\n1 234.5\ty z\t7\n-3\tx\t12",
      "sep=;\r\na;b;c\r\n1.5;x;12\r\n1234.5;y z;7\r\n-3;x;12\r\n",
      "\"a\",\"b\",\"c\"\n\"1.5\",\"x\",\"12\"\n\"1,234.5\",\"y z\",\"7\"\n\"-3\",\"x\",\"12\"\n",
      " a , b , c \n +1.5 , \"x\" , 12.0 \n 1.2345e3,y z,7\n\u22123,x,12\n",
      "\xEF\xBB\xBF" + clean,
      "a,b,c\r1.5,x,12\r\n1234.5,y z,7\n-3,x,12\r",
      "Sales, by shop\nExported: today\n\n" + clean,
      "Sales,,\nRows,3,\n,,\na,b,c\n1.5,x,12\n\n,,\n1234.5,y z,7\n-3,x,12\n,,\n\n",
      "a,b,c,\n1.5,x,12,\n1234.5,y z,7,\n-3,x,12,\n",
      "a,b,c\n1.5,x,12,\n1234.5,y z,7,\n-3,x,12,\n",
      "a,b,c,\n1.5,x,12\n1234.5,y z,7\n-3,x,12\n",
      "a,b,c\n$1.50,x,12%\n\"$1,234.50\",y z,7 %\n($3.00),x,12%\n",
      "a;b;c\n1,50 €;x;12\n1\u00A0234,50 €;y z;7\n-3,00 €;x;12\n",
      "a;b;c\nR$ 1,50;x;12\nR$ 1.234,50;y z;7\n-R$ 3,00;x;12\n",
      "a;b;c\nCHF 1.50;x;12 kr\nCHF 1'234.50;y z;7 kr\nCHF-3.00;x;12 kr\n",
      "a,b,c\n $ 1.50 ,x,12\n\" $ 1,234.50 \",y z,7\n $ (3.00),x,12\n",
      "a\u00A0,b,c\n1.5\u00A0, \u3000x,12\n1234.5,\"y z\u00A0 \",\u00A07\n-3,x,12\n\u00A0,,\n",
      gzipped(clean),
      gzipped(clean) + std::string(70'000, '\0'),
      gzipped(clean.substr(0, 9)) + gzipped(clean.substr(9)),
  };
  for (const std::string& form : forms) {
    EXPECT_NO_THROW(EXPECT_EQ(shown(form), "ncn:" + clean) << form) << form;
  }
}

TEST(Saving, QuotesHoldSeparatorsAndLineBreaks) {
  const Table table = read("a,b\n\"x,\"\"y\"\"\nz\",1\n5\" pipe,2\n").table;
  EXPECT_THAT(table.columns[0].categories, ElementsAre("x,\"y\"\nz", "5\" pipe"));
  EXPECT_THAT(table.where(1), testing::EndsWith("t.csv:4"));
  EXPECT_FAILS(read("a,b\nx,1\n\"y,2\nz,3\n"), "t.csv:3", "quote");
  EXPECT_FAILS(read("a,b\nx,1\n\"y,2\n\"z\",3\n", kSkip), "t.csv:3", "quote");
}

TEST(Saving, DetailsAboveTwoColumns) {
  const auto result = read("Exported,2024-01-31\nBy,Ann\n\nx,y\n1,2\n3,5\n4,4\n");
  EXPECT_EQ(show(result.table), "nn:x,y\n1,2\n3,5\n4,4\n");
  EXPECT_THAT(for_command(result.notes), ElementsAre(HasSubstr("skipped 2 lines above")));
}

TEST(Saving, OtherEncodingsMustBeNamed) {
  EXPECT_FAILS(read("a,b\n1,x\n2,caf\xE9\n", kSkip), "t.csv:3", "\"b\"", "--encoding");
  EXPECT_FAILS(read("a,\xE9\n1,x\n"), "t.csv:1", "--encoding");
  EXPECT_EQ(shown("a,b\n2,caf\xE9\n", with(&ReadOptions::encoding, "latin1")), "nc:a,b\n2,café\n");
  const std::string utf16 =
      "\xFF\xFEx\0\n\0"
      "7\0"s;
  EXPECT_EQ(shown(utf16), "n:x\n7\n");
  EXPECT_EQ(shown(gzipped(utf16)), "n:x\n7\n");
  EXPECT_EQ(shown("\xFE\xFF\0x\0\n\0"s + "7"), "n:x\n7\n");
  EXPECT_FAILS(read(utf16.substr(2)), "--encoding");
  EXPECT_EQ(shown(utf16, with(&ReadOptions::encoding, "UTF-16")), "n:x\n7\n");
  EXPECT_FAILS(read("a\n1\n", with(&ReadOptions::encoding, "nonesuch")), "nonesuch");
}

TEST(Numbers, AllCellsDecideTheDecimalMark) {
  EXPECT_EQ(column({"1,234", "2,5"}), "n:1.234|2.5|");
  EXPECT_EQ(column({"1,234", "2.5"}), "n:1234|2.5|");
  EXPECT_EQ(column({"1.234", "1.000.000"}), "n:1234|1000000|");
  EXPECT_EQ(shown("a;b\n1,234;0,5\n7;1\n"), "nn:a,b\n1.234,0.5\n7,1\n");
  EXPECT_EQ(shown("a,b\n1.234,1\n"), "nn:a,b\n1.234,1\n");
  EXPECT_FAILS(column({"7", "1,234"}, kSkip), "t.csv:3", "\"x\"", "--decimal");
  EXPECT_FAILS(column({"1.234"}), "--decimal");
  EXPECT_FAILS(read("a,b\n\"1,234\",1\n"), "--decimal");
  EXPECT_EQ(column({"1,234"}, with(&ReadOptions::decimal, '.')), "n:1234|");
  EXPECT_FAILS(column({"1.5", "2.5", "3,5"}), "t.csv:4", "--decimal");
}

TEST(Numbers, GapsCodesAndExtremes) {
  EXPECT_EQ(column({"1e-50", "", "NA", "N/A", "NaN", "null", "?", "#N/A"}),
            R"(n:1e-50|""|""|""|""|""|""|""|)");
  EXPECT_EQ(column({"NA", "None", "?", "FR"}), R"(c:NA|None|""|FR|)");
  EXPECT_EQ(column({"02134", "90210", "NA"}), R"(c:02134|90210|""|)");
  EXPECT_EQ(column({"Zone 1", "Zone 2"}), "c:Zone 1|Zone 2|");
  EXPECT_EQ(column({"CAD12", "CAD13"}), "c:CAD12|CAD13|");
  EXPECT_EQ(column({"voilà", "à"}), "c:voilà|à|");
  EXPECT_EQ(column({"12", "12.0"}, typed("x=category")), "c:12|12|");
  EXPECT_EQ(column({"-999.0", "-", "4"}, with(&ReadOptions::missing, Strings{"-999", "-"})),
            R"(n:""|""|4|)");
}

TEST(Numbers, StrayCellsStopAtTheirPlace) {
  for (const char* cell : {"12 approx", "inf", "-Infinity", "1e999", "5%", "1.2.3",
                           "1.23456789x123", "0x10", ".", "-", "1:2"}) {
    EXPECT_FAILS(column({"1", "2", cell, "4", "5", "6"}), "t.csv:4", "\"x\"", cell,
                 "--skip-bad-rows");
    EXPECT_EQ(column({"1", "2", cell, "4"}, kSkip), "n:1|2|4|");
  }
  EXPECT_FAILS(column({"$1", "$2", "€3"}), "t.csv:4");
  Strings mostly_words(40, "unknown");
  for (int i = 0; i < 30; ++i) mostly_words.push_back(std::to_string(i * 7));
  EXPECT_FAILS(column(mostly_words), "t.csv:2", "--missing", "--type x=category");
}

TEST(Dates, EveryFormIsTheSameInstant) {
  for (const std::string day :
       {"2024-01-31", "2024/01/31", "31.01.2024", "31 Jan 2024", "31/01/2024", "1/31/2024",
        "1/31/24", "January 31, 2024", "31-JAN-24"}) {
    EXPECT_EQ(column({day}), "d:2024-01-31|") << day;
    EXPECT_EQ(column({day + " 1:05 PM"}), "d:2024-01-31 13:05:00|") << day;
  }
  EXPECT_EQ(read("t,y\n2024-01-31T14:05:06.25+01:00,1\n").table.columns[0].values[0],
            1706706306.25);
  EXPECT_EQ(column({"20240131"}, typed("x=date:%Y%m%d")), "d:2024-01-31|");
  EXPECT_FAILS(column({"240131.5"}, typed("x=date:%y%m%d %T")), "t.csv:2", "holds dates");
  EXPECT_FAILS(column({"20240131x"}, typed("x=date:%Y%m%d")), "t.csv:2", "holds dates");
  EXPECT_FAILS(column({"2024-01-31", "2023-02-29", "2024-02-29"}), "t.csv:3", "holds dates");
  EXPECT_EQ(column({"1.2.10", "1.3.11"}), "c:1.2.10|1.3.11|");
}

TEST(Dates, SomeRowMustSettleDayAgainstMonth) {
  EXPECT_EQ(column({"01/02/2024", "13/02/2024"}), "d:2024-02-01|2024-02-13|");
  EXPECT_EQ(column({"01/02/2024", "02/13/2024"}), "d:2024-01-02|2024-02-13|");
  EXPECT_FAILS(column({"01/02/2024"}), "t.csv:2", "--type x=date:%d/%m/%Y");
  EXPECT_EQ(column({"1/2/2024 10:30"}, typed("x=date:%d/%m/%Y")), "d:2024-02-01 10:30:00|");
}

TEST(Header, AFileWithoutOneLosesNoRow) {
  const auto result = read("5.1,3.5,a\n4.9,3,a\n6.3,3.3,b\n");
  EXPECT_EQ(show(result.table), "nnc:column1,column2,column3\n5.1,3.5,a\n4.9,3,a\n6.3,3.3,b\n");
  EXPECT_THAT(for_command(result.notes), ElementsAre(HasSubstr("no header")));
  EXPECT_EQ(read("p,x,s\ne,x,s\np,b,y\n").table.rows(), 3);
  EXPECT_EQ(read("1,,2\n4,7,1\n2,5,3\n").table.rows(), 3);
  EXPECT_FAILS(read("1,2\n4,7,1\n2,5,3\n"), "t.csv:1", "2 fields");
}

TEST(Header, NamesMayBeNumbers) {
  const std::string body = "0.5,0.7,0.2\n0.1,0.9,0.3\n0.4,0.2,0.6\n";
  EXPECT_THAT(read("400,410,420\n" + body).table.names(), ElementsAre("400", "410", "420"));
  EXPECT_THAT(read("0,1,2\n" + body).table.names(), ElementsAre("0", "1", "2"));
  EXPECT_THAT(read("400,410,fat\n" + body).table.names(), ElementsAre("400", "410", "fat"));
  const std::string unclear = "1,2,3\n2,1,3\n4,2,2\n1,3,1\n";
  EXPECT_FAILS(read(unclear), "t.csv:1", "--header 1", "--header none");
  EXPECT_EQ(read(unclear, kNoHeader).table.rows(), 4);
  EXPECT_EQ(read(unclear, with(&ReadOptions::header, std::size_t{2})).table.rows(), 2);
}

TEST(Header, RowNamesOfPandasAndR) {
  EXPECT_EQ(shown(",a\n0,5\n1,7\n"), "nn:Unnamed: 0,a\n0,5\n1,7\n");
  EXPECT_EQ(shown("a,b\n1,5,x\n2,7,y\n"), "nnc:Unnamed: 0,a,b\n1,5,x\n2,7,y\n");
}

TEST(BadRows, StopOrAreSkippedAndCounted) {
  const std::string rows = "1,20,a\n2,30,b\n4,10,a\n";
  const std::vector<std::pair<std::string, const char*>> cases = {
      {rows + "5,6\n" + rows, "t.csv:5: this row has 2 fields"},
      {rows + "5,6,a,\n" + rows, "t.csv:5: this row has 4 fields"},
      {rows + "*** reboot \xFF\0 ***\n"s + rows, "t.csv:5"},
      {rows + "x,y,z\n" + rows, "t.csv:5: this row repeats the header"},
      {"m,kg,\n" + rows + rows, "t.csv:2: column \"x\""},
      {rows + rows + "14,120,Total\n", "t.csv:8: the last row holds the sums"},
  };
  const std::string clean = shown("x,y,z\n" + rows + rows);
  for (const auto& bad : cases) {
    EXPECT_FAILS(read("x,y,z\n" + bad.first), bad.second, "--skip-bad-rows");
    const auto result = read("x,y,z\n" + bad.first, kSkip);
    EXPECT_EQ(show(result.table), clean);
    EXPECT_THAT(result.table.columns[2].categories, ElementsAre("a", "b"));
    EXPECT_THAT(for_command(result.notes), ElementsAre(StartsWith("Skipped 1 bad row,")));
  }
}

TEST(BadFiles, AreNamed) {
  EXPECT_FAILS(read(""), "t.csv", "empty");
  EXPECT_FAILS(read("a,b\n"), "t.csv", "no rows");
  EXPECT_FAILS(read("a,b,a\n1,2,3\n"), "t.csv:1", "two columns", "\"a\"");
  EXPECT_FAILS(read("PK\x03\x04...."), "Excel");
  EXPECT_FAILS(read("\x7F"
                    "ELF\2\1\0\0"s),
               "binary");
  EXPECT_FAILS(read(gzipped("a,b\n1,2\n").substr(0, 20)), "cut short");
  EXPECT_FAILS(read(gzipped("a,b\n1,2\n") + "\0\0junk"s), "damaged");
  EXPECT_FAILS(read_table({"absent.csv"}), "absent.csv", "No such file");
  EXPECT_FAILS(read_table({"."}), "directory");
}

TEST(Limits, CellsAndColumns) {
  EXPECT_EQ(read("a,b\n1," + std::string(kMaxCellBytes, 'x') + "\n").table.rows(), 1);
  EXPECT_FAILS(read("a,b\n1,x\n2," + std::string(kMaxCellBytes + 1, 'x')), "t.csv:3", "1 MB");
  std::string rows;
  for (int i = 0; i < 30; ++i) rows += "1,x\n";
  EXPECT_FAILS(read("a,b\n" + rows + "2,\"" + std::string(5 * kMaxCellBytes, 'x')), ":32", "1 MB");
  std::string wide = "7";
  for (std::size_t i = 1; i < kMaxColumns; ++i) wide += ",7";
  EXPECT_EQ(read(wide).table.columns.size(), kMaxColumns);
  EXPECT_FAILS(read(wide + ",7"), "t.csv:1", "100,000 columns");
}

TEST(Roles, TargetsAndIgnoredColumns) {
  const std::string text = "x,junk,y\n1,1,a\n2,2,NA\n3,oops,\n4,4,b\n";
  const ColumnRoles roles{{"Y"}, {"junk"}};
  EXPECT_FAILS(read(text, {}, roles), "t.csv:3", "--missing NA");
  const auto result = read(text, with(&ReadOptions::missing, Strings{"NA"}), roles);
  EXPECT_EQ(show(result.table), "nc:x,y\n1,a\n4,b\n");
  EXPECT_THAT(result.targets, ElementsAre(1));
  EXPECT_THAT(for_command(result.notes), ElementsAre("Skipped 2 rows with no target."));
  EXPECT_THAT(result.table.where(1), testing::EndsWith("t.csv:5"));
  EXPECT_EQ(shown(text, with(&ReadOptions::missing, Strings{""}), roles),
            "nc:x,y\n1,a\n2,NA\n4,b\n");
  EXPECT_FAILS(read(text, {}, {{"jnuk"}, {}}), "Did you mean \"junk\"?");
}

TEST(SeveralFiles, ShareTypesButNotNotation) {
  const ScratchFile first("a,b\n1.5,x\n", "1.csv");
  const ScratchFile second("B;A\n\ny;2,5\nx;1,234\n", "2.csv");
  const ScratchFile third("a,b,c\n1,x,3\n", "3.csv");
  const Table table = read_table({first.path(), second.path()}).table;
  EXPECT_EQ(show(table), "nc:a,b\n1.5,x\n2.5,y\n1.234,x\n");
  EXPECT_THAT(table.where(1), testing::EndsWith("2.csv:3"));
  EXPECT_FAILS(read_table({first.path(), third.path()}), "3.csv", "\"c\"");
}

TEST(LargeFiles, DoNotDependOnThreadsOrChunks) {
  constexpr std::size_t kRows = 80'000;
  std::string text = "n,note,y\r\n";
  for (std::size_t i = 0; i < kRows; ++i) {
    text += std::to_string(i) + ",\"a long note, with a\r\nbreak " + std::to_string(i % 999) +
            "\",1\r\n";
  }
  const ScratchFile file(text, "large.csv");
  const Table table = read_table({file.path()}, with(&ReadOptions::threads, 3)).table;
  ASSERT_EQ(table.rows(), kRows);
  EXPECT_EQ(table.columns[1].categories.size(), 999);
  EXPECT_THAT(table.where(kRows - 1), testing::EndsWith(":160000"));
  EXPECT_TRUE(show(table) == shown(gzipped(text), with(&ReadOptions::threads, 1)));

  CsvReader reader({file.path()}, with(&ReadOptions::threads, 1), ColumnRoles{});
  std::vector<double> values;
  for (Table chunk; reader.next(chunk);) {
    EXPECT_LT(chunk.rows(), kRows / 2);
    values.insert(values.end(), chunk.columns[0].values.begin(), chunk.columns[0].values.end());
  }
  EXPECT_TRUE(values == table.columns[0].values);
  EXPECT_FAILS(read(text + "x,y,1\r\n"), "t.csv:160002", "\"n\"");
}

TEST(LargeFiles, RowsSplitInBulkAgreeWithTheRest) {
  // Each is a cell as it is spelt, and as it is written back.
  const std::pair<std::string, std::string> words[] = {{"a", "a"},
                                                       {" a\t", "a"},
                                                       {"\"a, b\"", "\"a, b\""},
                                                       {"\" b \"", "b"},
                                                       {"\"\"", ""},
                                                       {"n/a", ""},
                                                       {"seventeen letters", "seventeen letters"},
                                                       {"\u00A0é", "é"},
                                                       {"x", "x"},
                                                       {" \"c,\"", "\"c,\""},
                                                       {"5\" x", "\"5\"\" x\""},
                                                       {"\"d\"\"\"", "\"d\"\"\""},
                                                       {"\"e\nf\"", "\"e\nf\""}};
  for (const std::string end : {"\n", "\r\n"}) {
    std::string text = "x,y,z" + end;
    std::string expected = "cnn:x,y,z\n";
    for (std::uint32_t i = 1; i < 20'000; ++i) {
      const auto& [spelt, meant] = words[scramble(i) % (i % 61 == 0 ? 13 : 9)];
      const std::string number = std::to_string(scramble(i) % 1000) + ".5";
      if (i % 701 == 0) text += Strings{"", ",,", "x,y,z", "only,1", "only,one,2"}[i % 5] + end;
      text += spelt + (i % 7 == 0 ? ", " : ",") + ("-" + number) + ",\"" + number + "\"" + end;
      expected += meant + (",-" + number) + "," + number + "\n";
    }
    for (const std::string& target : simd_targets()) {
      use_simd_target(target);
      const Table table = read(text, with(&ReadOptions::skip_bad_rows, true)).table;
      EXPECT_TRUE(show(table) == expected) << target;
      EXPECT_EQ(table.columns[0].categories.size(), 10);
    }
  }
  use_simd_target(simd_targets().front());
}

TEST(LargeFiles, TextThatSeemedUniqueMayRepeat) {
  std::string text = "x,y\n";
  const std::string padding(60, 'a');
  for (int i = 0; i < 40'000; ++i) text += padding + std::to_string(i % 30'000) + ",1\n";
  const Column column = read(text, with(&ReadOptions::threads, 1)).table.columns[0];
  EXPECT_EQ(column.categories.size(), 30'000);
  EXPECT_EQ(column.codes.back(), 9'999);
}

TEST(LargeFiles, TheLastRowCountsAsMuchAsTheFirst) {
  const auto ending = [](const std::string& usual, const std::string& last) {
    std::string text = "x;y;\n";
    for (int i = 0; i < 20'000; ++i) text += usual + "\n";
    return read(text + last + "\n").table;
  };
  EXPECT_EQ(ending("1,234;a;1", "0,5;a;1").columns[0].values[0], 1.234);
  EXPECT_EQ(ending("1,234;a;1", "0.5;a;1").columns[0].values[0], 1234);
  EXPECT_EQ(ending("90210;a;1", "02134;a;1\n1;a;1\n1;a;1").columns[0].type, ColumnType::CATEGORY);
  EXPECT_EQ(ending(";a;1", "word;a;1").columns[0].type, ColumnType::CATEGORY);
  EXPECT_EQ(ending("1/2/2024;a;1", "1/13/2024;a;1").columns[0].notation.date_format, "%m/%d/%Y");
  EXPECT_EQ(ending("1;a;", "1;a;7").columns.size(), 3);
  std::string numbers;
  for (int i = 0; i < 30; ++i) numbers += std::to_string(i * 7) + ";a;1\n";
  EXPECT_FAILS(ending("none;a;1", numbers), "t.csv:2", "holds numbers");
}

TEST(Numbers, AreReadExactly) {
  Strings cells = {"-0", ".5", "5.", "-.1234567", "99999999", "-12345678", "1234567.", "007.5"};
  for (std::size_t i = 1; i < 3000; ++i) {
    std::string cell = std::to_string(i * 2654435761).substr(0, 1 + i % 9);
    cells.push_back((i % 2 == 0 ? "-" : "") + cell.insert(i / 9 % cell.size(), "."));
  }
  // Enough long ones that dozens lie almost halfway between two doubles.
  for (std::uint64_t i = 1; i < 100'000; ++i) {
    std::string cell = std::to_string(i * 0x9E3779B97F4A7C15).substr(0, 20 - i % 13);
    if (i % 7 == 0) cell.replace(0, 3, "000");
    cells.push_back((i % 2 == 0 ? "-" : "") + cell.insert(i % 9 % cell.size(), "."));
  }
  cells.insert(cells.end(), {"9007199254740993", "4503599627370497.5", "1234567890123456789012",
                             ".0000000000000000000001", "0.00000000000000000000017", "1.23456789e5",
                             "-0.000000000", "9.999999999999999999", "1", "2", "3"});
  std::string text = "x,y\n";
  for (const std::string& cell : cells) text += cell + ",k\n";
  const ScratchFile file(text);
  for (const std::string& target : simd_targets()) {
    use_simd_target(target);
    const Table table = read_table({file.path()}).table;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      ASSERT_EQ(table.columns[0].values[i], std::stod(cells[i])) << cells[i] << " on " << target;
    }
  }
  use_simd_target(simd_targets().front());
}

TEST(Screening, FindsIdentifiersConstantsAndEmptyColumns) {
  std::string text = ",PassengerId,name,dose,shop_id,paid,when,same,none,flag,y\n";
  for (int i = 1; i <= 30; ++i) {
    const std::string n = std::to_string(i);
    text += n + "," + n + ",p" + n + "," + n + "," + std::to_string(i % 3) + "," + n + ",2024-01-" +
            n + ",14.62,," + (i % 2 == 0 ? "x" : "") + ",t" + n + "\n";
  }
  const auto result = read(text);
  Strings found;
  for (const UselessColumn& useless : find_useless_columns(result.table, result.targets)) {
    found.push_back(result.table.columns[useless.index].name + " " + useless.why.substr(0, 5));
  }
  EXPECT_THAT(found, ElementsAre("Unnamed: 0 an id", "PassengerId an id", "name an id",
                                 "same const", "none empty"));

  std::string remarks = "remark,y\n";
  for (int i = 0; i < 200; ++i) remarks += "note " + std::to_string(i % 190) + " here,1\n";
  EXPECT_EQ(find_useless_columns(read(remarks).table).front().index, 0);
}

}  // namespace
}  // namespace moonlet::test
