#include "moonlet/fit/recipes/member.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <utility>

#include "moonlet/base/rounding.hpp"
#include "moonlet/fit/progress/checkpoint_folder.hpp"
#include "moonlet/fit/recipes/category_dropout.hpp"
#include "moonlet/nn/sequential.hpp"
#include "moonlet/train/trainer.hpp"

namespace moonlet {
namespace {

enum Stream : std::uint32_t { kNetworkStream, kTrainerStream };

constexpr Schedule kSchedule = {.shape = Schedule::LINEAR, .warmup = 0.05f};
/// The first steps are slow, and say little of the pace.
constexpr double kFewestTimedSteps = 10;

Optimizer make_optimizer(const MemberConfig& config) {
  if (config.optimizer == OptimizerKind::SGD) return SGD(config.learning_rate, 0.9f);
  const float decay = config.optimizer == OptimizerKind::ADAMW ? config.weight_decay : 0;
  return AdamW(config.learning_rate, 0.9f, 0.98f, 1e-8f, decay);
}

}  // namespace

std::string sizes_text(const std::vector<int>& sizes) {
  std::string text;
  for (const int size : sizes) text += (text.empty() ? "" : "-") + std::to_string(size);
  return text;
}

MemberConfig MemberConfig::of_sizes(const std::vector<int>& sizes) {
  MemberConfig config{.units = static_cast<double>(sizes.front())};
  for (std::size_t i = 1; i < sizes.size(); ++i) {
    config.units += sizes[i];
    config.weights += (sizes[i - 1] + 1.0) * sizes[i];
  }
  return config;
}

void MemberConfig::apply(const FitOptions& options) {
  optimizer = options.optimizer.value_or(optimizer);
  learning_rate = static_cast<float>(options.learning_rate.value_or(learning_rate));
  batch = options.batch.value_or(batch);
  if (options.epochs) epochs = *options.epochs;
}

// A weight has two moments, a gradient and a packed copy. A unit has its value before and after
// the activation, and their gradients.
double MemberConfig::training_bytes(std::size_t rows) const {
  return (4 * weights + 4 * units * std::min<double>(batch, rows)) * sizeof(float);
}

double MemberConfig::kept_bytes() const { return (1 + kSnapshotCount) * weights * sizeof(float); }

Member::Member(const MemberConfig& config, const Problem& problem, const MemberRun& run)
    : trained_(config.build(run.fold, run.random.stream(kNetworkStream))),
      network_(trained_.get()),
      has_all_rows_(run.fold == Problem::kAllRows) {
  if (std::unique_ptr<Layer> dropout = make_category_dropout(*problem.encoder)) {
    auto both = std::make_unique<Sequential>();
    both->add(std::move(dropout)).add(std::move(trained_));
    trained_ = std::move(both);
  }
}

void Member::serialize(StateArchive& archive) {
  archive.size_of(snapshots_);
  for (Snapshot& snapshot : snapshots_) {
    archive.list(snapshot.parameters);
    archive.values(snapshot.loss);
  }
}

void Member::train(const MemberConfig& config, const Problem& problem, const MemberRun& run) {
  using Clock = std::chrono::steady_clock;
  Clock::time_point start = Clock::now();
  double seconds = run.seconds;
  const std::size_t rows = problem.count(run.fold);
  const std::size_t batches = divide_up<std::size_t>(rows, config.batch);
  const double steps = std::ceil(config.epochs * static_cast<double>(batches));

  double step = 0;
  double progress = 0;
  double reported = 0;
  double latest_loss = kUnknown;
  const auto is_running = [&] { return std::ssize(snapshots_) < kSnapshotCount; };
  const auto keep_snapshots = [&] {
    while (is_running() && progress >= kSnapshots[snapshots_.size()]) {
      Snapshot& snapshot = snapshots_.emplace_back(Snapshot{{}, latest_loss});
      if (has_all_rows_ && is_running()) continue;
      const std::span<const float> parameters = trained_->parameters();
      snapshot.parameters.assign(parameters.begin(), parameters.end());
    }
  };

  Trainer::Config training;
  training.epochs = static_cast<int>(std::ceil(config.epochs));
  // Even batches, since a last one of a few rows would take a wild step.
  training.batch_size = static_cast<int>(divide_up(rows, batches));
  training.seed = run.random.stream(kTrainerStream).key();
  training.threads = run.threads;
  training.ranks = run.ranks;
  training.verbose = training.record_history = false;
  // The schedule is applied here, since its progress may come from the clock.
  training.before_step = [&](const Batch& /*batch*/, kernels::UpdateRule& rule) {
    progress = std::max(progress, step++ / steps);
    if (std::isfinite(seconds)) {
      const std::chrono::duration<double> used = Clock::now() - start;
      // Predicting a row takes a third of the time of learning from it.
      const double steps_after = run.rows_to_predict / 3 / training.batch_size;
      const double needed = used.count() * (1 + steps_after / (step + kFewestTimedSteps));
      progress = std::min(std::max(progress, needed / std::max(seconds, 1e-3)), 1.0);
    }
    keep_snapshots();
    const float factor =
        kSchedule.factor(static_cast<float>(std::min(progress + 0.5 / steps, 1.0)));
    rule.rate *= factor;
    rule.shrink *= factor;
    return 1.0f;
  };
  training.on_progress = [&](float /*progress*/, float loss) {
    latest_loss = loss;
    run.report(progress - std::exchange(reported, progress), loss);
    return is_running();
  };
  training.on_epoch = [&](const EpochStats& stats) { return training.on_progress(0, stats.loss); };
  if (run.checkpoint) {
    training.on_pause = run.checkpoint->keep(config.name, [&](StateArchive& archive) {
      Clock::duration used = Clock::now() - start;
      archive.values(step, progress, latest_loss, seconds, used);
      start = Clock::now() - used;
      serialize(archive);
    });
  }

  Optimizer optimizer = make_optimizer(config);
  LossOptions loss = problem.loss;
  loss.label_smoothing = std::max(loss.label_smoothing, config.label_smoothing);
  Trainer(trained_.get(), &optimizer, loss).fit(*problem.batches(run.fold, run.ranks), training);
  progress = 1;
  keep_snapshots();
  run.report(progress - reported, latest_loss);
}

const Layer& Member::at(int snapshot) {
  if (has_all_rows_) snapshot = kSnapshotCount - 1;
  std::ranges::copy(snapshots_[snapshot].parameters, trained_->parameters().begin());
  return *network_;
}

}  // namespace moonlet
