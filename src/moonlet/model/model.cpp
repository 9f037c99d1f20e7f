#include "moonlet/model/model.hpp"

#include "moonlet/kernels/arithmetic.hpp"
#include "moonlet/kernels/parallel.hpp"
#include "moonlet/nn/activation_layer.hpp"
#include "moonlet/nn/dense.hpp"

namespace moonlet {
namespace {

/// The activation that the decoder applies itself.
std::optional<ActType> activation_of(Link link) {
  if (link == Link::SOFTMAX) return ActType::SOFTMAX;
  if (link == Link::SIGMOID) return ActType::SIGMOID;
  return std::nullopt;
}

void remove_last_layer(Description& sequence) {
  if (sequence.kind != "sequential" || sequence.children.empty()) {
    throw Error("the network's last activation must end a Sequential");
  }
  if (sequence.children.back().kind != "activation") {
    return remove_last_layer(sequence.children.back());
  }
  sequence.children.pop_back();
}

/// The same network, giving the logits that `decoder` expects.
std::unique_ptr<Layer> giving_logits(std::unique_ptr<Layer> network, int inputs,
                                     const Decoder& decoder) {
  const bool one_for_two = decoder.classes.size() == 2 && network->out_width(inputs) == 1;
  const ActivationLayer* last = network->last_activation();
  if (last && last->type() == activation_of(one_for_two ? Link::SIGMOID : decoder.link)) {
    Description description = network->describe();
    remove_last_layer(description);
    network = build_layer(description);
  }
  if (!one_for_two) return network;

  // The softmax of (0, z) is (1 − sigmoid(z), sigmoid(z)).
  constexpr float kSpread[] = {0, 1};
  Description spread = Dense(1, 2, false).describe();
  spread.tensors.front().values = ConstMatrix(kSpread, 1, 2);
  Description description = network->describe();
  if (description.kind != "sequential") {
    description = {.kind = "sequential", .children = {description}};
  }
  description.children.push_back(std::move(spread));
  return build_layer(description);
}

/// Predicts `rows` rows a tile at a time. `encode(first, features)` fills a tile, and
/// `decode(first, outputs)` takes the network's answers.
template <class Encode, class Decode>
void predict_tiles(const Model& model, std::size_t rows, int threads, const Encode& encode,
                   const Decode& decode) {
  const int width = model.encoder().width();
  const int outputs = model.outputs();
  const std::size_t tile = std::clamp((1 << 17) / (width + outputs), 48, 384);
  const auto tiles = static_cast<int>((rows + tile - 1) / tile);
  parallel_for(tiles, threads, [&](int index) {
    // Even tiles leave no row to the one-row path and its rounding.
    const std::size_t first = rows * index / tiles;
    const auto count = static_cast<int>(rows * (index + 1) / tiles - first);
    thread_local std::vector<float> scratch;
    const std::size_t feature_floats = static_cast<std::size_t>(count) * width;
    scratch.resize(std::max(scratch.size(), feature_floats + std::size_t{1} * count * outputs));
    const Matrix answers(scratch.data() + feature_floats, count, outputs);
    model.network().predict(encode(first, Matrix(scratch.data(), count, width)), answers,
                            tiles == 1 ? threads : 1);
    decode(first, answers);
  });
}

auto decode_into(const Decoder& decoder, double* out) {
  return [&decoder, out](std::size_t first, const Matrix& outputs) {
    decoder.decode(outputs, out + first * decoder.width());
  };
}

auto decode_into(const Decoder& decoder, float* out) {
  return [&decoder, out](std::size_t first, const Matrix& outputs) {
    thread_local std::vector<double> wide;
    wide.resize(static_cast<std::size_t>(outputs.rows()) * outputs.cols());
    decoder.decode(outputs, wide.data());
    std::ranges::transform(wide, out + first * decoder.width(),
                           [](double value) { return static_cast<float>(value); });
  };
}

template <class Real>
void predict_raw(const Model& model, std::span<const Real> raw, std::span<Real> out, int threads) {
  const std::size_t rows = model.rows_in(raw.size(), out.size(), model.outputs());
  const auto encode = [&](std::size_t first, const Matrix& features) {
    model.encoder().encode(raw.data() + first * model.inputs(), features);
    return features;
  };
  predict_tiles(model, rows, threads, encode, decode_into(model.decoder(), out.data()));
}

void predict_rows(const Model& model, const TableEncoder& encoder, std::size_t first_row,
                  std::size_t rows, int threads, Predictions& predictions) {
  predictions.rows = rows;
  predictions.width = model.outputs();
  predictions.values.resize(rows * model.outputs());
  const auto encode = [&](std::size_t first, const Matrix& features) {
    encoder.encode(first_row + first, features);
    return features;
  };
  predict_tiles(model, rows, threads, encode,
                decode_into(model.decoder(), predictions.values.data()));
}

}  // namespace

Model::Model(Encoder encoder, std::unique_ptr<Layer> network, Decoder decoder,
             TrainingRecord record) {
  decoder.validate();
  if (!network || encoder.columns().empty()) throw Error("a model needs a network and inputs");
  if (network->in_width() != 0 && network->in_width() != encoder.width()) {
    throw Error("the network takes " + count_of(network->in_width(), "input") +
                ", but the columns give " + std::to_string(encoder.width()));
  }
  network = giving_logits(std::move(network), encoder.width(), decoder);
  if (const int outputs = network->out_width(encoder.width()); outputs != decoder.width()) {
    throw Error("the network gives " + count_of(outputs, "output") + ", but there are " +
                std::to_string(decoder.width()) +
                (decoder.has_classes() ? " classes" : " targets"));
  }
  network->prepare();
  if (!kernels::all_finite(network->parameters())) {
    throw Error("the network has weights that are NaN or infinite");
  }
  parts_ = std::make_shared<const Parts>(
      Parts{std::move(encoder), std::move(network), std::move(decoder), std::move(record)});
}

Predictions Model::predict(const Table& table, UnusualRows* unusual, int threads) const {
  table.validate();
  const TableEncoder matched(encoder(), table);
  if (unusual) matched.count_unusual_rows(*unusual);
  Predictions predictions;
  predict_rows(*this, matched, 0, table.rows(), threads, predictions);
  return predictions;
}

void Model::predict_blocks(const Table& table, const BlockCallback& take, UnusualRows* unusual,
                           int threads) const {
  const TableEncoder matched(encoder(), table);
  if (unusual) matched.count_unusual_rows(*unusual);
  const std::size_t block_rows = std::max((1 << 20) / outputs(), 96);
  Predictions block;
  for (std::size_t first = 0; first < table.rows(); first += block_rows) {
    predict_rows(*this, matched, first, std::min(block_rows, table.rows() - first), threads, block);
    take(first, block);
  }
}

void Model::predict(std::span<const double> raw, std::span<double> out, int threads) const {
  predict_raw(*this, raw, out, threads);
}

void Model::predict(std::span<const float> raw, std::span<float> out, int threads) const {
  predict_raw(*this, raw, out, threads);
}

void Model::predict_encoded(const ConstMatrix& features, double* out, int threads) const {
  const auto slice = [&](std::size_t first, const Matrix& tile) {
    return features.slice_rows(static_cast<int>(first), tile.rows());
  };
  predict_tiles(*this, features.rows(), threads, slice, decode_into(decoder(), out));
}

std::size_t Model::rows_in(std::size_t raw_size, std::size_t out_size,
                           std::size_t out_per_row) const {
  const std::size_t rows = raw_size / inputs();
  if (raw_size % inputs() != 0 || out_size != rows * out_per_row) {
    throw Error("each row has " + count_of(inputs(), "raw value") + " and gives " +
                count_of(out_per_row, "result") + ", but there are " + std::to_string(raw_size) +
                " values and room for " + std::to_string(out_size));
  }
  return rows;
}

}  // namespace moonlet
