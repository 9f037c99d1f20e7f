#include <CLI/CLI.hpp>
#include <new>

#include "cli/command.hpp"
#include "cli/launch.hpp"
#include "cli/output.hpp"

namespace moonlet::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kBadUsage = 2;

void add_argument(CLI::App& app, const Argument& argument) {
  CLI::Option* option = nullptr;
  if (argument.value_name.empty()) {
    option = app.add_flag_callback(argument.name, [take = argument.take] { take("true"); });
  } else {
    option = app.add_option(argument.name, [take = argument.take](const CLI::results_t& values) {
      for (const std::string& value : values) take(value);
      return true;
    });
    option->type_name(argument.value_name);
    if (argument.repeats) option->take_all();
    if (argument.repeats && argument.is_positional()) option->expected(-1)->allow_extra_args();
  }
  option->description(argument.help)->required(argument.required)->group(argument.group);
}

int complain(const Message& message, int status) {
  print_note("moonlet: " + message);
  return status;
}

int run(int argc, char** argv) {
  CLI::App app(kPurpose, "moonlet");
  app.set_version_flag("--version", "moonlet " MOONLET_VERSION);
  app.footer("Start with `moonlet train`, which learns the built-in Iris table.");
  app.require_subcommand(0, 1);
  const auto commands = all_commands();
  for (const auto& command : commands) {
    CLI::App* own = app.add_subcommand(command->name(), command->purpose())->footer("");
    for (const Argument& argument : command->arguments()) add_argument(*own, argument);
  }

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return is_first_rank() ? app.exit(request) : 0;
  } catch (const std::runtime_error& error) {
    const auto chosen = app.get_subcommands();
    const std::string name = chosen.empty() ? "" : chosen.front()->get_name() + " ";
    return complain(message_of(error) + " (see moonlet " + name + "--help)", kBadUsage);
  }
  for (const auto& command : commands) {
    if (!app.got_subcommand(command->name())) continue;
    together([&] { command->run(); });
    return 0;
  }
  print_progress(app.help());
  return kBadUsage;
}

}  // namespace
}  // namespace moonlet::cli

int main(int argc, char** argv) {
  using namespace moonlet::cli;
  std::unique_ptr<moonlet::Ranks> joined;  // It outlives the complaints.
  try {
    joined = launch(argv);
    check_same_command(argv);
    return run(argc, argv);
  } catch (const UsageError& error) {
    return complain(moonlet::message_of(error), kBadUsage);
  } catch (const std::bad_alloc&) {
    return complain("there is not enough memory. Use fewer rows or a smaller network.", kFailure);
  } catch (const std::exception& error) {
    return complain(moonlet::message_of(error), kFailure);
  }
}
