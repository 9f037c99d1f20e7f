#include "cli/launch.hpp"

#include <algorithm>
#include <cstdlib>
#include <string>

#include "cli/command.hpp"

namespace moonlet::cli {
namespace {

Ranks* joined = nullptr;

long number_in(const char* variable) {
  const char* value = std::getenv(variable);
  return value ? std::strtol(value, nullptr, 10) : 0;
}

long launched_processes() {
  if (number_in("MOONLET_ALONE") != 0) return 1;
  // Open MPI's mpirun, and then MPICH's and Intel's. Either may run inside a step of Slurm's.
  for (const char* variable : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {
    if (const long size = number_in(variable); size > 0) return size;
  }
  // Only srun sets this, whereas a batch script has SLURM_NTASKS too. With --pty it is one shell.
  return std::getenv("SLURM_PTY_PORT") ? 1 : number_in("SLURM_STEP_NUM_TASKS");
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
