#include "moonlet/kernels/parallel.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <vector>

#include "moonlet/kernels/float_mode.hpp"
#include "tests/support/failure.hpp"

#if !MOONLET_PORTABLE
#include <sys/wait.h>
#include <unistd.h>

#include <latch>
#include <thread>

#include "tests/support/sanitizers.hpp"
#endif

namespace moonlet::test {
namespace {

bool runs_each_task_once(int tasks, int threads) {
  std::vector<int> runs(tasks);
  std::vector<std::atomic<int>> inside(resolve_threads(threads));
  parallel_for(tasks, threads, [&](int task, int worker) {
    runs.at(task) += ++inside.at(worker);
    --inside.at(worker);
  });
  return runs == std::vector(tasks, 1);
}

TEST(ParallelFor, RunsEachTaskOnceOnAWorkerOfItsOwn) {
  for (int round = 0; round < 10; ++round) {
    for (const int tasks : {0, 1, 2, 3, 7, 200}) {
      for (const int threads : {5, 0, 1, 2}) ASSERT_TRUE(runs_each_task_once(tasks, threads));
    }
  }
}

TEST(FlushDenormals, LastsOnlyForItsScope) {
  if (kernels::kFlushDenormalBits == 0) GTEST_SKIP();
  const volatile float tiny = 1e-37f;
  volatile float product = 0;
  {
    const kernels::FlushDenormals flush;
    product = tiny * 1e-3f;
  }
  EXPECT_EQ(product, 0);
  EXPECT_GT(tiny * 1e-3f, 0);
}

#if !MOONLET_PORTABLE
/// Returns only if `threads` threads are in `body` at once.
template <class Body>
void on_threads_at_once(int threads, const Body& body) {
  std::latch arrived(threads);
  parallel_for(threads, threads, [&](int task) {
    arrived.arrive_and_wait();
    body(task);
  });
}

TEST(ParallelFor, GivesWorkersTheCallersFloatMode) {
  const auto workers_flush = [] {
    std::vector<uint32_t> bits(3);
    on_threads_at_once(
        3, [&](int task) { bits[task] = kernels::float_mode() & kernels::kFlushDenormalBits; });
    return bits;
  };
  {
    const kernels::FlushDenormals flush;
    EXPECT_THAT(workers_flush(), testing::Each(kernels::kFlushDenormalBits));
  }
  EXPECT_THAT(workers_flush(), testing::Each(0));
}

TEST(ParallelFor, Nests) {
  on_threads_at_once(3, [](int) { EXPECT_TRUE(runs_each_task_once(50, 3)); });
}

TEST(ParallelFor, BringsAWorkersExceptionToTheCallerAndGoesOn) {
  const auto fail_in_last = [](int task) {
    if (task == 2) fail("task %d", task);
  };
  EXPECT_FAILS(on_threads_at_once(3, fail_in_last), "task 2");
  EXPECT_FAILS(parallel_for(40, 3, [](int) { fail("every task"); }), "every task");
  EXPECT_EQ(failure_of([] { on_threads_at_once(3, [](int) {}); }), "");
}

TEST(ParallelFor, ServesCallersOnSeveralThreads) {
  std::vector<std::jthread> callers;
  for (int threads = 2; threads < 6; ++threads) {
    callers.emplace_back([threads] {
      for (int round = 0; round < 100; ++round) ASSERT_TRUE(runs_each_task_once(30, threads));
    });
  }
}

TEST(ParallelFor, WorksOnBothSidesOfAFork) {
  if (!kCanStartThreadsAfterFork) GTEST_SKIP();
  on_threads_at_once(3, [](int) {});
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    on_threads_at_once(3, [](int) {});
    _exit(runs_each_task_once(100, 3) ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(runs_each_task_once(100, 3));
}
#endif

}  // namespace
}  // namespace moonlet::test
