// Products whose a is about half zeros, as after a ReLU or in images and one-hot rows. One row at a
// time visits only its other values. Each multiply-add then needs a load of its own, so b's block
// must sit in the first-level cache. The results are those of the register tile.

MOONLET_TARGET_BEGIN

inline constexpr int kSkippingVectors = 8;
inline constexpr int kSkippingCols = kSkippingVectors * kLanes;
inline constexpr int kSkippingDepth = 64;

/// Whether a sample of the matrix has enough zeros to repay skipping them.
MOONLET_INLINE bool has_many_zeros(const ConstMatrix& matrix) {
  constexpr int kSamples = 8;
  // Arm cores have fewer loads than multiply-adds in a cycle.
  constexpr int kMostNonzeroPercent = HWY_ARCH_X86 ? 70 : 40;
  const int run = std::min(matrix.cols(), 32);
  int nonzero = 0;
  for (int i = 0; i < kSamples; ++i) {
    const float* row = matrix.row(i * std::min(matrix.rows(), 64) / kSamples);
    nonzero += std::popcount(
        nonzero_bits(row + (matrix.cols() - run) / kSamples * (i * 3 % kSamples), run));
  }
  return 100 * nonzero <= kMostNonzeroPercent * kSamples * run;
}

/// `kSkippingCols` columns, made of ordinary panels that are `panel_stride` apart in b.
/// `live` has the `nonzero_bits` of each row of a.
void compute_skipping_panel(const Panel& panel, size_t panel_stride, const uint64_t* live) {
  const Panel p = panel;
  for (int row = 0; row < p.rows; ++row) {
    for (int i = 0; p.lookahead && i < p.lookahead_rows; ++i) p.lookahead->fetch_row();
    Vec sums[1][kSkippingVectors];
    start_tile(p, row, AllLanes(), sums);
    const float* a = p.a_row(row);
    for (uint64_t bits = live[row]; bits != 0; bits &= bits - 1) {
      const size_t k = std::countr_zero(bits);
      const Vec x = splat(a[k]);
      const float* b = p.b + k * p.b_stride;
      MOONLET_UNROLL for (int v = 0; v < kSkippingVectors; ++v) {
        const float* weights = b + v / kPanelVectors * panel_stride + v % kPanelVectors * kLanes;
        sums[0][v] = mul_add(x, AllLanes::load(weights), sums[0][v]);
      }
    }
    finish_tile(p, row, AllLanes(), sums);
  }
}

MOONLET_TARGET_END
