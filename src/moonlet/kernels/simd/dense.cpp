// Dense layers as matrix products, and their division between threads.

#include "moonlet/kernels/dense.hpp"

#include <algorithm>

#include "moonlet/base/rounding.hpp"
#include "moonlet/kernels/arithmetic.hpp"
#include "moonlet/kernels/parallel.hpp"
#include "moonlet/kernels/simd/product.hpp"

namespace moonlet::kernels {
namespace {

/// About four microseconds of work. Less does not repay a hand-over between cores.
constexpr int64_t kTaskMultiplyAdds = 500'000;
constexpr int kColumnUnit = 16;
constexpr int kRowUnit = 12;

/// How an output is cut into tasks. Cutting by columns gives a thread the same weights in the
/// forward pass and in the update, so they stay in its cache.
struct Grid {
  int row_parts = 1;
  int col_parts = 1;

  Grid(int rows, int cols, int depth, int batch_rows, int threads) {
    if (threads == 1) return;
    // Moving a weight costs about as much as eight rows' use of it.
    const int64_t work = int64_t{rows} * cols * depth / batch_rows * (batch_rows + 8);
    if (work < 2 * kTaskMultiplyAdds) return;
    const auto tasks =
        static_cast<int>(std::min<int64_t>(resolve_threads(threads), work / kTaskMultiplyAdds));
    if (batch_rows <= 2 * cols) col_parts = std::clamp(cols / (2 * kColumnUnit), 1, tasks);
    row_parts = std::clamp(rows / kRowUnit, 1, tasks / col_parts);
  }

  template <class Body>
  void run(int rows, int cols, int threads, const Body& body) const {
    parallel_for(row_parts * col_parts, threads, [&](int task) {
      body(even_part(rows, row_parts, task % row_parts, kRowUnit / 3),
           even_part(cols, col_parts, task / row_parts, kColumnUnit));
    });
  }
};

void input_gradient(const DenseLayer& layer, const ConstMatrix& delta, const Matrix& grad_in,
                    const Slopes& slopes, int threads) {
  const Product::Finish finish = slopes.kind == Slopes::ONE      ? Product::PLAIN
                                 : slopes.kind == Slopes::STORED ? Product::TIMES_SLOPES
                                                                 : Product::TIMES_RELU_SLOPES;
  const int batch = delta.rows();
  Grid(batch, layer.inputs, layer.outputs, batch, threads)
      .run(batch, layer.inputs, threads, [&](Range rows, Range cols) {
        const auto block = [&](const auto& matrix) {
          return matrix.slice_rows(rows.first, rows.count).slice_cols(cols.first, cols.count);
        };
        compute({.a = delta.slice_rows(rows.first, rows.count),
                 .b = ConstMatrix(layer.weights, layer.inputs, layer.outputs)
                          .slice_rows(cols.first, cols.count),
                 .out = block(grad_in),
                 .slopes = block(slopes.values),
                 .finish = finish,
                 .transpose_b = true});
      });
}

/// One block of the weights' gradient. `in` and `delta` hold just that block's columns.
void weight_gradient(const ConstMatrix& in, const ConstMatrix& delta, const Sink& sink,
                     size_t offset, size_t stride) {
  if (sink.mode != Sink::UPDATE) {
    const Matrix out(sink.gradient + offset, in.cols(), delta.cols(), stride);
    return compute({.a = in,
                    .b = delta,
                    .out = out,
                    .start = sink.mode == Sink::ADD ? out : Matrix(),
                    .transpose_a = true});
  }
  // Pieces small enough to stay in cache between the product and the update.
  const int most_rows = in.rows() <= 64 ? 48 : in.rows() <= 256 ? 96 : ProductScratch::kRows;
  float* scratch = ProductScratch::mine().gradient;
  for (int col = 0; col < delta.cols(); col += ProductScratch::kCols) {
    const int cols = std::min(ProductScratch::kCols, delta.cols() - col);
    for (int row = 0; row < in.cols(); row += most_rows) {
      const Matrix piece(scratch, std::min(most_rows, in.cols() - row), cols);
      compute({.a = in.slice_cols(row, piece.rows()),
               .b = delta.slice_cols(col, cols),
               .out = piece,
               .transpose_a = true});
      update(sink.rule, sink.state + (offset + row * stride + col), stride, piece);
    }
  }
}

void bias_gradient(const ConstMatrix& delta, const Sink& sink, size_t offset) {
  if (sink.mode != Sink::UPDATE) {
    return sum_columns(delta, sink.gradient + offset, sink.mode == Sink::ADD);
  }
  alignas(64) float sums[ProductScratch::kCols];
  for (int col = 0; col < delta.cols(); col += ProductScratch::kCols) {
    const int cols = std::min(ProductScratch::kCols, delta.cols() - col);
    sum_columns(delta.slice_cols(col, cols), sums);
    update(sink.rule, sink.state + (offset + col), cols, {sums, 1, cols});
  }
}

}  // namespace

void dense_forward(const DenseLayer& layer, const ConstMatrix& in, const Matrix& out,
                   const Matrix& slopes, int threads) {
  const int batch = in.rows();
  if (batch == 0) return;
  const bool relu_in_tile = layer.activation == ActType::RELU && slopes.empty();
  const bool softmax = layer.activation == ActType::SOFTMAX;
  const bool activate_after =
      !softmax && !relu_in_tile && (layer.activation != ActType::LINEAR || !slopes.empty());
  Grid(batch, layer.outputs, layer.inputs, batch, threads)
      .run(batch, layer.outputs, threads, [&](Range rows, Range cols) {
        const auto block = [&](const Matrix& matrix) {
          return matrix.slice_rows(rows.first, rows.count).slice_cols(cols.first, cols.count);
        };
        const Product product = {
            .a = in.slice_rows(rows.first, rows.count),
            .b = {layer.weights + cols.first, layer.inputs, cols.count,
                  static_cast<size_t>(layer.outputs)},
            .out = block(out),
            .start = {layer.bias ? layer.bias + cols.first : nullptr, rows.count, cols.count, 0},
            .finish = relu_in_tile ? Product::RELU : Product::PLAIN};
        compute(product);
        if (activate_after) activate(layer.activation, product.out, product.out, block(slopes));
      });
  if (softmax) activate(ActType::SOFTMAX, out, out);
}

void dense_backward(const DenseLayer& layer, const ConstMatrix& in, const ConstMatrix& delta,
                    const Matrix& grad_in, const Slopes& in_slopes, const Sink& weights,
                    const Sink& bias, int threads) {
  const int batch = in.rows();
  if (batch == 0) return;
  if (!grad_in.empty()) input_gradient(layer, delta, grad_in, in_slopes, threads);
  const auto stride = static_cast<size_t>(layer.outputs);
  Grid(layer.inputs, layer.outputs, batch, batch, weights.mode == Sink::DISCARD ? 1 : threads)
      .run(layer.inputs, layer.outputs, threads, [&](Range rows, Range cols) {
        const ConstMatrix my_delta = delta.slice_cols(cols.first, cols.count);
        if (weights.mode != Sink::DISCARD) {
          weight_gradient(in.slice_cols(rows.first, rows.count), my_delta, weights,
                          rows.first * stride + cols.first, stride);
        }
        if (rows.first == 0 && bias.mode != Sink::DISCARD)
          bias_gradient(my_delta, bias, cols.first);
      });
}

}  // namespace moonlet::kernels
