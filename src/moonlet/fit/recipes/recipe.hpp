#pragma once

// The seam between `Model::fit`, which reads, splits, encodes, scores and calibrates, and the
// presets, which only turn encoded rows into a network.

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "moonlet/columns/encoder_learner.hpp"
#include "moonlet/fit/monitor.hpp"
#include "moonlet/io/memory_limit.hpp"
#include "moonlet/model/options.hpp"
#include "moonlet/nn/dataset.hpp"
#include "moonlet/nn/layer.hpp"
#include "moonlet/tasks/scores.hpp"

namespace moonlet {

class StoredRows;

/// What a recipe knows before the table is encoded.
struct TableFacts {
  static constexpr int kManyCategories = 48;

  Task task = Task::CLASSIFY;
  std::size_t rows = 0;
  int number_columns = 0;  ///< Dates included.
  int category_columns = 0;
  int outputs = 0;
  /// The user's validation rows or the latest rows are held out, or the rows are on disk, so there
  /// is one fold whatever the plan asks for.
  bool has_one_fold = false;
  bool holds_out_latest = false;
  /// What the networks may spend on each column that has many categories.
  std::size_t bytes_for_categories = SIZE_MAX;
};

struct RecipePlan {
  EncodingRules encoding = {};
  int folds = 1;                ///< Above 1, every row is held out once. There may be fewer.
  double held_out_share = 0.2;  ///< For a single fold.
  /// Whether the returned network learns from held-out rows too. If not, nor does the encoder.
  bool learns_from_every_row = false;
};

/// Row numbers in `Problem::inputs`, in rising order.
struct Fold {
  std::vector<std::uint32_t> train;
  std::vector<std::uint32_t> held_out;
};

/// Encoded rows and their targets.
struct Problem {
  Task task = Task::CLASSIFY;
  RecipePlan plan;
  const Encoder* encoder = nullptr;  ///< Says which column each feature comes from.
  FeatureLayout layout;
  ConstMatrix inputs;  ///< Contiguous. The user's validation rows, if any, come last.
  int outputs = 0;
  std::span<const std::int32_t> labels;  ///< For CLASSIFY.
  /// Otherwise `outputs` for each row: 0 or 1, standardised values, or for POISSON, mean 1.
  std::span<const float> values;
  std::span<const float> weights;  ///< Row weight × class weight; empty if all are 1.
  LossOptions loss;                ///< The user's, or the task's usual one.

  /// A single fold may hold no row out, if the table is too small for that: see `can_hold_out`.
  std::vector<Fold> folds;
  /// Other folds under the same rule, for a repeated cross-validation. Repeat 0 is `folds`.
  std::function<std::vector<Fold>(int repeat)> repeat_folds;
  /// The rows that may be learnt from: all but the user's validation rows.
  std::vector<std::uint32_t> learnable;
  /// Set if each rank has only its share of the training rows, so that all must train each network.
  Ranks* ranks = nullptr;
  /// If set, the training rows are on disk. `inputs` has the held-out rows and a sample of the
  /// rest, so a fold's `train` and `learnable` only stand for what `count` and `training_rows`
  /// give.
  const StoredRows* stored = nullptr;
  MemoryBound memory = MemoryBound();

  /// The rows of a fold's `train`, or of `learnable`, on all ranks.
  std::size_t count(std::span<const std::uint32_t> rows) const;
  /// The same rows for a `Trainer`: all, or this rank's share for a run on `sharers`. Of rows on
  /// disk, an epoch may take just a part.
  std::unique_ptr<BatchSource> training_rows(std::span<const std::uint32_t> rows,
                                             const Ranks* sharers, double part = 1) const;
  /// Throws, with the least `--memory` that would do, unless networks of this size fit.
  void require_room(double bytes, const std::string& what, const std::string& remedy) const;

  bool can_hold_out() const { return !folds.front().held_out.empty(); }
  /// A view, which needs `rows` to outlive it.
  ConstMatrix inputs_of(std::span<const std::uint32_t> rows) const {
    return {inputs.data(), static_cast<int>(rows.size()), inputs.cols(), inputs.stride(),
            rows.data()};
  }
  /// A view of some rows of `inputs` with their weights, or of this rank's share of them.
  Dataset dataset(std::span<const std::uint32_t> rows, const Ranks* sharers = nullptr) const;
  /// A network's outputs for some rows.
  std::vector<float> predict(const Layer& network, std::span<const std::uint32_t> rows,
                             int threads) const;
};

struct Trained {
  /// It gives logits, standardised values or logarithms of rates: the decoder applies the link.
  std::unique_ptr<Layer> network;
  /// For each fold, the outputs for its held-out rows, from a network that never learnt from them.
  /// A fold that the time did not allow for stays empty.
  std::vector<std::vector<float>> held_out_outputs = {};
  std::vector<CurvePoint> curve = {};
  std::string method = {};  ///< One line for the user, such as "16-128-26 relu, 40 epochs".
};

struct Recipe {
  const char* name;
  RecipePlan (*plan)(const TableFacts&, const FitOptions&);
  /// Honours the options from `hidden` to `batch`, the seed, the threads and the monitor.
  Trained (*train)(const Problem&, const FitOptions&, Monitor&);
};

inline constexpr const char* kPresetHelp =
    "tuned (the default): an ensemble that trains in seconds; best: eight times the work; plain: "
    "one "
    "network of dense layers";

/// The preset of this name, or the default one. Throws with the list of names.
const Recipe& find_recipe(const std::optional<std::string>& name);
std::vector<std::string> preset_names();

extern const Recipe kPlainRecipe;
extern const Recipe kTunedRecipe;
extern const Recipe kBestRecipe;

/// For `--from`: goes on training a copy of `start`.
RecipePlan plan_continuation(const TableFacts& facts, const FitOptions& options);
Trained continue_training(const Layer& start, const Problem& problem, const FitOptions& options,
                          Monitor& monitor);

}  // namespace moonlet
