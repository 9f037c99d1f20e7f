// mlpack's feed-forward network in float32, trained by ensmallen's Adam.
#include <mlpack/core.hpp>
#include <mlpack/methods/ann/ann.hpp>

#include "harness.hpp"

namespace {

using Matrix = arma::fmat;

struct EpochTimer {
  template <class Optimizer, class Function>
  bool EndEpoch(Optimizer&, Function&, const Matrix&, std::size_t, double) {
    return !sampler.tick();
  }
  bench::Sampler sampler;
};

template <class Loss>
void time_training(const bench::Trial& trial, const Matrix& targets) {
  mlpack::FFN<Loss, mlpack::RandomInitialization, Matrix> network;
  for (std::size_t layer = 1; layer < trial.dims.size(); ++layer) {
    network.template Add<mlpack::Linear<Matrix>>(trial.dims[layer]);
    if (layer + 1 == trial.dims.size()) break;
    if (trial.activation == "relu") network.template Add<mlpack::ReLU<Matrix>>();
    if (trial.activation == "tanh") network.template Add<mlpack::TanH<Matrix>>();
    if (trial.activation == "gelu") network.template Add<mlpack::GELU<Matrix>>();
  }
  if (trial.loss == "cross_entropy") network.template Add<mlpack::LogSoftMax<Matrix>>();

  // Armadillo is column-major, so its [out][in] weights and one-row-a-column data match ours.
  Matrix inputs(trial.dims.front(), trial.rows);
  trial.read_into<float>("inputs", {inputs.memptr(), inputs.n_elem});
  network.Reset(trial.dims.front());
  trial.read_into<float>("parameters", {network.Parameters().memptr(), network.WeightSize()});

  ens::Adam adam(trial.learning_rate, trial.batch, 0.9, 0.999, 1e-8,
                 std::size_t(trial.checked_epochs) * trial.rows, /*tolerance=*/-1);
  network.Train(inputs, targets, adam);
  Matrix outputs;
  network.Predict(inputs.head_cols(trial.checked_rows), outputs);
  trial.write_outputs(outputs.memptr());

  adam.MaxIterations() = 0;  // until the timer stops it
  EpochTimer timer{bench::Sampler(trial)};
  network.Train(std::move(inputs), targets, adam, timer);
  timer.sampler.reply();
}

}  // namespace

int main(int /*count*/, char** arguments) {
  const bench::Trial trial(arguments);
  if (trial.loss == "mse") {
    const Matrix values(trial.read("targets").data(), trial.dims.back(), trial.rows);
    time_training<mlpack::MeanSquaredErrorType<Matrix>>(trial, values);
  } else {
    const auto labels = trial.read<int>("targets");
    Matrix row(1, trial.rows);
    std::copy(labels.begin(), labels.end(), row.begin());
    time_training<mlpack::NegativeLogLikelihoodType<Matrix>>(trial, row);
  }
}
