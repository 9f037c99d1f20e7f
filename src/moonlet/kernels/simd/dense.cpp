// Dense layers as matrix products, and their division between threads.
//
// In training, a thread owns a run of the weights' rows in all three products, so that they and
// their moments stay in its cache. Owning columns measured three times slower: the hardware
// prefetches the neighbour's half of each row.

#include "moonlet/kernels/dense.hpp"

#include <algorithm>

#include "moonlet/kernels/arithmetic.hpp"
#include "moonlet/kernels/parallel.hpp"
#include "moonlet/kernels/simd/product.hpp"
#include "moonlet/kernels/simd/streaming.hpp"

namespace moonlet::kernels {
namespace {

/// About four microseconds of work. Less does not repay a hand-over between cores.
constexpr int64_t kTaskMultiplyAdds = 500'000;
constexpr int kWidthUnit = 16;
constexpr int kFewestTaskWidth = 32;
constexpr int kFewestTaskRows = 12;

/// Moving a weight costs about as much as eight rows' use of it.
int64_t work_of(const DenseLayer& layer, int batch) {
  return int64_t{layer.inputs} * layer.outputs * (batch + 8);
}

int count_tasks(const DenseLayer& layer, int batch, int threads) {
  const int64_t most = threads == 1 ? 1 : work_of(layer, batch) / kTaskMultiplyAdds;
  return most <= 1 ? 1 : static_cast<int>(std::min<int64_t>(resolve_threads(threads), most));
}

struct Axis {
  int size;
  int fewest;  ///< In a task.
  int unit;
};

Axis width_axis(int width) { return {width, kFewestTaskWidth, kWidthUnit}; }
Axis batch_axis(int rows) { return {rows, kFewestTaskRows, 4}; }

/// Calls `body(range of first, range of second)` for up to `tasks` blocks. The second axis is cut
/// only where the first is too short.
template <class Body>
void for_each_block(Axis first, Axis second, int tasks, const Body& body) {
  if (tasks == 1) return body(Range{0, first.size}, Range{0, second.size});
  const int first_parts = std::clamp(first.size / first.fewest, 1, tasks);
  const int second_parts = std::clamp(second.size / second.fewest, 1, tasks / first_parts);
  parallel_for(first_parts * second_parts, tasks, [=](int task) {
    body(even_part(first.size, first_parts, task / second_parts, first.unit),
         even_part(second.size, second_parts, task % second_parts, second.unit));
  });
}

/// Calls `body(rows, cols)` for blocks of an output, cut so that the smaller operand is shared.
template <class Body>
void for_each_output_block(const Matrix& out, int tasks, const Body& body) {
  const Axis rows = batch_axis(out.rows());
  const Axis cols = width_axis(out.cols());
  if (tasks == 1 || out.rows() >= out.cols()) return for_each_block(rows, cols, tasks, body);
  for_each_block(cols, rows, tasks, [=](Range c, Range r) { body(r, c); });
}

ConstMatrix weights_of(const DenseLayer& layer) {
  return {layer.weights, layer.inputs, layer.outputs};
}

ConstMatrix bias_rows(const DenseLayer& layer, int rows) {
  return {layer.bias, rows, layer.outputs, 0};
}

/// Into how many runs of inputs a forward sum is cut, so that threads can own them. It pays where
/// the partial sums are small beside the weights, and depends on the shapes alone.
int count_partial_sums(const DenseLayer& layer, int batch) {
  if (!layer.learning || work_of(layer, batch) < 4 * kTaskMultiplyAdds) return 1;
  const size_t floats = batch * round_up<size_t>(layer.outputs, kWidthUnit);
  int parts = 1;
  for (int more = 2; (more - 1) * floats <= sizeof ProductScratch::sums / sizeof(float);
       more *= 2) {
    if (layer.inputs / more <
        std::max(kFewestTaskWidth, more == 2 ? 3 * batch / 2 : 8 * (batch + 8)))
      break;
    parts = more;
  }
  return parts;
}

void add_up_partial_sums(const DenseLayer& layer, const ConstMatrix& in, const Matrix& out,
                         int parts, int tasks) {
  const int batch = in.rows();
  const Matrix partial_sums(ProductScratch::mine().sums, (parts - 1) * batch, layer.outputs,
                            round_up(layer.outputs, kWidthUnit));
  const int col_parts = std::clamp(layer.outputs / kFewestTaskWidth, 1, std::max(1, tasks / parts));
  parallel_for(parts * col_parts, tasks, [=](int task) {
    const int part = task / col_parts;
    const Range inputs = even_part(layer.inputs, parts, part, kWidthUnit);
    const Range cols = even_part(layer.outputs, col_parts, task % col_parts, kWidthUnit);
    const Matrix sums = part == 0 ? out : partial_sums.slice_rows((part - 1) * batch, batch);
    Product product(in.slice_cols(inputs.first, inputs.count),
                    block_of(weights_of(layer), inputs, cols),
                    sums.slice_cols(cols.first, cols.count));
    if (part == 0) product.start = block_of(bias_rows(layer, batch), {0, batch}, cols);
    compute(product);
  });
  for (int part = 1; part < parts; ++part) {
    add(out, partial_sums.slice_rows((part - 1) * batch, batch), out);
  }
}

void input_gradient(const DenseLayer& layer, const ConstMatrix& delta, const Matrix& grad_in,
                    const Slopes& slopes, Range rows, Range inputs) {
  Product product(delta.slice_rows(rows.first, rows.count),
                  weights_of(layer).slice_rows(inputs.first, inputs.count),
                  block_of(grad_in, rows, inputs));
  product.transpose_b = true;
  if (slopes.kind != Slopes::ONE) {
    product.slopes = block_of(slopes.values, rows, inputs);
    product.finish =
        slopes.kind == Slopes::STORED ? Product::TIMES_SLOPES : Product::TIMES_RELU_SLOPES;
  }
  compute(product);
}

/// Updates up to `kCols` columns of weights, in pieces that stay in cache from product to update.
void update_weights(const ConstMatrix& in, const ConstMatrix& delta, const UpdateRule& rule,
                    const UpdateState& state, size_t stride, bool cached) {
  const int batch = in.rows();
  const int cols = delta.cols();
  if (delta.stride() > kMostUnpackedStride && batch <= ProductScratch::kDeltaRows) {
    // One copy here saves packing it for every piece.
    const Matrix narrow(ProductScratch::mine().delta, batch, cols, round_up(cols, 16) | 16);
    copy(delta, narrow);
    return update_weights(in, narrow, rule, state, stride, cached);
  }
  float* sums = ProductScratch::mine().sums;
  // Rows that are a multiple of 4 KB apart compete for the same few sets of the cache.
  const int piece_rows = stride % 1024 == 0 ? 48 : 96;
  const int most_rows = batch <= ProductScratch::kDeltaRows ? piece_rows : ProductScratch::kRows;
  for (int row = 0; row < in.cols(); row += most_rows) {
    const Matrix piece(sums, std::min(most_rows, in.cols() - row), cols);
    const UpdateState piece_state = state + row * stride;
    Product product(in.slice_cols(row, piece.rows()), delta, piece);
    product.transpose_a = true;
    if (cached || batch < 32) {  // Fewer rows give no time in which to fetch.
      compute(product);
    } else {
      Lookahead lookahead;
      for (const float* values : {piece_state.weights, piece_state.first, piece_state.second}) {
        lookahead.add({values, piece.rows(), cols, stride}, Lookahead::WRITE);
      }
      const int next = row + piece.rows();
      if (next < in.cols() && batch <= ProductScratch::kDeltaRows) {
        lookahead.add(in.slice_cols(next, std::min(most_rows, in.cols() - next)));
      }
      product.lookahead = &lookahead;
      compute(product);
    }
    update(rule, piece_state, stride, piece);
  }
}

void weight_gradient(const ConstMatrix& all_in, const ConstMatrix& delta, const Sink& sink,
                     Range inputs, Range outputs) {
  if (sink.mode == Sink::DISCARD) return;
  const auto stride = static_cast<size_t>(delta.cols());
  const size_t offset = inputs.first * stride + outputs.first;
  const ConstMatrix in = all_in.slice_cols(inputs.first, inputs.count);
  if (sink.mode != Sink::UPDATE) {
    Product product(in, delta.slice_cols(outputs.first, outputs.count),
                    {sink.gradient + offset, inputs.count, outputs.count, stride});
    product.transpose_a = true;
    if (sink.mode == Sink::ADD) product.start = product.out;
    return compute(product);
  }
  const bool cached = static_cast<size_t>(inputs.count) * outputs.count <= kCachedFloats;
  for (int col = 0; col < outputs.count; col += ProductScratch::kCols) {
    const int cols = std::min(ProductScratch::kCols, outputs.count - col);
    update_weights(in, delta.slice_cols(outputs.first + col, cols), sink.rule,
                   sink.state + (offset + col), stride, cached);
  }
}

void bias_gradient(const ConstMatrix& delta, const Sink& sink, Range outputs) {
  if (sink.mode == Sink::DISCARD) return;
  if (sink.mode != Sink::UPDATE) {
    return sum_columns(delta.slice_cols(outputs.first, outputs.count),
                       sink.gradient + outputs.first, sink.mode == Sink::ADD);
  }
  alignas(64) float sums[ProductScratch::kCols];
  for (int done = 0; done < outputs.count; done += ProductScratch::kCols) {
    const int cols = std::min(ProductScratch::kCols, outputs.count - done);
    sum_columns(delta.slice_cols(outputs.first + done, cols), sums);
    update(sink.rule, sink.state + (outputs.first + done), cols, {sums, 1, cols});
  }
}

}  // namespace

void dense_forward(const DenseLayer& layer, const ConstMatrix& in, const Matrix& out,
                   const Matrix& slopes, int threads) {
  const int batch = in.rows();
  if (batch == 0) return;
  const int tasks = count_tasks(layer, batch, threads);
  const bool linear = layer.activation == ActType::LINEAR && slopes.empty();
  if (const int parts = count_partial_sums(layer, batch); parts > 1) {
    add_up_partial_sums(layer, in, out, parts, tasks);
    if (!linear) activate(layer.activation, out, out, slopes);
    return;
  }
  const bool streams = suits_streaming(layer, batch);
  const bool relu_in_tile = layer.activation == ActType::RELU && slopes.empty() && !streams;
  const bool softmax = layer.activation == ActType::SOFTMAX;
  for_each_output_block(out, tasks, [&](Range rows, Range cols) {
    Product product(in.slice_rows(rows.first, rows.count),
                    weights_of(layer).slice_cols(cols.first, cols.count),
                    block_of(out, rows, cols));
    product.start = block_of(bias_rows(layer, batch), rows, cols);
    if (relu_in_tile) product.finish = Product::RELU;
    streams ? compute_streaming(product) : compute(product);
    if (linear || relu_in_tile || softmax) return;
    activate(layer.activation, product.out, product.out, block_of(slopes, rows, cols));
  });
  if (softmax) activate(ActType::SOFTMAX, out, out);
}

void dense_backward(const DenseLayer& layer, const ConstMatrix& in, const ConstMatrix& delta,
                    const Matrix& grad_in, const Slopes& in_slopes, const Sink& weights,
                    const Sink& bias, int threads) {
  const int batch = in.rows();
  if (batch == 0) return;
  const int tasks = count_tasks(layer, batch, threads);
  // A task that owns whole rows of the weights can use them and then update them, with no wait.
  const bool in_one_go = layer.inputs >= tasks * kFewestTaskWidth && batch <= 2 * layer.inputs;
  if (!grad_in.empty() && !in_one_go) {
    for_each_output_block(grad_in, tasks, [&](Range rows, Range inputs) {
      input_gradient(layer, delta, grad_in, in_slopes, rows, inputs);
    });
  }
  for_each_block(width_axis(layer.inputs), width_axis(layer.outputs), tasks,
                 [&](Range inputs, Range outputs) {
                   if (!grad_in.empty() && in_one_go) {
                     input_gradient(layer, delta, grad_in, in_slopes, {0, batch}, inputs);
                   }
                   weight_gradient(in, delta, weights, inputs, outputs);
                   if (inputs.first == 0) bias_gradient(delta, bias, outputs);
                 });
}

}  // namespace moonlet::kernels
