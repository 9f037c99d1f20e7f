#include "moonlet/fit/rows/file_assignment.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

namespace moonlet {
namespace {

/// Every step waits for the rank with the most rows, which costs more than parsing a file twice.
constexpr double kMostLoad = 1.25;

class Dealer {
 public:
  Dealer(std::span<const std::size_t> sizes, int ranks) {
    for (const std::size_t size : sizes)
      before_.push_back(before_.back() + 1 + static_cast<double>(size));
    most_per_rank_ = kMostLoad * before_.back() / ranks;
    deal({0, ranks, 0, sizes.size()});
  }

  std::vector<FileAssignment> take() { return std::move(assignments_); }

 private:
  double load(const FileAssignment& assignment) const {
    return (before_[assignment.end_file] - before_[assignment.first_file]) / assignment.ranks;
  }

  /// Cuts it where the two sides are most even.
  void deal(const FileAssignment& whole) {
    std::optional<std::pair<FileAssignment, FileAssignment>> best;
    double best_load = most_per_rank_;
    for (std::size_t cut = whole.first_file + 1; whole.ranks > 1 && cut < whole.end_file; ++cut) {
      const auto due =
          static_cast<int>(std::lround((before_[cut] - before_[whole.first_file]) / load(whole)));
      const int lower_ranks = std::clamp(due, 1, whole.ranks - 1);
      const FileAssignment lower{whole.first_rank, lower_ranks, whole.first_file, cut};
      const FileAssignment upper{whole.first_rank + lower_ranks, whole.ranks - lower_ranks, cut,
                                 whole.end_file};
      if (const double most = std::max(load(lower), load(upper)); most < best_load) {
        best.emplace(lower, upper);
        best_load = most;
      }
    }
    if (!best) return assignments_.push_back(whole);
    deal(best->first);
    deal(best->second);
  }

  std::vector<double> before_ = {0};  ///< The bytes of all the files before each.
  double most_per_rank_;
  std::vector<FileAssignment> assignments_;
};

}  // namespace

std::vector<FileAssignment> deal_files(std::span<const std::size_t> sizes, int ranks) {
  return Dealer(sizes, ranks).take();
}

}  // namespace moonlet
