#include "cli/launch.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <string>

#include "cli/command.hpp"

namespace moonlet::cli {
namespace {

Ranks* joined = nullptr;

long number_in(const char* variable) {
  const char* value = std::getenv(variable);
  return value ? std::strtol(value, nullptr, 10) : 0;
}

/// Whether this process was started from the shell of `srun --pty`, and is no task itself. Tasks
/// that a later srun starts inherit that shell's variables, but not its terminal.
bool is_in_slurm_shell() {
  const long task = number_in("SLURM_TASK_PID");
  if (!std::getenv("SLURM_PTY_PORT") || number_in("SLURM_PROCID") > 0 || task == getpid()) {
    return false;
  }
  std::error_code unknown;
  const auto input =
      std::filesystem::read_symlink("/proc/" + std::to_string(task) + "/fd/0", unknown);
  return unknown || input.parent_path() == "/dev/pts";
}

long launched_processes() {
  if (number_in("MOONLET_ALONE") != 0) return 1;
  // Open MPI's mpirun, and then MPICH's and Intel's. Either may run inside a step of Slurm's.
  if (const long size = number_in("OMPI_COMM_WORLD_SIZE"); size > 0) return size;
  // Slurm's pmi2 sets PMI_SIZE too, even for a shell, but not MPI_LOCALNRANKS.
  if (!std::getenv("MPI_LOCALNRANKS") && is_in_slurm_shell()) return 1;
  if (const long size = number_in("PMI_SIZE"); size > 0) return size;
  // Only srun sets this, whereas a batch script has SLURM_NTASKS too.
  return number_in("SLURM_STEP_NUM_TASKS");
}

}  // namespace

void check_same_command(char** argv) {
  if (!joined) return;
  std::string own = MOONLET_VERSION;
  for (char** word = argv + 1; *word; ++word) own.append(1, '\0').append(*word);
  const std::vector<std::string> commands = joined->all_gather(own);
  const auto other = std::ranges::find_if(commands, [&](auto& one) { return one != commands[0]; });
  if (other == commands.end()) return;
  throw UsageError("rank " + std::to_string(other - commands.begin()) +
                   " has other arguments than rank 0, or another release. Give all the same. " +
                   kAloneAdvice);
}

std::unique_ptr<Ranks> launch(char** argv) {
  const long processes = launched_processes();
  if (processes <= 1 || !argv[1] || argv[1][0] == '-') return nullptr;
  const std::string started = "this is one of " + std::to_string(processes) + " processes, but ";
  if (std::string_view(argv[1]) != "train") {
    throw UsageError(started + "only train shares its work. Run it without mpirun or srun. " +
                     kAloneAdvice);
  }
  std::unique_ptr<Ranks> all = join_ranks(argv);
  if (all->size() != processes) {
    throw Error(started + "MPI finds " + std::to_string(all->size()) +
                ". Use the mpirun of the MPI that moonlet was built with, or srun --mpi=pmix.");
  }
  joined = all.get();
  return all;
}

Ranks* ranks() { return joined; }

void together(const std::function<void()>& work) { joined ? joined->together(work) : work(); }

}  // namespace moonlet::cli
