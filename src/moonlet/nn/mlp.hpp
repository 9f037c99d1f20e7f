#pragma once

#include <initializer_list>
#include <span>
#include <vector>

#include "moonlet/nn/sequential.hpp"

namespace moonlet {

/// A `Dense` for each pair of sizes, `hidden_act` between them, and a last softmax if asked.
class MLP : public Sequential {
 public:
  MLP(std::initializer_list<int> dims, ActType hidden_act = ActType::RELU, bool use_softmax = true,
      bool use_bias = true) {
    add_layers({dims.begin(), dims.size()}, hidden_act, use_softmax, use_bias);
  }
  explicit MLP(const std::vector<int>& dims, ActType hidden_act = ActType::RELU,
               bool use_softmax = true, bool use_bias = true) {
    add_layers(dims, hidden_act, use_softmax, use_bias);
  }

  int in_features() const { return in_width(); }
  int out_features() const { return out_width(in_width()); }

 private:
  void add_layers(std::span<const int> dims, ActType hidden_act, bool use_softmax, bool use_bias);
};

}  // namespace moonlet
