#include "moonlet/fit/recipes/member.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "moonlet/fit/progress/checkpoint_folder.hpp"
#include "moonlet/kernels/arithmetic.hpp"
#include "moonlet/nn/activation_layer.hpp"
#include "moonlet/nn/affine.hpp"
#include "moonlet/nn/dense.hpp"
#include "moonlet/nn/dropout.hpp"
#include "moonlet/nn/sequential.hpp"
#include "moonlet/train/trainer.hpp"

namespace moonlet {
namespace {

enum Stream : std::uint32_t { kFeatureStream, kWeightStream, kTrainerStream };

constexpr Schedule kSchedule = {.shape = Schedule::LINEAR, .warmup = 0.05f};
/// The first steps are slow, and say little of the pace.
constexpr double kFewestTimedSteps = 10;
constexpr float kHiddenGain = 1.41f;
/// Small, so that a member starts from the trivial prediction, with no noise to unlearn.
constexpr float kLastGain = 0.1f;
constexpr float kBiasDeviation = 0.5f;

std::unique_ptr<Dense> make_dense(int inputs, int outputs, float gain, float bias_deviation,
                                  Random random) {
  auto dense = std::make_unique<Dense>(inputs, outputs);
  const float limit = gain * std::sqrt(3.0f / static_cast<float>(inputs));
  float* weights = dense->weights().data();
  const std::size_t count = static_cast<std::size_t>(inputs) * outputs;
  for (std::size_t i = 0; i < count; ++i) {
    weights[i] = limit * (2 * random.uniform(static_cast<std::uint32_t>(i)) - 1);
  }
  for (int i = 0; i < outputs; ++i) {
    dense->bias().at(0, i) = bias_deviation * random.stream(0).normal(i);
  }
  dense->for_each_parameter([&](Parameter& p) { p.decays = p.data() == weights; });
  return dense;
}

std::unique_ptr<Layer> make_network(const Style& style, const Problem& problem,
                                    const MemberRun& run) {
  Features features = make_features(style.features, problem, problem.sample(run.fold),
                                    run.random.stream(kFeatureStream));
  int width = static_cast<int>(features.scales.size());
  auto scales = std::make_unique<Affine>(width, /*use_shift=*/false);
  std::ranges::copy(features.scales, scales->scale().data());
  scales->for_each_parameter([&](Parameter& p) {
    p.rate_scale = style.input_scale_rate;
    p.decays = true;  // So that an input that does not earn its place fades away.
  });

  auto network = std::make_unique<Sequential>();
  network->add(std::move(features.layer)).add(std::move(scales));
  if (style.input_dropout > 0) network->add(new Dropout(style.input_dropout));
  Random random = run.random.stream(kWeightStream);
  for (const int units : style.hidden) {
    network->add(make_dense(width, units, kHiddenGain, kBiasDeviation, random));
    network->add(new ActivationLayer(style.activation));
    if (style.dropout > 0) network->add(new Dropout(style.dropout));
    width = units;
    random = random.stream(1);
  }
  network->add(make_dense(width, problem.outputs, kLastGain, 0, random));
  return network;
}

Optimizer make_optimizer(const Style& style, double steps) {
  if (style.optimizer == OptimizerKind::SGD) return SGD(style.learning_rate, 0.9f);
  const double mean_rate = style.learning_rate / 2;
  const double decay = style.optimizer == OptimizerKind::ADAMW
                           ? std::min(style.total_decay / (mean_rate * steps), 1.0)
                           : 0;
  return AdamW(style.learning_rate, 0.9f, 0.98f, 1e-8f, static_cast<float>(decay));
}

}  // namespace

Member::Member(const Style& style, const Problem& problem, const MemberRun& run)
    : network_(make_network(style, problem, run)) {}

void Member::list_checkpoints(StateArchive& archive) {
  archive.size_of(checkpoints_);
  for (Snapshot& snapshot : checkpoints_) {
    snapshot.parameters.resize(network_->arena_floats());
    archive.bytes(std::as_writable_bytes(std::span(snapshot.parameters)));
    archive.values(snapshot.loss);
  }
}

void Member::train(const Style& style, const Problem& problem, const MemberRun& run) {
  using Clock = std::chrono::steady_clock;
  Clock::time_point start = Clock::now();
  double seconds = run.seconds;
  const std::size_t rows = problem.count(run.fold);
  const std::size_t batches = divide_up<std::size_t>(rows, style.batch);
  const double steps = std::ceil(style.epochs * static_cast<double>(batches));
  double step = 0;
  double progress = 0;
  double reported = 0;
  double latest_loss = kUnknown;
  const auto is_running = [&] { return checkpoints() <= run.last_checkpoint; };
  const auto keep_checkpoints = [&] {
    while (is_running() && progress >= kCheckpoints[checkpoints()]) {
      const std::span<const float> parameters = network_->parameters();
      checkpoints_.push_back({{parameters.begin(), parameters.end()}, latest_loss});
    }
  };

  Trainer::Config config;
  config.epochs = static_cast<int>(std::ceil(style.epochs));
  // Even batches, since a last one of a few rows would take a wild step.
  config.batch_size = static_cast<int>(divide_up(rows, batches));
  config.seed = run.random.stream(kTrainerStream).key();
  config.threads = run.threads;
  config.ranks = problem.ranks;
  config.verbose = config.record_history = false;
  config.before_step = [&](const Batch& /*batch*/, kernels::UpdateRule& rule) {
    progress = std::max(progress, step++ / steps);
    if (std::isfinite(seconds)) {
      const std::chrono::duration<double> used = Clock::now() - start;
      // Predicting a row takes a third of the time of learning from it.
      const double steps_after = run.rows_to_predict / 3 / config.batch_size;
      const double needed = used.count() * (1 + steps_after / (step + kFewestTimedSteps));
      progress = std::min(std::max(progress, needed / std::max(seconds, 1e-3)), 1.0);
    }
    keep_checkpoints();
    const float factor =
        kSchedule.factor(static_cast<float>(std::min(progress + 0.5 / steps, 1.0)));
    rule.rate *= factor;
    rule.shrink *= factor;
    return 1.0f;
  };
  config.on_progress = [&](float /*progress*/, float loss) {
    latest_loss = loss;
    run.report(progress - std::exchange(reported, progress), loss);
    return is_running();
  };
  config.on_epoch = [&](const EpochStats& stats) { return config.on_progress(0, stats.loss); };
  if (run.saved_in) {
    config.on_pause = run.saved_in->keep(style.name, [&](StateArchive& archive) {
      Clock::duration used = Clock::now() - start;
      archive.values(step, progress, latest_loss, seconds, used);
      start = Clock::now() - used;
      list_checkpoints(archive);
    });
  }

  LossOptions loss = problem.loss;
  if (problem.task == Task::CLASSIFY && loss.label_smoothing == 0) {
    loss.label_smoothing = style.label_smoothing;
  }
  Optimizer optimizer = make_optimizer(style, steps);
  Trainer(network_.get(), &optimizer, loss).fit(*problem.batches(run.fold, problem.ranks), config);
  progress = 1;
  keep_checkpoints();
  run.report(progress - reported, latest_loss);
}

const Layer& Member::at(int checkpoint) {
  std::ranges::copy(checkpoints_[checkpoint].parameters, network_->parameters().begin());
  return *network_;
}

std::unique_ptr<Layer> Member::finished(int checkpoint, float output_factor) {
  Description description = at(checkpoint).describe();
  std::vector<Description>& layers = description.children;
  const float* scales = layers[1].tensor("scale").data();
  std::erase_if(layers, [](const Description& layer) {
    return layer.kind == "dropout" || layer.kind == "affine";
  });
  std::unique_ptr<Layer> network = build_layer(description);

  const Matrix first = network->child(1).as_dense()->weights();
  for (int r = 0; r < first.rows(); ++r) {
    kernels::scale(first.slice_rows(r, 1), scales[r], first.slice_rows(r, 1));
  }
  Dense& last = *network->child(network->child_count() - 1).as_dense();
  kernels::scale(last.weights(), output_factor, last.weights());
  kernels::scale(last.bias(), output_factor, last.bias());
  return network;
}

double count_weights(const Style& style, const Problem& problem) {
  double width = count_features(style.features, problem.layout);
  double weights = 0;
  for (const int units : style.hidden) weights += units * std::exchange(width, units);
  return weights + width * problem.outputs;
}

}  // namespace moonlet
