#include "moonlet/kernels/shuffle.hpp"

#define MOONLET_KERNEL_FILE "moonlet/kernels/shuffle.cpp"
#include "moonlet/kernels/each_target.hpp"

MOONLET_TARGET_BEGIN

/// Plain loops, which the compiler vectorises for each target. Returns the largest destination.
uint32_t destinations(Shuffle::Grid grid, uint32_t first, int count, uint32_t* cells) {
  uint32_t largest = 0;
  for (int done = 0; done < count; done += kLanes) {
    const uint32_t first_row = (first + done) / grid.width;
    const uint32_t first_column = (first + done) % grid.width;
    const auto move_cells = [&](int run) MOONLET_LAMBDA {
      _Pragma("GCC unroll 1") for (int i = 0; i < run; ++i) {
        const uint32_t column = first_column + i;
        uint32_t wraps = 0;
        for (uint32_t row = 1; row <= (kLanes + 2) / 4; ++row) wraps += column >= row * grid.width;
        cells[done + i] = grid.destination(first_row + wraps, column - wraps * grid.width);
        largest = std::max(largest, cells[done + i]);
      }
    };
    count - done >= kLanes ? move_cells(kLanes) : move_cells(count - done);
  }
  return largest;
}

MOONLET_TARGET_END

#if MOONLET_ONCE
namespace moonlet {
namespace kernels {

MOONLET_EXPORT(destinations);

static uint32_t destinations(Shuffle::Grid grid, uint32_t first, int count, uint32_t* cells) {
  return MOONLET_DISPATCH(destinations)(grid, first, count, cells);
}

}  // namespace kernels

// A grid under 4 × 4 has too few orders to look random.
Shuffle::Shuffle(uint32_t count, Random random) : count_(count) {
  const auto height =
      std::max<uint32_t>(4, static_cast<uint32_t>(std::sqrt(static_cast<float>(count))));
  grid_ = {height, std::max<uint32_t>(4, count / height + (count % height != 0)), random.key()};
}

uint32_t Shuffle::operator()(uint32_t position) const {
  do {  // The few cells beyond the count lead on to one within it.
    position = grid_.destination(position / grid_.width, position % grid_.width);
  } while (position >= count_);
  return position;
}

void Shuffle::fill(uint32_t first, int count, uint32_t* items) const {
  if (kernels::destinations(grid_, first, count, items) < count_) return;
  for (int i = 0; i < count; ++i) {
    if (items[i] >= count_) items[i] = (*this)(items[i]);
  }
}

}  // namespace moonlet
#endif
