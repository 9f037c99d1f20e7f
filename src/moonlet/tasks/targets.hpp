#pragma once

// From target columns to a decoder, and to the numbers that training and scoring compare against.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "moonlet/tasks/decoder.hpp"

namespace moonlet {

/// A table's targets, in a decoder's terms.
struct TargetValues {
  static constexpr std::int32_t kUnknownClass = -2;

  std::size_t rows = 0;
  int width = 0;
  std::vector<std::int32_t> labels = {};  ///< For CLASSIFY: a class, `kGap` or `kUnknownClass`.
  std::vector<double> values = {};        ///< Otherwise `width` for each row; NaN is a gap.
  std::vector<double> weights = {};       ///< Empty if all are 1.

  double weight(std::size_t row) const { return weights.empty() ? 1 : weights[row]; }
  const double* row(std::size_t index) const { return values.data() + index * width; }
  bool has_gap(std::size_t row) const;
  void append(const TargetValues& more);
};

/// Decides the task, classes, loss and link. The scaling is left to `learn_target_scaling`.
Decoder choose_decoder(const Table& table, std::span<const std::size_t> targets,
                       const FitOptions& options);

/// Sets the positive class and the threshold that the options ask for.
void apply_decision_options(const FitOptions& options, Decoder& decoder);
/// Sets the class weights that `options` asks for, once the decoder has its baseline.
void weigh_classes(const FitOptions& options, Decoder& decoder);

/// Finds the decoder's targets, and the column of weights, by name.
TargetValues read_truth(const Decoder& decoder, const Table& table,
                        const std::optional<std::string>& weight);

/// Throws, naming the row, on a value that the decoder's link cannot give.
void check_learnable(const Decoder& decoder, const TargetValues& truth, const Table& table);

/// The weighted shares of the classes, or the means of the targets, over some rows.
std::vector<double> mean_truth(const TargetValues& truth, std::span<const std::uint32_t> rows);

/// For REGRESS: sets the scales and offsets from some rows.
void learn_target_scaling(const TargetValues& truth, std::span<const std::uint32_t> rows,
                          Decoder& decoder);

/// What the network should give for each of `truth.values`. Gaps become 0.
std::vector<float> training_values(const Decoder& decoder, const TargetValues& truth);

/// A class is rare below this part of an even share.
inline constexpr double kRareShare = 0.25;

/// Whether some class is so rare that accuracy says little.
bool has_rare_class(const Decoder& decoder);

}  // namespace moonlet
