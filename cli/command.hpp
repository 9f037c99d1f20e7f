#pragma once

// A command declares its arguments as plain data, so that only main.cpp includes the parser.

#include <functional>
#include <string>
#include <vector>

#include "moonlet/fit/data_files.hpp"

namespace moonlet::cli {

struct Argument {
  std::string name;        ///< "-o,--output", or "MODEL" for a positional one.
  std::string value_name;  ///< Empty for a flag.
  std::string help;
  /// Called for each value, or with "true" for a flag. An `Error` from it is bad usage.
  std::function<void(const std::string&)> take;
  bool repeats = false;
  bool required = false;
  std::string group = "Options";
  std::vector<std::string> choices = {};  ///< Values that a shell may offer.

  bool is_positional() const { return !name.starts_with('-'); }
};

inline constexpr const char* kPurpose =
    "Trains a multilayer perceptron on a table, and predicts with it.";
inline constexpr const char* kReadingGroup = "Reading tables";

/// The options do not make sense together: exit status 2.
class UsageError : public Error {
 public:
  using Error::Error;
};

class Command {
 public:
  virtual ~Command() = default;

  virtual const char* name() const = 0;
  virtual const char* purpose() const = 0;
  /// They store into this command.
  virtual std::vector<Argument> arguments() = 0;
  virtual void run() = 0;
};

std::vector<std::unique_ptr<Command>> all_commands();
// One file each.
std::unique_ptr<Command> train_command();
std::unique_ptr<Command> predict_command();
std::unique_ptr<Command> eval_command();
std::unique_ptr<Command> summary_command();
std::unique_ptr<Command> report_command();
std::unique_ptr<Command> export_command();
std::unique_ptr<Command> import_command();
std::unique_ptr<Command> generate_command();

// Arguments that several commands share.
Argument text_option(std::string name, std::string value_name, std::string help, std::string& to);
Argument flag(std::string name, std::string help, bool& to);
Argument model_argument(std::string& path);
Argument data_argument(DataFiles& files);
Argument labels_option(DataFiles& files);
Argument json_flag(bool& to);
Argument threads_option(int& to);
/// Adds the options that apply wherever a table is read.
std::vector<Argument> with_read_options(std::vector<Argument> arguments, ReadOptions& options);

/// The fixed words that an option of the tables takes, if any.
std::vector<std::string> choices_of(std::string_view option);

/// The argument for one row of an option table.
template <class Options>
Argument table_option(const OptionSpec<Options>& spec, Options& options, std::string group) {
  return {.name = std::string("--") + spec.name,
          .value_name = spec.value_name ? spec.value_name : "",
          .help = spec.help,
          .take = [&](const std::string& value) { set_option(options, spec.name, value); },
          .repeats = spec.repeats,
          .group = std::move(group),
          .choices = choices_of(spec.name)};
}

}  // namespace moonlet::cli
