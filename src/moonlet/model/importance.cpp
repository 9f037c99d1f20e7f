#include "moonlet/model/importance.hpp"

#include "moonlet/kernels/parallel.hpp"

namespace moonlet {
namespace {

/// Small samples are shuffled several times, until about this many rows have been tried.
constexpr int kRowsToTry = 500;

/// For each target, 1 over its variance.
std::vector<double> precisions(const Truth& truth) {
  std::vector<double> result(truth.values.empty() ? 0 : truth.width);
  const auto rows = static_cast<double>(truth.rows);
  for (std::size_t j = 0; j < result.size(); ++j) {
    double mean = 0;
    double variance = 0;
    for (std::size_t row = 0; row < truth.rows; ++row) mean += truth.row(row)[j] / rows;
    for (std::size_t row = 0; row < truth.rows; ++row) {
      variance += std::pow(truth.row(row)[j] - mean, 2) / rows;
    }
    result[j] = variance > 0 ? 1 / variance : 0;
  }
  return result;
}

double mean_loss(const Model& model, const ConstMatrix& features, const Truth& truth,
                 const std::vector<double>& precision) {
  const Task task = model.decoder().task;
  std::vector<double> predictions(truth.rows * truth.width);
  model.predict_encoded(features, predictions.data(), 1);
  double loss = 0;
  double total = 0;
  for (std::size_t row = 0; row < truth.rows; ++row) {
    const double* predicted = &predictions[row * truth.width];
    total += truth.weight(row);
    if (task == Task::CLASSIFY) {
      if (truth.labels[row] >= 0)
        loss += truth.weight(row) * log_loss(predicted[truth.labels[row]]);
      continue;
    }
    for (int j = 0; j < truth.width; ++j) {
      const double error = std::abs(predicted[j] - truth.row(row)[j]);
      loss += truth.weight(row) / truth.width *
              (task == Task::REGRESS ? error * error * precision[j] : log_loss(1 - error));
    }
  }
  return loss / total;
}

}  // namespace

const char* importance_metric(Task task) {
  return task == Task::REGRESS ? "relative_mse" : "log_loss";
}

std::vector<Importance> permutation_importance(const Model& model, const ConstMatrix& features,
                                               const Truth& truth, int threads) {
  const Encoder& encoder = model.encoder();
  const int rows = features.rows();
  const std::vector<double> precision = precisions(truth);
  const double intact = mean_loss(model, features, truth, precision);
  const int shuffles = std::clamp(kRowsToTry / rows, 1, std::min(5, rows - 1));

  std::vector<Importance> result(encoder.columns().size());
  std::vector<Tensor> copies(resolve_threads(threads));
  parallel_for(static_cast<int>(result.size()), threads, [&](int i, int worker) {
    Tensor& copy = copies[worker];
    if (copy.size() == 0) copy = Tensor(features);
    const FeaturePlace place = encoder.places()[i];
    // The rows are in random order, so a rotation is a shuffle in which no row keeps its value.
    const auto rotate = [&](int by) {
      for (int row = 0; row < rows; ++row) {
        const float* from = features.row((row + by) % rows);
        float* to = copy.view().row(row);
        if (place.value >= 0) to[place.value] = from[place.value];
        std::copy_n(from + place.first_extra, encoder.columns()[i].extras(),
                    to + place.first_extra);
      }
    };
    result[i].column = encoder.columns()[i].name;
    for (int by = 1; by <= shuffles; ++by) {
      rotate(by);
      result[i].increase += (mean_loss(model, copy.view(), truth, precision) - intact) / shuffles;
    }
    rotate(0);
  });
  std::erase_if(result, [](const Importance& entry) { return std::isnan(entry.increase); });
  std::ranges::stable_sort(result, std::greater(), &Importance::increase);
  return result;
}

}  // namespace moonlet
