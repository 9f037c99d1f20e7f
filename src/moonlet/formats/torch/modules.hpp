#pragma once

// The modules of a PyTorch nn.Sequential, as plain data.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "moonlet/formats/foreign/network.hpp"

namespace moonlet::torch {

struct Tensor {
  std::vector<std::uint64_t> shape;
  std::vector<float> values;
};

struct Module {
  std::string name;  ///< Its place in the network, such as "2" or "body.2".
  std::string kind;  ///< Its class in torch.nn. Empty if only `function` is known.
  std::map<std::string, double> settings =
      {};  ///< Under PyTorch's names. Absent ones are its defaults.
  std::map<std::string, Tensor> tensors = {};
  ActType function = ActType::LINEAR;
};

/// What the modules compute in evaluation mode, after x × scale + shift if those are given.
foreign::Network network_of(const std::vector<Module>& modules, foreign::Numbers scale = {},
                            foreign::Numbers shift = {});

/// The Python that makes this activation's module, such as "ReLU()", if PyTorch has one.
std::optional<std::string> constructor_of(ActType function);

}  // namespace moonlet::torch
