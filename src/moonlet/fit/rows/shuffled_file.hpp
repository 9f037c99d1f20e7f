#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "moonlet/io/temporary_file.hpp"
#include "moonlet/kernels/shuffle.hpp"

namespace moonlet {

/// Records of one size on disk, in an order in which any stretch is a fair sample of all, however
/// they were sorted when they came.
///
/// They are written in runs that fit a buffer, each shuffled there. The order takes one record from
/// each run in turn, so a stretch of it is a slice of every run, and one read fetches a slice.
class ShuffledFile {
 public:
  ShuffledFile(std::size_t records, std::size_t record_bytes, std::size_t buffer_bytes,
               Random random);

  std::size_t records() const { return records_; }
  std::size_t runs() const { return runs_; }

  /// Calls `fill` with the place for the next record. After the last, the file can be read.
  template <class Fill>
  void add(const Fill& fill) {
    if (!order_) start_run();
    fill(&buffer_[(*order_)(filled_++) * record_bytes_]);
    if (filled_ == run_length(run_)) end_run();
  }

  /// The records of a stretch, run by run. Each `key` starts every run at another place.
  void read(std::size_t first, std::size_t count, std::uint32_t key, char* out) const;
  void prefetch(std::size_t first, std::size_t count, std::uint32_t key) const;

 private:
  /// How many of the order's first `count` records are from this run.
  std::size_t taken_from(std::size_t run, std::size_t count) const {
    return (count + runs_ - 1 - run) / runs_;
  }
  std::size_t run_length(std::size_t run) const { return taken_from(run, records_); }
  std::size_t run_offset(std::size_t run) const { return run * run_length(0) * record_bytes_; }

  void start_run();
  void end_run();
  template <class Visit>
  void for_each_slice(std::size_t first, std::size_t count, std::uint32_t key,
                      const Visit& visit) const;

  std::size_t records_;
  std::size_t record_bytes_;
  std::size_t runs_;
  Random random_;
  TemporaryFile file_;

  std::unique_ptr<char[]> buffer_;
  std::optional<Shuffle> order_;
  std::uint32_t runs_written_ = 0;
  std::uint32_t run_ = 0;
  std::uint32_t filled_ = 0;
};

}  // namespace moonlet
