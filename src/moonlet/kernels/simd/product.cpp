#include "moonlet/kernels/simd/product.hpp"

#include "moonlet/base/buffer.hpp"
#include "moonlet/base/rounding.hpp"

#define MOONLET_KERNEL_FILE "moonlet/kernels/simd/product.cpp"
#include "moonlet/kernels/each_target.hpp"

#include "moonlet/kernels/activation-inl.hpp"
#include "moonlet/kernels/simd/tile-inl.hpp"

#include "moonlet/kernels/simd/skipping-inl.hpp"

MOONLET_TARGET_BEGIN

/// Copies rows, with zeros up to a whole vector.
MOONLET_INLINE void pack_rows(const ConstMatrix& view, float* to, size_t stride) {
  const ConstMatrix from = view;
  for (int r = 0; r < from.rows(); ++r, to += stride) {
    const float* row = from.row(r);
    for_each_vector(from.cols(), [&](int c, auto lanes) MOONLET_LAMBDA {
      AllLanes::store(lanes.load(row + c), to + c);
    });
  }
}

/// Copies b as consecutive panels, reading it in the order in which it is stored.
void pack_panels(const ConstMatrix& view, float* to) {
  const ConstMatrix b = view;
  const size_t panel_floats = static_cast<size_t>(b.rows()) * kPanelCols;
  for (int k = 0; k < b.rows(); ++k, to += kPanelCols) {
    const float* row = b.row(k);
    for_each_vector(b.cols(), [&](unsigned c, auto lanes) MOONLET_LAMBDA {
      AllLanes::store(lanes.load(row + c), to + c / kPanelCols * panel_floats + c % kPanelCols);
    });
  }
}

/// The same for a matrix that is stored transposed, in panels of `kCols`. It writes whole squares
/// of `kLanes` rows.
template <int kCols>
void pack_transposed(const ConstMatrix& stored, int padded_depth, float* to) {
  for (int col = 0; col < stored.rows(); col += kLanes) {
    const int cols = std::min(kLanes, stored.rows() - col);
    const ConstMatrix from = stored.slice_rows(col, cols);
    float* panel = to + col / kCols * padded_depth * kCols + col % kCols;
    for_each_vector(stored.cols(), [&](int k, auto lanes) MOONLET_LAMBDA {
      Vec square[kLanes];
      MOONLET_UNROLL for (int i = 0; i < kLanes; ++i) {
        square[i] = i < cols ? lanes.load(from.row(i) + k) : splat(0);
      }
      MOONLET_UNROLL for (int round = 1; round < kLanes; round *= 2) {
        Vec dealt[kLanes];
        MOONLET_UNROLL for (int i = 0; i < kLanes / 2; ++i) {
          unzip(square[2 * i], square[2 * i + 1], dealt[i], dealt[i + kLanes / 2]);
        }
        MOONLET_UNROLL for (int i = 0; i < kLanes; ++i) square[i] = dealt[i];
      }
      MOONLET_UNROLL for (int i = 0; i < kLanes; ++i) {
        AllLanes::store(square[i], panel + (k + i) * kCols);
      }
    });
  }
}

MOONLET_INLINE ConstMatrix a_block(const Product& p, Range rows, Range depth) {
  return p.transpose_a ? block_of(p.a, depth, rows) : block_of(p.a, rows, depth);
}

MOONLET_INLINE ConstMatrix b_block(const Product& p, Range depth, Range cols) {
  return p.transpose_b ? block_of(p.b, cols, depth) : block_of(p.b, depth, cols);
}

/// Points `panel` at a's block, which is first copied if the tile would read it badly.
MOONLET_INLINE void take_a(const Product& p, Range rows, Range depth, bool skips, Panel& panel) {
  panel.rows = rows.count;
  panel.depth = depth.count;
  if (!p.transpose_a) {
    panel.a_picks = p.a.picks() ? p.a.picks() + rows.first : nullptr;
    panel.a = (p.a.picks() ? p.a.data() : p.a.row(rows.first)) + depth.first;
    panel.a_row_stride = p.a.stride();
    panel.a_depth_stride = 1;
    return;
  }
  const ConstMatrix block = a_block(p, rows, depth);
  panel.a_picks = nullptr;
  panel.a_row_stride = 1;
  if (skips) {
    float* packed = ProductScratch::mine().packed_a;
    pack_transposed<kSkippingDepth>(block, 0, packed);
    panel.a = packed;
    panel.a_row_stride = kSkippingDepth;
    panel.a_depth_stride = 1;
  } else if (block.picks() || block.stride() > 512) {
    float* packed = ProductScratch::mine().packed_a;
    panel.a = packed;
    panel.a_depth_stride = round_up(rows.count, 16) | 16;
    pack_rows(block, packed, panel.a_depth_stride);
  } else {
    panel.a = block.data();
    panel.a_depth_stride = block.stride();
  }
}

