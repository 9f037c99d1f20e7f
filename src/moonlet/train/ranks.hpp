#pragma once

#include "moonlet/base/config.hpp"

#if !MOONLET_PORTABLE
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "moonlet/train/state_bytes.hpp"

namespace moonlet {

/// The processes that do one job, as one of them sees them. `MpiRanks` gives it a transport.
///
/// Every rank makes the same calls in the same order, from one thread, and gets the same results.
/// Each call opens with a roll call, so a rank that fails inside `together` ends whichever call
/// the others are in, and ranks that fall out of step get an error and not a hang.
class Ranks {
 public:
  Ranks(int rank, int size);
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;
  virtual ~Ranks() = default;

  int rank() const { return rank_; }
  int size() const { return size_; }
  /// The ranks that share this machine's memory, this one included.
  virtual int on_this_machine() const { return size_; }

  /// Runs `work`. If it throws on any rank, all throw with the message of the lowest that failed:
  /// that exception where it arose, and elsewhere an `Error` or a `Diverged`. Calls may nest.
  void together(const std::function<void()>& work);

  /// Each rank's bytes, in the order of the ranks. Their sizes may differ.
  std::vector<std::string> all_gather(std::string_view own);
  /// Overwrites what `list` shows with its values on the rank `from`.
  void broadcast(const Serialize& list, int from = 0);
  /// Adds in the order of the ranks. Each gets all the others' values, so keep them few.
  void sum(std::span<double> values);
  double sum(double value);
  bool any(bool vote) { return sum(vote ? 1.0 : 0.0) > 0; }

  // An all-reduce in two halves, between which each rank works on its own part of an array.

  std::span<float> own_part(std::span<float> values) const;
  /// Leaves the sums in the own part and anything in the rest. Returns the sum of `rider`.
  double sum_own_part(std::span<float> values, double rider);
  /// Copies each rank's part to the others. It has no roll call, so nothing may fail between the
  /// call before and this. `skipped` floats of the divided array come before `values`.
  void share_parts(std::span<float> values, std::size_t skipped, std::size_t whole);

 protected:
  /// Where each rank's part of an array begins, and where the last one ends.
  using Starts = std::span<const std::size_t>;

  /// Fills in the other ranks' parts of `bytes`.
  virtual void exchange(std::byte* bytes, Starts starts) = 0;
  /// Adds the other ranks' `values` to this rank's part of its own.
  virtual void add_up(float* values, Starts starts) = 0;

 private:
  enum class Call : std::uint64_t { FAIL, FINISH, GATHER, SUM, SUM_PARTS };
  struct Answer {
    Call call;
    std::uint64_t size;
    double value;
  };

  /// Fills `answers_`. `failure` goes with `Call::FAIL`.
  void roll_call(Answer own, std::string_view failure = {});
  double sum_of_answers() const;
  std::vector<std::string> gather_announced(std::string_view own);
  std::size_t part_start(int rank, std::size_t floats) const;

  int rank_;
  int size_;
  int depth_ = 0;
  std::exception_ptr failure_;  ///< What all ranks are throwing, until they leave `together`.
  std::vector<Answer> answers_;
  std::vector<std::size_t> starts_;
};

}  // namespace moonlet
#endif
