#include "moonlet/train/solvers/scikit_fit.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <optional>
#include <string_view>
#include <utility>

#include "moonlet/nn/activation_layer.hpp"
#include "moonlet/nn/dense.hpp"
#include "moonlet/nn/dropout.hpp"
#include "moonlet/train/solvers/scikit_objective.hpp"
#include "moonlet/train/trainer.hpp"

namespace moonlet {
namespace {

constexpr size_t kMostCanonicalRows = 1024;
constexpr double kSmallestAdaptiveRate = 1e-6;
constexpr double kAdaptiveDivisor = 5;

template <class... Values>
void log_line(const ScikitOptions& options, const char* format, Values... values) {
  if (!options.log) return;
  char line[512];
  std::snprintf(line, sizeof line, format, values...);
  options.log(line);
}

float below_one(double value) {
  return std::min(static_cast<float>(value), std::nextafter(1.0f, 0.0f));
}

float above_zero(double value) {
  return static_cast<float>(std::clamp<double>(value, std::numeric_limits<float>::min(),
                                               std::numeric_limits<float>::max()));
}

Optimizer make_optimizer(const ScikitOptions& options) {
  const float rate = above_zero(options.learning_rate_init);
  if (options.solver == ScikitOptions::ADAM) {
    return Adam(rate, below_one(options.beta_1), below_one(options.beta_2));
  }
  const float momentum = below_one(options.momentum);
  return SGD(rate, momentum, 0, options.nesterovs_momentum && momentum > 0);
}

bool has_dropout(const Layer& network) {
  for (int i = 0; i < network.child_count(); ++i) {
    if (has_dropout(network.child(i))) return true;
  }
  return dynamic_cast<const Dropout*>(&network) != nullptr;
}

class StochasticRun {
 public:
  /// `given_rows` counts the rows before any were merged.
  StochasticRun(Layer& network, const Dataset& train, size_t given_rows, const Dataset* validation,
                const ScikitOptions& options, ScikitState& state)
      : network_(network),
        train_(train),
        given_rows_(given_rows),
        validation_(validation),
        options_(options),
        state_(state),
        loss_(options.loss, train),
        mean_weight_(train.mean_weight()),
        optimizer_(make_optimizer(options)) {}

  ScikitResult fit() {
    resume_optimizer();
    if (validation_) keep_weights();
    penalty_before_ = penalty();
    Trainer::Config config;
    config.epochs = options_.max_iter;
    config.batch_size = options_.batch_size;
    config.seed = options_.seed;
    config.threads = options_.threads;
    config.shuffle = options_.shuffle && train_.rows() > static_cast<size_t>(options_.batch_size);
    config.verbose = config.record_history = false;
    config.before_step = [this](const Batch& batch, kernels::UpdateRule& rule) {
      return adjust_step(batch, rule);
    };
    config.on_epoch = [this](const EpochStats& stats) {
      return epoch_.rows == train_.rows() && finish_epoch(stats.loss);
    };
    config.on_progress = [this](float /*progress*/, float /*loss*/) {
      if (options_.keep_going && !options_.keep_going()) result_.reason = LbfgsResult::STOPPED;
      return result_.reason != LbfgsResult::STOPPED;
    };
    Trainer(&network_, &optimizer_, options_.loss).fit(train_, config);

    std::ranges::copy(best_weights_, network_.parameters().begin());
    state_.moments = optimizer_.moments(network_);
    state_.steps = optimizer_.steps();
    state_.moments_owner = std::make_shared<Optimizer>(std::move(optimizer_));
    return std::move(result_);
  }

 private:
  /// Sums over an epoch's steps, each counted by its rows.
  struct Epoch {
    size_t rows = 0;
    double constants = 0;
    double penalty_factor = 0;
    double late_penalty_factor = 0;  ///< The same, times the share of the epoch that was done.
  };

