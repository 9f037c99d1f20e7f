#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "moonlet/kernels/activation.hpp"
#include "moonlet/kernels/loss.hpp"
#include "moonlet/table/read_options.hpp"
#include "moonlet/tasks/options.hpp"

namespace moonlet {

enum class OptimizerKind : std::uint8_t { SGD, ADAM, ADAMW };
inline constexpr const char* kOptimizerNames[] = {"sgd", "adam", "adamw"};

/// The default comes first.
inline constexpr const char* kPresetNames[] = {"tuned", "best", "fast", "plain"};
/// Its position there. Throws with the list of names.
int find_preset(std::string_view name);

/// Which rows are held out.
struct SplitRule {
  enum Kind : std::uint8_t { RANDOM, GROUP, TIME };
  Kind kind = RANDOM;
  std::string column = {};
};

/// What `Model::fit` is asked to do. Whatever is unset is decided from the table, or by the preset.
struct FitOptions {
  std::vector<std::string> targets = {};  ///< Names, or patterns with `*`. None: the last column.
  std::optional<Task> task = {};
  std::vector<std::string> ignore = {};  ///< Names, or patterns with `*`.
  std::optional<std::string> weight = {};
  bool balance_classes = false;
  std::vector<ClassWeight> class_weights = {};  ///< On top of any balancing.
  std::optional<SplitRule> split = {};
  std::optional<std::string> preset = {};

  std::optional<std::vector<int>> hidden = {};  ///< An empty list makes a linear model.
  std::optional<ActType> activation = {};
  std::optional<LossOptions> loss = {};
  std::optional<OptimizerKind> optimizer = {};
  std::optional<double> learning_rate = {};
  std::optional<int> epochs = {};
  std::optional<int> batch = {};

  std::optional<std::string> positive = {};
  std::optional<double> threshold = {};
  bool log_target = false;

  std::optional<double> time_limit = {};  ///< Seconds.
  /// Bytes of resident memory. Rows that do not fit are kept in a temporary file.
  std::optional<std::size_t> memory = {};
  std::uint64_t seed = 0;
  int threads = 0;  ///< 0 for the default. The model does not depend on it.
};

inline TaskOptions task_options(const FitOptions& all) {
  return {all.task,         all.loss,      all.log_target,
          all.positive,     all.threshold, all.balance_classes,
          all.class_weights};
}

/// One row of the option table, from which each front end builds its own options.
template <class Options>
struct OptionSpec {
  const char* name;        ///< As on the command line, without the dashes: "log-target".
  const char* value_name;  ///< Such as "COL". Null for a flag, whose values are "true" and "false".
  bool repeats;
  const char* help;
  /// Parses and stores one value. Throws an `Error` that says what would be accepted.
  void (*set)(Options&, std::string_view value);
  /// The values that `set` would take to get here; none if the option is unset. Null for an option
  /// that a model does not record.
  std::vector<std::string> (*get)(const Options&);
};

std::span<const OptionSpec<FitOptions>> fit_option_specs();
std::span<const OptionSpec<ReadOptions>> read_option_specs();

/// Sets an option by its name, in which `_` may stand for `-`. Errors name the option.
void set_option(FitOptions& options, std::string_view name, std::string_view value);
void set_option(ReadOptions& options, std::string_view name, std::string_view value);

/// The names and values of all that is set and can change the model, in the table's order.
using OptionValues = std::vector<std::pair<std::string, std::string>>;
OptionValues given_options(const FitOptions& options);
OptionValues given_options(const ReadOptions& options);

/// "784,128,10" as positive sizes.
std::vector<int> parse_sizes(std::string_view text);

}  // namespace moonlet
