#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "moonlet/columns/encoder.hpp"

namespace moonlet {

class Ranks;

/// Learns an encoder from training rows, which may come a chunk at a time.
class EncoderLearner {
 public:
  /// `columns` are the inputs' positions in every chunk. To stay within `most_bytes`, it takes
  /// quartiles from fewer rows, and forgets the categories that are too rare to be among the most
  /// frequent.
  EncoderLearner(const EncodingRules& rules, std::vector<std::size_t> columns,
                 std::size_t expected_rows, int threads, std::size_t most_bytes = SIZE_MAX);

  /// About the most features that a column like this one could become.
  static std::size_t most_features(const EncodingRules& rules, const Column& column);

  /// Learns from the given rows of `chunk`.
  void add(const Table& chunk, std::span<const std::uint32_t> rows);
  /// Leaves every rank with what all have learnt.
  void merge(Ranks& ranks);
  Encoder finish();

 private:
  std::size_t bytes_per_growing_column() const;

  EncodingRules rules_;
  std::vector<std::size_t> columns_;
  std::vector<ColumnSchema> schema_;
  std::vector<std::unique_ptr<ColumnLearner>> learners_;
  std::uint32_t sample_every_;
  std::uint32_t rows_seen_ = 0;
  int threads_;
  std::size_t most_bytes_;
};

}  // namespace moonlet
