#pragma once

// The kinds of network that the ensembles choose among. Each suits another kind of table.

#include <vector>

#include "moonlet/fit/recipes/network.hpp"

namespace moonlet {

struct CandidateConfig {
  const char* name = "";
  NetworkConfig network = {};
  float learning_rate = 0;
  /// AdamW's weight decay, over the root of a batch's fraction of the rows. That root is how
  /// steadily noise alone pulls on a weight, so one value suits tables of any size.
  float decay = 0;
  int batch = 128;
  double work = 1;  ///< Relative to the other candidates'.
  double most_epochs = 40;
  double fewest_steps = 150;
};

// `rows` are those that one member learns from.

/// The first round's. The first of them is the safest.
std::vector<CandidateConfig> first_candidates(double rows);
/// The only one, where time is short.
CandidateConfig quick_candidate(double rows);
/// For tables with little noise, where the last errors go only with many epochs.
CandidateConfig long_candidate(double rows);
/// The form in which the best of the first round comes back, if it has more to learn.
CandidateConfig larger_candidate(CandidateConfig best, double rows);
/// For values with next to no noise, which want many small steps and no dropout.
CandidateConfig exact_candidate(double rows);

}  // namespace moonlet
