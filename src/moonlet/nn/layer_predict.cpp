// Prediction: tiles of rows through the whole network, in memory that does not grow with the rows.

#include <algorithm>

#include "moonlet/base/error.hpp"
#include "moonlet/kernels/parallel.hpp"
#include "moonlet/nn/activation_layer.hpp"
#include "moonlet/nn/batch_source.hpp"
#include "moonlet/nn/layer_root.hpp"
#include "moonlet/nn/scoring.hpp"
#include "moonlet/nn/temporary.hpp"

namespace moonlet {
namespace {

// Weights beyond this leave the cache between tiles, so taller tiles repay their memory.
constexpr size_t kCachedParameters = 200'000;
// Narrow weights are chosen to save memory, so large ones get one short tile for all threads.
constexpr size_t kLargeNarrowWeights = 4'000'000;
constexpr size_t kThreadedMultiplyAdds = 4'000'000;

/// Tiles are of nearly equal height, so that no row is left to the one-row path and its rounding.
void predict_in_tiles(const Layer& network, const ConstMatrix& in, const Matrix& out,
                      std::span<float> memory, int tile_rows, int threads) {
  const int tiles = divide_up(in.rows(), tile_rows);
  for (int tile = 0; tile < tiles; ++tile) {
    const Range rows = even_part(in.rows(), tiles, tile);
    Context context({rows.count}, memory, threads);
    network.forward(in.slice_rows(rows.first, rows.count), out.slice_rows(rows.first, rows.count),
                    context);
  }
}

}  // namespace

Layer::Shaped Layer::shape_rows(std::span<const float> in, std::span<float> out) const {
  const int inputs = root_ ? root_->in_width : in_width();
  if (inputs == 0) fail("this network takes any width, so predict needs a Tensor or a matrix.");
  const int outputs = root_ ? root_->out_width : out_width(inputs);
  const size_t rows = in.size() / inputs;
  if (in.size() % inputs != 0 || out.size() != rows * outputs || rows > INT32_MAX) {
    fail("predict is given %lu inputs and room for %lu outputs, but each row has %d and %d.",
         static_cast<unsigned long>(in.size()), static_cast<unsigned long>(out.size()), inputs,
         outputs);
  }
  return {{in.data(), static_cast<int>(rows), inputs},
          {out.data(), static_cast<int>(rows), outputs}};
}

void Layer::predict(std::span<const float> in, std::span<float> out, int threads) const {
  prepare();
  const Root* plan = root_.get();
  if (plan && plan->in_width > 0 && in.size() == static_cast<size_t>(plan->in_width) &&
      out.size() == static_cast<size_t>(plan->out_width)) {
    return with_temporary(plan->one_row_floats, [&](std::span<float> memory) {
      Context context({}, memory, threads);
      forward({in.data(), 1, plan->in_width}, {out.data(), 1, plan->out_width}, context);
    });
  }
  const Shaped shaped = shape_rows(in, out);
  predict(shaped.in, shaped.out, threads);
}

void Layer::predict(const ConstMatrix& in, const Matrix& out, int threads) const {
  prepare();
  check_in_width(in.cols());
  if (out.rows() != in.rows() || out.cols() != out_width(in.cols())) {
    fail("predict gives %d x %d outputs, but has room for %d x %d.", in.rows(),
         out_width(in.cols()), out.rows(), out.cols());
  }
  if (in.rows() == 0) return;
  const size_t narrow = narrow_weight_count();
  const bool frugal = narrow > kLargeNarrowWeights;
  const size_t weights = parameters().size() + narrow;
  const bool heavy = weights > kCachedParameters;
  const int tile_rows = frugal ? divide_up(in.rows(), divide_up(in.rows(), 72))
                               : std::min(in.rows(), MOONLET_PORTABLE ? 1
                                                     : heavy          ? 288
                                                                      : 96);
  const size_t floats = workspace_floats({tile_rows}, in.cols());

  // Threads take runs of tiles where there are enough, and otherwise share each layer.
  if (weights * (in.rows() + 8) < kThreadedMultiplyAdds) threads = 1;
  threads = resolve_threads(threads);
  const int fewest_rows = heavy ? tile_rows : 24;
  const int runs = threads > 1 && !frugal && in.rows() / fewest_rows >= threads
                       ? threads * std::clamp(in.rows() / (4 * tile_rows * threads), 1, 16)
                       : 1;
  parallel_for(runs, threads, [&](int run) {
    const Range rows = even_part(in.rows(), runs, run);
    with_temporary(floats, [&](std::span<float> memory) {
      predict_in_tiles(*this, in.slice_rows(rows.first, rows.count),
                       out.slice_rows(rows.first, rows.count), memory, tile_rows,
                       runs == 1 ? threads : 1);
    });
  });
}

void Layer::predict(std::span<const float> in, std::span<float> out, Workspace& workspace) const {
  prepare();
  const Shaped shaped = shape_rows(in, out);
  predict_in_tiles(*this, shaped.in, shaped.out, workspace.memory_.span(),
                   std::max(1, workspace.rows_), 1);
}

Tensor Layer::predict(const Tensor& in) const {
  check_in_width(in.cols());
  Tensor out(in.rows(), out_width(in.cols()));
  predict(in.view(), out.view());
  if (const ActivationLayer* last = last_activation()) out.activation_ = last->type();
  return out;
}

float Layer::accuracy(const BatchSource& data) const {
  if (!data.has_labels() || data.rows() == 0) {
    fail("accuracy needs at least one row, with class labels.");
  }
  return score_rows(*this, data, nullptr, 0, nullptr).accuracy;
}

Workspace::Workspace(const Layer& network, int rows)
    : memory_(floats_needed(network, rows)), rows_(rows) {}

size_t Workspace::floats_needed(const Layer& network, int rows) {
  network.prepare();
  return network.workspace_floats({std::max(1, rows)}, network.in_width());
}

}  // namespace moonlet
