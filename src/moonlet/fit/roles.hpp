#pragma once

#include <vector>

#include "moonlet/model/model.hpp"

namespace moonlet {

/// What each column of a training table is for.
struct Roles {
  std::vector<std::size_t> targets = {};
  std::vector<std::size_t> ignored = {};
  std::vector<bool> is_input = {};

  std::vector<std::size_t> inputs() const;
};

/// Throws if the examples cannot be learnt from, whatever the options.
void check_examples(const Examples& examples);
/// Throws if an option is out of range, or at odds with another or with the context.
void check_options(const FitOptions& options, const FitContext& context);

/// The given options, and those of the earlier model that still hold, if there is one.
OptionValues recorded_options(const FitOptions& options, const FitContext& context);

/// The split that further training should keep, if the model has one.
std::optional<SplitRule> split_of(const TrainingRecord& record);

/// `from` is the model that training goes on from, or null.
Roles assign_roles(const Examples& examples, const FitOptions& options, const Model* from);

}  // namespace moonlet
