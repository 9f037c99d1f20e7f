#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>

#include "cli/launch.hpp"
#include "moonlet/base/error.hpp"

namespace moonlet::cli {

std::unique_ptr<Ranks> join_ranks(char** argv) {
  std::error_code unknown;
  const std::filesystem::path twin =
      std::filesystem::read_symlink("/proc/self/exe", unknown).replace_filename("moonlet-mpi");
  if (!unknown) execv(twin.c_str(), argv);
  if (const int error = errno; !unknown && error != ENOENT) {
    throw Error(twin.string() + ": cannot be run: " + std::generic_category().message(error));
  }
  throw Error(
      std::string("several processes were started, but this moonlet was built without MPI. Build "
                  "it with `./run cluster`, or start one. ") +
      kAloneAdvice);
}

}  // namespace moonlet::cli
