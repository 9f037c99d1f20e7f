#pragma once

// All in the header, so that it is compiled against your own MPI, and the library needs none.

#include <mpi.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <vector>

#include "moonlet/kernels/arithmetic.hpp"
#include "moonlet/mpi/shared_window.hpp"
#include "moonlet/train/ranks.hpp"

namespace moonlet {

/// The ranks of a communicator. All of them make it, after `MPI_Init_thread` with at least
/// `MPI_THREAD_FUNNELED`, and destroy it before `MPI_Finalize`.
class MpiRanks : public Ranks {
 public:
  /// If all ranks are on one machine and `may_share_memory` is set, gradients and weights go
  /// through a shared window, and not in messages.
  explicit MpiRanks(MPI_Comm ranks = MPI_COMM_WORLD, bool may_share_memory = true)
      : Ranks(ask(MPI_Comm_rank, ranks), ask(MPI_Comm_size, ranks)),
        counts_(size()),
        offsets_(size()) {
    MPI_Comm_dup(ranks, &all_);
    MPI_Comm_set_errhandler(all_, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_split_type(all_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine_);
    if (may_share_memory && ask(MPI_Comm_size, machine_) == size()) window_.emplace(machine_);
  }

  ~MpiRanks() override {
    window_.reset();
    MPI_Comm_free(&machine_);
    MPI_Comm_free(&all_);
  }

  /// The ranks that are on this machine.
  MPI_Comm machine() const { return machine_; }
  int on_this_machine() const override { return ask(MPI_Comm_size, machine_); }

 protected:
  void exchange(std::byte* bytes, Starts starts) override {
    if (suits_window(starts.back())) {
      const auto copy_part = [&](int owner, const std::byte* from, std::byte* to) {
        std::memcpy(to + starts[owner], from + starts[owner], starts[owner + 1] - starts[owner]);
      };
      copy_part(rank(), bytes, window_->outbox());
      window_->post();
      for_each_other([&](int other) { copy_part(other, window_->posted_by(other), bytes); });
      return;
    }
    for (std::size_t first = 0; first < starts.back(); first += kMostItems) {
      count_parts(starts, first);
      MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, bytes + first, counts_.data(),
                     offsets_.data(), MPI_BYTE, all_);
    }
  }

  void add_up(float* values, Starts starts) override {
    if (suits_window(starts.back() * sizeof(float))) {
      const std::size_t begin = starts[rank()];
      const std::size_t end = starts[rank() + 1];
      auto* outbox = reinterpret_cast<float*>(window_->outbox());
      std::copy(values, values + begin, outbox);
      std::copy(values + end, values + starts.back(), outbox + end);
      window_->post();
      const Matrix own(values + begin, 1, static_cast<int>(end - begin));
      for_each_other([&](int other) {
        const auto* theirs = reinterpret_cast<const float*>(window_->posted_by(other));
        kernels::add(own, {theirs + begin, 1, own.cols()}, own);
      });
      return;
    }
    for (std::size_t first = 0; first < starts.back(); first += kMostItems) {
      count_parts(starts, first);
      sums_.resize(std::max<std::size_t>(sums_.size(), counts_[rank()]));
      MPI_Reduce_scatter(values + first, sums_.data(), counts_.data(), MPI_FLOAT, MPI_SUM, all_);
      std::copy_n(sums_.data(), counts_[rank()], values + first + offsets_[rank()]);
    }
  }

 private:
  /// MPI counts in ints.
  static constexpr std::size_t kMostItems = 1 << 28;
  static constexpr std::size_t kFewestWindowBytes = 4096;

  static int ask(int (*question)(MPI_Comm, int*), MPI_Comm ranks) {
    int answer = 0;
    question(ranks, &answer);
    return answer;
  }

  bool suits_window(std::size_t bytes) const {
    return window_ && bytes >= kFewestWindowBytes && bytes <= SharedWindow::kBytes;
  }

  template <class Visit>
  void for_each_other(const Visit& visit) const {
    for (int step = 1; step < size(); ++step) visit((rank() + step) % size());
  }

  /// What each rank has of the `kMostItems` from `first` on.
  void count_parts(Starts starts, std::size_t first) {
    const auto within = [&](int owner) {
      return static_cast<int>(std::clamp(starts[owner], first, first + kMostItems) - first);
    };
    for (int owner = 0; owner < size(); ++owner) {
      offsets_[owner] = within(owner);
      counts_[owner] = within(owner + 1) - within(owner);
    }
  }

  MPI_Comm all_ = MPI_COMM_NULL;
  MPI_Comm machine_ = MPI_COMM_NULL;
  std::optional<SharedWindow> window_;
  std::vector<int> counts_;
  std::vector<int> offsets_;
  std::vector<float> sums_;
};

}  // namespace moonlet
