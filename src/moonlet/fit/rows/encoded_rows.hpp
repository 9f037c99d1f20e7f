#pragma once

// From examples to what a network learns from. They may be a whole table, or one chunk of it.

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "moonlet/columns/encoder_learner.hpp"
#include "moonlet/model/model.hpp"
#include "moonlet/tasks/target_outliers.hpp"

namespace moonlet {

/// Calls `visit(inputs, first_row)` on the table itself, or on an array part by part.
void for_each_part(const Examples& examples,
                   const std::function<void(const Table&, std::size_t)>& visit);

/// `rows` are in rising order.
void learn_encoding(const Examples& examples, std::span<const std::uint32_t> rows,
                    EncoderLearner& learner);

/// Throws unless an array has the encoder's columns.
void check_array_width(const Encoder& encoder, const Examples& examples);

/// Fills a row of `out` for each example. `unusual` may be null.
void encode_examples(const Encoder& encoder, const Examples& examples, float* out, int threads,
                     UnusualRows* unusual);

/// Throws, naming the row, on a target that the decoder cannot give.
TargetValues read_learnable_truth(const Decoder& decoder, const Table& table,
                                  const std::optional<std::string>& weight);

/// The same for training, with outliers clipped to `bounds` and added to `outliers`.
TargetValues read_clipped_targets(const Decoder& decoder, std::span<const TargetBounds> bounds,
                                  const Table& table, const std::optional<std::string>& weight,
                                  UnusualRows::Count* outliers = nullptr);

/// Each row's weight over the largest of all, times its class's weight. Empty if all are 1.
std::vector<float> training_weights(const Decoder& decoder, const TargetValues& truth,
                                    double largest);

/// The encoder's last numbers for the rows that they were learnt from. The encoder would give such
/// a row values that have seen its target, so it takes these in their place.
struct OutOfFold {
  std::vector<std::uint64_t> positions = {};  ///< Rising. Empty for a whole table.
  /// Runs of features, in the encoder's order, each with all the rows.
  std::vector<std::vector<float>> parts = {};
  std::size_t rows = 0;

  /// Whether the row at this position is one of these, as any is if there are no positions.
  bool has(std::uint64_t position) const;
  /// Overwrites the features of the row at this position, if it is one of these.
  void replace(std::uint64_t position, const FeatureLayout& layout, float* features) const;
};

}  // namespace moonlet
