#pragma once

// An input's 8 bits can cover its outliers or resolve its usual values. This weighs the two.

#include <vector>

#include "moonlet/model/model.hpp"
#include "moonlet/nn/tensor.hpp"

namespace moonlet::int8 {

struct Limits {
  float low, high;

  bool operator==(const Limits&) const = default;
};

/// Measures what a change costs, by how far it moves a model's predictions on encoded rows.
/// The model and the rows must outlive it.
class Judge {
 public:
  Judge(const Model& model, const Tensor& features);

  /// Of another model, over all rows.
  double cost_of(const Model& other) const;
  /// Of holding one column in 8 bits between these limits.
  double cost_of(int column, Limits limits) const;

 private:
  double cost(const double* found, int row) const;

  const Model& model_;
  const Tensor& features_;
  std::vector<double> wanted_;
  std::vector<double> large_errors_;  ///< For each value: where its errors stop counting squared.
};

struct Candidate {
  std::vector<Limits> limits;  ///< For each column.
  double risk;                 ///< To add to the `Judge`'s cost.
};

/// The first leaves every value as it is.
std::vector<Candidate> limits_to_try(const Tensor& features, const Judge& judge);

Tensor limited(Tensor features, const std::vector<Limits>& limits);

}  // namespace moonlet::int8