  void resume_optimizer() {
    const std::span<float> moments = optimizer_.moments(network_);
    if (state_.steps == 0 || state_.moments.size() != moments.size()) {
      state_.rate = options_.learning_rate_init;
      return;
    }
    std::ranges::copy(state_.moments, moments.begin());
    optimizer_.set_steps(state_.steps);
    optimizer_.set_learning_rate(above_zero(state_.rate));
  }

  void keep_weights() {
    best_weights_.assign(network_.parameters().begin(), network_.parameters().end());
  }

  double penalty() const { return options_.alpha > 0 ? half_squared_weights(network_) : 0; }

  /// The loss and the penalty are both divided by the weight of the batch itself.
  float adjust_step(const Batch& batch, kernels::UpdateRule& rule) {
    const double weight = total_weight(batch);
    const double share = weight > 0 ? 1 / weight : 0;
    const double rows = batch.rows();
    rule.l2 = static_cast<float>(options_.alpha * share);
    rule.epsilon = above_zero(options_.epsilon);  // Unlike PyTorch's, it is not bias-corrected.
    epoch_.constants += loss_.constants(batch) * share * rows;
    epoch_.penalty_factor += rule.l2 * rows;
    epoch_.late_penalty_factor +=
        rule.l2 * rows * static_cast<double>(epoch_.rows) / static_cast<double>(train_.rows());
    epoch_.rows += batch.rows();
    return static_cast<float>(loss_.factor() * rows * mean_weight_ * share);
  }

  /// Summing the squared weights at every step would cost as much as a small step, so the penalty
  /// is taken to move evenly from the epoch's start to its end.
  double close_loss(double mean_loss) {
    const Epoch epoch = std::exchange(epoch_, {});
    const double before = std::exchange(penalty_before_, penalty());
    const double penalties =
        epoch.penalty_factor * before + epoch.late_penalty_factor * (penalty_before_ - before);
    return loss_.shown(mean_loss) + (epoch.constants + penalties) / static_cast<double>(epoch.rows);
  }

  bool finish_epoch(double mean_loss) {
    result_.losses.push_back(close_loss(mean_loss));
    state_.rows_seen += given_rows_;
    log_line(options_, "Iteration %d, loss = %.8f", ++result_.iterations, result_.losses.back());
    const bool improved = validation_ ? judge_score() : judge_loss();
    state_.idle_epochs = improved ? 0 : state_.idle_epochs + 1;
    if (uses(ScikitOptions::INVSCALING)) {
      set_rate(options_.learning_rate_init /
               std::pow(static_cast<double>(state_.rows_seen + 1), options_.power_t));
    }
    if (state_.idle_epochs <= options_.n_iter_no_change || lower_rate()) return true;
    if (result_.reason != LbfgsResult::STOPPED) result_.reason = LbfgsResult::CONVERGED;
    return false;
  }

  bool judge_loss() {
    const double loss = result_.losses.back();
    const bool improved = loss <= state_.best_loss - options_.tol;
    state_.best_loss = std::min(state_.best_loss, loss);
    return improved;
  }

  bool judge_score() {
    const double score = scikit_score(network_, options_.loss, *validation_, options_.threads);
    result_.scores.push_back(score);
    log_line(options_, "Validation score: %f", score);
    const bool improved = score >= state_.best_score + options_.tol;
    if (score > state_.best_score) {
      state_.best_score = score;
      keep_weights();
    }
    return improved;
  }

  bool uses(ScikitOptions::RateMode mode) const {
    return options_.solver == ScikitOptions::SGD && options_.learning_rate == mode;
  }

  /// After too many idle epochs: whether training goes on, at a lower rate.
  bool lower_rate() {
    const bool adapts = uses(ScikitOptions::ADAPTIVE);
    const bool goes_on = adapts && state_.rate > kSmallestAdaptiveRate;
    char outcome[384];
    if (goes_on) {
      set_rate(state_.rate / kAdaptiveDivisor);
      state_.idle_epochs = 0;
      std::snprintf(outcome, sizeof outcome, "Setting learning rate to %f", state_.rate);
    } else {
      std::snprintf(outcome, sizeof outcome, "%sStopping.",
                    adapts ? "Learning rate too small. " : "");
    }
    log_line(options_, "%s did not improve more than tol=%f for %.0f consecutive epochs. %s",
             validation_ ? "Validation score" : "Training loss", options_.tol,
             options_.n_iter_no_change, outcome);
    return goes_on;
  }

