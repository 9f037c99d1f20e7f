// Products with narrow weights. The inputs are rounded once; then each task streams a run of strips
// from memory, a group at a time, and takes all the rows past that group while it is in cache.

#include <cstring>

#include "moonlet/kernels/narrow.hpp"
#include "moonlet/kernels/parallel.hpp"
#include "moonlet/kernels/simd/dot_support.hpp"

#define MOONLET_KERNEL_FILE "moonlet/kernels/simd/narrow_product.cpp"
#include "moonlet/kernels/each_target.hpp"

#include "moonlet/kernels/simd/dot-inl.hpp"

MOONLET_TARGET_BEGIN

constexpr int kGroup = NarrowWeights::kGroup;
constexpr int kStrip = NarrowWeights::kStrip;
constexpr int kTileRows = 6;
/// The sums, a row of weights and one input must fit the vector registers: 32 or 16.
constexpr int kTileVectors = kLanes == 16 || HWY_ARCH_ARM_A64 ? 4 : 2;
/// This many rows' sums stay in the first-level cache beside a group of weights.
constexpr int kBlockRows = 72;

/// The inputs in the form that a method reads, as [group][row].
template <class Method>
struct Rounded {
  static constexpr bool kInt8 = Method::kType == WeightType::INT8;
  static constexpr int kInWord = NarrowWeights::inputs_in_word(Method::kType);
  static constexpr int kWords = kGroup / kInWord;

  Word words[Method::kSteps][kWords];
  // For int8 alone.
  float scale;
  Word first_sum;  ///< Cancels the offset in the stored weights.
};

template <class Method>
MOONLET_INLINE void round_group(const float* values, Rounded<Method>& to) {
  if constexpr (Rounded<Method>::kInt8) {
    int32_t largest = 0;
    for (int i = 0; i < kGroup; ++i) largest = std::max(largest, magnitude_bits(values[i]));
    to.scale = int8_scale(largest);
    const float reciprocal = 1 / to.scale;
    int8_t bytes[kGroup];
    int sum = 0;
    for (int i = 0; i < kGroup; ++i) sum += bytes[i] = nearest_int8(values[i] * reciprocal);
    to.first_sum = -Method::kWeightOffset * sum;
    std::memcpy(to.words[0], bytes, sizeof bytes);
  } else {
    uint16_t halves[kGroup];
    for (int i = 0; i < kGroup; ++i) halves[i] = bfloat16_bits(values[i]);
    std::memcpy(to.words[0], halves, sizeof halves);
  }
  if constexpr (Method::kSteps == 2) {
    for (int k = 0; k < Rounded<Method>::kWords; k += kLanes) {
      const Words both = load_words(&to.words[0][k]);
      MOONLET_UNROLL for (int step = 0; step < 2; ++step) {
        const Words half = Method::inputs(both, step);
        std::memcpy(&to.words[step][k], &half, sizeof half);
      }
    }
  }
}

template <class Method>
void round_rows(const NarrowWeights& weights, const ConstMatrix& in, Range groups,
                Rounded<Method>* rounded) {
  for (int row = 0; row < in.rows(); ++row) {
    for (int group = groups.first; group < groups.first + groups.count; ++group) {
      const Range inputs = weights.group_inputs(group);
      const float* values = in.row(row) + inputs.first;
      float padded[kGroup];
      if (inputs.count < kGroup) {
        std::fill(std::copy_n(values, inputs.count, padded), padded + kGroup, 0.0f);
        values = padded;
      }
      round_group(values, rounded[static_cast<size_t>(group) * in.rows() + row]);
    }
  }
}

/// One group of one strip.
struct Block {
  alignas(64) float scales[kStrip];  ///< For int8 alone.
  const Word* words;
  int word_rows;
  int width;
  uintptr_t ahead;  ///< Later weights, which the tiles fetch between them. It may pass the end.
  int ahead_step;   ///< In bytes, for each row of words.
};

