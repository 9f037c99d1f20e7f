#pragma once

#include "moonlet/base/matrix.hpp"

namespace moonlet::kernels {

/// Memory that will be needed soon. A product fetches it a row at a time between its
/// multiply-adds, which hides the wait.
class Lookahead {
 public:
  enum Use : bool { READ, WRITE };

  void add(const ConstMatrix& block, Use use = READ) {
    if (block.empty() || block.rows() == 0) return;
    if (count_ == kMostBlocks) next_ = count_ = row_ = rows_left_ = 0;
    blocks_[count_] = block;
    uses_[count_++] = use;
    rows_left_ += block.rows();
  }
  int rows_left() const { return rows_left_; }

  __attribute__((always_inline)) void fetch_row() {
    if (rows_left_ == 0) return;
    const ConstMatrix& block = blocks_[next_];
    uses_[next_] == WRITE ? fetch<WRITE>(block.row(row_), block.cols())
                          : fetch<READ>(block.row(row_), block.cols());
    if (++row_ == block.rows()) {
      row_ = 0;
      ++next_;
    }
    if (--rows_left_ == 0) next_ = count_ = 0;
  }

 private:
  static constexpr int kMostBlocks = 6;

  template <Use kUse>
  __attribute__((always_inline)) static void fetch(const float* row, int cols) {
    for (int c = 0; c < cols; c += 16) fetch_line<kUse>(row + c);
    fetch_line<kUse>(row + cols - 1);
  }

  // A line that was fetched for reading needs a second trip to memory before it can be written.
  template <Use kUse>
  __attribute__((always_inline)) static void fetch_line(const float* address) {
#ifdef __x86_64__
    if constexpr (kUse == WRITE) {
      asm volatile("prefetchw %0" : : "m"(*address));  // The builtin would need a compiler flag.
      return;
    }
#endif
    __builtin_prefetch(address, kUse, 2);
  }

  ConstMatrix blocks_[kMostBlocks];
  Use uses_[kMostBlocks] = {};
  int count_ = 0;
  int next_ = 0;
  int row_ = 0;
  int rows_left_ = 0;
};

}  // namespace moonlet::kernels
