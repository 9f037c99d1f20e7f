#pragma once

#include <type_traits>

#include "moonlet/base/config.hpp"

namespace moonlet {

#if MOONLET_PORTABLE
inline int default_threads() { return 1; }
#else
/// MOONLET_THREADS or OMP_NUM_THREADS where set; otherwise the cores that the process's affinity
/// and its container's quota allow.
int default_threads();

namespace kernels {
using TaskFunction = void (*)(const void* body, int task, int worker);
void run_on_pool(int tasks, int threads, TaskFunction function, const void* body);
}  // namespace kernels
#endif

/// `threads`, with 0 standing for the default.
inline int resolve_threads(int threads) { return threads > 0 ? threads : default_threads(); }

/// Calls `body(task)` or `body(task, worker)` for each task, and returns when all are done.
///
/// Each thread starts on the same run of tasks every time, so data stays in its cache, and then
/// takes what others have not begun. `worker` is below `resolve_threads(threads)`, and no two
/// running tasks share one. While the pool is taken, as in a nested call, the caller does all the
/// tasks. The first exception reaches the caller.
template <class Body>
void parallel_for(int tasks, [[maybe_unused]] int threads, const Body& body) {
  constexpr auto call = [](const void* erased, int task, [[maybe_unused]] int worker) {
    if constexpr (std::is_invocable_v<const Body&, int, int>) {
      (*static_cast<const Body*>(erased))(task, worker);
    } else {
      (*static_cast<const Body*>(erased))(task);
    }
  };
#if !MOONLET_PORTABLE
  if (tasks > 1 && threads != 1) return kernels::run_on_pool(tasks, threads, call, &body);
#endif
  for (int task = 0; task < tasks; ++task) call(&body, task, 0);
}

}  // namespace moonlet
