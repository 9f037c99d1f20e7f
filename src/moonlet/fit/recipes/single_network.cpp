#include "moonlet/fit/recipes/single_network.hpp"

#include <atomic>

#include "moonlet/fit/progress/checkpoint_folder.hpp"
#include "moonlet/io/number_text.hpp"
#include "moonlet/kernels/parallel.hpp"
#include "moonlet/train/ranks.hpp"
#include "moonlet/train/trainer.hpp"

namespace moonlet {
namespace {

using Rows = std::span<const std::uint32_t>;

constexpr std::size_t kMostRowsToCrossValidate = 5000;
constexpr double kMostRowsHeldOut = 20'000;
/// A cross-validation keeps its outputs at no more than this many epochs, and floats.
constexpr double kMostSnapshots = 100;
constexpr double kMostSnapshotFloats = 2e7;

int usual_batch(std::size_t rows) {
  return rows < 2000 ? 32 : rows < 30'000 ? 64 : rows < 300'000 ? 128 : 256;
}

int batch_size(std::size_t rows, const FitOptions& options) {
  return static_cast<int>(std::min<std::size_t>(options.batch.value_or(usual_batch(rows)), rows));
}

Optimizer make_optimizer(const SingleNetwork& setup, const FitOptions& options, double steps) {
  const auto rate_or = [&](float rate) {
    return static_cast<float>(options.learning_rate.value_or(rate));
  };
  if (options.optimizer == OptimizerKind::SGD) return SGD(rate_or(2 * setup.learning_rate), 0.9f);
  if (options.optimizer == OptimizerKind::ADAM) return Adam(rate_or(setup.learning_rate));
  const auto decay = static_cast<float>(std::min(0.5, setup.total_decay / steps));
  return AdamW(rate_or(setup.learning_rate), 0.9f, 0.99f, 1e-8f, decay);
}

class Runs {
 public:
  Runs(const SingleNetwork& setup, const Problem& problem, const FitOptions& options,
       Monitor& monitor)
      : setup_(setup), problem_(problem), options_(options), monitor_(monitor) {
    const std::size_t rows = problem.count(Problem::kAllRows);
    config_.batch_size = batch_size(rows, options);
    const auto epochs_for = [&](std::size_t rows_met) { return static_cast<int>(rows_met / rows); };
    config_.epochs = options.epochs.value_or(
        std::max(std::clamp(epochs_for(problem.folds.size() > 1 ? 120'000 : 600'000), 8, 60),
                 std::min(epochs_for(std::size_t{600} * usual_batch(rows)), 400)));
    config_.schedule = {.shape = Schedule::COSINE, .warmup = 0.03f, .final_factor = 0.01f};
    config_.seed = options.seed;
    config_.threads = options.threads;
    config_.ranks = monitor.ranks();
    config_.verbose = false;
    const bool refits = problem.plan.learns_from_every_row &&
                        problem.folds.front().train.size() < problem.learnable.size();
    runs_ = problem.can_hold_out() ? static_cast<int>(problem.folds.size()) + refits : 1;
    if (monitor.has_time_limit()) fit_epochs_to_time();
  }

  Trained train() {
    Trained trained;
    int epochs = config_.epochs;
    if (problem_.folds.size() > 1) {
      epochs = cross_validate(trained);
    } else if (problem_.can_hold_out()) {
      epochs = hold_out(trained);
    }
    if (!trained.network || runs_ > 1) refit(epochs, trained);
    trained.method = epochs == config_.epochs ? count_of(epochs, "epoch")
                                              : "best at epoch " + std::to_string(epochs) + " of " +
                                                    std::to_string(config_.epochs);
    if (epoch_part_ < 1) {
      trained.method += " over " + rounded_text(100 * epoch_part_, 2) + "% of the rows";
    }
    if (out_of_time_) trained.method += ", cut short by the time limit";
    return trained;
  }

 private:
  /// The settings for a run that a checkpoint keeps, with what its callbacks change.
  Trainer::Config kept_config(const std::string& name, Serialize list_own = {}) const {
    Trainer::Config config = config_;
    if (CheckpointFolder* checkpoint = monitor_.checkpoint()) {
      config.on_pause = checkpoint->keep(name, std::move(list_own));
    }
    return config;
  }

