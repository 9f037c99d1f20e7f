#pragma once

// What the stages of `Model::fit` and a recipe tell each other: the facts of the table, the
// recipe's plan for it, and then the encoded rows.

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "moonlet/columns/encoder_learner.hpp"
#include "moonlet/fit/rows/fold.hpp"
#include "moonlet/io/memory_limit.hpp"
#include "moonlet/model/options.hpp"
#include "moonlet/nn/dataset.hpp"
#include "moonlet/nn/layer.hpp"

namespace moonlet {

class StoredRows;

/// What a recipe knows before the table is encoded.
struct TableFacts {
  static constexpr int kManyCategories = 48;

  std::size_t rows = 0;
  /// The user's validation rows or the latest rows are held out, or the rows are on disk, so there
  /// is one fold whatever the plan asks for.
  bool has_one_fold = false;
  bool holds_out_latest = false;
  bool holds_out_ids = false;  ///< See `Problem::holds_out_ids`.
  /// What the networks may spend on each column that has many categories.
  std::size_t bytes_for_categories = SIZE_MAX;
};

/// How a recipe wants the table encoded and divided.
struct RecipePlan {
  EncodingRules encoding = {};
  int folds = 1;                   ///< Above 1, every row is held out once. There may be fewer.
  double held_out_fraction = 0.2;  ///< For a single fold.
  /// Whether the returned network learns from held-out rows too. If not, nor does the encoder.
  bool learns_from_every_row = false;
};

/// Encoded rows and their targets. It owns none of them but the lists of rows.
struct Problem {
  /// In place of a fold's number: every row that may be learnt from.
  static constexpr int kAllRows = -1;

  RecipePlan plan;
  const Encoder* encoder = nullptr;  ///< Says which column each feature comes from.
  FeatureLayout layout;
  /// The rows in memory, contiguous. Those that are only ever scored come last: the user's
  /// validation rows, or copies of the rows of new groups in which the group's id is unseen.
  ConstMatrix inputs;
  int outputs = 0;
  std::span<const std::int32_t> labels;  ///< For CLASSIFY.
  /// Otherwise `outputs` for each row: 0 or 1, standardised values, or for POISSON, mean 1.
  std::span<const float> values;
  std::span<const float> weights;  ///< Row weight × class weight; empty if all are 1.
  /// If the latest rows are held out, the time of each row, or NaN. Empty otherwise.
  std::span<const double> times;
  LossOptions loss;  ///< The user's, or the task's usual one.

  /// A single fold may hold no row out, if the table is too small for that: see `can_hold_out`.
  std::vector<Fold> folds;
  RowList learnable;  ///< The rows that `kAllRows` stands for.
  /// Whether folds hold out whole groups whose id is an input. A fold's network knows nothing of
  /// those ids, so the returned one must have learnt from all rows.
  bool holds_out_ids = false;
  /// If folds hold out both whole groups and rows of others: for each row, whether it is of those.
  std::vector<bool> is_of_known_group = {};
  /// Set if each rank has only its part of the training rows, so that all must train each network.
  Ranks* ranks = nullptr;
  /// Set if the training rows are on disk. `inputs` then has the held-out rows and a sample of the
  /// others.
  const StoredRows* stored = nullptr;
  /// If set, `batches` come through it.
  std::function<std::unique_ptr<BatchSource>(std::unique_ptr<BatchSource>)> rehearse = {};
  /// Whether the network to go on from has just gained categories or classes.
  bool has_grown = false;
  MemoryBound memory = MemoryBound();

  // The training rows of a fold, or `kAllRows`.

  /// How many there are, on disk and on all ranks.
  std::size_t count(int fold) const;
  /// Those that are in `inputs`: all, or a uniform sample of the rows on disk.
  const RowList& sample(int fold) const { return fold == kAllRows ? learnable : folds[fold].train; }
  /// For a `Trainer`: all, or this rank's part of them if `ranks_of_run` train one network.
  std::unique_ptr<BatchSource> batches(int fold, const Ranks* ranks_of_run) const;

  bool can_hold_out() const { return !folds.front().held_out.empty(); }
  /// Whether the outputs are logits.
  bool gives_probabilities() const {
    return loss.type == LossType::CROSS_ENTROPY || loss.type == LossType::BINARY_CE;
  }
  bool holds_out_latest() const { return !times.empty(); }
  /// Throws, with the least `--memory` that would do, unless networks of this size fit.
  void require_room(double bytes, const std::string& what, const Message& remedy) const;

  // Any rows of `inputs`.

  bool has_weight(std::uint32_t row) const { return weights.empty() || weights[row] > 0; }
  /// A view, which needs `rows` to outlive it.
  ConstMatrix inputs_of(std::span<const std::uint32_t> rows) const {
    return {inputs.data(), static_cast<int>(rows.size()), inputs.cols(), inputs.stride(),
            rows.data()};
  }
  /// A view with targets and weights, of all the rows or of this rank's part of them.
  Dataset dataset(std::span<const std::uint32_t> rows, const Ranks* ranks_of_run = nullptr) const;
  /// A network's outputs.
  std::vector<float> predict(const Layer& network, std::span<const std::uint32_t> rows,
                             int threads) const;
};

}  // namespace moonlet
