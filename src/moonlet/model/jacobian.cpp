// Derivatives of predictions by raw values: the chain rule through decoder, network and encoder.

#include <utility>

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

/// Follows one row through a decoder's operations, to find its derivatives.
class DecoderSlopes {
 public:
  DecoderSlopes(const Decoder& decoder, const float* outputs)
      : values_(outputs, outputs + decoder.width()), slopes_(values_.size(), 1) {
    decoder.lower(*this);
  }

  void operator()(const auto& operation) {
    for (int j = 0; j < std::ssize(values_); ++j) {
      slopes_[j] *= operation.slope(values_[j], j);
      values_[j] = operation(values_[j], j);
    }
  }

  void operator()(const op::Softmax&) {
    const double largest = std::ranges::max(values_);
    double total = 0;
    for (double& value : values_) total += value = std::exp(value - largest);
    for (double& value : values_) value /= total;
    probabilities_ = values_;
    logit_slopes_ = std::exchange(slopes_, probabilities_);
  }

  /// The derivatives of prediction `j` by the network's outputs are `slopes` times the result. That
  /// factor stays in double, since a target's units may be beyond a float's range.
  double of_prediction(int j, float* slopes) const {
    for (int k = 0; k < std::ssize(values_); ++k) {
      const double own = k == j;
      slopes[k] = static_cast<float>(
          probabilities_.empty() ? own : (own - probabilities_[k]) * logit_slopes_[k]);
    }
    return slopes_[j];
  }

 private:
  std::vector<double> values_, slopes_;
  std::vector<double> probabilities_, logit_slopes_;  ///< At the softmax, if there is one.
};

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
    Tensor slopes(count, outputs());
    network().predict(features.view(), slopes.view());
    std::vector<DecoderSlopes> decoded;
    decoded.reserve(count);
    for (int row = 0; row < count; ++row) decoded.emplace_back(decoder(), slopes.view().row(row));
    std::vector<double> factors(count);
    for (int j = 0; j < outputs(); ++j) {
      for (int row = 0; row < count; ++row) {
        factors[row] = decoded[row].of_prediction(j, slopes.view().row(row));
      }
      copy->forward(features);
      const Tensor gradient = copy->backward(slopes);
      for (int row = 0; row < count; ++row) {
        const std::span result =
            out.subspan((first + row) * per_row + std::size_t{1} * j * inputs(), inputs());
        encoder().graph().pull_back(values + std::size_t{1} * row * inputs(),
                                    features.view().row(row), gradient.view().row(row), result);
        for (double& slope : result) slope *= factors[row];
      }
    }
  }
}

}  // namespace moonlet
