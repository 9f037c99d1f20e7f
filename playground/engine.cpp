// The core as a WebAssembly module. An instance holds one network and its data, so the page starts
// afresh by making a new instance, and nothing is ever freed.

#include <algorithm>
#include <numeric>
#include <string_view>
#include <vector>

#include "moonlet/moonlet.hpp"

#define EXPORTED(name) extern "C" [[clang::export_name(#name)]] auto name

using namespace moonlet;

/// Throws in JavaScript, which abandons the instance.
extern "C" [[clang::import_module("page"), clang::import_name("fail")]] void fail_in_page(
    const char* message);

namespace {

constexpr int kRowsAtOnce = 128;

struct Session {
  MLP network;
  ActType activation;
  std::unique_ptr<Optimizer> optimizer = {};
  LossType loss = LossType::MSE;
  Dataset sets[2] = {};  ///< For training, and for testing.
  Trainer::Config config = {};

  Trainer trainer() { return {&network, optimizer.get(), loss}; }
  /// Dense layers and activations alternate.
  Dense& dense(int index) { return *network.child(2 * index).as_dense(); }
  int hidden_layers() const { return network.child_count() / 2; }

  Tensor units(int layer, const ConstMatrix& in) {
    Dense& own = dense(layer);
    Tensor out(in.rows(), own.out_features());
    kernels::dense_forward(
        {own.weights().data(), own.bias().data(), in.cols(), out.cols(), activation}, in,
        out.view(), {}, 1);
    return out;
  }
};

Session* session = nullptr;

ActType activation_called(std::string_view name) {
  const auto* found = std::find(std::begin(kActivationNames), std::end(kActivationNames), name);
  if (found == std::end(kActivationNames)) fail("there is no such activation.");
  return static_cast<ActType>(found - kActivationNames);
}

}  // namespace

EXPORTED(allocate)(int bytes)->void* { return new char[bytes](); }

/// One output, which is a logit or a curve's height.
EXPORTED(create)(int inputs, int depth, int width, const char* activation, int seed)->int {
  set_error_handler(fail_in_page);
  std::vector<int> sizes(depth + 2, width);
  sizes.front() = inputs;
  sizes.back() = 1;
  const ActType type = activation_called(activation);
  session = new Session{MLP(sizes, type, /*use_softmax=*/false), type};
  session->network.initialize(seed);
  session->config.verbose = false;
  return static_cast<int>(session->network.parameter_count());
}

EXPORTED(use_sgd)(float rate, float momentum)->void {
  session->optimizer = std::make_unique<SGD>(rate, momentum);
}

EXPORTED(use_adam)(float rate)->void { session->optimizer = std::make_unique<Adam>(rate); }

EXPORTED(use_points)(int set, const float* points, const int* labels, int rows)->void {
  session->loss = LossType::BINARY_CE;
  session->sets[set] = Dataset(points, labels, rows, 2, 2);
}

EXPORTED(use_curve)(const float* x, const float* y, int rows)->void {
  session->sets[0] = Dataset(x, y, rows, 1, 1);
  session->config.schedule.shape = Schedule::COSINE;
}

EXPORTED(train)(int epochs, int batch_size)->void {
  session->config.epochs = epochs;
  session->config.batch_size = batch_size;
  session->trainer().fit(session->sets[0], session->config);
}

/// Writes the loss and the accuracy.
EXPORTED(score)(int set, float* out)->void {
  const Score score = session->trainer().evaluate(session->sets[set]);
  out[0] = score.loss;
  out[1] = score.accuracy;
}

EXPORTED(parameters)()->float* { return session->network.parameters().data(); }

EXPORTED(predict)(const float* in, int rows, float* out)->void {
  const MLP& network = session->network;
  Workspace workspace(network, kRowsAtOnce);
  network.predict(std::span(in, rows * network.in_features()), std::span(out, rows), workspace);
}

/// Writes each hidden unit's outputs for all the rows, one unit after another.
EXPORTED(hidden_units)(const float* in, int rows, float* out)->void {
  Tensor values(ConstMatrix(in, rows, session->network.in_features()));
  for (int layer = 0; layer < session->hidden_layers(); ++layer) {
    values = session->units(layer, values.view());
    for (int unit = 0; unit < values.cols(); ++unit) {
      for (int row = 0; row < rows; ++row) *out++ = values.view().at(row, unit);
    }
  }
}

/// For one input and one hidden layer. With biases of zero, every unit would bend at x = 0.
EXPORTED(spread_bends)(float slope)->void {
  Dense& hidden = session->dense(0);
  const int width = hidden.out_features();
  for (int unit = 0; unit < width; ++unit) {
    const float bend = -1 + (2 * static_cast<float>(unit) + 0.5f) / static_cast<float>(width);
    hidden.weights().at(0, unit) = slope;
    hidden.bias().at(0, unit) = -slope * bend;
  }
  std::fill_n(session->dense(1).weights().data(), width, 0.0f);
}

/// Writes what each unit of one hidden layer adds to the output, from the leftmost bend on.
EXPORTED(pieces)(const float* x, int rows, float* out)->void {
  const Tensor values = session->units(0, ConstMatrix(x, rows, 1));
  Dense& hidden = session->dense(0);
  const auto bend = [&](int unit) {
    const float slope = hidden.weights().at(0, unit);
    return slope == 0 ? 0 : -hidden.bias().at(0, unit) / slope;
  };
  std::vector<int> order(values.cols());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](int a, int b) { return bend(a) < bend(b); });
  for (const int unit : order) {
    const float weight = session->dense(1).weights().at(unit, 0);
    for (int row = 0; row < rows; ++row) *out++ = weight * values.at(row, unit);
  }
}
