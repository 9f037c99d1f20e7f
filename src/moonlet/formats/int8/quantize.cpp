#include "moonlet/formats/int8/quantize.hpp"

#include <algorithm>
#include <cmath>

#include "moonlet/base/error.hpp"
#include "moonlet/formats/int8/input_ranges.hpp"
#include "moonlet/formats/int8/outliers.hpp"
#include "moonlet/formats/int8/rounding.hpp"
#include "moonlet/kernels/arithmetic.hpp"

namespace moonlet::int8 {
namespace {

/// How far beyond what calibration saw a hidden value may go.
constexpr float kHeadroom = 4;
constexpr float kTableHeadroom = 2;
/// The step of a logit. Eight bits then span 16, or odds of nine million to one.
constexpr float kLogitStep = 1.0f / 16;

/// Fails if any is not finite.
float largest_size(std::span<const float> values) {
  if (!kernels::all_finite(values)) {
    fail("the calibration rows overflow the network. Remove outliers.");
  }
  float largest = 1e-20f;
  for (const float value : values) largest = std::max(largest, std::abs(value));
  return largest;
}

std::vector<double> column_means(const Tensor& values) {
  std::vector<double> means(values.cols());
  for (int r = 0; r < values.rows(); ++r) {
    for (int c = 0; c < values.cols(); ++c) means[c] += double{values.at(r, c)} / values.rows();
  }
  return means;
}

Scaling uniform(int width, float scale) {
  return {std::vector<float>(width, scale), std::vector<float>(width)};
}

/// Gives `layer` its activation as a table, and returns the scale of the entries.
float add_table(IntegerLayer& layer, float in_scale, float largest_output) {
  Tensor entries(1, kTableSize);
  for (int k = 0; k < kTableSize; ++k) {
    entries.at(0, k) = static_cast<float>(k * 256 + INT16_MIN) * in_scale;
  }
  kernels::activate(layer.activation, entries.view(), entries.view());
  const float scale =
      std::min(largest_size(entries.span()), kHeadroom * largest_output) / INT16_MAX;
  for (const float entry : entries.span()) {
    const float steps = std::clamp<float>(entry / scale, -INT16_MAX, INT16_MAX);
    layer.table.push_back(static_cast<std::int16_t>(std::lround(steps)));
  }
  return scale;
}

/// Moves `in` and `values` on to the next stage.
IntegerLayer hidden_layer(const Stage& stage, StageInput& in, Tensor& values) {
  values = stage.sums(values);
  float reach = kTableHeadroom * largest_size(values.span());
  kernels::activate(stage.activation, values.view(), values.view());
  const float largest_output = largest_size(values.span());
  const bool tabulated = stage.activation != ActType::RELU && stage.activation != ActType::LINEAR;
  if (!tabulated) reach = kHeadroom * largest_output;
  // Beyond these, the functions are flat.
  if (stage.activation == ActType::TANH) reach = std::min(reach, 6.0f);
  if (stage.activation == ActType::SIGMOID) reach = std::min(reach, 12.0f);

  float scale = std::max(reach / INT16_MAX, std::ranges::max(finest_scales(stage, in)));
  IntegerLayer layer = round_stage(stage, in, uniform(stage.outputs(), scale));
  if (tabulated) scale = add_table(layer, scale, largest_output);
  in = {uniform(stage.outputs(), scale), column_means(values), -INT16_MIN};
  return layer;
}

void add_logits(IntegerNetwork& network, const Stage& stage, const StageInput& in,
                const Tensor& logits) {
  const float finest = std::max(kHeadroom * largest_size(logits.span()) / INT16_MAX,
                                std::ranges::max(finest_scales(stage, in)));
  const int shift = std::min(std::ilogb(kLogitStep / finest), 8);
  network.gives_logits = true;
  network.logit_shift = std::max(shift, 0);
  const float step = std::ldexp(kLogitStep, network.logit_shift - shift);
  network.output = uniform(stage.outputs(), step);
  network.output.offsets.assign(stage.outputs(), -127 * step);
  network.layers.push_back(
      round_stage(stage, in, uniform(stage.outputs(), std::ldexp(kLogitStep, -shift))));
}

void add_values(IntegerNetwork& network, Stage stage, const StageInput& in, const Tensor& values,
                Link link) {
  for (int j = 0; j < stage.outputs(); ++j) {
    const std::vector<float> sorted = sorted_column(values, j);
    const float range = sorted.back() - sorted.front();
    // No step lies on a logit of 0, so rounding keeps a label on its side of one half.
    const bool is_logit = link == Link::SIGMOID;
    network.output.scales.push_back(is_logit ? kLogitStep : 1.2f * range / 255);
    network.output.offsets.push_back(is_logit ? kLogitStep / 2 : sorted.front() + range / 2);
    stage.dense.bias[j] -= network.output.offsets.back();
  }
  const std::vector<float> finest = finest_scales(stage, in);
  Scaling centered = uniform(stage.outputs(), 0);
  for (int j = 0; j < stage.outputs(); ++j) {
    centered.scales[j] = network.output.scales[j] = std::max(network.output.scales[j], finest[j]);
  }
  network.layers.push_back(round_stage(stage, in, centered));
}

IntegerNetwork quantize_for(const std::vector<Stage>& stages, Link link, Tensor values) {
  IntegerNetwork network;
  network.input = input_scaling(values, stages.front());
  StageInput in{network.input, column_means(values), 128 * kInputGain};
  for (float& scale : in.scaling.scales) scale /= kInputGain;
  for (const Stage& stage : std::span(stages).first(stages.size() - 1)) {
    network.layers.push_back(hidden_layer(stage, in, values));
  }
  values = stages.back().sums(values);
  largest_size(values.span());
  if (link == Link::SOFTMAX) {
    add_logits(network, stages.back(), in, values);
  } else {
    add_values(network, stages.back(), in, values, link);
  }
  return network;
}

/// Evenly spaced rows, as many as about a second allows.
Tensor sample_features(const Model& model, const Table& table) {
  const auto affordable =
      std::clamp<std::size_t>(500'000'000 / (model.network().parameter_count() + 1), 1'000, 20'000);
  const std::size_t rows = std::min(table.rows(), affordable);
  const TableEncoder encoder(model.encoder(), table);
  Tensor features(static_cast<int>(rows), model.encoder().width());
  for (int r = 0; r < features.rows(); ++r) {
    encoder.encode(r * table.rows() / rows, features.view().slice_rows(r, 1));
  }
  return features;
}

class IntegerNetworkLayer final : public Layer {
 public:
  explicit IntegerNetworkLayer(IntegerNetwork network) : network_(std::move(network)) {}

