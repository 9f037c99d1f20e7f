#pragma once

// Decides which columns are read from each file, as what type, and in which notation.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "moonlet/table/csv/csv_file.hpp"
#include "moonlet/table/csv/reader.hpp"
#include "moonlet/table/csv/slab_parser.hpp"
#include "moonlet/table/csv/type_scan.hpp"
#include "moonlet/table/type_votes.hpp"

namespace moonlet {

/// A file with the plan for its second pass.
struct PlannedFile {
  std::unique_ptr<CsvFile> file;
  FilePlan plan;
};

/// Says how many slabs to parse at once. A small file never has to count the cores.
class SlabCount {
 public:
  explicit SlabCount(int threads) : threads_(threads) {}
  std::size_t operator()(const CsvFile& file);

 private:
  int threads_;
};

struct TrainingPlan {
  std::vector<PlannedFile> files;
  std::vector<ColumnSchema> schema;
  std::vector<std::size_t> targets;
  std::size_t rows = 0;
};

/// How much of each file the first pass looks at.
enum class Depth : std::uint8_t {
  SAMPLE,  ///< Its start. The second pass then throws if the plan could be wrong.
  ALL,
};

/// Scans the files, and leaves each ready for its second pass. Without `streaming`, what is slow
/// to get again is kept in memory.
TrainingPlan plan_training(const std::vector<std::string>& paths, const ReadOptions& options,
                           const ColumnRoles& roles, Depth depth, const Streaming* streaming);

/// Plans one file for a model: the model decides the types, and the file its notation.
class PredictionPlanner {
 public:
  PredictionPlanner(const CsvFile& file, const ReadOptions& options, const ColumnRequest& request);
  PredictionPlanner(const PredictionPlanner&) = delete;
  PredictionPlanner& operator=(const PredictionPlanner&) = delete;
  ~PredictionPlanner() = default;

  void observe(std::span<const std::string_view> slabs);
  /// Whether the file has commas between its cells, and has shown only plain numbers where the
  /// model wants no category. Only a quotation mark or a unit could then change its notation.
  bool looks_plain() const;
  /// For a file that looks plain, and has neither in its other rows.
  void presume_points();
  /// The plan that suits what has been observed. A tie that has been broken stays broken.
  FilePlan plan();

 private:
  const CsvFile& file_;
  const ColumnRequest& request_;
  FilePlan given_;  ///< With only the notation that the options or an earlier tie have fixed.
  std::vector<std::size_t> scanned_;
  TypeScan scan_{{}};
};

}  // namespace moonlet
