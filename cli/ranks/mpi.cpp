#include <sched.h>

#include <array>
#include <cstdlib>
#include <string>

#include "cli/launch.hpp"
#include "moonlet/kernels/cores.hpp"
#include "moonlet/mpi/mpi_ranks.hpp"

namespace moonlet::cli {
namespace {

struct Session {
  Session() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() {
    // Once one rank ends in failure, the launcher kills the rest, so rank 0 must have said why.
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
  }
};

struct World final : Session, MpiRanks {
  using MpiRanks::MpiRanks;
};

/// The most ranks that may run on any one of this rank's cores.
int ranks_on_own_cores(MPI_Comm machine) {
  cpu_set_t own{};
  sched_getaffinity(0, sizeof own, &own);
  std::array<int, CPU_SETSIZE> users{};
  for (int core = 0; core < CPU_SETSIZE; ++core) users[core] = CPU_ISSET(core, &own) ? 1 : 0;
  MPI_Allreduce(MPI_IN_PLACE, users.data(), CPU_SETSIZE, MPI_INT, MPI_SUM, machine);
  int most = 1;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &own)) most = std::max(most, users[core]);
  }
  return most;
}

}  // namespace

std::unique_ptr<Ranks> join_ranks(char** /*argv*/) {
  const char* shares = std::getenv("MOONLET_SHARED_WINDOW");
  auto world = std::make_unique<World>(MPI_COMM_WORLD, !shares || std::string_view(shares) != "0");
  const int threads = std::max(1, usable_cores() / ranks_on_own_cores(world->machine()));
  if (!std::getenv("OMP_NUM_THREADS")) {
    setenv("MOONLET_THREADS", std::to_string(threads).c_str(), /*replace=*/0);
  }
  return world;
}

}  // namespace moonlet::cli
