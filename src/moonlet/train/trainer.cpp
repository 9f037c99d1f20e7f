#include "moonlet/train/trainer.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <utility>

#include "moonlet/base/error.hpp"
#include "moonlet/base/rounding.hpp"
#include "moonlet/kernels/arithmetic.hpp"
#include "moonlet/kernels/float_mode.hpp"
#include "moonlet/kernels/parallel.hpp"
#include "moonlet/nn/activation_layer.hpp"
#include "moonlet/nn/sparse_input.hpp"
#include "moonlet/train/lockstep.hpp"
#include "moonlet/train/thread_governor.hpp"

namespace moonlet {
namespace {

enum Stream : uint32_t { kShuffleStream, kLayerStream };

[[noreturn]] void fail_diverged(int epoch) {
  constexpr const char* kMessage =
      "training diverged in epoch %d: the loss or a weight is no longer finite. Please lower the "
      "learning rate, or scale the data.";
#if MOONLET_PORTABLE
  fail(kMessage, epoch);
#else
  char message[192];
  std::snprintf(message, sizeof message, kMessage, epoch);
  throw Diverged(message);
#endif
}

/// Small C libraries print no floats.
void print_value(const char* name, float value) {
  if (std::isnan(value)) return;
#if MOONLET_PORTABLE
  const long parts = std::lround(std::min(std::fabs(value), 2e5f) * 1e4f);
  std::printf("  %s %s%ld.%04ld", name, value < 0 ? "-" : "", parts / 10000, parts % 10000);
#else
  std::printf("  %s %.5g", name, static_cast<double>(value));
#endif
}

void print_epoch(const EpochStats& stats, int epochs) {
  std::printf("epoch %d/%d", stats.epoch, epochs);
  print_value("loss", stats.loss);
  print_value("validation loss", stats.validation_loss);
  print_value("accuracy", stats.validation_accuracy);
  std::printf("\n");
}

int row_count(const BatchSource& data) {
  return static_cast<int>(std::min<size_t>(data.rows(), INT32_MAX));
}

}  // namespace

/// One call of `fit`.
class Trainer::Run {
 public:
  Run(Trainer& trainer, const BatchSource& data, const Config& config, const BatchSource* validation
#if !MOONLET_PORTABLE
      ,
      Lockstep* lockstep = nullptr
#endif
      )
      :
#if !MOONLET_PORTABLE
        lockstep_(lockstep),
#endif
        trainer_(trainer),
        data_(data),
        config_(config),
        validation_(validation && validation->rows() > 0 ? validation : nullptr),
        batch_rows_(std::min(config.batch_size, row_count(data))),
        weights_(trainer.network_->parameters()),
        state_(trainer.optimizer_->state(*trainer.network_)),
        mean_weight_(data.mean_weight()),
        governor_(prepare_stepper()) {
    if (validation_) trainer.objective(*validation_);
    if (validation_ && config.keep_best) best_weights_ = Buffer(weights_.size());
    if (config.average_steps > 0) average_ = Buffer(weights_.size());
  }

