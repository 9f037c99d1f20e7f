#pragma once

// One network of an ensemble, and its training.

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "moonlet/fit/recipes/recipe.hpp"
#include "moonlet/train/run_state.hpp"

namespace moonlet {

/// How one kind of member is built and trained.
struct MemberConfig {
  std::string name = {};  ///< For the user, such as "16-64-32-3 relu".
  /// Gives a network as it starts. It may look at the training rows of `fold`.
  std::function<std::unique_ptr<Layer>(int fold, Random)> build = {};
  double weights = 0;  ///< About how many multiply-adds a row takes.
  double units = 0;    ///< About how many values a row passes through.
  OptimizerKind optimizer = OptimizerKind::ADAMW;
  float learning_rate = 0;
  float weight_decay = 0;  ///< AdamW's.
  float label_smoothing = 0;
  int batch = 64;
  double epochs = 1;
  double refit_cost = 1;  ///< How many of a plan's refits one of these counts for.

  /// With the weights and units of dense layers between these widths.
  static MemberConfig of_sizes(const std::vector<int>& sizes);
  /// Takes the optimiser, rate, batch and epochs that the user gave.
  void apply(const FitOptions& options);
  /// The memory that a member takes while it trains, and afterwards.
  double training_bytes(std::size_t rows) const;
  double kept_bytes() const;
};

/// "16-64-3".
std::string sizes_text(const std::vector<int>& sizes);

/// The fractions of a run at which a member is kept. Held-out rows choose among them afterwards.
inline constexpr double kSnapshots[] = {0.1, 0.2, 0.35, 0.5, 0.75, 1};
inline constexpr int kSnapshotCount = std::size(kSnapshots);

struct MemberRun {
  int fold = Problem::kAllRows;
  Random random;
  int threads = 1;
  Ranks* ranks = nullptr;  ///< Set if they all train this member together.
  /// If its steps would take longer than this, the clock drives the learning rate's decay instead.
  double seconds = 0;
  double rows_to_predict = 0;  ///< Afterwards, but within those seconds.
  /// Gets the fraction of the run done since its last call, and the loss.
  std::function<void(double done, double loss)> report;
  CheckpointFolder* checkpoint = nullptr;
};

class Member {
 public:
  /// Builds it. Either `train` or `serialize` then gives it its weights.
  Member(const MemberConfig& config, const Problem& problem, const MemberRun& run);
  void train(const MemberConfig& config, const Problem& problem, const MemberRun& run);
  void serialize(StateArchive& archive);

  double training_loss(int snapshot) const { return snapshots_[snapshot].loss; }
  bool has_all_rows() const { return has_all_rows_; }
  /// The network as it was then, until the next call. One that has all the rows stays as it ended.
  const Layer& at(int snapshot);

 private:
  struct Snapshot {
    std::vector<float> parameters;
    double loss;
  };

  std::unique_ptr<Layer> trained_;  ///< The network, behind whatever only training needs.
  Layer* network_;
  bool has_all_rows_;
  std::vector<Snapshot> snapshots_;
};

}  // namespace moonlet
