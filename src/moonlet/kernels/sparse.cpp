#include "moonlet/kernels/sparse.hpp"

#if !MOONLET_PORTABLE
#include <numeric>
#include <vector>

#include "moonlet/base/rounding.hpp"
#include "moonlet/kernels/arithmetic.hpp"
#include "moonlet/kernels/parallel.hpp"

#define MOONLET_KERNEL_FILE "moonlet/kernels/sparse.cpp"
#include "moonlet/kernels/each_target.hpp"

MOONLET_TARGET_BEGIN

/// `kVectors` vectors of one row of the product, which stay in registers.
template <int kVectors, class Lanes>
MOONLET_INLINE void multiply_strip(const SparseMatrix& left, int row, const float* right,
                                   size_t stride, const float* start, float* out,
                                   const Lanes& lanes) {
  Vec sums[kVectors];
  MOONLET_UNROLL
  for (int v = 0; v < kVectors; ++v) sums[v] = start ? lanes.load(start + v * kLanes) : splat(0);
  for (int64_t i = left.begin(row), end = left.end(row); i < end; ++i) {
    const Vec value = splat(left.values[i]);
    const float* from = right + left.columns[i] * stride;
    MOONLET_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      sums[v] = mul_add(value, lanes.load(from + v * kLanes), sums[v]);
    }
  }
  MOONLET_UNROLL
  for (int v = 0; v < kVectors; ++v) lanes.store(sums[v], out + v * kLanes);
}

/// out = start + left × right, where `start` may be empty, or `out` itself.
void multiply_sparse(const SparseMatrix& left, const ConstMatrix& right, const ConstMatrix& start,
                     const Matrix& out) {
  constexpr int kStrip = 4;
  for (int r = 0; r < left.rows; ++r) {
    const auto start_at = [&](int c) { return start.empty() ? nullptr : start.row(r) + c; };
    int done = 0;
    for (; done + kStrip * kLanes <= out.cols(); done += kStrip * kLanes) {
      multiply_strip<kStrip>(left, r, right.data() + done, right.stride(), start_at(done),
                             out.row(r) + done, AllLanes());
    }
    for_each_vector(out.cols() - done, [&](int c, auto lanes) MOONLET_LAMBDA {
      multiply_strip<1>(left, r, right.data() + done + c, right.stride(), start_at(done + c),
                        out.row(r) + done + c, lanes);
    });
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
    for (int64_t i = in.begin(r), end = in.end(r); i < end; ++i)
      ++starts[in.columns[i] + size_t{2}];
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
#endif