  History fit() {
    History history;
    if (config_.record_history) history.epochs.reserve(std::min(config_.epochs, 100'000));
    Place place;
    if (pause(RunPause::START, place, history) == RunPause::END) return history;
    for (; place.epoch <= config_.epochs && !stopped_; place = {place.epoch + 1}) {
      const int epoch = place.epoch;
      history.last = {epoch, train_epoch(place, history)};
      judge(history);
      if (config_.record_history) history.epochs.push_back(history.last);
      if (config_.on_epoch && !config_.on_epoch(history.last)) stopped_ = true;
      stopped_ = on_any_rank(stopped_);
      const bool due = config_.print_every > 0 && epoch % config_.print_every == 0;
      if (config_.verbose && is_first_rank() && (due || stopped_ || epoch == config_.epochs)) {
        print_epoch(history.last, config_.epochs);
      }
    }
    const Buffer& chosen = best_weights_.size() > 0 ? best_weights_ : average_;
    if (steps_ > 0) std::copy_n(chosen.data(), chosen.size(), weights_.data());
    if (!kernels::all_finite(weights_)) fail_not_finite(data_, "training", history.last.epoch);
    pause(RunPause::END, place, history);
    return history;
  }

 private:
  struct Place {
    int epoch = 1;
    size_t rows_done = 0;
    Total total_loss = 0;
  };

#if MOONLET_PORTABLE
  static constexpr bool pauses() { return false; }
  static RunPause::Moment pause(RunPause::Moment moment, Place&, History&) { return moment; }
  static constexpr bool is_first_rank() { return true; }
  static constexpr bool on_any_rank(bool vote) { return vote; }
  static constexpr size_t rank_count() { return 1; }
  int own_batch_rows() const { return batch_rows_; }
  static void check_rows(const BatchSource& data, const char* name) { check_finite(data, name); }
  Score validate() const { return trainer_.evaluate(*validation_, 1); }
#else
  bool pauses() const { return config_.on_pause || lockstep_; }
  bool is_first_rank() const { return !lockstep_ || lockstep_->ranks().rank() == 0; }
  bool on_any_rank(bool vote) const { return lockstep_ ? lockstep_->ranks().any(vote) : vote; }
  size_t rank_count() const { return lockstep_ ? lockstep_->ranks().size() : 1; }
  int own_batch_rows() const {
    return lockstep_ ? std::max(1, lockstep_->train().most_own_rows(batch_rows_)) : batch_rows_;
  }

  void check_rows(const BatchSource& data, const char* name) const {
    if (!lockstep_) return check_finite(data, name);
    const BatchSource* own = (&data == &data_ ? lockstep_->train() : lockstep_->validation()).own();
    Ranks& ranks = lockstep_->ranks();
    const std::string own_name = "rank " + std::to_string(ranks.rank()) + "'s " + name;
    ranks.together([&] {
      if (own) check_finite(*own, own_name.c_str());
    });
  }

  Score validate() const {
    const int threads = governor_.threads().most();
    if (!lockstep_) return trainer_.evaluate(*validation_, threads);
    const BatchSource* own = lockstep_->validation().own();
    return lockstep_->validation_score(own ? trainer_.evaluate(*own, threads) : Score());
  }

  /// Returns the moment that the run is at afterwards.
  RunPause::Moment pause(RunPause::Moment moment, Place& place, History& history) {
    if (!pauses()) return moment;
    // The ranks pass their moments round only if one of them looks, and at the end.
    bool has_voted = !lockstep_ || moment == RunPause::START;
    const auto vote = [&](bool wants_moments) {
      if (std::exchange(has_voted, true) || !on_any_rank(wants_moments)) return;
      lockstep_->gather_moments(trainer_.optimizer_->moments(*trainer_.network_), state_);
    };
    if (moment == RunPause::END) vote(true);
    const Serialize list_state = [&](StateArchive& archive) {
      vote(true);
      uint64_t seed = config_.seed;  // Only to tell runs apart.
      archive.values(moment, seed, history.last, history.best);
      archive.list(history.epochs);
      archive.bytes(std::as_writable_bytes(weights_));
      if (moment == RunPause::END) return;
      Optimizer& optimizer = *trainer_.optimizer_;
      uint32_t optimizer_steps = optimizer.steps();
      archive.values(place.epoch, place.rows_done, place.total_loss, optimizer_steps, steps_,
                     unreported_work_, idle_epochs_);
      if (optimizer_steps != optimizer.steps()) optimizer.set_steps(optimizer_steps);
      archive.bytes(std::as_writable_bytes(optimizer.moments(*trainer_.network_)));
      archive.bytes(std::as_writable_bytes(best_weights_.span()));
      archive.bytes(std::as_writable_bytes(average_.span()));
    };
    const bool is_start = moment == RunPause::START;
    Ranks* ranks = lockstep_ ? &lockstep_->ranks() : nullptr;
    if (config_.on_pause) config_.on_pause({moment, list_state, ranks});
    vote(false);
    if (ranks && is_start) ranks->broadcast(list_state);
    return moment;
  }
#endif

  /// The data is searched only now, so that sound data costs nothing.
  [[noreturn]] void fail_not_finite(const BatchSource& data, const char* name, int epoch) const {
    check_rows(data, name);
    fail_diverged(epoch);
  }

  ThreadGovernor prepare_stepper() {
    const int threads = resolve_threads(config_.threads);
    trainer_.stepper_.prepare(
        {trainer_.objective(data_), own_batch_rows(), threads, config_.clip_norm > 0});
    return {threads, trainer_.stepper_.shards(), weights_.size() * (own_batch_rows() + 8)};
  }

  float train_epoch(Place& place, History& history) {
    const kernels::FlushDenormals flush;
    const size_t rows = data_.rows();
    const int epoch = place.epoch;
    size_t& done = place.rows_done;
    Total& total = place.total_loss;
    // Keyed by the optimiser's steps, so that several short fits are the same as one long one.
    const auto steps_done = static_cast<uint32_t>(divide_up<size_t>(done, batch_rows_));
    const uint32_t first_step = trainer_.optimizer_->steps() - steps_done;
    const Shuffle order(static_cast<uint32_t>(rows),
                        Random(config_.seed).stream(kShuffleStream).stream(first_step));
    const auto progress_at = [&](size_t row) {
      return (static_cast<float>(epoch - 1) + static_cast<float>(row) / static_cast<float>(rows)) /
             static_cast<float>(config_.epochs);
    };
    const auto mean_loss = [&] {
      return static_cast<float>(total / static_cast<Total>(done)) / mean_weight_;
    };
    governor_.restart_clock();
    while (done < rows && !stopped_) {
      const auto count = static_cast<int>(std::min<size_t>(batch_rows_, rows - done));
      const Batch batch =
          data_.batch(done, count, config_.shuffle ? &order : nullptr, trainer_.stepper_.picks());
      const bool scheduled =
          config_.schedule.shape != Schedule::CONSTANT || config_.schedule.warmup > 0;
      const float loss =
          step(batch, scheduled ? config_.schedule.factor(progress_at(done + (count + 1) / 2)) : 1);
      if (!std::isfinite(loss)) fail_not_finite(data_, "training", epoch);
      total += loss;
      done += count;
      governor_.step_done(count);
      if ((config_.on_progress || pauses()) && progress_is_due(count)) {
        const kernels::FloatModeScope callers_mode(flush.before());
        stopped_ = on_any_rank(config_.on_progress &&
                               !config_.on_progress(progress_at(done), mean_loss()));
        if (!stopped_) pause(RunPause::MIDWAY, place, history);
        governor_.restart_clock();
      }
    }
    return mean_loss();
  }

  bool progress_is_due(int rows) {
    constexpr size_t kMultiplyAddsBetweenCalls = 50'000'000;
    unreported_work_ += (weights_.size() + 1000) * (rows + 8);
    if (unreported_work_ < kMultiplyAddsBetweenCalls * rank_count()) return false;
    unreported_work_ = 0;
    return true;
  }

  float step(const Batch& batch, float rate_factor) {
    const float loss = update(batch, rate_factor);
    ++steps_;
    if (average_.size() > 0) {
      const float window = std::clamp(config_.average_steps, 1.0f, static_cast<float>(steps_));
      kernels::blend(weights_, 1 / window, average_.span());
    }
    return loss;
  }

  float update(const Batch& batch, float rate_factor) {
    Stepper& stepper = trainer_.stepper_;
#if MOONLET_PORTABLE
    if (stepper.by_row()) {
      const float loss = trainer_.row_loss(batch, 1 / mean_weight_);
      if (std::isfinite(loss)) trainer_.update_row(batch.inputs.row(0), rate_factor);
      return loss;
    }
#endif
    const Random random =
        Random(config_.seed).stream(kLayerStream).stream(trainer_.optimizer_->steps());
    kernels::UpdateRule rule = trainer_.optimizer_->next_rule(rate_factor);
    float emphasis = 1;
#if !MOONLET_PORTABLE
    if (config_.before_step) emphasis = config_.before_step(batch, rule);
    if (lockstep_) {
      return lockstep_->update(
          stepper, {batch, emphasis, random, governor_.threads(), config_.clip_norm}, rule, state_);
    }
#endif
    const float scale = emphasis / (static_cast<float>(batch.rows()) * mean_weight_);
    const StepThreads threads = governor_.threads();
    if (!(config_.clip_norm > 0)) {
      return emphasis * stepper.update(batch, scale, random, threads, rule, state_);
    }
    const float loss = stepper.gradient(batch, scale, random, threads);
    if (!std::isfinite(loss)) return loss;
    clip(stepper.stored_gradient());
    stepper.apply_stored_gradient(stepper.stored_gradient(), rule, state_, threads.most());
    return emphasis * loss;
  }

  void clip(std::span<float> gradient) const {
    const float length = std::sqrt(static_cast<float>(kernels::sum_of_squares(gradient)));
    if (length <= config_.clip_norm) return;
    const Matrix values(gradient.data(), 1, static_cast<int>(gradient.size()));
    kernels::scale(values, config_.clip_norm / length, values);
  }

  /// Validates the epoch, notes whether it is the best, and runs down the patience.
  void judge(History& history) {
    EpochStats& stats = history.last;
    if (validation_) {
      std::swap_ranges(average_.data(), average_.data() + average_.size(), weights_.data());
      const Score score = validate();
      std::swap_ranges(average_.data(), average_.data() + average_.size(), weights_.data());
      if (!std::isfinite(score.loss)) {
        check_rows(data_, "training");
        fail_not_finite(*validation_, "validation", stats.epoch);
      }
      stats.validation_loss = score.loss;
      stats.validation_accuracy = score.accuracy;
    }
    const auto loss_of = [&](const EpochStats& s) {
      return validation_ ? s.validation_loss : s.loss;
    };
    const bool first = stats.epoch == 1;
    const bool improved = first || loss_of(stats) < loss_of(history.best) - config_.min_delta;
    idle_epochs_ = improved ? 0 : idle_epochs_ + 1;
    if (config_.patience > 0 && idle_epochs_ >= config_.patience) stopped_ = true;
    if (!first && loss_of(stats) >= loss_of(history.best)) return;
    history.best = stats;
    if (best_weights_.size() > 0) {
      const float* best = average_.size() > 0 ? average_.data() : weights_.data();
      std::copy_n(best, weights_.size(), best_weights_.data());
    }
  }

#if !MOONLET_PORTABLE
  Lockstep* lockstep_;  ///< If set, `data_` and `validation_` are its rows.
#endif
  Trainer& trainer_;
  const BatchSource& data_;
  const Config& config_;
  const BatchSource* validation_;
  int batch_rows_;
  std::span<float> weights_;
  ArenaState state_;
  float mean_weight_;
  ThreadGovernor governor_;
  Buffer best_weights_;
  Buffer average_;
  size_t steps_ = 0;
  size_t unreported_work_ = 0;
  int idle_epochs_ = 0;
  bool stopped_ = false;
};

Trainer::Trainer(Layer* network, Optimizer* optimizer, const LossOptions& loss)
    : network_(network), optimizer_(optimizer), standard_loss_(loss) {
  if (!network || !optimizer) fail("Trainer: the network or the optimiser is a null pointer.");
}

Trainer::Trainer(Layer* network, Optimizer* optimizer, const Loss* loss)
    : Trainer(network, optimizer, LossOptions()) {
  if (!loss) fail("Trainer: the loss is a null pointer.");
  own_loss_ = loss;
}

const Layer* Trainer::skipped_activation() const {
  const ActivationLayer* last = network_->last_activation();
  return last && last->type() == loss().contained_activation() ? last : nullptr;
}

Objective Trainer::objective(const BatchSource& data) const {
  if (data.rows() == 0) fail("Trainer: the data has no rows.");
  if (const int inputs = network_->in_width(); inputs != 0 && inputs != data.features()) {
    fail(
        "the network takes %d inputs, but the data has %d features. Make the first layer that "
        "wide.",
        inputs, data.features());
  }
  const int outputs = network_->out_width(data.features());
  loss().check(outputs, data);
  const Layer* skipped = skipped_activation();
  const ActivationLayer* last = network_->last_activation();
  if (!skipped && !own_loss_ && network_->gives_probabilities()) {
    const bool takes_logits = loss().contained_activation() != ActType::LINEAR;
    if (takes_logits || (last && last->type() == ActType::SOFTMAX && !data.has_labels())) {
      fail(
          "the network ends in a %s, which does not suit this loss. Leave it out: for an MLP, pass "
          "use_softmax = false.",
          last ? name_of(last->type()) : "softmax or sigmoid in each branch");
    }
  }
  Objective goal = {network_, &loss(), skipped, data.features(), outputs};
#if !MOONLET_PORTABLE
  goal.sparse = data.is_sparse();
  if (goal.sparse) check_takes_sparse(*network_);
#endif
  return goal;
}

History Trainer::fit(const BatchSource& train, const Config& config,
                     const BatchSource* validation) {
  if (config.batch_size < 1 || config.epochs < 0) {
    fail("Trainer: batch_size is %d and epochs is %d. Give at least 1 and 0.", config.batch_size,
         config.epochs);
  }
#if !MOONLET_PORTABLE
  if (config.ranks && config.ranks->size() > 1) {
    History history;
    config.ranks->together([&] {
      Lockstep lockstep(*config.ranks, *network_, train, validation);
      history = Run(*this, lockstep.train(), config, &lockstep.validation(), &lockstep).fit();
    });
    return history;
  }
#endif
  return Run(*this, train, config, validation).fit();
}

float Trainer::gradient(const BatchSource& data, std::span<float> gradient, int threads) {
  if (gradient.size() != network_->arena_floats()) {
    fail("the gradient has room for %lu floats, but the network has %lu.",
         static_cast<unsigned long>(gradient.size()),
         static_cast<unsigned long>(network_->arena_floats()));
  }
  const kernels::FlushDenormals flush;
  const int rows = row_count(data);
  threads = resolve_threads(threads);
  stepper_.prepare({objective(data), rows, threads, true});
  const float scale = 1 / (static_cast<float>(rows) * data.mean_weight());
  const float loss =
      stepper_.gradient(data.batch(0, rows, nullptr, stepper_.picks()), scale, Random(),
                        stepper_.shards() > 1 ? StepThreads{threads, 1} : StepThreads{1, threads});
  if (!std::isfinite(loss)) check_finite(data, "training");
  std::copy_n(stepper_.stored_gradient().data(), gradient.size(), gradient.data());
  return loss * scale;
}

Score Trainer::evaluate(const BatchSource& data, int threads) const {
  return score_rows(*network_, data, objective(data).skipped, threads, &loss());
}

size_t Trainer::floats_needed(int batch_size) const {
  const int features = network_->in_width();
  return Stepper::floats_needed(
      {{network_, &loss(), skipped_activation(), features, network_->out_width(features)},
       batch_size});
}

size_t Trainer::total_floats_needed(int batch_size) const {
  return network_->arena_floats() + optimizer_->floats_needed(*network_) +
         floats_needed(batch_size);
}

void Trainer::use_memory_for_all(std::span<float> memory) {
  const size_t weights = network_->arena_floats();
  const size_t moments = optimizer_->floats_needed(*network_);
  if (memory.size() <= weights + moments) {
    fail("the weights and moments take %lu floats, but %lu are lent. See mlp_training_floats.",
         static_cast<unsigned long>(weights + moments), static_cast<unsigned long>(memory.size()));
  }
  network_->use_memory(memory.first(weights));
  optimizer_->use_memory(memory.subspan(weights, moments));
  optimizer_->set_steps(0);
  optimizer_->moments(*network_);  // Lays them out now, and not deep in the first step's stack.
  use_memory(memory.subspan(weights + moments));
}

}  // namespace moonlet
