#pragma once

#include <optional>
#include <span>
#include <vector>

#include "moonlet/fit/rows/sampling.hpp"

namespace moonlet {

/// Runs of nearly equal rows, such as repeated measurements of one subject that no column names.
class Runs {
 public:
  /// Finds none where the inputs merely drift, or are sorted.
  static std::optional<Runs> find(const Stretches& sample, std::span<const std::size_t> inputs,
                                  const Decoder& decoder, std::size_t all_rows);

  /// For each row, a number that the rows of its run share. A row on disk cannot be compared with
  /// its neighbours, so there it is that of a block of many runs.
  std::vector<std::uint64_t> number(const Chunk& chunk) const;

 private:
  /// About 1 for unrelated rows.
  double distance(const Table& table, std::size_t a, std::size_t b) const;

  /// Each input that is steady within a run, and the mean distance of its cells in unrelated rows.
  std::vector<std::pair<std::size_t, double>> scales_;
  std::size_t block_rows_ = 1;
};

}  // namespace moonlet
