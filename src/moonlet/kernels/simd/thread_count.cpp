#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <string>
#include <thread>

#include "moonlet/kernels/cores.hpp"
#include "moonlet/kernels/parallel.hpp"
#include "moonlet/kernels/simd/control_groups.hpp"

#ifdef __linux__
#include <sched.h>
#endif

namespace moonlet {
namespace {

constexpr int kUnlimited = 1 << 20;

/// The tightest CPU quota on this process's control group or any above it.
int quota_cores() {
  int cores = kUnlimited;
  for (const std::string& folder : control_group_folders("cpu")) {
    double quota = 0;
    double period = 0;
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
    std::ifstream(folder + "/cpu.max") >> quota >> period;
    if (quota > 0 && period > 0) cores = std::clamp(static_cast<int>(quota / period), 1, cores);
  }
  return cores;
}

int allowed_cores() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

}  // namespace

int usable_cores() { return std::min(allowed_cores(), quota_cores()); }

int default_threads() {
  static const int count = [] {
    for (const char* name : {"MOONLET_THREADS", "OMP_NUM_THREADS"}) {
      const char* value = std::getenv(name);
      const long asked = value ? std::strtol(value, nullptr, 10) : 0;
      if (asked > 0) return static_cast<int>(std::min<long>(asked, kUnlimited));
    }
    return usable_cores();
  }();
  return count;
}

}  // namespace moonlet