  /// scikit-learn's velocity holds steps, and ours gradients, so ours is rescaled to keep its step.
  void set_rate(double rate) {
    const float factor = optimizer_.learning_rate() / above_zero(rate);
    for (float& velocity : optimizer_.moments(network_)) velocity *= factor;
    state_.rate = rate;
    optimizer_.set_learning_rate(above_zero(rate));
  }

  Layer& network_;
  const Dataset& train_;
  size_t given_rows_;
  const Dataset* validation_;
  const ScikitOptions& options_;
  ScikitState& state_;
  ScikitLoss loss_;
  double mean_weight_;
  Optimizer optimizer_;
  Epoch epoch_;
  double penalty_before_ = 0;
  std::vector<float> best_weights_;
  ScikitResult result_;
};

ScikitResult fit_lbfgs(Layer& network, const Dataset& train, const ScikitOptions& options) {
  SGD unused;
  Trainer trainer(&network, &unused, options.loss);
  const ScikitLoss loss(options.loss, train);
  const double weight = total_weight(train.all());
  const double constant = loss.constants(train.all()) / weight;
  const double l2 = options.alpha / weight;
  const std::span<float> weights = network.parameters();
  const auto objective = [&](std::span<float> gradient) {
    const double mean_loss = trainer.gradient(train, gradient, options.threads);
    network.for_each_parameter([&](const Parameter& parameter) {
      const auto factor = static_cast<float>(loss.factor());
      const auto decay = static_cast<float>(parameter.decays ? l2 : 0);
      const size_t first = parameter.data() - weights.data();
      for (size_t i = first; i < first + parameter.size(); ++i) {
        gradient[i] = factor * gradient[i] + decay * weights[i];
      }
    });
    return loss.factor() * mean_loss + constant + l2 * half_squared_weights(network);
  };
  int logged = 0;
  const auto on_progress = [&](int iteration, double value) {
    if (iteration > std::exchange(logged, iteration)) {
      log_line(options, "Iteration %d, loss = %.8f", iteration, value);
    }
    return !options.keep_going || options.keep_going();
  };
  const LbfgsResult found = minimize_lbfgs(
      weights, objective, {options.max_iter, options.max_fun, options.tol, on_progress});
  const double penalty = l2 * half_squared_weights(network);
  return {found.reason, found.iterations, {loss.shown(found.value - penalty) + penalty}, {}};
}

}  // namespace

Sequential scikit_network(std::span<const int> sizes, ActType activation, float dropout) {
  Sequential network;
  for (size_t i = 1; i < sizes.size(); ++i) {
    if (i > 1) network.add(std::make_unique<ActivationLayer>(activation));
    if (i > 1 && dropout > 0) network.add(std::make_unique<Dropout>(dropout));
    network.add(std::make_unique<Dense>(sizes[i - 1], sizes[i]));
  }
  network.for_each_parameter([](Parameter& parameter) {
    parameter.decays = std::string_view(parameter.name()) != "bias";
  });
  return network;
}

ScikitResult scikit_fit(Layer& network, const Dataset& train, const Dataset* validation,
                        const ScikitOptions& options, ScikitState& state) {
  train.mean_weight();  // Fails if no row has any weight.
  const bool is_lbfgs = options.solver == ScikitOptions::LBFGS;
  const bool one_batch = is_lbfgs || train.rows() <= static_cast<size_t>(options.batch_size);
  std::optional<CanonicalRows> canonical;
  if (one_batch && train.rows() <= kMostCanonicalRows && !has_dropout(network)) {
    canonical.emplace(train);
  }
  const Dataset& rows = canonical ? canonical->data() : train;
  if (is_lbfgs) return fit_lbfgs(network, rows, options);
  return StochasticRun(network, rows, train.rows(), validation, options, state).fit();
}

}  // namespace moonlet
