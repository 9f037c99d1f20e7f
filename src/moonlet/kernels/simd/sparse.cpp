#include "moonlet/kernels/sparse.hpp"

#include <numeric>
#include <vector>

#include "moonlet/base/rounding.hpp"
#include "moonlet/kernels/arithmetic.hpp"
#include "moonlet/kernels/parallel.hpp"

#define MOONLET_KERNEL_FILE "moonlet/kernels/simd/sparse.cpp"
#include "moonlet/kernels/each_target.hpp"

MOONLET_TARGET_BEGIN

inline constexpr int kMostStripVectors = 8;
/// The rows of a large `right` come from memory, so each is asked for this many entries ahead.
inline constexpr int kEntriesAhead = 12;
inline constexpr size_t kNearFloats = 128 * 1024;

/// `kVectors` vectors of each row of the product, which stay in registers. The last may be partial.
template <int kVectors = kMostStripVectors>
void multiply_strip(const SparseMatrix& left, const ConstMatrix& right, const ConstMatrix& start,
                    const Matrix& out) {
  if constexpr (kVectors > 1) {
    if (out.cols() <= (kVectors - 1) * kLanes) {
      return multiply_strip<kVectors - 1>(left, right, start, out);
    }
  }
  const FirstLanes last(out.cols() - (kVectors - 1) * kLanes);
  const auto load = [&](const float* row, int v) MOONLET_LAMBDA {
    return v == kVectors - 1 ? last.load(row + v * kLanes) : AllLanes::load(row + v * kLanes);
  };
  const float* const rows = right.data();
  const size_t stride = right.stride();
  const int cols = out.cols();
  const bool is_far = right.rows() * stride > kNearFloats && left.rows > 0;
  // Rows that follow each other in memory can be fetched across their ends.
  const int64_t last_end = is_far && !left.picks ? left.end(left.rows - 1) : 0;
  for (int r = 0; r < left.rows; ++r) {
    Vec sums[kVectors];
    MOONLET_UNROLL
    for (int v = 0; v < kVectors; ++v) sums[v] = start.empty() ? splat(0) : load(start.row(r), v);
    const int64_t end = left.end(r);
    const int64_t fetch_end = is_far ? std::max(end, last_end) - kEntriesAhead : 0;
    for (int64_t i = left.begin(r); i < end; ++i) {
      if (i < fetch_end) {
        const float* ahead = rows + left.columns[i + kEntriesAhead] * stride;
        for (int c = 0; c < kVectors * kLanes; c += 16) __builtin_prefetch(ahead + c);
        __builtin_prefetch(ahead + cols - 1);
      }
      const Vec value = splat(left.values[i]);
      const float* from = rows + left.columns[i] * stride;
      MOONLET_UNROLL
      for (int v = 0; v < kVectors; ++v) sums[v] = mul_add(value, load(from, v), sums[v]);
    }
    float* to = out.row(r);
    MOONLET_UNROLL
    for (int v = 0; v < kVectors - 1; ++v) AllLanes::store(sums[v], to + v * kLanes);
    last.store(sums[kVectors - 1], to + (kVectors - 1) * kLanes);
  }
}

/// out = start + left × right, where `start` may be empty, or `out` itself.
void multiply_sparse(const SparseMatrix& left, const ConstMatrix& right, const ConstMatrix& start,
                     const Matrix& out) {
  for (int done = 0; done < out.cols(); done += kMostStripVectors * kLanes) {
    const int cols = std::min(kMostStripVectors * kLanes, out.cols() - done);
    multiply_strip(left, right.slice_cols(done, cols), start.slice_cols(done, cols),
                   out.slice_cols(done, cols));
  }
}

MOONLET_TARGET_END

