#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "moonlet/table/dense_array.hpp"
#include "moonlet/table/sources/open_source.hpp"
#include "tests/table/reading.hpp"

namespace moonlet::test {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;

std::string npy(const std::string& descr, const std::string& shape, const std::string& data,
                const std::string& fortran = "False") {
  const std::string header =
      "{'descr': " + descr + ", 'fortran_order': " + fortran + ", 'shape': " + shape + ", }\n";
  return "\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header + data;
}

std::vector<float> values_of(const std::string& bytes) {
  const ScratchFile file(bytes, "a.npy");
  const DenseArray array = read_array(file.path());
  EXPECT_TRUE(is_array_file(file.path()));
  std::vector<float> values(array.rows() * array.columns());
  array.copy_rows(0, std::span(values));
  return values;
}

TEST(Arrays, NpyInAnyTypeAndOrder) {
  EXPECT_THAT(values_of(npy("'<f4'", "(1,)", "\0\0\xC0\x3F"s)), ElementsAre(1.5F));
  EXPECT_THAT(values_of(npy("'>i2'", "(1, 2)", "\xFF\xFE\1\0"s)), ElementsAre(-2, 256));
  EXPECT_THAT(values_of(npy("'<f2'", "(2,)", "\0\xBE\1\0"s)), ElementsAre(-1.5F, 0x1p-24F));
  EXPECT_THAT(values_of(gzipped(npy("'|u1'", "(2, 2, 2)", "\1\5\3\7\2\6\4\10", "True"))),
              ElementsAre(1, 2, 3, 4, 5, 6, 7, 8));
}

TEST(Arrays, ComeSomeRowsAtATimeInEitherOrder) {
  for (const std::string& bytes : {npy("'>i2'", "(3, 2)", "\0\1\0\2\0\3\0\4\0\5\0\6"s),
                                   gzipped(npy("'|u1'", "(3, 2)", "\1\3\5\2\4\6", "True"))}) {
    const ScratchFile file(bytes, "a.npy");
    ArrayFile array(file.path());
    EXPECT_EQ(show(array.next(2).to_table(0, 2)), "nn:column1,column2\n1,2\n3,4\n");
    EXPECT_EQ(show(array.next(2).to_table(0, 1)), "nn:column1,column2\n5,6\n");
    EXPECT_EQ(array.next(2).rows(), 0);
  }
}

/// Each chunk of a source as its array's cells, a bar, and its table.
std::string chunks_of(const DataFiles& files, const ReadRequest& request = {}) {
  std::string all;
  open_source(files)->read(request, [&](const Examples& chunk, std::size_t) {
    if (chunk.array) all += show(chunk.array->to_table(0, chunk.array->rows())) + "|";
    if (!chunk.table.columns.empty()) all += show(chunk.table);
  });
  return all;
}

TEST(Sources, AreChosenByContentAndJoinAnArrayWithLabelsOfAnyFormat) {
  const ScratchFile array(npy("'|u1'", "(2, 1)", "\1\2"), "array.csv");
  const ScratchFile digits(npy("'|u1'", "(2,)", "\7\10"), "digits.npy");
  const ScratchFile words("kind\ncat\ndog\n", "words.npy");
  EXPECT_EQ(chunks_of({{words.path()}}), "c:kind\ncat\ndog\n");
  EXPECT_EQ(chunks_of({{array.path()}, words.path()}), "n:column1\n1\n2\n|c:kind\ncat\ndog\n");
  EXPECT_EQ(chunks_of({{array.path()}, digits.path()}), "n:column1\n1\n2\n|n:label\n7\n8\n");

  const ColumnSchema x{"x", ColumnType::NUMBER, {}}, y{"y", ColumnType::NUMBER, {}};
  EXPECT_EQ(chunks_of({{array.path()}, digits.path()}, {ColumnRequest{{x, y}, {}, 1}}),
            "n:column1\n1\n2\n|n:y\n7\n8\n");
  EXPECT_EQ(chunks_of({{array.path()}}, {ColumnRequest{{x}, {}}}), "n:column1\n1\n2\n|");
  EXPECT_FAILS(chunks_of({{array.path()}}, {ColumnRequest{{x, y}, {}}}), "1 column", "takes 2");
  EXPECT_FAILS(chunks_of({{array.path()}}), "--labels FILE");
  EXPECT_FAILS(chunks_of({{words.path()}, digits.path()}), "--labels is for");
  EXPECT_FAILS(chunks_of({{array.path(), array.path()}}), "one array");
}

TEST(Sources, KeepLabelsInStepWithAnArrayOfManyChunks) {
  constexpr std::size_t kRows = 100, kColumns = 20'000;
  std::string cells, labels = "name\n";
  for (std::size_t row = 0; row < kRows; ++row) {
    cells += std::string(kColumns, static_cast<char>(row));
    labels += "row" + std::to_string(row) + "\n";
  }
  const ScratchFile array(npy("'|u1'", "(100, 20000)", cells), "a.npy"), names(labels);
  std::size_t rows = 0, chunks = 0;
  open_source({{array.path()}, names.path()})->read({}, [&](const Examples& chunk, std::size_t) {
    const Column& name = chunk.table.columns.front();
    for (std::size_t row = 0; row < chunk.table.rows(); ++row, ++rows) {
      EXPECT_EQ(chunk.array->bytes[row * kColumns], rows);
      EXPECT_EQ(name.categories[name.codes[row]], "row" + std::to_string(rows));
      EXPECT_EQ(chunk.table.where(row), names.path() + ":" + std::to_string(rows + 2));
    }
    ++chunks;
  });
  EXPECT_EQ(rows, kRows);
  EXPECT_GT(chunks, 1);
}

TEST(Arrays, IdxPixelsStayBytes) {
  const ScratchFile file(gzipped("\0\0\x08\3\0\0\0\2\0\0\0\1\0\0\0\2\1\2\3\xFF"s));
  const DenseArray array = read_array(file.path());
  EXPECT_THAT(array.shape, ElementsAre(2, 1, 2));
  EXPECT_EQ(array.bytes.size(), 4);
  EXPECT_EQ(show(array.to_table(1, 1)), "nn:column1,column2\n3,255\n");
  EXPECT_FAILS(array.to_table(1, 2), "2 rows");
  EXPECT_FALSE(is_array_file(ScratchFile("a,b\n", "b.csv").path()));
}

TEST(Arrays, BadOnesAreRefusedBeforeMemoryIsTaken) {
  EXPECT_FAILS(values_of(npy("'<f8'", "(99999999999, 9)", "x")), "a.npy", "shorter");
  EXPECT_FAILS(values_of(gzipped(npy("'<f8'", "(99999999999, 9)", "x"))), "shorter");
  EXPECT_FAILS(values_of(npy("'|u1'", "(1, 4294967296, 4294967296)", "x")), "100,000 columns");
  EXPECT_FAILS(values_of(npy("'|u1'", "(1,)", "xy")), "longer");
  EXPECT_FAILS(values_of(npy("'|u1'", "(0, 3)", "")), "no rows");
  EXPECT_FAILS(values_of(npy("'|u1'", "(-1,)", "x")), "damaged");
  EXPECT_FAILS(values_of(npy("'|O'", "(1,)", "x")), "not plain numbers");
  EXPECT_FAILS(values_of(npy("[('a', '<f4')]", "(1,)", "xxxx")), "records");
  EXPECT_FAILS(values_of(npy("'<f4'", "(1,)", "\0\0\x80\x7F"s)), "row 1, column 1 is infinite");
}

}  // namespace
}  // namespace moonlet::test
