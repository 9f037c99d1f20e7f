#pragma once

#include <span>

#include "moonlet/base/buffer.hpp"
#include "moonlet/nn/batch_source.hpp"
#include "moonlet/nn/layer.hpp"
#include "moonlet/train/loss.hpp"

namespace moonlet {

/// A network and the loss on its outputs.
struct Objective {
  Layer* network = nullptr;
  const Loss* loss = nullptr;
  const Layer* skipped = nullptr;  ///< The last activation, if the loss contains it.
  int features = 0;
  int outputs = 0;
#if MOONLET_PORTABLE
  static constexpr bool sparse = false;
#else
  bool sparse = false;
#endif

  /// The width of the input's gradient, which nobody reads. Only a `Dense` takes sparse rows, and
  /// it leaves that gradient alone.
  int unread_width() const { return sparse ? 1 : features; }
};

/// Threads for one step: across the shards of its batch, or inside each layer's kernels.
struct StepThreads {
  int across_shards = 1;
  int inside_layers = 1;

  int most() const { return across_shards > inside_layers ? across_shards : inside_layers; }
};

/// Takes batches forward and backward, in a workspace that it sizes beforehand.
///
/// Where the weights are few beside a batch's activations, the batch is cut into shards that each
/// store a gradient. Otherwise it goes through whole, and dense layers update their own weights.
/// The shapes alone make that choice, so threads never change the sums.
class Stepper {
 public:
  struct Setup {
    Objective objective;
    int most_rows = 1;
    int threads = 1;
    bool stores_gradient = false;  ///< Needed for `gradient`.
  };

  static size_t floats_needed(const Setup& setup);
  void use_memory(std::span<float> memory);
  /// Allocates only if the workspace that it has is too small.
  void prepare(const Setup& setup);

  int shards() const { return layout_.shards; }
  /// Room for the row numbers of one batch.
  uint32_t* picks() const;

  /// Whether steps go through `Sequential::forward_row`, in `row_memory`, and not through `update`.
  bool by_row() const { return MOONLET_PORTABLE && layout_.tile_rows == 0; }
  float* row_memory() const { return memory_.data(); }
  /// The end of that memory: the outputs in row 0, and their gradient in row 1.
  Matrix row_outputs() const {
    return {row_memory() + layout_.worker_floats - 2 * objective_.outputs, 2, objective_.outputs};
  }

  // Both return the sum of the rows' losses, whose gradient they multiply by `scale`.
  float update(const Batch& batch, float scale, Random random, StepThreads threads,
               const kernels::UpdateRule& rule, const ArenaState& state);
  /// `first_row` is the position of these rows in a larger batch.
  float gradient(const Batch& batch, float scale, Random random, StepThreads threads,
                 int first_row = 0);

  /// What `gradient` found, laid out as the parameters are.
  std::span<float> stored_gradient() const { return {gradient_of(0), layout_.parameters}; }
  /// Updates the weights that belong to `part` of that.
  void apply_stored_gradient(std::span<const float> part, const kernels::UpdateRule& rule,
                             const ArenaState& state, int threads);

 private:
  struct Layout {
    int shards = 1;
    int tile_rows = 1;  ///< 0 for steps by row.
    int workers = 1;
    size_t parameters = 0;
    size_t gradient_floats = 0;  ///< For each shard.
    size_t worker_floats = 0;
    size_t pick_floats = 0;

    size_t total() const {
      return shards * gradient_floats + workers * worker_floats + pick_floats;
    }
  };
  struct Work;

  static Layout lay_out(const Setup& setup);
  float* gradient_of(int shard) const {
    if (layout_.gradient_floats == 0) return late_gradient_.data();
    return memory_.data() + shard * layout_.gradient_floats;
  }
  int shards_for(int rows) const;
  float run_tile(const Work& work, Range rows, int worker, GradientRoute& route);
  float run_shards(const Work& work, int threads);
  template <class Visit>
  void for_each_run(size_t start, size_t stop, int threads, const Visit& visit) const;
  void finish_gradients(int shards, const kernels::UpdateRule* rule, const ArenaState& state,
                        int threads, bool skip_fused = false);

  Objective objective_;
  Layout layout_;
  Buffer memory_;
  /// A device plans no room for a gradient, until a pass runs a `Dense` twice or not at all.
  Buffer late_gradient_;
  float* arena_ = nullptr;
  uint32_t expected_uses_ = 0;
  bool all_fused_ = true;
  bool lent_ = false;
};

}  // namespace moonlet
