#pragma once

#include <vector>

#include "moonlet/moonlet.hpp"
#include "tests/support/gradient_check.hpp"

namespace moonlet::test {

/// Random rows whose targets depend on their first two features, in ways that no line can follow.
struct Problem {
  explicit Problem(int rows, int features = 4, uint64_t seed = 1)
      : inputs(random_tensor(rows, features, seed, 1.5f)), values(rows, 3) {
    for (int r = 0; r < rows; ++r) {
      const float a = inputs.at(r, 0);
      const float b = inputs.at(r, 1);
      labels.push_back(a * b < 0 ? 0 : 1 + (a > 0));
      values.at(r, 0) = a * b;
      values.at(r, 1) = std::abs(a);
      values.at(r, 2) = a - b;
    }
  }

  Dataset classes() const {
    return {inputs.data(), labels.data(), inputs.rows(), inputs.cols(), 3};
  }
  Dataset numbers() const {
    return {inputs.data(), values.data(), inputs.rows(), inputs.cols(), 3};
  }

  Tensor inputs;
  Tensor values;
  std::vector<int> labels;
};

inline Trainer::Config quietly(int epochs, int batch_size = 32) {
  Trainer::Config config;
  config.epochs = epochs;
  config.batch_size = batch_size;
  config.verbose = false;
  config.record_history = true;
  return config;
}

}  // namespace moonlet::test
