#pragma once

#include <mpi.h>

#include <cstddef>

namespace moonlet {

/// An MPI window in which each rank of one machine posts bytes for the others to read.
class SharedWindow {
 public:
  static constexpr std::size_t kBytes = 1 << 20;

  explicit SharedWindow(MPI_Comm ranks) : ranks_(ranks) {
    MPI_Win_allocate_shared(2 * kBytes, 1, MPI_INFO_NULL, ranks, &own_, &window_);
    MPI_Aint size = 0;
    int unit = 0;
    MPI_Win_shared_query(window_, 0, &size, &unit, &first_);
    MPI_Win_lock_all(MPI_MODE_NOCHECK, window_);
  }
  SharedWindow(const SharedWindow&) = delete;
  SharedWindow& operator=(const SharedWindow&) = delete;
  ~SharedWindow() {
    MPI_Win_unlock_all(window_);
    MPI_Win_free(&window_);
  }

  std::byte* outbox() const { return own_ + turn_; }
  /// Waits until every rank has posted.
  void post() {
    MPI_Win_sync(window_);
    MPI_Barrier(ranks_);
    MPI_Win_sync(window_);
    turn_ ^= kBytes;
  }
  const std::byte* posted_by(int rank) const {
    return first_ + 2 * kBytes * rank + (turn_ ^ kBytes);
  }

 private:
  MPI_Comm ranks_;
  MPI_Win window_ = MPI_WIN_NULL;
  std::byte* own_ = nullptr;
  std::byte* first_ = nullptr;
  /// Two boxes take turns, so that a rank may fill one while others still read the other.
  std::size_t turn_ = 0;
};

}  // namespace moonlet
