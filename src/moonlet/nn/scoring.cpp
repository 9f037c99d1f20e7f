#include "moonlet/nn/scoring.hpp"

#include <algorithm>

#include "moonlet/base/error.hpp"
#include "moonlet/kernels/parallel.hpp"
#include "moonlet/nn/sparse_input.hpp"
#include "moonlet/nn/temporary.hpp"

namespace moonlet {
namespace {

constexpr int kTileRows = MOONLET_PORTABLE ? 1 : 96;
constexpr int kTilesAtOnce = MOONLET_PORTABLE ? 1 : 64;

/// A single output means class 1 where it is above `boundary`.
int count_right(const ConstMatrix& outputs, const Targets& targets, float boundary) {
  int right = 0;
  for (int r = 0; r < outputs.rows(); ++r) {
    const float* row = outputs.row(r);
    const auto chosen =
        outputs.cols() == 1 ? row[0] > boundary : std::max_element(row, row + outputs.cols()) - row;
    right += chosen == targets.label(r);
  }
  return right;
}

}  // namespace

Score score_rows(const Layer& network, const BatchSource& data, const Layer* skipped, int threads,
                 const RowLoss* loss) {
  network.prepare();
  network.check_in_width(data.features());
#if !MOONLET_PORTABLE
  if (data.is_sparse()) check_takes_sparse(network);
#endif
  const int outputs = network.out_width(data.features());
  if (data.has_labels() && data.outputs() > std::max(2, outputs)) {
    fail("the data has %d classes, but the network has %d outputs.", data.outputs(), outputs);
  }
  const float boundary = !skipped && network.gives_probabilities() ? 0.5f : 0.0f;
  const size_t floats = network.workspace_floats({kTileRows, false, skipped}, data.features()) +
                        Context::scratch_floats(kTileRows, outputs);
  if (network.parameters().size() * data.rows() < 4'000'000) threads = 1;

  Total total = 0;
  size_t right = 0;
  uint32_t picks[kTileRows * kTilesAtOnce];
  for (size_t first = 0; first < data.rows(); first += std::size(picks)) {
    const auto count = static_cast<int>(std::min(std::size(picks), data.rows() - first));
    const Batch batch = data.batch(first, count, nullptr, picks);
    const int tiles = divide_up(count, kTileRows);
    float losses[kTilesAtOnce] = {};
    int rights[kTilesAtOnce] = {};
    parallel_for(tiles, threads, [&](int tile) {
      const Range rows = even_part(count, tiles, tile);
      const Batch part = batch.slice(rows.first, rows.count);
      with_temporary(floats, [&](std::span<float> memory) {
        Context context({rows.count, false, skipped}, memory, tiles == 1 ? threads : 1);
#if !MOONLET_PORTABLE
        const SparseMatrix sparse = part.sparse_rows();
        context.set_sparse_input(&sparse);
#endif
        const Matrix out = context.scratch(rows.count, outputs);
        network.forward(part.inputs, out, context);
        if (loss) losses[tile] = loss->evaluate(out, part.targets, 0, {});
        if (data.has_labels()) rights[tile] = count_right(out, part.targets, boundary);
      });
    });
    for (int tile = 0; tile < tiles; ++tile) {
      total += losses[tile];
      right += rights[tile];
    }
  }
  const auto rows = static_cast<Total>(data.rows());
  Score score = {static_cast<float>(total / rows) / data.mean_weight()};
  if (data.has_labels()) score.accuracy = static_cast<float>(static_cast<Total>(right) / rows);
  return score;
}

}  // namespace moonlet
