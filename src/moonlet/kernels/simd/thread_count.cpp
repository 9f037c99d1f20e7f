#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <string>
#include <thread>

#include "moonlet/kernels/cores.hpp"
#include "moonlet/kernels/parallel.hpp"

#ifdef __linux__
#include <sched.h>
#endif

namespace moonlet {
namespace {

constexpr int kUnlimited = 1 << 20;

int whole_cores(double quota, double period) {
  return quota > 0 && period > 0 ? std::max(1, static_cast<int>(quota / period)) : kUnlimited;
}

/// The tightest CPU quota on this process's control group or any above it.
int quota_cores() {
  double quota = 0;
  double period = 0;
  std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_quota_us") >> quota;
  std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_period_us") >> period;
  int cores = whole_cores(quota, period);

  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::/")) continue;
    for (std::string group = line.substr(3);; group.resize(group.rfind('/'))) {
      if (std::ifstream("/sys/fs/cgroup" + group + "/cpu.max") >> quota >> period) {
        cores = std::min(cores, whole_cores(quota, period));
      }
      if (group.empty()) break;
    }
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
