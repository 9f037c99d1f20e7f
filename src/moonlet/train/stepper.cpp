#include "moonlet/train/stepper.hpp"

#include <algorithm>
#include <cmath>

#include "moonlet/base/error.hpp"
#include "moonlet/kernels/arithmetic.hpp"
#include "moonlet/kernels/parallel.hpp"
#include "moonlet/nn/sequential.hpp"

namespace moonlet {
namespace {

using kernels::Sink;

constexpr int kMostShards = MOONLET_PORTABLE ? 1 : 64;
constexpr int kShardRows = 128;
constexpr int kFewestShardRows = 8;
constexpr int kMostTileRows = 256;
constexpr size_t kFewestSharedMultiplyAdds = 1'500'000;
constexpr size_t kMostTinyParameters = 2048;
constexpr size_t kMostShardedFloats = 4'000'000;
constexpr size_t kRun = MOONLET_PORTABLE ? 1 << 20 : 1024;

/// Whether storing a gradient for each shard moves less data between cores than sharing each
/// layer's activations would.
int count_shards(const Layer& network, int rows) {
  if (MOONLET_PORTABLE || !network.splits_rows()) return 1;
  const size_t parameters = network.arena_floats();
  size_t activations = 0;
  network.for_each_parameter([&](const Parameter& p) {
    if (p.rows() > 1) activations += p.rows() + p.cols();
  });
  if (parameters * rows < kFewestSharedMultiplyAdds) return 1;
  int shards = 1;
  for (int more = 2; more <= kMostShards; more *= 2) {
    const size_t shard_rows = rows / more;
    if (more > 2 && shard_rows < kShardRows) break;
    if (parameters > activations * shard_rows || parameters * more > kMostShardedFloats) break;
    shards = more;
  }
  return shards;
}

bool all_follow_plain_rule(const Layer& network) {
  bool plain = true;
  network.for_each_parameter(
      [&](const Parameter& p) { plain &= p.trainable() && p.decays && p.rate_scale == 1; });
  return plain;
}

bool all_fused(const Layer& network) {
  bool fused = true;
  network.for_each_parameter([&](const Parameter& p) { fused &= p.role() == Parameter::FUSED; });
  return fused;
}

}  // namespace

struct Stepper::Work {
  const Batch& batch;
  float scale;
  Random random;
  int threads_inside_layers;
#if MOONLET_PORTABLE
  static constexpr int first_row = 0;
#else
  int first_row = 0;
#endif
};

Stepper::Layout Stepper::lay_out(const Setup& setup) {
  const Objective& goal = setup.objective;
  const Layer& network = *goal.network;
  network.prepare();
  Layout layout;
  layout.pick_floats = setup.most_rows;
#if MOONLET_PORTABLE
  const Sequential* chain = goal.network->as_sequential();
  if (chain && setup.most_rows == 1 && !setup.stores_gradient) {
    if (const size_t kept = chain->row_floats(goal.skipped); kept > 0) {
      layout.tile_rows = 0;
      layout.worker_floats = kept + goal.outputs;
      return layout;
    }
  }
#endif
  layout.shards = goal.sparse ? 1 : count_shards(network, setup.most_rows);
  layout.tile_rows = divide_up(setup.most_rows, layout.shards);
  if (layout.shards > 1) layout.tile_rows = std::min(layout.tile_rows, kMostTileRows);
  layout.workers = std::min(setup.threads, layout.shards);
  layout.parameters = network.arena_floats();
  // A host always has room for the gradient, since pages that are never touched cost nothing.
  if (!MOONLET_PORTABLE || setup.stores_gradient || !all_fused(network)) {
    layout.gradient_floats = round_up(layout.parameters, 2 * kAlignedFloats);
  }
  const int rows = layout.tile_rows;
  layout.worker_floats = network.workspace_floats({rows, true, goal.skipped}, goal.features) +
                         2 * Context::scratch_floats(rows, goal.outputs) +
                         Context::scratch_floats(rows, goal.unread_width());
  return layout;
}

size_t Stepper::floats_needed(const Setup& setup) { return lay_out(setup).total(); }

void Stepper::use_memory(std::span<float> memory) {
  memory_ = Buffer(memory);
  lent_ = true;
}

void Stepper::prepare(const Setup& setup) {
  objective_ = setup.objective;
  layout_ = lay_out(setup);
  if (lent_ && memory_.size() < layout_.total()) layout_.workers = 1;
  if (memory_.size() < layout_.total()) {
    if (lent_) {
      fail(
          "training needs %lu floats of workspace, but was lent %lu. Lend more, or shrink the "
          "batch.",
          static_cast<unsigned long>(layout_.total()), static_cast<unsigned long>(memory_.size()));
    }
    memory_ = Buffer();
    memory_ = Buffer(layout_.total());
  }
  if (by_row()) return;
  arena_ = objective_.network->parameters().data();
  all_fused_ = true;
  expected_uses_ = 0;
  objective_.network->for_each_parameter([&](const Parameter& parameter) {
    if (parameter.role() == Parameter::FUSED) {
      expected_uses_ += Context::use_mark(parameter);
    } else {
      all_fused_ = false;
    }
  });
}

uint32_t* Stepper::picks() const {
  return reinterpret_cast<uint32_t*>(memory_.data() + layout_.total() - layout_.pick_floats);
}

float Stepper::run_tile(const Work& work, Range rows, int worker, GradientRoute& route) {
  Layer& network = *objective_.network;
  const Batch tile = work.batch.slice(rows.first, rows.count);
  float* workspaces = memory_.data() + layout_.shards * layout_.gradient_floats;
  Context context({rows.count, true, objective_.skipped},
                  {workspaces + worker * layout_.worker_floats, layout_.worker_floats},
                  work.threads_inside_layers);
  context.set_random(work.random, work.first_row + rows.first);
#if !MOONLET_PORTABLE
  const SparseMatrix sparse = tile.sparse_rows();
  context.set_sparse_input(&sparse);
#endif
  const Matrix unread = context.scratch(rows.count, objective_.unread_width());
  const Matrix out = context.scratch(rows.count, objective_.outputs);
  const Matrix grad_out = context.scratch(rows.count, objective_.outputs);
  {
    const Context::Scope scope(context);
    network.forward(tile.inputs, out, context);
  }
  const float loss = objective_.loss->evaluate(out, tile.targets, work.scale, grad_out);
  if (!std::isfinite(loss)) return loss;  // The weights stay as they were.

  if (route.fused_mode != Sink::ADD && context.uses() != expected_uses_) {
    if (!route.gradients) {
      if (late_gradient_.size() < layout_.parameters) late_gradient_ = Buffer(layout_.parameters);
      route.gradients = late_gradient_.data();
    }
    std::fill_n(route.gradients, layout_.parameters, 0.0f);
    route.fused_mode = Sink::ADD;
  } else if (route.fused_mode != Sink::ADD && !all_fused_) {
    network.for_each_parameter([&](const Parameter& p) {
      if (p.role() != Parameter::FUSED) {
        std::fill_n(route.gradients + (p.data() - arena_), p.size(), 0.0f);
      }
    });
  }
  route.arena_floats = layout_.parameters;
  context.begin_backward(&route, unread.data());
  network.backward(tile.inputs, out, grad_out, unread, context);
  return loss;
}

int Stepper::shards_for(int rows) const {
  return std::clamp(rows / kFewestShardRows, 1, layout_.shards);
}

float Stepper::run_shards(const Work& work, int threads) {
  const int shards = shards_for(work.batch.rows());
  struct alignas(kAlignedFloats * sizeof(float)) {
    float value;
  } losses[kMostShards];
  losses[0].value = 0;  // At -Os, GCC cannot see that there is always a shard.
  parallel_for(shards, std::min(threads, layout_.workers), [&](int shard, int worker) {
    const Range rows = even_part(work.batch.rows(), shards, shard);
    const int tiles = divide_up(rows.count, layout_.tile_rows);
    GradientRoute route = {{arena_}, gradient_of(shard), Sink::STORE};
    float loss = 0;
    for (int tile = 0; tile < tiles; ++tile, route.fused_mode = Sink::ADD) {
      const Range part = even_part(rows.count, tiles, tile);
      loss += run_tile(work, {rows.first + part.first, part.count}, worker, route);
    }
    losses[shard].value = loss;
  });
  float total = 0;
  for (int shard = 0; shard < shards; ++shard) total += losses[shard].value;
  return total;
}

/// Calls `visit(parameter, first, count)` on short runs that cover part of the arena.
template <class Visit>
void Stepper::for_each_run(size_t start, size_t stop, int threads, const Visit& visit) const {
  const size_t share = round_up(divide_up<size_t>(stop - start, threads), kAlignedFloats);
  parallel_for(threads, threads, [&](int task) {
    objective_.network->for_each_parameter([&](const Parameter& parameter) {
      const size_t offset = parameter.data() - arena_;
      const size_t end = std::min({offset + parameter.size(), start + (task + 1) * share, stop});
      for (size_t first = std::max(offset, start + task * share); first < end; first += kRun) {
        visit(parameter, first, static_cast<int>(std::min(kRun, end - first)));
      }
    });
  });
}

/// Adds up the shards' gradients, and updates the weights by `rule` or, without one, stores the
/// sum.
void Stepper::finish_gradients(int shards, const kernels::UpdateRule* rule, const ArenaState& state,
                               int threads, bool skip_fused) {
  for_each_run(
      0, layout_.parameters, threads, [&](const Parameter& parameter, size_t first, int count) {
        if (skip_fused && parameter.role() == Parameter::FUSED) return;
        float* stored = gradient_of(0) + first;
        if (!parameter.trainable()) {
          if (!rule) std::fill_n(stored, count, 0.0f);
          return;
        }
        alignas(64) float sum[MOONLET_PORTABLE ? 1 : kRun];
        float* total = rule && shards > 1 ? sum : stored;
        if (shards > 1) {
          kernels::sum_columns({stored, shards, count, layout_.gradient_floats}, total);
        }
        if (rule) {
          kernels::update(rule_for(parameter, *rule), state + first, count, {total, 1, count});
        }
      });
}

float Stepper::update(const Batch& batch, float scale, Random random, StepThreads threads,
                      const kernels::UpdateRule& rule, const ArenaState& state) {
  const Work work = {batch, scale, random, threads.inside_layers};
  if (layout_.shards > 1) {
    const float loss = run_shards(work, threads.across_shards);
    if (std::isfinite(loss)) {
      finish_gradients(shards_for(batch.rows()), &rule, state, threads.most());
    }
    return loss;
  }
  GradientRoute route = {state, layout_.gradient_floats > 0 ? gradient_of(0) : nullptr,
                         Sink::UPDATE, &rule};
  // A tiny network spends less on one update of its whole arena than on one for each tensor.
  const bool as_one = !MOONLET_PORTABLE && layout_.parameters <= kMostTinyParameters &&
                      all_follow_plain_rule(*objective_.network);
  if (as_one) route.fused_mode = Sink::STORE;
  const float loss = run_tile(work, {0, batch.rows()}, 0, route);
  if (as_one && std::isfinite(loss)) {
    kernels::update(rule, state + 0, layout_.parameters,
                    {route.gradients, 1, static_cast<int>(layout_.parameters)});
    return loss;
  }
  const bool fused = route.fused_mode == Sink::UPDATE;
  if (!(fused && all_fused_) && std::isfinite(loss)) finish_gradients(1, &rule, state, 1, fused);
  return loss;
}

float Stepper::gradient(const Batch& batch, float scale, Random random, StepThreads threads,
                        [[maybe_unused]] int first_row) {
  Work work = {batch, scale, random, threads.inside_layers};
#if !MOONLET_PORTABLE
  work.first_row = first_row;
#endif
  const float loss = run_shards(work, threads.across_shards);
  finish_gradients(shards_for(batch.rows()), nullptr, {}, threads.across_shards);
  return loss;
}

void Stepper::apply_stored_gradient(std::span<const float> part, const kernels::UpdateRule& rule,
                                    const ArenaState& state, int threads) {
  const float* stored = gradient_of(0);
  const size_t start = part.data() - stored;
  for_each_run(start, start + part.size(), threads,
               [&](const Parameter& parameter, size_t first, int count) {
                 if (!parameter.trainable()) return;
                 kernels::update(rule_for(parameter, rule), state + first, count,
                                 {stored + first, 1, count});
               });
}

}  // namespace moonlet
