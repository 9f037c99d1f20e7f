#include <gmock/gmock.h>
#include <unistd.h>

#include <array>
#include <string>

#include "moonlet/io/text.hpp"
#include "moonlet/table/numbers.hpp"
#include "tests/table/reading.hpp"

namespace moonlet::test {
namespace {

/// What a model that was trained on `text` would ask for.
ColumnRequest trained_on(std::string_view text) {
  const Table table = read(text).table;
  return {{table.columns.begin(), table.columns.end() - 1}, {}};
}

std::string predicted(std::string_view text, const ColumnRequest& request,
                      const ReadOptions& options = {}) {
  const ScratchFile file(text);
  CsvReader reader({file.path()}, options, request);
  std::string result;
  for (Table chunk; reader.next(chunk);) result += show(chunk);
  return result;
}

TEST(Prediction, MatchesNamesInAnyOrderCaseOrUnicodeForm) {
  ColumnRequest request = trained_on("größe,café,y\n1,a,1\n");
  request.keep = {"ref"};
  EXPECT_EQ(predicted("Title\nref;CAFE\u0301;junk;GRÖSSE\n007.0;12;?;2,5\n", request),
            "ncc:größe,café,ref\n2.5,12,007.0\n");
  EXPECT_FAILS(predicted("große1,café\n1,a\n", request), "t.csv", "\"größe\"", "mean \"große1\"");
  EXPECT_FAILS(predicted("größe,café,ref\nbig,a,1\n", request), "t.csv:2", "\"big\"");
}

TEST(Prediction, AnExactNameWins) {
  const ColumnRequest request = trained_on("Skew.Maxis,Skew.maxis,y\n1,2,a\n");
  EXPECT_EQ(predicted("Skew.maxis,Skew.Maxis\n2,1\n", request), "nn:Skew.Maxis,Skew.maxis\n1,2\n");
  EXPECT_FAILS(predicted("Skew.maxis,z\n2,1\n", request), "both needed");
}

TEST(Prediction, TheFileDecidesItsNotationAndTheModelBreaksTies) {
  const ColumnRequest request = trained_on("x;t;y\n1,5;31/01/2024;a\n");
  EXPECT_EQ(predicted("x;t\n1,234;01/02/2024\n", request), "nd:x,t\n1.234,2024-02-01\n");
  EXPECT_EQ(predicted("x;t\n1,234;01/02/2024\n0.5;01/13/2024\n", request),
            "nd:x,t\n1234,2024-01-02\n0.5,2024-01-13\n");
  EXPECT_EQ(predicted("x,t\n1.234,2024-02-01\n", request), "nd:x,t\n1.234,2024-02-01\n");
  EXPECT_FAILS(predicted("x\n€5\n", trained_on("x,y\n$1,a\n")), "in $");
}

TEST(Prediction, TheEndOfALongFileCanStillDecideItsNotation) {
  const auto last_row = [](std::string_view end) {
    std::string text = "x,z\n";
    for (int row = 0; row < 3000; ++row) text += "7," + std::string(500, 'a') + "\n";
    const std::string rows = predicted(text.append(end), trained_on("x;y\n1,5;a\n"));
    return rows.substr(rows.rfind('\n', rows.size() - 2) + 1);
  };
  EXPECT_EQ(last_row("1.234,a\n"), "1.234\n");
  EXPECT_EQ(last_row("\"2,5\",a\n1.234,a\n"), "1234\n");
}

TEST(Prediction, FilesWithoutAHeaderOrWithOneColumn) {
  const ColumnRequest named = trained_on("a,b,y\n1,2,x\n");
  EXPECT_FAILS(predicted("3,4\n", named), "no header", "--header none");
  EXPECT_EQ(predicted("3,4\n", named, with(&ReadOptions::header, ReadOptions::kNoHeader)),
            "nn:a,b\n3,4\n");
  EXPECT_EQ(predicted("3,4\n", trained_on("1,2,x\n5,1,x\n")), "nn:column1,column2\n3,4\n");
  EXPECT_EQ(predicted("a\n1,5\n\"\"\n", trained_on("a,y\n1,x\n")), "n:a\n1.5\n\"\"\n");
}

TEST(Prediction, BareSeparatorsAreARowOfGapsIfDataFollows) {
  const ColumnRequest request = trained_on("a,b,y\n1,x,1\n");
  EXPECT_EQ(predicted("a,b\n,\n1,x\n\n\"\", \r\n2,y\n,\n\n\"\",\"\"\r\n", request),
            "nc:a,b\n,\n1,x\n,\n2,y\n");
  EXPECT_EQ(predicted("a,b\n1,\"x\n,\n\"\n,\n", request), "nc:a,b\n1,\"x\n,\n\"\n");
  EXPECT_EQ(read("a,b\n1,x\n,\n2,y\n").table.rows(), 2);

  // These runs of blank rows are longer than what is read at once.
  std::string blank;
  for (int row = 0; row < 12'000; ++row) blank += std::string(200, ' ') + ",\n";
  const ScratchFile file("a,b\n1,x\n" + blank + "2,y\n" + blank);
  CsvReader reader({file.path(), file.path()}, with(&ReadOptions::threads, 1), request);
  std::size_t rows = 0;
  for (Table chunk; reader.next(chunk);) rows += chunk.rows();
  EXPECT_EQ(rows, 2 * 12'002);
}

TEST(Prediction, LooksForEverySignThatTheNumberParserKnows) {
  for (const std::string sign : {"%", "$", "€", "£", "¥", "₹"}) {
    EXPECT_EQ(read_number(sign + "5").unit, sign);
    for (const std::size_t before : {0, 6, 7, 8}) {
      EXPECT_TRUE(has_unit_sign(std::string(before, '1') + sign + "23")) << sign << before;
    }
  }
  EXPECT_FALSE(has_unit_sign("12.5,Zürich,東京 – Москва\xE2"));
}

TEST(Prediction, AnswersEachRowOfAPipeAsItArrives) {
  std::array<int, 2> ends{};
  ASSERT_EQ(::pipe(ends.data()), 0);
  const auto send = [&](std::string_view text) {
    ASSERT_EQ(::write(ends[1], text.data(), text.size()), std::ssize(text));
  };
  CsvReader reader({"/dev/fd/" + std::to_string(ends[0])}, {}, trained_on("a,b,y\n1,x,1\n"));
  Table chunk;
  send("b,a\r\nx,1\r");
  ASSERT_TRUE(reader.next(chunk));  // It would wait for ever if it wanted more.
  EXPECT_EQ(show(chunk), "nc:a,b\n1,x\n");
  send("\ny,2\r\n\"z\n");
  ASSERT_TRUE(reader.next(chunk));
  EXPECT_EQ(show(chunk), "nc:a,b\n2,y\n");
  EXPECT_THAT(chunk.where(0), testing::EndsWith(":3"));
  send("z\",3");
  ::close(ends[1]);
  ASSERT_TRUE(reader.next(chunk));
  EXPECT_EQ(show(chunk), "nc:a,b\n3,\"z\nz\"\n");
  EXPECT_FALSE(reader.next(chunk));
  ::close(ends[0]);
}

TEST(Prediction, CategoriesMatchExactlyThenLoosely) {
  const NameIndex index({"ab", "AB", "Café", "12", "NA"});
  EXPECT_EQ(index.find_category("AB"), 1);
  EXPECT_EQ(index.find_category("Ab"), NameIndex::kNotFound);
  EXPECT_EQ(index.find_category("CAFE\u0301"), 2);
  EXPECT_EQ(index.find_category("12.0"), 3);
  EXPECT_EQ(index.find_category("NA"), 4);
  EXPECT_EQ(index.find_category("#N/A"), kGap);
}

}  // namespace
}  // namespace moonlet::test