/// Runs a's block, which `panel` holds, against b's. `live` is null unless zeros are skipped.
MOONLET_INLINE void compute_block(const Product& p, int row, Range depth, Range cols, bool pack_b,
                                  const uint64_t* live, Panel& panel) {
  const bool first_block = depth.first == 0;
  const ConstMatrix& start = first_block ? p.start : p.out;
  float* packed = nullptr;
  int packed_depth = depth.count;
  if (p.transpose_b) {
    packed = ProductScratch::mine().packed_b;
    packed_depth = round_up(depth.count, kLanes);
    pack_transposed<kPanelCols>(b_block(p, depth, cols), packed_depth, packed);
  } else if (pack_b) {
    packed = ProductScratch::mine().packed_b;
    pack_panels(b_block(p, depth, cols), packed);
  }
  panel.start_stride = start.stride();
  for (int offset = 0; offset < cols.count; offset += panel.cols) {
    const int col = cols.first + offset;
    const bool skips = live && cols.count - offset >= kSkippingCols;
    panel.cols = skips ? kSkippingCols : std::min(kPanelCols, cols.count - offset);
    panel.b = packed ? packed + offset * packed_depth : p.b.row(depth.first) + col;
    panel.b_stride = packed ? kPanelCols : p.b.stride();
    if (!FirstLanes::kAsFastAsAll && !packed && panel.cols % kLanes != 0) {
      float* padded = ProductScratch::mine().packed_b;
      pack_rows({panel.b, depth.count, panel.cols, panel.b_stride}, padded, kPanelCols);
      panel.b = padded;
      panel.b_stride = kPanelCols;
    }
    panel.start = start.empty() ? nullptr : start.row(row) + col;
    panel.slopes = p.slopes.empty() ? nullptr : p.slopes.row(row) + col;
    panel.out = p.out.row(row) + col;
    if (skips) {
      compute_skipping_panel(panel, packed ? packed_depth * kPanelCols : kPanelCols, live);
    } else {
      compute_panel(panel);
    }
    panel.prefetch_a = false;
  }
}

/// Whether a block can be read in place: aligned, and spread over all the cache's sets.
MOONLET_INLINE bool suits_skipping(const ConstMatrix& b) {
  const bool aligned =
      reinterpret_cast<uintptr_t>(b.data()) % sizeof(Vec) == 0 && b.stride() % kLanes == 0;
  return aligned && (b.stride() <= kSkippingCols || b.stride() % 32 != 0);
}

/// A product cut into blocks that fit the cache. Depth varies fastest, so that a block of the
/// output stays in cache until it is finished.
class Blocking {
 public:
  MOONLET_INLINE Blocking(const Product& p, int depth, bool skips)
      : rows_(p.out.rows()), cols_(p.out.cols()), depth_(depth) {
    const bool wide_b = !p.transpose_b && p.b.stride() > kMostUnpackedStride;
    packs_b = p.b.picks() || (wide_b && rows_ > 16) || (skips && !suits_skipping(p.b));
    // With too few rows to repay packing, flat blocks read b almost in the order it is stored.
    const bool streams_b = wide_b && !packs_b;
    row_blocks_ = divide_up(rows_, ProductScratch::kRows);
    block_cols_ = streams_b ? 16 * ProductScratch::kCols : ProductScratch::kCols;
    col_blocks_ = divide_up(cols_, block_cols_);
    depth_blocks_ = divide_up(depth, skips       ? kSkippingDepth
                                     : streams_b ? 16
                                                 : ProductScratch::kDepth);
  }

  struct Block {
    Range rows;
    Range cols;
    Range depth;
  };

  MOONLET_INLINE int count() const { return row_blocks_ * col_blocks_ * depth_blocks_; }
  MOONLET_INLINE Block block(int index) const {
    const int out_block = index / depth_blocks_;
    const int col = out_block % col_blocks_ * block_cols_;
    return {even_part(rows_, row_blocks_, out_block / col_blocks_, 24),
            {col, std::min(block_cols_, cols_ - col)},
            even_part(depth_, depth_blocks_, index % depth_blocks_, 16)};
  }

