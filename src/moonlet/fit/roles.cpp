#include "moonlet/fit/roles.hpp"

#include "moonlet/table/column_names.hpp"

namespace moonlet {
namespace {

constexpr const char* kFixedOptions[] = {"preset", "hidden", "activation", "loss", "log-target"};

[[noreturn]] void refuse_change(const std::string& name) {
  throw Error(option(name) + " cannot change a model that is given by " + option("from"));
}

std::vector<std::size_t> named_targets(const NameIndex& names, const FitOptions& options,
                                       const Model* from) {
  std::vector<std::size_t> named = pick_columns(names, options.targets);
  if (!from) return named;
  std::vector<std::size_t> own;
  for (const auto& target : from->decoder().targets) own.push_back(names.require(target.name));
  if (!named.empty() && named != own) refuse_change("target");
  return own;
}

}  // namespace

std::vector<std::size_t> Roles::inputs() const {
  std::vector<std::size_t> columns;
  for (std::size_t i = 0; i < is_input.size(); ++i) {
    if (is_input[i]) columns.push_back(i);
  }
  return columns;
}

void check_examples(const Examples& examples) {
  examples.table.validate();
  if (examples.table.rows() == 0) throw Error("there are no rows to learn from");
  if (examples.table.rows() > std::numeric_limits<int>::max() / 2) {
    throw Error("a table in memory can have at most a billion rows");
  }
  if (!examples.array) return;
  if (examples.array->rows() != examples.table.rows()) {
    throw Error("the inputs have " + count_of(examples.array->rows(), "row") +
                ", but the labels have " + std::to_string(examples.table.rows()));
  }
  if (examples.array->columns() == 0) throw Error("the inputs have no columns");
}

void check_options(const FitOptions& options, const FitContext& context) {
  // Options that were set as fields have not been through the option table's checks.
  FitOptions checked;
  set_option(checked, "threads", std::to_string(options.threads));
  for (const auto& [name, value] : given_options(options)) {
    set_option(checked, name, value);
    if (!context.from) continue;
    if (name == "ignore") refuse_change(name);
    const auto& earlier = context.from->record().options;
    const bool is_new = std::ranges::count(earlier, std::pair(name, value)) == 0;
    const bool is_same_loss =
        name == "loss" && value == "mse" && context.from->decoder().loss.type == LossType::MSE;
    if (is_new && !is_same_loss && std::ranges::count(kFixedOptions, name) > 0) refuse_change(name);
  }
  if (context.from && options.task && *options.task != context.from->decoder().task) {
    refuse_change("task");
  }
  if ((context.validation || context.read_validation) && options.split) {
    throw Error("give " + option("valid") + " or " + option("split") + ", not both");
  }
}

OptionValues recorded_options(const FitOptions& options, const FitContext& context) {
  OptionValues values = given_options(options);
  for (const auto& given : context.read_options) {  // The others are about one file's bytes.
    if (given.first == "type" || given.first == "missing" || given.first == "decimal")
      values.push_back(given);
  }
  const Model* from = context.from;
  if (!from) return values;
  for (const auto& earlier : from->record().options) {
    const bool is_fixed = std::ranges::count(kFixedOptions, earlier.first) > 0;
    if (is_fixed && std::ranges::count(values, earlier) == 0) values.push_back(earlier);
  }
  return values;
}

std::optional<SplitRule> split_of(const TrainingRecord& record) {
  FitOptions options;
  if (!record.split.empty()) set_option(options, "split", record.split);
  return options.split;
}

Roles assign_roles(const Examples& examples, const FitOptions& options, const Model* from) {
  const NameIndex names(examples.table.names());
  for (const std::string& name : options.ignore) {
    if (!examples.array || !name.starts_with("column") || names.find(name) >= 0) continue;
    throw Error(option("ignore", printable(name)) +
                ": all of an array's columns are inputs. Save it "
                "without that one, or as a CSV file.");
  }
  Roles roles{.targets = named_targets(names, options, from),
              .ignored = pick_columns(names, options.ignore),
              .is_input = std::vector<bool>(names.names().size(), true)};
  std::vector<std::size_t> helpers;
  if (options.weight) helpers.push_back(names.require(*options.weight));
  if (options.split && options.split->kind == SplitRule::GROUP) {
    helpers.push_back(names.require(options.split->column));
  }
  for (const std::size_t i : helpers) roles.is_input[i] = false;
  for (const std::size_t i : roles.ignored) roles.is_input[i] = false;

  if (roles.targets.empty()) {
    // Beside an array, the table holds nothing but targets.
    roles.targets = roles.inputs();
    if (roles.targets.empty()) throw Error("every column is left out, so there is no target");
    if (!examples.array) roles.targets = {roles.targets.back()};
  }
  // A target may match a pattern that is ignored, as in --target y1 --ignore 'y*'.
  for (const std::size_t i : roles.targets) {
    const std::string& name = names.names()[i];
    if (std::ranges::count(helpers, i) > 0 || std::ranges::count(options.ignore, name) > 0) {
      throw Error("column " + in_quotes(name) +
                  " cannot be the target and also be ignored, a weight or a group");
    }
    std::erase(roles.ignored, i);
    roles.is_input[i] = false;
  }
  if (examples.array) roles.is_input.assign(roles.is_input.size(), false);
  return roles;
}

}  // namespace moonlet
