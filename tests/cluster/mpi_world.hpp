#pragma once

// `on_ranks` for the processes that mpirun started.

#include "moonlet/mpi/mpi_ranks.hpp"

namespace moonlet::test {

template <class Work>
void on_ranks(const Work& work) {
  for (const bool may_share_memory : {true, false}) {
    MpiRanks ranks(MPI_COMM_WORLD, may_share_memory);
    ranks.together([&] { work(ranks); });
  }
}

}  // namespace moonlet::test
