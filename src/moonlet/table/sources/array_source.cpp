// A .npy or IDX array, joined with the file of its labels, as a `TableSource`.

#include <algorithm>
#include <numeric>

#include "moonlet/base/error.hpp"
#include "moonlet/io/usable_memory.hpp"
#include "moonlet/table/sources/open_source.hpp"

namespace moonlet {
namespace {

class ArraySource : public TableSource {
 public:
  explicit ArraySource(DataFiles files) : files_(std::move(files)) {}

  ReadReport read(const ReadRequest& request, const TakeChunk& take) const override {
    constexpr std::size_t kCellsAtOnce = 1 << 19;
    ArrayFile array(files_.paths.front());
    if (!request.streaming && array.rows() > usable_memory() / sizeof(double) / array.columns()) {
      throw Error(name() +
                  ": as a table, it is larger than this machine's memory. Give fewer rows.");
    }
    const std::size_t most = std::max<std::size_t>(16, kCellsAtOnce / (array.columns() + 8));
    const auto give = [&](Examples chunk) { take(chunk, 0); };
    std::span<const ColumnSchema> wanted_labels;
    if (const auto& model = request.model) {
      check(*model, array.columns());
      wanted_labels = std::span(model->columns).last(model->labels);
      if (wanted_labels.empty()) {
        for (DenseArray part; (part = array.next(most)).rows() > 0;) give({std::move(part), {}});
        return {};
      }
    }
    ReadReport report;
    read_labels(array.rows(), wanted_labels, [&](const Table& labels) {
      if (!request.model) report.targets.resize(labels.columns.size());
      for (std::size_t first = 0; first < labels.rows(); first += most) {
        const std::size_t count = std::min(most, labels.rows() - first);
        give({array.next(count), labels.slice(first, count)});
      }
    });
    std::iota(report.targets.begin(), report.targets.end(), std::size_t{0});
    return report;
  }

 private:
  std::string name() const { return printable(files_.paths.front()); }

  void check(const ColumnRequest& model, std::size_t columns) const {
    if (!model.keep.empty()) {
      throw Error(option("keep") + " is for tables: an array's columns have no names");
    }
    const std::size_t inputs = model.columns.size() - model.labels;
    if (columns == inputs) return;
    throw Error(name() + " has " + count_of(columns, "column") + ", but the model takes " +
                std::to_string(inputs));
  }

  /// Gives `rows` rows in all, or throws. Labels in an array take the names of `wanted`.
  void read_labels(std::size_t rows, std::span<const ColumnSchema> wanted,
                   const std::function<void(const Table&)>& take) const {
    if (files_.labels.empty()) {
      throw Error(name() + " is an array: give its targets with " + option("labels", "FILE"));
    }
    std::size_t met = 0;
    if (is_array_file(files_.labels)) {
      constexpr std::size_t kCellsAtOnce = 1 << 17;
      ArrayFile array(files_.labels);
      const std::size_t count = array.columns();
      met = array.rows();
      for (std::size_t first = 0; met == rows && first < rows;) {
        const DenseArray part = array.next(kCellsAtOnce / count);
        Table labels = part.to_table(0, part.rows());
        for (std::size_t i = 0; i < count; ++i) {
          labels.columns[i].name = wanted.size() == count ? wanted[i].name
                                   : count > 1            ? "label" + std::to_string(i + 1)
                                                          : "label";
        }
        labels.origins = {};
        labels.origins.add(0, "", first + 1);
        first += part.rows();
        take(labels);
      }
    } else {
      const auto take_chunk = [&](const Examples& labels, std::size_t) {
        met += labels.table.rows();
        if (met <= rows) take(labels.table);
      };
      open_source({{files_.labels}, "", files_.options})
          ->read({.streaming = Streaming{.most_held = 1 << 20}}, take_chunk);
    }
    if (met == rows) return;
    throw Error(name() + " has " + count_of(rows, "row") + ", but " + printable(files_.labels) +
                " has " + std::to_string(met));
  }

  DataFiles files_;
};

}  // namespace

std::unique_ptr<TableSource> open_array(const DataFiles& files) {
  if (!is_array_file(files.paths.front())) return nullptr;
  if (files.paths.size() > 1) throw Error("give one array file, not several");
  return std::make_unique<ArraySource>(files);
}

}  // namespace moonlet