  void forward(const ConstMatrix& in, const Matrix& out, Context& /*context*/) const override {
    for (int r = 0; r < in.rows(); ++r) network_.predict(in.row(r), out.row(r));
  }
  void backward(const ConstMatrix& /*in*/, const ConstMatrix& /*out*/,
                const ConstMatrix& /*grad_out*/, const Matrix& /*grad_in*/,
                Context& /*context*/) override {
    fail("an int8 network has no gradient. Train the float one, and export it again.");
  }
  int in_width() const override { return network_.layers.front().inputs; }
  int out_width(int /*in_width*/) const override { return network_.layers.back().outputs; }

 private:
  IntegerNetwork network_;
};

}  // namespace

IntegerNetwork quantize(const Model& model, const Table& calibration) {
  const Decoder& decoder = model.decoder();
  const std::vector<Stage> stages =
      stages_of(lower(model.network().describe(), model.encoder().width()), decoder);
  if (calibration.rows() < 10) {
    throw Error("int8 takes its ranges from the calibration rows, but there are only " +
                count_of(calibration.rows(), "row") +
                ". Give a few hundred, such as the training rows.");
  }
  const Tensor features = sample_features(model, calibration);
  const Judge judge(model, features);
  IntegerNetwork best;
  double least = 0;
  for (const auto& [limits, risk] : limits_to_try(features, judge)) {
    IntegerNetwork network = quantize_for(stages, decoder.link, limited(features, limits));
    const double error = risk + judge.cost_of(with_network(model, network));
    if (best.layers.empty() || error < least) {
      best = std::move(network);
      least = error;
    }
  }
  return best;
}

Model with_network(const Model& model, IntegerNetwork network) {
  Decoder decoder = model.decoder();
  std::ranges::fill(decoder.scales, 1);
  std::ranges::fill(decoder.offsets, 0);
  return {model.encoder(), std::make_unique<IntegerNetworkLayer>(std::move(network)), decoder};
}

}  // namespace moonlet::int8