template <class Method, int kRows, int kVectors>
MOONLET_INLINE void add_tile(Block& block, int col, const Rounded<Method>* inputs, float* totals) {
  constexpr bool kInt8 = Rounded<Method>::kInt8;
  const auto total = [=](int r, int v) { return totals + r * kStrip + col + v * kLanes; };
  Words sums[kRows][kVectors];
  MOONLET_UNROLL for (int r = 0; r < kRows; ++r) {
    MOONLET_UNROLL for (int v = 0; v < kVectors; ++v) {
      sums[r][v] = kInt8 ? splat_word(inputs[r].first_sum) : load_words(total(r, v));
    }
  }
  const Word* stored = block.words + col;
  uintptr_t ahead = block.ahead;
  int k = 0;
  do {
    // Short tiles come in few, so each has more to fetch.
    MOONLET_UNROLL for (int line = 0; line < (kRows < kTileRows ? kVectors * kLanes / 16 : 1);
                        ++line) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      __builtin_prefetch(reinterpret_cast<const char*>(ahead) + 64 * line, 0, 2);
    }
    ahead += block.ahead_step;
    MOONLET_UNROLL for (int step = 0; step < Method::kSteps; ++step) {
      Words weights[kVectors];
      MOONLET_UNROLL for (int v = 0; v < kVectors; ++v) {
        weights[v] = Method::weights(load_words(stored + v * kLanes), step);
      }
      MOONLET_UNROLL for (int r = 0; r < kRows; ++r) {
        const Words x = splat_word(inputs[r].words[step][k]);
        MOONLET_UNROLL for (int v = 0; v < kVectors; ++v) {
          sums[r][v] = Method::add(sums[r][v], weights[v], x);
        }
      }
    }
    stored += block.width;
  } while (++k < block.word_rows);
  block.ahead = ahead;

  Vec scales[kVectors];
  MOONLET_UNROLL for (int v = 0; v < kVectors; ++v) {
    scales[v] = kInt8 ? AllLanes::load(block.scales + col + v * kLanes) : splat(1);
  }
  MOONLET_UNROLL for (int r = 0; r < kRows; ++r) {
    const Vec row_scale = splat(kInt8 ? inputs[r].scale : 1);
    MOONLET_UNROLL for (int v = 0; v < kVectors; ++v) {
      AllLanes::store(kInt8 ? mul_add(integers_to_floats(sums[r][v]), scales[v] * row_scale,
                                      AllLanes::load(total(r, v)))
                            : as_vec(sums[r][v]),
                      total(r, v));
    }
  }
}

template <class Method, int kRows>
HWY_NOINLINE void add_rows(Block& block, const Rounded<Method>* inputs, float* totals) {
  constexpr int kCols = kTileVectors * kLanes;
  int col = 0;
  for (; col + kCols <= block.width; col += kCols) {
    add_tile<Method, kRows, kTileVectors>(block, col, inputs, totals);
  }
  if constexpr (kCols > NarrowWeights::kStripUnit) {
    for (; col < block.width; col += kLanes) add_tile<Method, kRows, 1>(block, col, inputs, totals);
  }
}

/// Two tiles of four rows keep the multipliers busier than one of six and one of two.
constexpr int next_tile_rows(int left) {
  return left >= kTileRows && left != 8 ? kTileRows : left >= 4 ? 4 : left >= 2 ? 2 : 1;
}

template <class Method>
void add_strip(const NarrowWeights& weights, int strip, const Rounded<Method>* inputs, int all_rows,
               int rows, float* totals) {
  constexpr int kBytesAhead = 8192;
  const int width = weights.width(strip);
  int tiles = 0;
  for (int row = 0; row < rows; row += next_tile_rows(rows - row)) ++tiles;
  Block block;
  block.width = width;
  block.ahead_step = divide_up<int>(sizeof(Word) * std::min(width, kTileVectors * kLanes), tiles);
  const size_t lead =
      kBytesAhead + (tiles > 1 ? Rounded<Method>::kWords * sizeof(Word) * width : 0);
  for (int group = 0; group < weights.groups(); ++group, inputs += all_rows) {
    block.words = weights.words(strip, group);
    block.word_rows = divide_up(weights.group_inputs(group).count, Rounded<Method>::kInWord);
    block.ahead = reinterpret_cast<uintptr_t>(block.words) + lead;
    if constexpr (Rounded<Method>::kInt8) {
      const Word* scales = weights.scales(strip, group);
      for (int col = 0; col < kStrip; col += kLanes) {
        AllLanes::store(as_vec(widen_bfloat16(load_words(scales + col), group % 2)),
                        block.scales + col);
        if (group + 2 < weights.groups()) __builtin_prefetch(scales + kStrip + col);
      }
    }
    for (int row = 0, count = 0; row < rows; row += count) {
      count = next_tile_rows(rows - row);
      const auto add = count == kTileRows ? add_rows<Method, kTileRows>
                       : count == 4       ? add_rows<Method, 4>
                       : count == 2       ? add_rows<Method, 2>
                                          : add_rows<Method, 1>;
      add(block, inputs + row, totals + row * kStrip);
    }
  }
}

