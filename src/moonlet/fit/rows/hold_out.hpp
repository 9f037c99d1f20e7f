#pragma once

#include <cstdint>
#include <vector>

#include "moonlet/fit/rows/piece.hpp"

namespace moonlet {

/// Says of any stored row whether it is held out, from that row alone. Each row has a key, which is
/// its time or a hash, and those from some key on are held out.
class HoldOut {
 public:
  /// Holds nothing out.
  HoldOut() = default;
  /// About `share` of the rows, of which `sample` is a uniform sample. `columns` hold the time, or
  /// name the groups; with none, an array's equal rows are a group.
  HoldOut(SplitRule::Kind kind, std::vector<std::size_t> columns, double share, std::uint64_t seed,
          const Piece& sample);

  /// 1 for each row that is held out.
  std::vector<std::uint8_t> mark(const Piece& piece) const;

 private:
  std::vector<double> keys(const Piece& piece) const;

  SplitRule::Kind kind_ = SplitRule::RANDOM;
  std::vector<std::size_t> columns_;
  bool is_month_first_ = false;
  std::uint64_t seed_ = 0;
  double first_key_ = HUGE_VAL;
};

}  // namespace moonlet