  bool packs_b;

 private:
  int rows_;
  int cols_;
  int depth_;
  int row_blocks_;
  int col_blocks_;
  int block_cols_;
  int depth_blocks_;
};

/// Spreads what is left to fetch evenly over `blocks` blocks like this one.
MOONLET_INLINE void pace(Lookahead& lookahead, const Blocking::Block& block, int blocks,
                         Panel& panel) {
  panel.lookahead = lookahead.rows_left() > 0 ? &lookahead : nullptr;
  if (!panel.lookahead) return;
  const int tile_steps = block.rows.count / 6 * (block.cols.count / kPanelCols) * block.depth.count;
  const int skipping_rows = block.rows.count * std::max(1, block.cols.count / kSkippingCols);
  panel.lookahead_depth = std::max(4, blocks * tile_steps / lookahead.rows_left());
  panel.lookahead_rows = divide_up(lookahead.rows_left(), blocks * skipping_rows);
}

/// Fetches each block's operands while the block before it runs.
void compute_in_blocks(const Product& p, int depth, bool skips, Panel& panel) {
  const Blocking blocking(p, depth, skips);
  const int count = blocking.count();
  const bool far_b = (blocking.packs_b || p.transpose_b) &&
                     static_cast<size_t>(depth) * p.out.cols() > kCachedFloats;
  // A caller with a lookahead has had a short a fetched already.
  const bool far_a =
      (p.a.picks() || p.a.stride() > 512) && p.out.rows() > 16 && !(p.lookahead && count <= 4);
  Lookahead own_lookahead;
  Lookahead& lookahead = p.lookahead ? *p.lookahead : own_lookahead;
  uint64_t live[ProductScratch::kRows];

  Blocking::Block next = blocking.block(0);
  for (int index = 0; index < count; ++index) {
    const Blocking::Block block = next;
    if (index + 1 < count) {
      next = blocking.block(index + 1);
      if (far_b) lookahead.add(b_block(p, next.depth, next.cols));
      if (far_b && next.depth.first == 0) {
        lookahead.add(block_of(p.out, next.rows, next.cols), Lookahead::WRITE);
      }
      if (far_a) lookahead.add(a_block(p, next.rows, next.depth));
    }
    pace(lookahead, block, far_a || far_b ? 1 : count - index, panel);
    take_a(p, block.rows, block.depth, skips, panel);
    panel.prefetch_a = panel.a_picks && (index == 0 || block.cols.count < kPanelCols);
    if (skips && panel.prefetch_a) prefetch_rows(panel, 0, block.rows.count);
    for (int row = 0; skips && row < block.rows.count; ++row) {
      live[row] = nonzero_bits(panel.a_row(row), block.depth.count);
    }
    panel.finish = block.depth.first + block.depth.count == depth ? p.finish : Product::PLAIN;
    compute_block(p, block.rows.first, block.depth, block.cols, blocking.packs_b,
                  skips ? live : nullptr, panel);
  }
}

void compute(const Product& p) {
  const int rows = p.out.rows();
  const int cols = p.out.cols();
  const int depth = p.transpose_a ? p.a.rows() : p.a.cols();
  Panel panel;
  panel.out_stride = p.out.stride();
  panel.slopes_stride = p.slopes.stride();
  const bool skips =
      kLanes > 1 && cols >= kSkippingCols && rows >= 24 && depth >= 32 && has_many_zeros(p.a);
  if (skips || rows > ProductScratch::kRows || depth > ProductScratch::kDepth ||
      cols > ProductScratch::kCols || p.b.stride() > kMostUnpackedStride || p.b.picks() ||
      p.lookahead) {
    return compute_in_blocks(p, depth, skips, panel);
  }
  take_a(p, {0, rows}, {0, depth}, false, panel);
  panel.prefetch_a = panel.a_picks && rows * depth > 256;
  panel.finish = p.finish;
  panel.lookahead = nullptr;
  compute_block(p, 0, {0, depth}, {0, cols}, false, nullptr, panel);
}

MOONLET_TARGET_END

#if MOONLET_ONCE
namespace moonlet::kernels {

MOONLET_EXPORT(compute);

void compute(const Product& product) { MOONLET_DISPATCH(compute)(product); }

}  // namespace moonlet::kernels
#endif
