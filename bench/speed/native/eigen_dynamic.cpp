// Eigen's inference with sizes that are known only at run time. Each row of data is a column.
#include <Eigen/Core>

#include "harness.hpp"

namespace {

enum class Activation { kRelu, kTanh, kGelu };

struct Layer {
  Eigen::MatrixXf weights;
  Eigen::VectorXf bias;
  Eigen::MatrixXf values;
};

template <class Input, class Output>
void affine(const Layer& layer, const Input& in, Output&& out) {
  out.colwise() = layer.bias;
  if (in.cols() == 1) {
    out.col(0).noalias() += layer.weights * in.col(0);
  } else {
    out.noalias() += layer.weights * in;
  }
}

void activate(Activation activation, Eigen::MatrixXf& values) {
  auto x = values.array();
  if (activation == Activation::kRelu) x = x.max(0.0f);
  if (activation == Activation::kTanh) x = x.tanh();
  if (activation == Activation::kGelu) {
    x = 0.5f * x * (1 + (0.7978845608f * (x + 0.044715f * x.cube())).tanh());
  }
}

}  // namespace

int main(int /*count*/, char** arguments) {
  const bench::Trial trial(arguments);
  const Activation activation = trial.activation == "relu"   ? Activation::kRelu
                                : trial.activation == "tanh" ? Activation::kTanh
                                                             : Activation::kGelu;
  const auto parameters = trial.read("parameters");
  const float* next = parameters.data();
  std::vector<Layer> layers;
  for (std::size_t i = 1; i < trial.dims.size(); ++i) {
    const int in = trial.dims[i - 1], out = trial.dims[i];
    layers.push_back({Eigen::MatrixXf::Map(next, out, in),
                      Eigen::VectorXf::Map(next + in * out, out),
                      Eigen::MatrixXf(out, trial.rows)});
    next += (in + 1) * out;
  }
  bench::time_inference(trial, [&](auto in, auto out) {
    const float* source = in.data();
    for (Layer& layer : layers) {
      const bool last = &layer == &layers.back();
      float* sink = last ? out.data() : layer.values.data();
      affine(layer, Eigen::MatrixXf::Map(source, layer.weights.cols(), trial.rows),
             Eigen::MatrixXf::Map(sink, layer.weights.rows(), trial.rows));
      if (!last) activate(activation, layer.values);
      source = sink;
    }
  });
}
