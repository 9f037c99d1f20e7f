#pragma once

#include <functional>

#include "moonlet/base/rounding.hpp"
#include "moonlet/kernels/parallel.hpp"
#include "moonlet/train/ranks.hpp"

namespace moonlet {

/// Tasks that are dealt out between ranks, or all done here if there are none.
class RankTasks {
 public:
  RankTasks(int tasks, Ranks* ranks) : tasks_(tasks), ranks_(ranks) {}

  /// Rank 0, which shows the progress, has the most.
  Range own() const { return of(ranks_ ? ranks_->rank() : 0); }
  int most() const { return of(0).count; }

  /// Does this rank's tasks on threads. Then every rank gets what `list_result` shows of each.
  void run(int threads, const std::function<void(int task)>& work,
           const std::function<void(int task, StateArchive&)>& list_result) const {
    parallel_for(own().count, threads, [&](int i) { work(own().first + i); });
    for (int rank = 0; ranks_ && rank < ranks_->size(); ++rank) {
      for (int i = 0; i < of(rank).count; ++i) {
        ranks_->broadcast([&](StateArchive& archive) { list_result(of(rank).first + i, archive); },
                          rank);
      }
    }
  }

 private:
  Range of(int rank) const {
    const int size = ranks_ ? ranks_->size() : 1;
    return even_part(tasks_, size, size - 1 - rank);
  }

  int tasks_;
  Ranks* ranks_;
};

}  // namespace moonlet
