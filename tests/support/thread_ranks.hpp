#pragma once

// Ranks that are threads of the test, so that nothing needs MPI.

#include <algorithm>
#include <barrier>
#include <future>
#include <vector>

#include "moonlet/train/ranks.hpp"

namespace moonlet::test {

class ThreadRanks final : public Ranks {
 public:
  struct Meeting {
    explicit Meeting(int size) : arrays(size), barrier(size) {}
    std::vector<void*> arrays;
    std::barrier<> barrier;
  };

  ThreadRanks(Meeting& meeting, int own_rank)
      : Ranks(own_rank, static_cast<int>(meeting.arrays.size())), meeting_(meeting) {}

 private:
  template <class T, class Visit>
  void visit_others(T* own, const Visit& visit) {
    meeting_.arrays[rank()] = own;
    meeting_.barrier.arrive_and_wait();
    for (int other = 0; other < size(); ++other) {
      if (other != rank()) visit(other, static_cast<const T*>(meeting_.arrays[other]));
    }
    meeting_.barrier.arrive_and_wait();
  }

  void exchange(std::byte* bytes, Starts starts) override {
    visit_others(bytes, [&](int other, const std::byte* theirs) {
      std::copy(theirs + starts[other], theirs + starts[other + 1], bytes + starts[other]);
    });
  }

  void add_up(float* values, Starts starts) override {
    visit_others(values, [&](int /*other*/, const float* theirs) {
      for (std::size_t i = starts[rank()]; i < starts[rank() + 1]; ++i) values[i] += theirs[i];
    });
  }

  Meeting& meeting_;
};

/// Runs `work(Ranks&)` inside `together` on `size` threads, and throws what they throw.
template <class Work>
void on_ranks(int size, const Work& work) {
  ThreadRanks::Meeting meeting(size);
  std::vector<std::future<void>> ends(size);
  for (int rank = 0; rank < size; ++rank) {
    ends[rank] = std::async(std::launch::async, [&, rank] {
      ThreadRanks ranks(meeting, rank);
      ranks.together([&] { work(ranks); });
    });
  }
  for (std::future<void>& end : ends) end.get();
}

template <class Work>
void on_ranks(const Work& work) {
  for (const int size : {2, 3, 5}) on_ranks(size, work);
}

}  // namespace moonlet::test
