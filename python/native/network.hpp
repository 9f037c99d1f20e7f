#pragma once

#include <optional>
#include <string>
#include <vector>

#include "moonlet/nn/sequential.hpp"
#include "python/native/bindings.hpp"

namespace moonlet::python {

/// The layers of an `MLPClassifier` or `MLPRegressor`, whose `coefs_` are views of the parameters.
struct Network {
  Network(std::vector<int> layer_sizes, const std::string& hidden, const std::string& output);

  std::vector<int> sizes;
  ActType activation;
  Sequential layers;

  struct Learner {
    Sequential layers;
    float dropout;
  };
  /// Kept between calls of `partial_fit`, since making it can take longer than their step.
  std::optional<Learner> spare_learner;
};

/// Trains by scikit-learn's rules. The arguments are described in _native.pyi.
nb::dict fit_network(Network& network, nb::handle inputs, nb::handle targets, nb::handle weights,
                     nb::handle split, const nb::dict& settings, const nb::dict& progress);

}  // namespace moonlet::python
