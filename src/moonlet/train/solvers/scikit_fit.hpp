#pragma once

// Training by the rules of scikit-learn's MLP: its penalty, learning-rate modes and stopping.

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "moonlet/nn/dataset.hpp"
#include "moonlet/nn/sequential.hpp"
#include "moonlet/train/solvers/lbfgs.hpp"

namespace moonlet {

/// The fields have the meanings of scikit-learn's parameters of the same names.
struct ScikitOptions {
  enum Solver : uint8_t { ADAM, SGD, LBFGS };
  enum RateMode : uint8_t { CONSTANT, INVSCALING, ADAPTIVE };

  LossType loss = LossType::CROSS_ENTROPY;
  Solver solver = ADAM;
  RateMode learning_rate = CONSTANT;
  double learning_rate_init = 0;
  double power_t = 0;
  double alpha = 0;
  double momentum = 0;
  bool nesterovs_momentum = false;
  double beta_1 = 0;
  double beta_2 = 0;
  double epsilon = 0;
  double tol = 0;
  double n_iter_no_change = 0;  ///< May be infinite.
  int batch_size = 1;
  int max_iter = 1;
  int max_fun = 1;
  bool shuffle = false;

  uint64_t seed = 0;
  int threads = 0;
  std::function<void(const char* line)> log = {};
  std::function<bool()> keep_going = {};  ///< Asked every few milliseconds.
};

/// What one call of a stochastic solver hands to the next.
struct ScikitState {
  // The optimiser. It starts afresh if `moments` is not of the size that it needs.
  std::span<const float> moments;
  std::shared_ptr<const void> moments_owner;  ///< A fit puts its moments here, and copies none.
  uint32_t steps = 0;
  double rate = 0;

  uint64_t rows_seen = 0;
  int idle_epochs = 0;
  double best_loss = std::numeric_limits<double>::infinity();
  double best_score = -std::numeric_limits<double>::infinity();
};

struct ScikitResult {
  LbfgsResult::Reason reason = LbfgsResult::OUT_OF_ITERATIONS;
  int iterations = 0;
  std::vector<double> losses;  ///< One for each epoch; for L-BFGS, the last alone.
  std::vector<double> scores;  ///< On the validation rows, for each epoch.
};

/// Dense layers of these sizes that give logits, with no penalty on their biases.
Sequential scikit_network(std::span<const int> sizes, ActType activation, float dropout = 0);

/// Goes on from the network's present weights. With `validation` rows, a stochastic solver stops by
/// their score, and ends on the best weights.
ScikitResult scikit_fit(Layer& network, const Dataset& train, const Dataset* validation,
                        const ScikitOptions& options, ScikitState& state);

}  // namespace moonlet
