// The register tile: the one loop in which matrix products spend their time.

#include "moonlet/kernels/simd/product.hpp"

MOONLET_TARGET_BEGIN

/// Accumulators, a row of b and one value of a must fit the vector registers: 32 or 16.
inline constexpr int kPanelVectors = kLanes == 16 || HWY_ARCH_ARM_A64 ? 4 : 2;
inline constexpr int kPanelCols = kPanelVectors * kLanes;

/// A product whose b is at most `kPanelCols` wide. Unless `FirstLanes` is free, b's rows are
/// padded to whole vectors.
struct Panel {
  const float* a;
  const uint32_t* a_picks;
  size_t a_row_stride;
  size_t a_depth_stride;
  const float* b;
  size_t b_stride;
  const float* start;
  size_t start_stride;
  const float* slopes;
  size_t slopes_stride;
  float* out;
  size_t out_stride;
  int rows;
  int cols;
  int depth;
  Product::Finish finish;
  bool prefetch_a;
  Lookahead* lookahead;  ///< May be null.
  int lookahead_depth;   ///< A register tile fetches a row of it after this many steps.
  int lookahead_rows;    ///< A skipping panel fetches this many for each row of its own.

  MOONLET_INLINE const float* a_row(int row) const {
    return a + (a_picks ? a_picks[row] : static_cast<size_t>(row)) * a_row_stride;
  }
};

/// Vector `v` of a tile's row, the last of which may be partial.
template <int kVectors, class Lanes>
MOONLET_INLINE Vec load_vector(const float* row, int v, const Lanes& last) {
  return v == kVectors - 1 ? last.load(row + v * kLanes) : AllLanes::load(row + v * kLanes);
}

template <int kRows, int kVectors, class Body>
MOONLET_INLINE void for_each_sum(Vec (&sums)[kRows][kVectors], int row, const Body& body) {
  MOONLET_UNROLL for (int r = 0; r < kRows; ++r) {
    MOONLET_UNROLL for (int v = 0; v < kVectors; ++v) body(sums[r][v], row + r, v);
  }
}

template <int kRows, int kVectors, class Lanes>
MOONLET_INLINE void start_tile(const Panel& p, int row, const Lanes& last,
                               Vec (&sums)[kRows][kVectors]) {
  if (p.start) {
    for_each_sum(sums, row, [&](Vec& sum, int r, int v) MOONLET_LAMBDA {
      sum = load_vector<kVectors>(p.start + r * p.start_stride, v, last);
    });
  } else {
    for_each_sum(sums, row, [](Vec& sum, int, int) MOONLET_LAMBDA { sum = splat(0); });
  }
}

template <int kRows, int kVectors, class Lanes>
MOONLET_INLINE void finish_tile(const Panel& p, int row, const Lanes& last,
                                Vec (&sums)[kRows][kVectors]) {
  const auto slope = [&](int r, int v) MOONLET_LAMBDA {
    return load_vector<kVectors>(p.slopes + r * p.slopes_stride, v, last);
  };
  if (p.finish == Product::RELU) {
    for_each_sum(sums, row, [](Vec& sum, int, int) MOONLET_LAMBDA {
      sum = activated<ActType::RELU>(sum).value;
    });
  } else if (p.finish == Product::TIMES_RELU_SLOPES) {
    for_each_sum(sums, row, [&](Vec& sum, int r, int v) MOONLET_LAMBDA {
      sum = times_relu_slope(sum, slope(r, v));
    });
  } else if (p.finish == Product::TIMES_SLOPES) {
    for_each_sum(sums, row,
                 [&](Vec& sum, int r, int v) MOONLET_LAMBDA { sum = sum * slope(r, v); });
  }
  float* const out = p.out;
  const size_t out_stride = p.out_stride;
  for_each_sum(sums, row, [&](Vec& sum, int r, int v) MOONLET_LAMBDA {
    float* to = out + r * out_stride + v * kLanes;
    v == kVectors - 1 ? last.store(sum, to) : AllLanes::store(sum, to);
  });
}

template <int kRows, int kVectors>
MOONLET_INLINE void compute_tile(const Panel& p, int row, const FirstLanes& last) {
  Vec sums[kRows][kVectors];
  start_tile(p, row, last, sums);
  const float* a[kRows];
  MOONLET_UNROLL for (int r = 0; r < kRows; ++r) a[r] = p.a_row(row + r);
  const float* b = p.b;
  const size_t end = p.depth * p.a_depth_stride;
  size_t k = 0;
  const auto multiply_until = [&](size_t stop) MOONLET_LAMBDA {
    do {
      Vec weights[kVectors];
      MOONLET_UNROLL for (int v = 0; v < kVectors; ++v) {
        weights[v] = FirstLanes::kAsFastAsAll ? load_vector<kVectors>(b, v, last)
                                              : AllLanes::load(b + v * kLanes);
      }
      MOONLET_UNROLL for (int r = 0; r < kRows; ++r) {
        const Vec x = splat(a[r][k]);
        MOONLET_UNROLL for (int v = 0; v < kVectors; ++v) {
          sums[r][v] = mul_add(x, weights[v], sums[r][v]);
        }
      }
      b += p.b_stride;
      k += p.a_depth_stride;
    } while (k != stop);
  };
  if (kVectors == kPanelVectors && p.lookahead) {
    do {
      p.lookahead->fetch_row();
      multiply_until(std::min(end, k + p.lookahead_depth * p.a_depth_stride));
    } while (k != end);
  } else {
    multiply_until(end);
  }
  finish_tile(p, row, last, sums);
}

/// Rows of a data set come from memory, in an order that the hardware cannot foresee.
MOONLET_INLINE void prefetch_rows(const Panel& p, int first, int count) {
  for (int r = first; r < std::min(first + count, p.rows); ++r) {
    const float* from = p.a_row(r);
    for (int k = 0; k < p.depth; k += 16) __builtin_prefetch(from + k);
    __builtin_prefetch(from + p.depth - 1);
  }
}

template <int kVectors>
void compute_panel_of(const Panel& p) {
  constexpr int kRows = kVectors == kPanelVectors ? 6 : 8;
  const FirstLanes last(p.cols - (kVectors - 1) * kLanes);
  const int rows = p.rows;
  int row = 0;
  if (p.prefetch_a) prefetch_rows(p, 0, kRows);
  // Two tiles of four rows keep the multipliers busier than one of six and one of two.
  for (; rows - row >= kRows && (kRows != 6 || rows - row != 8); row += kRows) {
    if (p.prefetch_a) prefetch_rows(p, row + kRows, kRows + 2);
    compute_tile<kRows, kVectors>(p, row, last);
  }
  for (; rows - row >= 4; row += 4) compute_tile<4, kVectors>(p, row, last);
  if (rows - row >= 2) {
    compute_tile<2, kVectors>(p, row, last);
    row += 2;
  }
  if (row < rows) compute_tile<1, kVectors>(p, row, last);
}

template <int kVectors = kPanelVectors>
MOONLET_INLINE void compute_panel(const Panel& panel) {
  if constexpr (kVectors > 1) {
    if (panel.cols <= (kVectors - 1) * kLanes) return compute_panel<kVectors - 1>(panel);
  }
  compute_panel_of<kVectors>(panel);
}

MOONLET_TARGET_END
