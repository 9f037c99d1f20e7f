#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#include "moonlet/base/rounding.hpp"
#include "moonlet/kernels/float_mode.hpp"
#include "moonlet/kernels/parallel.hpp"

namespace moonlet::kernels {
namespace {

using namespace std::chrono_literals;

constexpr int kMostThreads = 256;
constexpr int kMostTasks = (1 << 24) - 1;

/// Tasks that nobody has begun. The thread count is part of the word so that a worker left over
/// from a wider job cannot take a task of a narrower one.
struct Unclaimed {
  uint64_t first : 24;
  uint64_t end : 24;
  uint64_t threads : 16;
};

struct Job {
  TaskFunction function;
  const void* body;
  int first_task;
  uint32_t float_mode;
};

/// One thread's share of a job. All that a hand-over needs is in one cache line, because moving a
/// line between cores takes up to half a microsecond.
struct alignas(128) Share {
  std::atomic<Unclaimed> unclaimed{};
  std::atomic<int> unfinished{0};
  std::atomic<bool> asleep{false};
  Job job{};  // Read only after a claim, which keeps the job alive.
  alignas(128) std::mutex mutex;
  std::condition_variable wake;

  bool has_tasks() const {
    const Unclaimed tasks = unclaimed.load();
    return tasks.first < tasks.end;
  }
};

/// Spins for about the gap between two training steps. Returns whether `done` came true.
template <class Done>
bool spin_until(const Done& done) {
  std::chrono::steady_clock::time_point deadline;
  for (int round = 0;; ++round) {
    for (int i = 0; i < 64; ++i) {
      if (done()) return true;
#if defined(__SSE2__)
      _mm_pause();
#elif defined(__aarch64__)
      asm volatile("yield");
#endif
    }
    const auto now = std::chrono::steady_clock::now();
    if (round == 0) deadline = now + 200us;
    if (now > deadline) return false;
    // On a crowded machine, the thread that we wait for may need this very core.
    if (round > 0) std::this_thread::yield();
  }
}

class Pool {
 public:
  /// Returns false, having done nothing, if another job has the pool.
  bool try_run(int tasks, int threads, const Job& job) {
    if (taken_.exchange(true, std::memory_order_acquire)) return false;
    threads = start_workers(threads);
    for (int worker = threads - 1; worker >= 0; --worker) {
      hand_over(shares_[worker], even_part(tasks, threads, worker), threads, job);
    }
    work(0, threads);
    for (int worker = 0; worker < threads; ++worker) {
      const auto finished = [&] { return shares_[worker].unfinished.load() == 0; };
      if (spin_until(finished)) continue;
      // Giving up the core lets a worker that lost its own move here.
      while (!finished()) std::this_thread::sleep_for(20us);
    }
    const std::exception_ptr failure = std::exchange(failure_, nullptr);
    taken_.store(false, std::memory_order_release);
    if (failure) std::rethrow_exception(failure);
    return true;
  }

 private:
  int start_workers(int threads) {
    try {
      for (; started_ < threads; ++started_) std::thread(&Pool::serve, this, started_).detach();
    } catch (const std::system_error&) {
      return started_;
    }
    return threads;
  }

  static void hand_over(Share& share, Range tasks, int threads, const Job& job) {
    share.job = job;
    share.unfinished.store(tasks.count, std::memory_order_relaxed);
    Unclaimed word{};
    word.first = tasks.first;
    word.end = tasks.first + tasks.count;
    word.threads = threads;
    share.unclaimed.store(word);
    if (share.asleep.load()) {
      const std::lock_guard lock(share.mutex);
      share.wake.notify_one();
    }
  }

  [[noreturn]] void serve(int worker) {
    Share& share = shares_[worker];
    const auto has_tasks = [&] { return share.has_tasks(); };
    for (;;) {
      if (!spin_until(has_tasks)) {
        std::unique_lock lock(share.mutex);
        share.asleep.store(true);
        // One wait only: a worker whose tasks were taken while it woke should spin for the next.
        if (!has_tasks()) share.wake.wait(lock);
        share.asleep.store(false);
      }
      work(worker, static_cast<int>(share.unclaimed.load().threads));
    }
  }

  void work(int worker, int threads) {
    for (int offset = 0; offset < threads; ++offset) {
      Share& share = shares_[(worker + offset) % threads];
      Unclaimed seen = share.unclaimed.load();
      while (seen.first < seen.end && worker < static_cast<int>(seen.threads)) {
        Unclaimed rest = seen;
        const auto task = static_cast<int>(offset == 0 ? rest.first++ : --rest.end);
        if (!share.unclaimed.compare_exchange_weak(seen, rest)) continue;
        run(share.job, task, worker);
        share.unfinished.fetch_sub(1);
        seen = share.unclaimed.load();
      }
    }
  }

  void run(const Job& job, int task, int worker) {
    if (worker != 0) set_float_mode(job.float_mode);
    try {
      job.function(job.body, job.first_task + task, worker);
    } catch (...) {
      const std::lock_guard lock(failure_mutex_);
      if (!failure_) failure_ = std::current_exception();
    }
  }

  std::array<Share, kMostThreads> shares_;
  std::atomic<bool> taken_{false};
  int started_ = 1;
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
};

// Never destroyed, since its workers outlive main. A forked child has none of them: it starts anew.
Pool& pool() {
  static Pool* current = [] {
    pthread_atfork(nullptr, nullptr, [] { new (&pool()) Pool; });
    return new Pool;
  }();
  return *current;
}

}  // namespace

void run_on_pool(int tasks, int threads, TaskFunction function, const void* body) {
  for (int first = 0, count = 0; first < tasks; first += count) {
    count = std::min(tasks - first, kMostTasks);
    const int used = std::min({resolve_threads(threads), count, kMostThreads});
    if (used > 1 && pool().try_run(count, used, {function, body, first, float_mode()})) continue;
    for (int task = first; task < first + count; ++task) function(body, task, 0);
  }
}

}  // namespace moonlet::kernels
