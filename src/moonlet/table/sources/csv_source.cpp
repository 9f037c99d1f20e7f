// CSV and TSV files as a `TableSource`. The parser is in table/csv/.

#include "moonlet/io/byte_source.hpp"
#include "moonlet/table/csv/reader.hpp"
#include "moonlet/table/sources/open_source.hpp"

namespace moonlet {
namespace {

class CsvSource : public TableSource {
 public:
  explicit CsvSource(DataFiles files) : files_(std::move(files)) {}

  ReadReport read(const ReadRequest& request, const TakeChunk& take) const override {
    if (!request.streaming && !request.model) {
      ReadReport report;
      Examples all = read_table(files_.paths, files_.options, request.roles, &report);
      take(all, 0);
      return report;
    }
    const Streaming streaming = request.streaming.value_or(Streaming());
    CsvReader reader = request.model
                           ? CsvReader(files_.paths, files_.options, *request.model, streaming)
                           : CsvReader(files_.paths, files_.options, request.roles, streaming);
    for (Examples chunk = Table(); reader.next(chunk.table);) {
      take(chunk, streaming.first_file + reader.file());
    }
    return reader.report();
  }

  std::optional<double> most_bytes() const override {
    // A row of two digits becomes two doubles and all that is kept beside a row.
    constexpr double kMostBytesPerByte = 64;
    double bytes = 0;
    for (const std::string& path : files_.paths) {
      if (!regular_file_size(path)) return std::nullopt;
      bytes += static_cast<double>(ByteSource::open(path)->facts().most_bytes);
    }
    return bytes * kMostBytesPerByte;
  }

 private:
  DataFiles files_;
};

}  // namespace

std::unique_ptr<TableSource> open_csv(const DataFiles& files) {
  return std::make_unique<CsvSource>(files);
}

}  // namespace moonlet
