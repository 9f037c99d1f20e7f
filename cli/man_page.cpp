#include "cli/command.hpp"
#include "cli/generate.hpp"

namespace moonlet::cli {
namespace {

/// A line of text, which cannot be taken for a request.
std::string line(const std::string& text) { return "\\&" + escaped(text, "-\\") + "\n"; }

std::string entry(const Argument& argument) {
  std::string head = "\\fB" + escaped(argument.name, "-") + "\\fR";
  if (const std::size_t comma = head.find(','); comma != std::string::npos) {
    head.insert(comma + 1, " ");
  }
  if (!argument.is_positional() && !argument.value_name.empty()) {
    head += " \\fI" + argument.value_name + "\\fR";
  }
  return ".TP\n" + head + (argument.repeats ? " ...\n" : "\n") + line(argument.help);
}

std::string usage(const char* command, const std::vector<Argument>& arguments) {
  std::string text = std::string("\\fBmoonlet ") + command + "\\fR";
  for (const Argument& argument : arguments) {
    if (argument.is_positional()) {
      const std::string value = "\\fI" + argument.name + "\\fR" + (argument.repeats ? "..." : "");
      text += argument.required ? " " + value : " [" + value + "]";
    } else if (argument.required) {
      text += " " + escaped(argument.name.substr(0, argument.name.find(',')), "-") + " \\fI" +
              argument.value_name + "\\fR";
    }
  }
  return text + " [\\fIOPTION\\fR...]\n.br\n";
}

}  // namespace

std::string man_page() {
  std::string synopsis;
  std::string commands;
  std::string reading;  // The same in each command that has it.
  std::string readers;
  for (const auto& command : all_commands()) {
    const std::vector<Argument> arguments = command->arguments();
    synopsis += usage(command->name(), arguments);
    commands += std::string(".SS ") + command->name() + "\n" + line(command->purpose());
    std::string shared;
    for (const Argument& argument : arguments) {
      (argument.group == kReadingGroup ? shared : commands) += entry(argument);
    }
    if (shared.empty()) continue;
    reading = shared;
    readers += (readers.empty() ? "" : ", ") + std::string(command->name());
  }
  return R"(.TH MOONLET 1 "" "moonlet )" MOONLET_VERSION R"("
.nh
.ad l
.SH NAME
moonlet \- multilayer perceptrons for tables
.SH SYNOPSIS
)" + synopsis +
         ".SH DESCRIPTION\n" + line(kPurpose) +
         R"(Results go to standard output, and progress and notes to standard error.
An option that is followed by ... may be repeated.
.SH COMMANDS
)" + commands +
         ".SH READING TABLES\n" + line("These options belong to " + readers + ".") + reading +
         R"(.SH EXIT STATUS
0 for success, 1 for bad input or a failure, and 2 for bad usage.
.SH SEE ALSO
The manual: README.md and docs/ in moonlet's source, or in share/doc/moonlet where CMake installed it.
)";
}

}  // namespace moonlet::cli