#if MOONLET_ONCE
namespace moonlet::kernels {

MOONLET_EXPORT(multiply_sparse);

namespace {

constexpr int kRowsInTask = 16;
constexpr int kFloatsInTask = 4096;
constexpr int64_t kFewestSharedMultiplyAdds = 100'000;

int64_t count_entries(const SparseMatrix& matrix) {
  int64_t entries = 0;
  for (int r = 0; r < matrix.rows; ++r) entries += matrix.end(r) - matrix.begin(r);
  return entries;
}

/// Transposes by a counting sort, into memory that the thread keeps until its next call.
SparseMatrix transposed(const SparseMatrix& in) {
  thread_local struct {
    std::vector<float> values;
    std::vector<int32_t> rows;
    std::vector<int64_t> starts;
  } kept;
  auto& [values, rows, starts] = kept;
  starts.assign(in.cols + size_t{2}, 0);
  for (int r = 0; r < in.rows; ++r) {
    for (int64_t i = in.begin(r), end = in.end(r); i < end; ++i) {
      ++starts[in.columns[i] + size_t{2}];
    }
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  values.resize(starts.back());
  rows.resize(starts.back());
  for (int r = 0; r < in.rows; ++r) {
    for (int64_t i = in.begin(r), end = in.end(r); i < end; ++i) {
      const int64_t place = starts[in.columns[i] + size_t{1}]++;
      values[place] = in.values[i];
      rows[place] = r;
    }
  }
  return {values.data(), rows.data(), starts.data(), in.cols, in.rows};
}

/// Has `compute(gradient, accumulate)` fill some rows of a tensor's gradient, for its sink.
template <class Compute>
void send_rows(const Sink& sink, Range rows, int cols, const Compute& compute) {
  const size_t offset = static_cast<size_t>(rows.first) * cols;
  if (sink.mode != Sink::UPDATE) {
    return compute(Matrix(sink.gradient + offset, rows.count, cols), sink.mode == Sink::ADD);
  }
  thread_local std::vector<float> kept;
  kept.resize(std::max(kept.size(), static_cast<size_t>(rows.count) * cols));
  const Matrix gradient(kept.data(), rows.count, cols);
  compute(gradient, false);
  update(sink.rule, sink.state + offset, cols, gradient);
}

}  // namespace

void sparse_forward(const DenseLayer& layer, const SparseMatrix& in, const Matrix& out,
                    const Matrix& slopes, int threads) {
  if (count_entries(in) * layer.outputs < kFewestSharedMultiplyAdds) threads = 1;
  const int tasks = divide_up(in.rows, kRowsInTask);
  parallel_for(tasks, threads, [&](int task) {
    const Range rows = even_part(in.rows, tasks, task);
    const Matrix part = out.slice_rows(rows.first, rows.count);
    MOONLET_DISPATCH(multiply_sparse)
    (in.slice_rows(rows.first, rows.count), {layer.weights, layer.inputs, layer.outputs},
     {layer.bias, rows.count, layer.outputs, /*stride=*/0}, part);
    if (layer.activation == ActType::LINEAR && slopes.empty()) return;
    activate(layer.activation, part, part, slopes.slice_rows(rows.first, rows.count));
  });
}

void sparse_backward(const SparseMatrix& in, const ConstMatrix& delta, const Sink& weights,
                     const Sink& bias, int threads) {
  const int outputs = delta.cols();
  if (bias.mode != Sink::DISCARD) {
    send_rows(bias, {0, 1}, outputs, [&](const Matrix& gradient, bool accumulate) {
      sum_columns(delta, gradient.data(), accumulate);
    });
  }
  if (weights.mode == Sink::DISCARD) return;
  const SparseMatrix by_column = transposed(in);
  if ((by_column.starts[in.cols] + in.cols) * outputs < kFewestSharedMultiplyAdds) threads = 1;
  const int tasks = divide_up(in.cols, divide_up(kFloatsInTask, outputs));
  parallel_for(tasks, threads, [&](int task) {
    const Range rows = even_part(in.cols, tasks, task);
    send_rows(weights, rows, outputs, [&](const Matrix& gradient, bool accumulate) {
      MOONLET_DISPATCH(multiply_sparse)
      (by_column.slice_rows(rows.first, rows.count), delta, accumulate ? gradient : Matrix(),
       gradient);
    });
  });
}

}  // namespace moonlet::kernels
#endif
