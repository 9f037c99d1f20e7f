#include "cli/command.hpp"

#include "moonlet/fit/recipes/recipe.hpp"

namespace moonlet::cli {

std::vector<std::unique_ptr<Command>> all_commands() {
  std::vector<std::unique_ptr<Command>> commands;
  for (const auto make : {train_command, predict_command, eval_command, summary_command,
                          report_command, export_command, import_command, generate_command}) {
    commands.push_back(make());
  }
  return commands;
}

std::vector<std::string> choices_of(std::string_view option) {
  const auto all_but = [](std::span<const char* const> names, auto... unsuitable) {
    std::vector<std::string> words(names.begin(), names.end());
    (std::erase(words, name_of(unsuitable)), ...);
    return words;
  };
  if (option == "preset") return {std::begin(kPresetNames), std::end(kPresetNames)};
  if (option == "task") return all_but(kTaskNames);
  if (option == "optimizer") return all_but(kOptimizerNames);
  if (option == "activation") return all_but(kActivationNames, ActType::SOFTMAX);
  if (option == "loss") return all_but(kLossNames, LossType::CROSS_ENTROPY, LossType::BINARY_CE);
  return {};
}

Argument text_option(std::string name, std::string value_name, std::string help, std::string& to) {
  const auto take = [&to, name](const std::string& value) {
    if (value.empty()) throw Error(name.substr(name.find(',') + 1) + " must not be empty");
    to = value;
  };
  return {std::move(name), std::move(value_name), std::move(help), take};
}

Argument flag(std::string name, std::string help, bool& to) {
  return {std::move(name), "", std::move(help), [&to](const std::string&) { to = true; }};
}

Argument model_argument(std::string& path) {
  Argument argument = text_option("MODEL", "FILE", "A model that train wrote", path);
  argument.required = true;
  return argument;
}

Argument data_argument(DataFiles& files) {
  return {.name = "DATA",
          .value_name = "FILE",
          .help = "CSV or TSV (gzipped too; - for standard input), .npy or IDX",
          .take = [&files](const std::string& path) { files.paths.push_back(path); },
          .repeats = true,
          .required = true};
}

Argument labels_option(DataFiles& files) {
  return text_option("--labels", "FILE", "The targets, where DATA is .npy or IDX", files.labels);
}

Argument json_flag(bool& to) { return flag("--json", "Write the results as JSON", to); }

Argument threads_option(int& to) {
  return {"--threads", "N", "At most this many threads (default: all cores)",
          [&to](const std::string& value) {
            FitOptions parsed;
            set_option(parsed, "threads", value);
            to = parsed.threads;
          }};
}

std::vector<Argument> with_read_options(std::vector<Argument> arguments, ReadOptions& options) {
  for (const auto& spec : read_option_specs()) {
    arguments.push_back(table_option(spec, options, kReadingGroup));
  }
  return arguments;
}

}  // namespace moonlet::cli
