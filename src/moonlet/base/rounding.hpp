#pragma once

#include <cstdint>

namespace moonlet {

template <class T>
constexpr T divide_up(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
constexpr T round_up(T value, T multiple) {
  return divide_up(value, multiple) * multiple;
}

struct Range {
  int first = 0;
  int count = 0;
};

/// Part `index` of `total` items cut into `parts` nearly equal runs, at multiples of `unit`.
constexpr Range even_part(int total, int parts, int index, int unit = 1) {
  if (parts == 1) return {0, total};
  const int64_t units = divide_up(total, unit);
  const auto first = static_cast<int>(units * index / parts * unit);
  const int64_t end = units * (index + 1) / parts * unit;
  return {first, static_cast<int>(end < total ? end : total) - first};
}

}  // namespace moonlet
