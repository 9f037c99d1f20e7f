#pragma once

// The seam between `Model::fit`, which reads, splits, encodes, scores and calibrates, and the
// presets, which only turn encoded rows into a network.

#include <memory>
#include <string>
#include <vector>

#include "moonlet/fit/progress/monitor.hpp"
#include "moonlet/fit/rows/problem.hpp"
#include "moonlet/tasks/scores.hpp"

namespace moonlet {

/// Up to here, one part of the rows is too few to score on, and training on each fold is cheap.
inline constexpr std::size_t kMostRowsToCrossValidate = 5000;

struct Trained {
  /// It gives logits, standardised values or logarithms of rates: the decoder applies the link.
  std::unique_ptr<Layer> network;
  /// For each fold, the outputs for its held-out rows, from a network that never learnt from them.
  std::vector<std::vector<float>> held_out_outputs = {};
  std::vector<CurvePoint> curve = {};
  std::string method = {};  ///< One line for the user, such as "16-128-26 relu, 40 epochs".
};

struct Recipe {
  const char* name;
  RecipePlan (*plan)(const TableFacts&, const FitOptions&);
  /// Honours the options from `hidden` to `batch`, the seed, the threads and the monitor.
  Trained (*train)(const Problem&, const FitOptions&, Monitor&);
};

/// The preset of this name, or the default one.
const Recipe& find_recipe(const std::optional<std::string>& name);

extern const Recipe kPlainRecipe;
extern const Recipe kFastRecipe;
extern const Recipe kTunedRecipe;
extern const Recipe kBestRecipe;

/// For `--from`: goes on training a copy of `start`.
RecipePlan plan_continuation(const TableFacts& facts, const FitOptions& options);
Trained continue_training(const Layer& start, const Problem& problem, const FitOptions& options,
                          Monitor& monitor);

}  // namespace moonlet
