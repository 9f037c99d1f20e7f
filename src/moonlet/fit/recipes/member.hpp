#pragma once

// One network of an ensemble: its settings, and its training.

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "moonlet/fit/recipes/features.hpp"
#include "moonlet/fit/recipes/recipe.hpp"
#include "moonlet/train/run_state.hpp"

namespace moonlet {

/// How one kind of member is built and trained.
struct Style {
  const char* name = "";
  FeatureRules features = {};
  std::vector<int> hidden = {};
  ActType activation = ActType::SILU;
  float dropout = 0;
  float input_dropout = 0;
  /// Over the whole run, an unused weight shrinks by e to this power, however many the steps.
  float total_decay = 0;
  float input_scale_rate = 1;  ///< The inputs' scales learn this many times faster than weights.
  float label_smoothing = 0;

  OptimizerKind optimizer = OptimizerKind::ADAMW;
  float learning_rate = 0;
  int batch = 64;
  double epochs = 1;
};

/// The shares of a run at which a member is kept. The held-out rows choose among them afterwards.
inline constexpr double kCheckpoints[] = {0.1, 0.2, 0.35, 0.5, 0.75, 1};
inline constexpr int kCheckpointCount = std::size(kCheckpoints);

struct MemberRun {
  int fold;
  Random random;
  int threads = 1;
  int last_checkpoint = kCheckpointCount - 1;
  /// If its steps would take longer than this, the clock drives the learning rate's decay instead.
  double seconds = 0;
  double rows_to_predict = 0;  ///< Afterwards, but within those seconds.
  /// Gets the share of the run done since its last call, and the loss.
  std::function<void(double done, double loss)> report;
  CheckpointFolder* saved_in = nullptr;
};

class Member {
 public:
  /// Builds it. Either `train` or `list_checkpoints` then gives it its weights.
  Member(const Style& style, const Problem& problem, const MemberRun& run);

  void train(const Style& style, const Problem& problem, const MemberRun& run);
  void list_checkpoints(StateArchive& archive);

  int checkpoints() const { return static_cast<int>(checkpoints_.size()); }
  double training_loss(int checkpoint) const { return checkpoints_[checkpoint].loss; }
  /// The network as it was then, until the next call.
  const Layer& at(int checkpoint);
  /// A copy of that, without what only training needs, and with its outputs multiplied.
  std::unique_ptr<Layer> finished(int checkpoint, float output_factor);

 private:
  struct Snapshot {
    std::vector<float> parameters;
    double loss;
  };

  std::unique_ptr<Layer> network_;
  std::vector<Snapshot> checkpoints_;
};

/// About how many weights a member has, which is also its multiply-adds for one row.
double count_weights(const Style& style, const Problem& problem);

}  // namespace moonlet
