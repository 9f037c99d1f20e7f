// Moonlet, through its public API.
#include "moonlet/moonlet.hpp"

#include "harness.hpp"

namespace {

using namespace moonlet;

void time_training(const bench::Trial& trial, MLP& model) {
  const bool regresses = trial.loss == "mse";
  const int features = trial.dims.front(), outputs = trial.dims.back();
  const auto inputs = trial.read("inputs");
  const auto values = regresses ? trial.read("targets") : bench::Array<float>();
  const auto labels = regresses ? bench::Array<int>() : trial.read<int>("targets");
  const Dataset data = regresses
                           ? Dataset(inputs.data(), values.data(), trial.rows, features, outputs)
                           : Dataset(inputs.data(), labels.data(), trial.rows, features, outputs);

  Adam adam(trial.learning_rate);
  Trainer trainer(&model, &adam, regresses ? LossType::MSE : LossType::CROSS_ENTROPY);
  Trainer::Config config;
  config.epochs = trial.checked_epochs;
  config.batch_size = trial.batch;
  config.verbose = false;
  if (trial.threads > 0) config.threads = trial.threads;
  trainer.fit(data, config);

  {
    const auto rows = std::size_t(trial.checked_rows);
    std::vector<float> checked(rows * outputs);
    model.predict(std::span(inputs.data(), rows * features), checked);
    trial.write_outputs(checked.data());
  }

  bench::Sampler sampler(trial);
  bool sampling = true;
  config.epochs = 10'000;
  config.on_epoch = [&](const EpochStats&) { return sampling = sampler.tick(); };
  while (sampling) trainer.fit(data, config);
  sampler.reply();
}

/// Reads the weights as from a checkpoint, so that narrow ones are never held as floats.
void time_block(const bench::Trial& trial) {
  FeedForward block(trial.dims[0], trial.dims[1],
                    {.activation = ActType::GELU_TANH, .gated = trial.gated});
  std::vector<Dense*> layers = {block.gate(), &block.up(), &block.down()};
  std::erase(layers, nullptr);
  std::ifstream file(trial.folder / "parameters", std::ios::binary);
  file.exceptions(std::ios::failbit);
  for (const bool biases : {false, true}) {
    std::size_t start = 0;
    const auto read = [&](std::size_t first, std::span<float> to) {
      file.seekg(std::streamoff((start + first) * sizeof(float)));
      file.read(reinterpret_cast<char*>(to.data()), std::streamsize(to.size_bytes()));
    };
    for (Dense* dense : layers) {
      const std::size_t weights = std::size_t(dense->in_features()) * dense->out_features();
      biases ? read(weights, std::span(dense->bias().data(), dense->out_features()))
             : dense->load_weights({read}, weight_type_named(trial.weights));
      start += weights + dense->out_features();
    }
  }
  bench::time_inference(trial, [&](auto in, auto out) { block.predict(in, out); });
}

}  // namespace

int main(int /*count*/, char** arguments) {
  const bench::Trial trial(arguments);
  if (trial.gated || trial.weights != "float32") {
    time_block(trial);
    return 0;
  }
  const ActType activation = trial.activation == "relu"   ? ActType::RELU
                             : trial.activation == "tanh" ? ActType::TANH
                                                          : ActType::GELU_TANH;
  MLP model(trial.dims, activation, /*use_softmax=*/false);
  trial.read_into<float>("parameters", model.parameters());
  if (trial.batch > 0) {
    time_training(trial, model);
  } else {
    bench::time_inference(trial, [&](auto in, auto out) { model.predict(in, out); });
  }
}