  History run(Layer& network, int fold, Rows held_out, Trainer::Config config) {
    float reported = 0;
    config.on_progress = [&](float progress, float loss) {
      const double done = done_ += (progress - reported) / static_cast<double>(runs_);
      reported = progress;
      if (!monitor_.report(done, loss)) out_of_time_ = true;
      return !out_of_time_;
    };
    const double steps =
        epoch_part_ * static_cast<double>(problem_.count(fold)) * config.epochs / config.batch_size;
    Optimizer optimizer = make_optimizer(setup_, options_, steps);
    const Dataset validation =
        held_out.empty() ? Dataset() : problem_.dataset(held_out, config.ranks);
    History history = Trainer(&network, &optimizer, problem_.loss)
                          .fit(*problem_.batches(fold, config.ranks, epoch_part_), config,
                               held_out.empty() ? nullptr : &validation);
    done_ += (1 - reported) / static_cast<double>(runs_);
    if (config.ranks) out_of_time_ = config.ranks->any(out_of_time_);
    return history;
  }

  /// Times a few steps, so that the learning rate's decay ends when the time does.
  void fit_epochs_to_time() {
    const std::size_t rows = problem_.count(Problem::kAllRows);
    const std::size_t steps = problem_.stored ? 400 : 40;
    const std::size_t timed = std::min(rows, steps * config_.batch_size);
    const double part = static_cast<double>(timed) / static_cast<double>(rows);
    epoch_part_ = part;
    Trainer::Config probe = config_;
    probe.epochs = 1;
    const std::unique_ptr<Layer> network = setup_.make();
    const double start = monitor_.seconds_used();
    run(*network, Problem::kAllRows, {}, probe);
    if (!problem_.stored) epoch_part_ = 1;
    done_ = 0;
    const double seconds_per_epoch = (monitor_.seconds_used() - start) * runs_ / part;
    const double affordable = 0.85 * monitor_.seconds_left() / seconds_per_epoch;
    const double epochs = monitor_.settle(
        "affordable epochs", std::clamp<double>(affordable, epoch_part_, config_.epochs));
    config_.epochs = std::max(1, static_cast<int>(epochs));
    epoch_part_ = std::min(epochs, 1.0);
  }

  int hold_out(Trained& trained) {
    const Fold& fold = problem_.folds.front();
    Trainer::Config config = kept_config("held out");
    config.patience = std::max(10, config.epochs / 3);
    trained.network = setup_.make();
    const History history = run(*trained.network, 0, fold.held_out, config);
    for (const EpochStats& stats : history.epochs) {
      trained.curve.push_back(
          {static_cast<double>(stats.epoch), stats.loss, stats.validation_loss});
    }
    trained.held_out_outputs = {
        problem_.predict(*trained.network, fold.held_out, options_.threads)};
    return std::max(1, history.best.epoch);
  }

