#include "moonlet/nn/feed_forward.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "moonlet/formats/checkpoint/load.hpp"
#include "moonlet/io/memory_limit.hpp"
#include "moonlet/nn/dataset.hpp"
#include "moonlet/train/trainer.hpp"
#include "python/native/arrays.hpp"

namespace moonlet::python {
namespace {

// Python holds views of the arena and predicts without the GIL, so nothing here moves an arena.

using Norm = FeedForward::Norm;
constexpr const char* kNormNames[] = {"none", "layer", "rms"};

std::unique_ptr<FeedForward> make(int width, int hidden, const std::string& activation, bool gated,
                                  bool bias, const std::string& norm, bool norm_after,
                                  float epsilon, bool residual, std::uint64_t seed) {
  const auto* named = std::ranges::find(kNormNames, norm);
  if (named == std::end(kNormNames)) throw Error(R"(norm must be "layer", "rms" or None)");
  auto block = std::make_unique<FeedForward>(
      width, hidden,
      FeedForward::Config{transformer_activation_named(activation), gated, bias,
                          static_cast<Norm>(named - kNormNames), norm_after, epsilon, residual});
  require_memory(static_cast<double>(block->arena_floats()) * sizeof(float), "the block",
                 "Use smaller sizes.");
  seed == 0 ? block->prepare() : block->initialize(seed);
  return block;
}

std::unique_ptr<FeedForward> load(const nb::bytes& path, const std::string& prefix,
                                  const std::optional<std::string>& activation,
                                  const std::string& weights, bool norm, bool residual,
                                  std::optional<float> epsilon) {
  BlockOptions options = {{}, weight_type_named(weights), norm, residual, epsilon};
  if (activation) options.activation = transformer_activation_named(*activation);
  const std::string file = path_of(path);
  const WithoutGil unlocked;
  return load_feed_forward(file, prefix, options);
}

nb::dict settings_of(const FeedForward& block) {
  const FeedForward::Config& config = block.config();
  nb::dict settings;
  settings["width"] = block.width();
  settings["hidden"] = block.hidden();
  settings["activation"] = name_of(config.activation);
  settings["gated"] = config.gated;
  settings["bias"] = config.use_bias;
  settings["norm"] =
      block.norm() ? nb::cast(kNormNames[static_cast<int>(config.norm)]) : nb::none();
  settings["norm_after"] = config.norm_after;
  settings["epsilon"] = config.epsilon;
  settings["residual"] = config.residual;
  return settings;
}

std::span<float> float_parameters(FeedForward& block) {
  if (const WeightType type = block.up().weight_type(); type != WeightType::FLOAT32) {
    fail(
        "a block with %s weights can only be called. To train, pickle or convert it, load it with "
        "weights=\"float32\".",
        name_of(type));
  }
  return block.parameters();
}

/// Each tensor's (name, offset, rows, cols) in the arena.
nb::list layout_of(FeedForward& block) {
  const float* start = float_parameters(block).data();
  nb::list layout;
  const std::pair<std::string, const Layer*> parts[] = {{"norm.", block.norm()},
                                                        {"gate.", block.gate()},
                                                        {"up.", &block.up()},
                                                        {"down.", &block.down()}};
  for (const auto& part : parts) {
    if (!part.second) continue;
    part.second->for_each_parameter([&](const Parameter& p) {
      layout.append(nb::make_tuple(part.first + p.name(), p.data() - start, p.rows(), p.cols()));
    });
  }
  return layout;
}

std::unique_ptr<FeedForward> converted(FeedForward& block, const std::string& weights) {
  const WeightType type = weight_type_named(weights);
  const std::span<float> values = float_parameters(block);
  const WithoutGil unlocked;
  auto copy = std::make_unique<FeedForward>(block.width(), block.hidden(), block.config());
  std::ranges::copy(values, copy->parameters().begin());
  copy->convert_weights(type);
  return copy;
}

nb::object predict(const FeedForward& block, nb::handle inputs, int threads) {
  const Array in(inputs);
  const ConstMatrix rows = in.matrix();
  nb::object result = new_array(Element::FLOAT32, rows.rows(), block.width());
  const Array out(result);
  {
    const WithoutGil unlocked;
    block.predict(rows, {out.values<float>().data(), rows.rows(), block.width()}, threads);
  }
  return result;
}

Tensor tensor_of(nb::handle array) {
  const Array values(array);
  const std::span<const float> all = values.values<const float>();
  Tensor tensor(values.rows(), values.cols());
  std::ranges::copy(all, tensor.data());
  return tensor;
}

nb::object flat_copy(std::span<const float> values) {
  nb::object array = new_array(Element::FLOAT32, values.size());
  std::ranges::copy(values, Array(array).values<float>().begin());
  return array;
}

/// It keeps the GIL, since the block remembers the pass between the two calls.
nb::tuple gradients(FeedForward& block, nb::handle inputs, nb::handle grad_out) {
  float_parameters(block);
  std::ranges::fill(block.gradients(), 0.0f);
  block.forward(tensor_of(inputs));
  const Tensor grad_in = block.backward(tensor_of(grad_out));
  return nb::make_tuple(
      flat_copy({grad_in.data(), static_cast<size_t>(grad_in.rows()) * grad_in.cols()}),
      flat_copy(block.gradients()));
}

std::vector<float> fit(FeedForward& block, nb::handle inputs, nb::handle targets, int epochs,
                       int batch_size, float rate, std::uint64_t seed, int threads) {
  float_parameters(block);
  const Array x(inputs);
  const Array y(targets);
  const Dataset data(x.matrix().data(), y.matrix().data(), x.rows(), x.cols(), y.cols());
  Adam adam(rate);
  Trainer trainer(&block, &adam, LossType::MSE);
  Trainer::Config config;
  config.epochs = epochs;
  config.batch_size = batch_size;
  config.seed = seed;
  config.threads = threads;
  config.verbose = false;
  Metronome metronome;
  config.on_progress = [&](float /*progress*/, float /*loss*/) {
    if (!metronome.is_due()) return true;
    const WithGil locked;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    return true;
  };
  const WithoutGil unlocked;
  std::vector<float> losses;
  for (const EpochStats& epoch : trainer.fit(data, config).epochs) losses.push_back(epoch.loss);
  return losses;
}

}  // namespace

void bind_feed_forward(nb::module_& module) {
  nb::class_<FeedForward>(module, "FeedForward")
      .def_static("make", make)
      .def_static("load", load, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(),
                  nb::arg(), nb::arg().none())
      .def("settings", settings_of)
      .def("width", &FeedForward::width)
      .def("weight_type",
           [](const FeedForward& block) { return name_of(block.up().weight_type()); })
      .def("parameter_count", [](const FeedForward& block) { return block.parameter_count(); })
      .def("parameter_bytes", [](const FeedForward& block) { return block.parameter_bytes(); })
      .def(
          "parameters",
          [](FeedForward& block) {
            const std::span<float> values = float_parameters(block);
            return nb::ndarray<nb::numpy, float>(values.data(), {values.size()});
          },
          nb::rv_policy::reference_internal)
      .def("layout", layout_of)
      .def("converted", converted)
      .def("predict", predict)
      .def("gradients", gradients)
      .def("fit", fit);
}

}  // namespace moonlet::python
