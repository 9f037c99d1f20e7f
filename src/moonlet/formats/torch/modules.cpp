#include "moonlet/formats/torch/modules.hpp"

#include <cfloat>

#include "moonlet/base/error.hpp"
#include "moonlet/base/message.hpp"

namespace moonlet::torch {
namespace {

using foreign::Numbers;
using foreign::Trace;

/// With their default settings.
constexpr std::pair<std::string_view, ActType> kActivations[] = {
    {"ReLU", ActType::RELU},       {"LeakyReLU", ActType::LEAKY_RELU},
    {"Sigmoid", ActType::SIGMOID}, {"Tanh", ActType::TANH},
    {"GELU", ActType::GELU},       {"SiLU", ActType::SILU},
    {"ELU", ActType::ELU},         {"Softplus", ActType::SOFTPLUS},
    {"Identity", ActType::LINEAR}};

class ModuleReader {
 public:
  ModuleReader(const Module& module, Trace& trace, int x) : module_(module), trace_(trace), x_(x) {}

  int read() {
    const std::string& kind = module_.kind;
    if (kind.empty()) return trace_.activate(x_, module_.function);
    if (kind == "Linear") return linear();
    if (kind == "Dropout" || kind == "AlphaDropout") return x_;
    if (kind == "Flatten" && setting("start_dim", 1) == 1) return x_;
    if (kind == "LayerNorm") return norm(true, setting("eps", 1e-5));
    if (kind == "RMSNorm") return norm(false, setting("eps", FLT_EPSILON));
    if (kind == "BatchNorm1d") return batch_norm();
    if (kind == "Softmax" || kind == "LogSoftmax") return softmax();
    return activation();
  }

 private:
  double setting(const char* name, double otherwise) const {
    const auto found = module_.settings.find(name);
    return found == module_.settings.end() ? otherwise : found->second;
  }

  /// One number for each of `count` columns; none if the module lacks the tensor.
  Numbers numbers(const char* name, std::size_t count) const {
    const auto found = module_.tensors.find(name);
    if (found == module_.tensors.end()) return {};
    const std::vector<float>& values = found->second.values;
    if (values.size() != count) {
      fail("its %s has %zu numbers, for %zu columns", name, values.size(), count);
    }
    return {values.begin(), values.end()};
  }
  Numbers numbers(const char* name) const { return numbers(name, trace_[x_].width); }

  int linear() {
    const auto found = module_.tensors.find("weight");
    if (found == module_.tensors.end() || found->second.shape.size() != 2 ||
        found->second.values.empty()) {
      fail("its weight is no matrix");
    }
    const auto& [shape, values] = found->second;
    if (shape[1] != static_cast<std::uint64_t>(trace_[x_].width)) {
      throw Error("it takes " + count_of(shape[1], "input") + ", but the module before it gives " +
                  std::to_string(trace_[x_].width));
    }
    return trace_.dense(x_, foreign::transposed<float>(values, shape[0]),
                        numbers("bias", shape[0]));
  }

  int norm(bool centers, double epsilon) {
    if (setting("normalized_size", trace_[x_].width) != trace_[x_].width) {
      fail("it must work on all %d values of a row", trace_[x_].width);
    }
    return trace_.affine(trace_.norm(x_, centers, epsilon), numbers("weight"), numbers("bias"));
  }

  int batch_norm() {
    if (numbers("running_mean").empty()) {
      fail("it has no running statistics, so rows affect each other");
    }
    return trace_.batch_norm(x_, numbers("weight"), numbers("bias"), numbers("running_mean"),
                             numbers("running_var"), setting("eps", 1e-5));
  }

  int softmax() {
    if (std::abs(setting("dim", 1)) != 1) fail("it must work along a row: dim=1");
    const int result = trace_.activate(x_, ActType::SOFTMAX);
    return module_.kind == "Softmax" ? result : trace_.log(result);
  }

  int softplus() {
    const double beta = setting("beta", 1);
    if (setting("threshold", 20) < foreign::kSoftplusIsLinear) fail("its threshold is too low");
    return trace_.affine(trace_.activate(trace_.affine(x_, {beta}), ActType::SOFTPLUS), {1 / beta});
  }

  int activation() {
    const std::string& kind = module_.kind;
    if (kind == "GELU" && setting("tanh", 0) != 0) return trace_.activate(x_, ActType::GELU_TANH);
    if (kind == "LeakyReLU") return trace_.leaky_relu(x_, {setting("negative_slope", 0.01)});
    if (kind == "PReLU") {
      return trace_.leaky_relu(
          x_, setting("num_parameters", 1) == 1 ? numbers("weight", 1) : numbers("weight"));
    }
    if (kind == "ELU") return trace_.elu(x_, setting("alpha", 1));
    if (kind == "CELU") return trace_.celu(x_, setting("alpha", 1));
    if (kind == "SELU") {
      return trace_.affine(trace_.elu(x_, foreign::kSeluAlpha), {foreign::kSeluScale});
    }
    if (kind == "Softplus") return softplus();
    if (kind == "Mish") return trace_.mish(x_);
    if (kind == "Hardswish") return trace_.hard_swish(x_);
    if (kind == "Hardsigmoid") return trace_.hard_sigmoid(x_, 1.0 / 6, 0.5);
    if (kind == "ReLU6") return trace_.clip(x_, 0, 6);
    if (kind == "Hardtanh") return trace_.clip(x_, setting("min_val", -1), setting("max_val", 1));
    for (const auto& [name, function] : kActivations) {
      if (kind == name) return trace_.activate(x_, function);
    }
    fail("this module is no part of an MLP that moonlet can import");
  }

  const Module& module_;
  Trace& trace_;
  int x_;
};

int input_width(const std::vector<Module>& modules) {
  for (const Module& module : modules) {
    const auto weight = module.tensors.find("weight");
    if (module.kind != "Linear" || weight == module.tensors.end() || weight->second.shape.empty()) {
      continue;
    }
    return static_cast<int>(std::min<std::uint64_t>(weight->second.shape.back(), INT32_MAX));
  }
  throw Error("the network has no Linear module");
}

}  // namespace

foreign::Network network_of(const std::vector<Module>& modules, Numbers scale, Numbers shift) {
  foreign::Network network{Trace(input_width(modules))};
  network.output = network.trace.affine(0, std::move(scale), std::move(shift));
  for (const Module& module : modules) {
    const std::string origin =
        "module " + in_quotes(module.name) + " (" +
        (module.kind.empty() ? name_of(module.function) : printable(module.kind)) + ")";
    network.trace.set_origin(origin);
    try {
      network.output = ModuleReader(module, network.trace, network.output).read();
    } catch (const Error& error) {
      throw Error(origin + ": " + error.message());
    }
  }
  return network;
}

std::optional<std::string> constructor_of(ActType function) {
  if (function == ActType::GELU_TANH) return "GELU(\"tanh\")";
  if (function == ActType::SOFTMAX) return "Softmax(dim=1)";
  for (const auto& [name, own] : kActivations) {
    if (own == function) return std::string(name) + "()";
  }
  return std::nullopt;
}

}  // namespace moonlet::torch
