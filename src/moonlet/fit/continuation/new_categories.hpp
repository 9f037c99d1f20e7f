#pragma once

#include <vector>

#include "moonlet/columns/encoder_learner.hpp"

namespace moonlet {

/// Finds the categories that an earlier model's encoder lacks, a chunk at a time.
class NewCategories {
 public:
  /// `columns` are the places of the encoder's in every chunk, and `shape` has their types.
  NewCategories(const Encoder& earlier, const Table& shape, std::span<const std::size_t> columns,
                std::size_t most_bytes);

  void add(const Table& chunk, std::span<const std::uint32_t> rows);
  /// Leaves every rank with what all have found.
  void merge(Ranks& ranks);
  /// The earlier encoder with the new categories after its own, so that raw values keep their
  /// meaning. `notes` names them, and `unusual` stops counting their columns.
  Encoder finish(UnusualRows& unusual, Notes& notes);

 private:
  const Encoder& earlier_;
  std::vector<std::pair<std::size_t, EncoderLearner>> learners_;  ///< With the encoder's column.
};

}  // namespace moonlet