  /// One epoch is chosen for all folds, since each fold's own best would flatter the score.
  int cross_validate(Trained& trained) {
    const std::size_t folds = problem_.folds.size();
    const double floats = 1.0 * problem_.inputs.rows() * problem_.outputs;
    const double most = std::clamp(kMostSnapshotFloats / floats, 4.0, kMostSnapshots);
    const auto every = static_cast<int>(std::ceil(config_.epochs / most));
    struct Snapshot {
      EpochStats stats;
      std::vector<float> outputs;
    };
    std::vector<std::vector<Snapshot>> snapshots(folds);
    parallel_for(static_cast<int>(folds), config_.ranks ? 1 : options_.threads, [&](int k) {
      const Fold& fold = problem_.folds[k];
      std::unique_ptr<Layer> network = setup_.make();
      Trainer::Config config = kept_config("fold " + std::to_string(k), [&](StateArchive& archive) {
        archive.size_of(snapshots[k]);
        for (Snapshot& snapshot : snapshots[k]) {
          archive.values(snapshot.stats);
          archive.list(snapshot.outputs);
        }
      });
      config.threads = 1;
      config.keep_best = false;
      config.on_epoch = [&](const EpochStats& stats) {
        if ((config_.epochs - stats.epoch) % every == 0) {
          snapshots[k].push_back({stats, problem_.predict(*network, fold.held_out, 1)});
        }
        return true;
      };
      run(*network, static_cast<int>(k), fold.held_out, config);
      if (k == 0) trained.network = std::move(network);
    });

    trained.held_out_outputs.resize(folds);
    const std::size_t count = std::ranges::min(snapshots, {}, &std::vector<Snapshot>::size).size();
    if (monitor_.is_out_of_time() || count < snapshots[0].size()) {
      // The time ran out, so the first fold's network is the model.
      runs_ = 1;
      trained.held_out_outputs[0] =
          problem_.predict(*trained.network, problem_.folds[0].held_out, 1);
      return snapshots[0].empty() ? 1 : snapshots[0].back().stats.epoch;
    }
    for (std::size_t i = 0; i < count; ++i) {
      CurvePoint point{static_cast<double>(snapshots[0][i].stats.epoch), 0, 0};
      for (const auto& of_fold : snapshots) {
        point.loss += of_fold[i].stats.loss / static_cast<double>(folds);
        point.held_out_loss += of_fold[i].stats.validation_loss / static_cast<double>(folds);
      }
      trained.curve.push_back(point);
    }
    const auto best = std::ranges::min_element(trained.curve, {}, &CurvePoint::held_out_loss);
    for (std::size_t k = 0; k < folds; ++k) {
      trained.held_out_outputs[k] = std::move(snapshots[k][best - trained.curve.begin()].outputs);
    }
    return static_cast<int>(best->epoch);
  }

  /// Repeats the run on every row. If the time ends first, the earlier network stays.
  void refit(int epochs, Trained& trained) {
    std::unique_ptr<Layer> network = setup_.make();
    bool finished = false;
    Trainer::Config config =
        kept_config("to epoch " + std::to_string(epochs), [&](StateArchive& archive) {
          archive.values(finished);
          archive.list(trained.curve);
        });
    config.on_epoch = [&](const EpochStats& stats) {
      if (!problem_.can_hold_out()) {
        trained.curve.push_back({static_cast<double>(stats.epoch), stats.loss});
      }
      finished = stats.epoch >= epochs;
      return !finished;
    };
    run(*network, Problem::kAllRows, {}, config);
    if (finished || !trained.network) trained.network = std::move(network);
  }

  const SingleNetwork& setup_;
  const Problem& problem_;
  const FitOptions& options_;
  Monitor& monitor_;
  Trainer::Config config_;
  int runs_ = 1;
  double epoch_part_ = 1;  ///< Of the rows on disk, if the time is too short for all.
  std::atomic<double> done_{0};
  std::atomic<bool> out_of_time_{false};
};

}  // namespace

RecipePlan plan_single_network(const TableFacts& facts) {
  const bool is_small = facts.rows <= kMostRowsToCrossValidate;
  return {.folds = is_small ? 5 : 1,
          .held_out_fraction =
              std::min(is_small ? 0.2 : 0.1, kMostRowsHeldOut / static_cast<double>(facts.rows)),
          .learns_from_every_row = is_small || facts.holds_out_latest};
}

double single_network_bytes(double weights, double units, const Problem& problem,
                            const FitOptions& options) {
  // A weight has two moments, a gradient, its best epoch's copy and a packed copy. A unit has its
  // value before and after the activation, and their gradients.
  const int batch = batch_size(problem.count(Problem::kAllRows), options);
  const double floats = 6 * weights + 4 * units * batch;
  const int at_once = std::min<int>(resolve_threads(options.threads), std::ssize(problem.folds));
  // The network of the first run stays during the later ones.
  return (at_once * floats + weights) * sizeof(float);
}

Trained train_single_network(const SingleNetwork& setup, const Problem& problem,
                             const FitOptions& options, Monitor& monitor) {
  return Runs(setup, problem, options, monitor).train();
}

}  // namespace moonlet
