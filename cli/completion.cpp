// Completion scripts. Each offers the commands, their options, and an option's choices or files.

#include "cli/command.hpp"
#include "cli/generate.hpp"
#include "cli/output.hpp"

namespace moonlet::cli {
namespace {

using Words = std::vector<std::string>;

std::string joined(const Words& words) {
  std::string text;
  for (const std::string& word : words) text += (text.empty() ? "" : " ") + word;
  return text;
}

/// "-o,--output" has two.
Words names_of(const Argument& option) {
  const std::size_t comma = option.name.find(',');
  if (comma == std::string::npos) return {option.name};
  return {option.name.substr(0, comma), option.name.substr(comma + 1)};
}

bool takes_path(const Argument& argument) {
  const std::string& kind = argument.value_name;
  return kind == "FILE" || kind == "FOLDER" || kind == "MODEL" || kind == "DATA";
}

std::string bash_offer(const Argument& argument) {
  if (takes_path(argument)) return "compopt -o default";
  return "words=" + shell_word(joined(argument.choices));
}

std::string zsh_specs(const Argument& argument) {
  const std::string offer = takes_path(argument)       ? "_files"
                            : argument.choices.empty() ? " "
                                                       : "(" + joined(argument.choices) + ")";
  const std::string value = ":" + escaped(argument.value_name, ":") + ":" + offer;
  const std::string repeats = argument.repeats ? "*" : "";
  if (argument.is_positional()) return " \\\n      " + shell_word(repeats + value);
  const std::string help = "[" + escaped(argument.help, "[]\\") + "]";
  std::string specs;
  for (const std::string& name : names_of(argument)) {
    const char* joint = name.starts_with("--") ? "=" : "+";
    const std::string rest = argument.value_name.empty() ? help : joint + help + value;
    specs += " \\\n      " + shell_word(repeats + name + rest);
  }
  return specs;
}

std::string fish_word(const std::string& text) { return "'" + escaped(text, "'\\") + "'"; }

std::string fish_options(const Argument& argument) {
  std::string text = takes_path(argument) || argument.value_name.empty() ? "" : " -f";
  if (!argument.choices.empty()) text += " -a " + fish_word(joined(argument.choices));
  if (argument.is_positional()) return text;
  for (const std::string& name : names_of(argument)) {
    text += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
  }
  return text + (argument.value_name.empty() ? "" : " -r") + " -d " + fish_word(argument.help);
}

}  // namespace

std::string bash_completion() {
  Words commands;
  std::string cases;
  for (const auto& command : all_commands()) {
    commands.emplace_back(command->name());
    const std::string start = "    " + commands.back() + ":";
    Words options{"--help"};
    std::string positional;
    for (const Argument& argument : command->arguments()) {
      if (argument.is_positional()) {
        positional = bash_offer(argument);
        continue;
      }
      options.push_back(names_of(argument).back());
      if (argument.value_name.empty()) continue;
      for (const std::string& name : names_of(argument)) {
        cases += start + name + ":*) " + bash_offer(argument) + " ;;\n";
      }
    }
    cases += start + "*:-*) words=" + shell_word(joined(options)) + " ;;\n";
    cases += start + "*) " + positional + " ;;\n";
  }
  return R"(_moonlet() {
  local word=$2 before=$3 command=${COMP_WORDS[1]} words=
  ((COMP_CWORD > 1)) || command=
  [[ $before != = ]] || before=${COMP_WORDS[COMP_CWORD - 2]}
  case $command:$before:$word in
    :*) words=')" +
         joined(commands) + " --help --version' ;;\n" + cases + R"(  esac
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}
complete -F _moonlet moonlet
)";
}

std::string zsh_completion() {
  std::string commands;
  std::string cases;
  for (const auto& command : all_commands()) {
    const std::string name = command->name();
    commands += "\n    " + shell_word(name + ":" + command->purpose());
    cases += "  " + name + ")\n    _arguments -S '--help[List the options]'";
    for (const Argument& argument : command->arguments()) cases += zsh_specs(argument);
    cases += " ;;\n";
  }
  return "#compdef moonlet\n\nif ((CURRENT == 2)); then\n  local commands=(" + commands + R"()
  _describe command commands
  return
fi
shift words
((CURRENT--))
case $words[1] in
)" + cases +
         "esac\n";
}

std::string fish_completion() {
  std::string script = R"(function __moonlet_runs
    set -l words (commandline -opc)
    test "$words[2]" = $argv[1]
end
)";
  for (const auto& command : all_commands()) {
    const std::string name = command->name();
    script += "complete -c moonlet -n __fish_use_subcommand -f -a " + name + " -d " +
              fish_word(command->purpose()) + "\n";
    const std::string start = "complete -c moonlet -n '__moonlet_runs " + name + "'";
    for (const Argument& argument : command->arguments()) {
      script += start + fish_options(argument) + "\n";
    }
  }
  return script;
}

}  // namespace moonlet::cli
