#pragma once

#include <array>
#include <memory>

#include "moonlet/fit/rows/encoded_rows.hpp"
#include "moonlet/fit/rows/feature_packing.hpp"
#include "moonlet/fit/rows/row_store.hpp"
#include "moonlet/fit/rows/shuffled_file.hpp"
#include "moonlet/nn/batch_source.hpp"

namespace moonlet {

/// A row is learnt from, or held out by the first fold. The value indexes arrays.
enum Side : std::uint8_t { TRAINING, HELD_OUT };
using RowCounts = std::array<std::size_t, 2>;
using SidesOf = std::function<std::vector<Side>(const Chunk&)>;

/// Encoded rows with their targets, shuffled on disk, for any number of networks to learn from.
class StoredRows {
 public:
  struct Encoding {
    const Encoder& encoder;
    const OutOfFold& out_of_fold;
    const Decoder& decoder;
    std::span<const TargetBounds> bounds;
    const FitOptions& options;
  };
  /// What must be known of all the rows before the first is written.
  struct Counts {
    RowCounts rows = {};  ///< On all ranks.
    RowCounts own_rows = {};
    double largest_weight = 0;
    /// For each of the encoder's columns, whether this rank's cells are all whole, from 0 to 255.
    std::vector<bool> holds_bytes = {};
  };
  /// Empties `store`. Held-out rows are kept only if asked.
  StoredRows(RowStore& store, const Encoding& encoding, const SidesOf& sides_of,
             const Counts& counts, bool keeps_held_out);

  /// On all ranks.
  std::size_t count(bool with_held_out) const {
    return all_rows_[TRAINING] + (with_held_out && keeps_held_out_ ? all_rows_[HELD_OUT] : 0);
  }
  /// This rank's rows, for one network.
  std::unique_ptr<BatchSource> source(bool with_held_out) const;
  std::uint64_t fingerprint() const { return fingerprint_; }

 private:
  class Source;

  void add(const Chunk& chunk, const Encoding& encoding, const std::vector<Side>& sides,
           double largest_weight);

  // A record is its label or values, its weight if there are any, and its features.
  FeaturePacking packing_;
  int outputs_;
  bool has_labels_;
  std::size_t target_bytes_;
  std::size_t weight_bytes_;
  std::size_t record_bytes_;

  RowCounts all_rows_;
  bool keeps_held_out_;
  std::array<ShuffledFile, 2> files_;
  std::array<double, 2> total_weights_ = {};
  std::size_t window_bytes_;
  std::uint64_t fingerprint_;
};

}  // namespace moonlet