struct Call {
  const NarrowWeights& weights;
  const float* bias;
  ActType activation;
  const ConstMatrix& in;
  const Matrix& out;
};

template <class Method>
void compute_strip(const Call& call, int strip, const Rounded<Method>* rounded) {
  const Range cols = call.weights.strip_outputs(strip);
  const int all_rows = call.in.rows();
  alignas(64) float totals[kBlockRows * kStrip];
  float bias[kStrip] = {};
  if (call.bias) std::copy_n(call.bias + cols.first, cols.count, bias);
  for (int row = 0; row < all_rows; row += kBlockRows) {
    const int rows = std::min(kBlockRows, all_rows - row);
    for (int r = 0; r < rows; ++r) std::memcpy(totals + r * kStrip, bias, sizeof bias);
    add_strip(call.weights, strip, rounded + row, all_rows, rows, totals);
    activate(call.activation, {totals, rows, cols.count, kStrip},
             call.out.slice_rows(row, rows).slice_cols(cols.first, cols.count));
  }
}

/// Calls `body(range)` for runs of `items`, on as many threads as `nanoseconds` of work repay.
template <class Body>
void share_out(int items, int64_t nanoseconds, int threads, const Body& body) {
  constexpr int64_t kTaskNanoseconds = 5000;
  constexpr int kTasksForEachThread = 16;  // So that a thread that is held up delays little.
  const auto tasks = static_cast<int>(std::clamp<int64_t>(
      nanoseconds / kTaskNanoseconds, 1,
      threads == 1 ? 1 : std::min(items, kTasksForEachThread * resolve_threads(threads))));
  parallel_for(tasks, threads, [&](int task) { body(even_part(items, tasks, task)); });
}

template <class Method>
void forward_by(const Call& call, float* scratch, int threads) {
  const NarrowWeights& weights = call.weights;
  const int64_t rows = call.in.rows();
  auto* rounded = reinterpret_cast<Rounded<Method>*>(scratch);
  share_out(weights.groups(), rows * weights.inputs() / 8, threads,
            [&](Range groups) { round_rows(weights, call.in, groups, rounded); });
  const auto bytes = static_cast<int64_t>(weights.bytes());
  share_out(weights.strips(), bytes * (rows + 4) / 512, threads, [&](Range strips) {
    for (int i = 0; i < strips.count; ++i) compute_strip(call, strips.first + i, rounded);
  });
}

bool uses_dots(WeightType type) {
  const DotSupport cpu = dot_support();
  if (type == WeightType::BFLOAT16) return DotBfloat16::kSteps == 1 && cpu.bfloat16;
  return type == WeightType::INT8 && DotInt8::kSteps == 1 &&
         (HWY_TARGET == HWY_AVX2 ? cpu.int8_with_avx2 : cpu.int8);
}

void forward_narrow(const NarrowWeights& weights, const float* bias, ActType activation,
                    const ConstMatrix& in, const Matrix& out, float* scratch, int threads) {
  const bool dots = uses_dots(weights.type());
  const bool is_int8 = weights.type() == WeightType::INT8;
  const auto forward = dots ? (is_int8 ? forward_by<DotInt8> : forward_by<DotBfloat16>)
                            : (is_int8 ? forward_by<PlainInt8> : forward_by<PlainBfloat16>);
  forward({weights, bias, activation, in, out}, scratch, threads);
}

MOONLET_TARGET_END

#if MOONLET_ONCE
namespace moonlet::kernels {

MOONLET_EXPORT(forward_narrow);

int narrow_scratch_cols(const NarrowWeights& weights) {
  using namespace HWY_NAMESPACE;
  const size_t most = weights.type() == WeightType::INT8 ? sizeof(Rounded<PlainInt8>)
                                                         : sizeof(Rounded<PlainBfloat16>);
  return weights.groups() * static_cast<int>(most / sizeof(float));
}

void narrow_forward(const NarrowWeights& weights, const float* bias, ActType activation,
                    const ConstMatrix& in, const Matrix& out, float* scratch, int threads) {
  MOONLET_DISPATCH(forward_narrow)(weights, bias, activation, in, out, scratch, threads);
}

}  // namespace moonlet::kernels
#endif
