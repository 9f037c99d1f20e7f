#pragma once

// Asks a model about rows that are not in the data.

#include <span>
#include <vector>

#include "moonlet/report/observations.hpp"

namespace moonlet::report {

using Sample = std::span<const SampledRow* const>;

/// Partial dependence: the predictions for sampled rows, with one column set to each of `values`.
struct Effect {
  struct Curve {
    int output = 0;
    /// For each value: the mean over the rows, and the band that holds four fifths of them.
    std::vector<double> mean = {}, low = {}, high = {};
  };
  std::vector<double> values;  ///< Quantiles of the column, or its commonest categories.
  std::vector<Curve> curves;   ///< A regressor's targets, or the few classes that move most.
};

Effect effect_of(const Model& model, int column, Sample sample, int threads);

/// The classes that a model with two inputs chooses, over the plane of the sample.
struct Regions {
  static constexpr int kSide = 240;

  double low[2] = {}, high[2] = {};
  std::vector<int> runs;  ///< Pairs of a class and a count of cells, by rows from the bottom left.
};

Regions regions_of(const Model& model, Sample sample, int threads);

}  // namespace moonlet::report
