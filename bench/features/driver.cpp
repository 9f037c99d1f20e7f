// Trains a network with one feature, for layers.py, and prints the last epoch's loss.
// Arguments: FOLDER FEATURE LOSS OUTPUTS
#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "moonlet/moonlet.hpp"

namespace {

using namespace moonlet;

// As in layers.py.
constexpr int kColumns = 21, kHidden = 150, kBatch = 160, kEpochs = 4;
constexpr int kCategories = 500, kEmbedded = 6;

template <class T>
std::vector<T> read(const std::filesystem::path& path) {
  std::vector<T> values(std::filesystem::file_size(path) / sizeof(T));
  std::ifstream(path, std::ios::binary)
      .read(reinterpret_cast<char*>(values.data()), std::streamsize(values.size() * sizeof(T)));
  return values;
}

Sequential network_with(const std::string& feature, int outputs) {
  Sequential network;
  if (feature == "categories") {
    network.add(new CategoryEmbedding(std::vector(kColumns, kCategories), kEmbedded));
  }
  if (feature == "numbers") network.add(new NumberEmbedding(kColumns, kEmbedded));
  for (int layer = 0; layer < 2; ++layer) {
    network.add(new Dense(network.out_width(kColumns), kHidden));
    if (feature == "layer-norm") network.add(new LayerNorm(kHidden));
    if (feature == "batch-norm") network.add(new BatchNorm(kHidden));
    network.add(new ActivationLayer(ActType::RELU));
    if (feature == "dropout") network.add(new Dropout(0.2f));
  }
  network.add(new Dense(kHidden, outputs));
  return network;
}

}  // namespace

int main(int /*count*/, char** arguments) {
  const std::filesystem::path folder = arguments[1];
  const std::string feature = arguments[2], loss_name = arguments[3];
  const int outputs = std::stoi(arguments[4]);
  const auto loss = LossType(std::ranges::find(kLossNames, loss_name) - kLossNames);
  const auto inputs = read<float>(folder / "inputs");
  const auto values = read<float>(folder / "targets");
  const auto labels = read<int>(folder / "targets");
  const int rows = static_cast<int>(inputs.size()) / kColumns;
  const Dataset data = loss == LossType::CROSS_ENTROPY
                           ? Dataset(inputs.data(), labels.data(), rows, kColumns, outputs)
                           : Dataset(inputs.data(), values.data(), rows, kColumns, outputs);

  Sequential network = network_with(feature, outputs);
  Adam adam(1e-3f);
  Trainer::Config config;
  config.epochs = kEpochs;
  config.batch_size = kBatch;
  config.verbose = false;
  if (feature == "clipping") config.clip_norm = 0.5f;
  std::printf("%g\n", Trainer(&network, &adam, loss).fit(data, config).epochs.back().loss);
}
