// Derivatives of predictions by raw values: the chain rule through decoder, network and encoder.

#include <numbers>

#include "moonlet/model/model.hpp"
#include "moonlet/nn/activation_layer.hpp"

namespace moonlet {
namespace {

constexpr std::size_t kTileRows = 256;

/// A backward pass follows a training pass, in which dropout would act.
void remove_dropout(Description& layer) {
  if (layer.kind == "dropout") layer = ActivationLayer(ActType::LINEAR).describe();
  for (Description& child : layer.children) remove_dropout(child);
}

/// Sets `slopes` to the derivatives of prediction `j` by the network's outputs.
void decoder_slopes(const Decoder& decoder, const double* predictions, int j, float* slopes,
                    double& factor) {
  const double value = predictions[j];
  // The factor stays in double, since a target's units may be beyond a float's range.
  factor = decoder.link == Link::IDENTITY  ? 1
           : decoder.link == Link::SIGMOID ? value * (1 - value)
                                           : value + decoder.shift;
  if (decoder.shift != 0 && value == 0) factor = 0;
  std::fill_n(slopes, decoder.width(), 0.0f);
  if (decoder.link != Link::SOFTMAX) {
    factor *= decoder.scales[j];
    slopes[j] = 1;
    return;
  }
  for (int k = 0; k < decoder.width(); ++k) {
    slopes[k] = static_cast<float>(((k == j) - predictions[k]) * decoder.scales[k]);
  }
}

/// The derivative by a raw value, from those by its features.
double by_raw_value(const ColumnEncoding& column, FeaturePlace place, double x,
                    const float* features, const float* gradient) {
  if (column.is_category() || std::isnan(x)) return 0;
  const double z = (x - column.center) * column.scale;
  double slope = std::abs(z) > column.limit ? 0 : column.scale;
  if (column.clips) slope *= std::pow(1 + z * z / 9, -1.5);
  double sum = slope * gradient[place.value];
  int sine = place.first_extra;
  for (const double period : column.periods) {
    sum += 2 * std::numbers::pi / period *
           (features[sine + 1] * gradient[sine] - features[sine] * gradient[sine + 1]);
    sine += 2;
  }
  return sum;
}

}  // namespace

void Model::jacobian(std::span<const double> raw, std::span<double> out) const {
  const std::size_t per_row = static_cast<std::size_t>(outputs()) * inputs();
  const std::size_t rows = rows_in(raw.size(), out.size(), per_row);
  // A backward pass changes its network, and other threads may be using ours.
  Description description = network().describe();
  remove_dropout(description);
  const std::unique_ptr<Layer> copy = build_layer(description);
  copy->freeze();  // Batch norm then uses its running moments.

  for (std::size_t first = 0; first < rows; first += kTileRows) {
    const auto count = static_cast<int>(std::min(kTileRows, rows - first));
    const double* values = raw.data() + first * inputs();
    Tensor features(count, encoder().width());
    encoder().encode(values, features.view());
    std::vector<double> predictions(static_cast<std::size_t>(count) * outputs());
    predict_encoded(features.view(), predictions.data());
    Tensor slopes(count, outputs());
    std::vector<double> factors(count);
    for (int j = 0; j < outputs(); ++j) {
      for (int row = 0; row < count; ++row) {
        decoder_slopes(decoder(), &predictions[std::size_t{1} * row * outputs()], j,
                       slopes.view().row(row), factors[row]);
      }
      copy->forward(features);
      const Tensor gradient = copy->backward(slopes);
      for (int row = 0; row < count; ++row) {
        double* result = &out[(first + row) * per_row + std::size_t{1} * j * inputs()];
        for (int i = 0; i < inputs(); ++i) {
          result[i] =
              factors[row] * by_raw_value(encoder().columns()[i], encoder().places()[i],
                                          values[std::size_t{1} * row * inputs() + i],
                                          features.view().row(row), gradient.view().row(row));
        }
      }
    }
  }
}

}  // namespace moonlet
