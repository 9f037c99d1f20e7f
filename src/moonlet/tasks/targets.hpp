#pragma once

// From target columns to the numbers that training and scoring compare against.

#include <cstdint>
#include <map>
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
  /// The places in `values` that were clipped for training, and what was there.
  std::vector<std::pair<std::size_t, double>> clipped = {};

  double weight(std::size_t row) const { return weights.empty() ? 1 : weights[row]; }
  const double* row(std::size_t index) const { return values.data() + index * width; }
  bool has_gap(std::size_t row) const;
  void append(const TargetValues& more);
  /// A copy with nothing clipped, for scores.
  TargetValues as_given() const;
};

/// What a decoder learns from the training rows' targets, gathered a chunk at a time.
struct TargetMoments {
  double weight = 0;
  std::vector<double> means = {};  ///< Or the classes' shares.
  // Of values alone. The last two are of the logarithms, if the network learns those.
  std::vector<double> lowest = {};
  std::vector<double> centers = {};
  std::vector<double> std_devs = {};

  void add(const Decoder& decoder, const TargetValues& truth, std::span<const std::uint32_t> rows);
  void merge(const TargetMoments& more);
  void serialize(auto& archive) {
    archive.values(weight);
    for (auto* values : {&means, &lowest, &centers, &std_devs}) archive.list(*values);
  }
};

/// Sets the decoder's baseline, floors and scaling. If `continues`, a network was trained under
/// that scaling already, so it stays.
void learn_targets(const TargetMoments& moments, bool continues, Decoder& decoder);

/// Sets the positive class and the threshold that the options ask for.
void apply_decision_options(const TaskOptions& options, Decoder& decoder);
/// Sets the class weights that `options` asks for, once the decoder has its baseline.
void weigh_classes(const TaskOptions& options, Decoder& decoder);

/// Finds the decoder's targets, and the column of weights, by name.
TargetValues read_truth(const Decoder& decoder, const Table& table,
                        const std::optional<std::string>& weight);

/// Throws, naming the row, on a value that the decoder's link cannot give.
void check_learnable(const Decoder& decoder, const TargetValues& truth, const Table& table);

/// What the network should give for each of `truth.values`. Gaps become 0.
std::vector<float> training_values(const Decoder& decoder, const TargetValues& truth);

/// More different numbers than this are classes only if the user says so.
inline constexpr std::size_t kMostNumberClasses = 20;

/// The rows of each of a column's numbers. It gives up once there are more than `most`.
using ValueCounts = std::map<double, std::size_t>;
ValueCounts count_values(const Column& column, std::size_t most);

/// A class is rare below this part of an even share.
inline constexpr double kRareShare = 0.25;

/// Whether some class or label is so rare that accuracy says little.
bool has_rare_class(const Decoder& decoder);

}  // namespace moonlet
