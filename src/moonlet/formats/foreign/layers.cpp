#include "moonlet/formats/foreign/layers.hpp"

#include <deque>

#include "moonlet/base/error.hpp"

namespace moonlet::foreign {
namespace {

using Chain = std::vector<Block>;

constexpr int kDeepestBranch = 15;

/// Makes a dense, affine or norm step also apply `affine` to its outputs.
void follow_with(Step& step, const Step& affine) {
  const auto width = static_cast<std::size_t>(step.width);
  Numbers scale, shift;
  for (std::size_t j = 0; j < width; ++j) {
    scale.push_back(step.scale_at(j) * affine.scale_at(j));
    shift.push_back(step.shift_at(j) * affine.scale_at(j) + affine.shift_at(j));
  }
  for (std::size_t k = 0; k < step.weights.size(); ++k) {
    step.weights[k] = static_cast<float>(step.weights[k] * scale[k % width]);
  }
  if (step.op != Op::DENSE) step.scale = std::move(scale);
  if (!step.shift.empty() || !affine.shift.empty()) step.shift = std::move(shift);
}

void precede_with(Step& dense, const Step& affine) {
  const auto width = static_cast<std::size_t>(dense.width);
  Numbers bias(width);
  for (std::size_t j = 0; j < width; ++j) bias[j] = dense.shift_at(j);
  for (std::size_t k = 0; k < dense.weights.size(); ++k) {
    bias[k % width] += affine.shift_at(k / width) * dense.weights[k];
    dense.weights[k] = static_cast<float>(dense.weights[k] * affine.scale_at(k / width));
  }
  if (affine.shifts()) dense.shift = std::move(bias);
}

/// Whether the gather only reorders the values that it takes.
bool is_permutation(const Step& gather) {
  std::vector<int> sorted = gather.columns;
  std::ranges::sort(sorted);
  return gather.width == gather.number && std::ranges::adjacent_find(sorted) == sorted.end();
}

void reorder_inputs(Step& dense, const Step& gather) {
  std::vector<float> weights(dense.weights.size());
  for (std::size_t i = 0; i < gather.columns.size(); ++i) {
    std::copy_n(&dense.weights[i * dense.width], dense.width,
                &weights[static_cast<std::size_t>(gather.columns[i]) * dense.width]);
  }
  dense.weights = std::move(weights);
}

/// Turns the steps' graph into nested chains. Branches that share steps each get a copy.
class Nesting {
 public:
  Nesting(const Trace& trace, const Preprocessing& start) : trace_(trace), start_(start) {
    for (int i = 0; i < trace.size(); ++i) allowance_ += 4 * cost(trace[i]);
  }

  /// `from` dominates `to`, and -1 is the encoder's output.
  Chain chain(int from, int to, int depth) {
    std::vector<int> path;
    for (; to != from && !(from < 0 && start_.covers(to)); to = trace_[to].dominator) {
      path.push_back(to);
    }
    Chain blocks;
    // Where branches part among the encoder's steps, each has its own way from the encoder.
    const bool parts_at_columns = from < 0 && !path.empty() && merges(path.back());
    if (from < 0 && !parts_at_columns) {
      spend(trace_[to]);
      for (Step& step : start_.steps_to(to)) {
        append_folded(blocks, std::move(step), start_.encoder().width());
      }
    }
    for (auto at = path.rbegin(); at != path.rend(); ++at) {
      const Step& step = trace_[*at];
      spend(step);
      if (merges(*at)) {
        const bool starts_chain = parts_at_columns && at == path.rbegin();
        blocks.push_back(merge(step, starts_chain ? -1 : step.dominator, depth));
      } else {
        append_folded(blocks, checked(step), trace_.input_of(*at).width);
      }
    }
    return blocks;
  }

 private:
  static double cost(const Step& step) {
    return 100.0 + step.width + static_cast<double>(step.weights.size());
  }

  void spend(const Step& step) {
    allowance_ -= cost(step);
    if (allowance_ < 0) throw Error(step.origin + ": too many branches cross here for an MLP");
  }

  bool merges(int step) const { return trace_[step].inputs.size() > 1; }

  static const Step& checked(const Step& step) {
    if (step.op == Op::FILL_GAPS || step.op == Op::ONE_HOT) {
      throw Error(step.origin + ": this can be imported only on raw columns");
    }
    if (step.op == Op::FILL_TEXT) throw Error(step.origin + ": its text must be encoded next");
    if (step.op == Op::LOG_SOFTMAX) {
      throw Error(step.origin + ": this can be imported only as a classifier's last step");
    }
    if (step.op > Op::PRODUCT) {
      throw Error(step.origin + ": this can be imported only as part of an activation or a norm " +
                  "that moonlet has");
    }
    return step;
  }

  Block merge(const Step& step, int from, int depth) {
    if (depth >= kDeepestBranch) throw Error(step.origin + ": its branches nest too deeply");
    Block block{step};
    for (const int in : step.inputs) {
      Chain& branch = block.branches.emplace_back(chain(from, in, depth + 1));
      if (step.op == Op::CONCAT || trace_[in].width == step.width) continue;
      const std::vector<int> repeats(step.width);
      append_folded(branch, {.op = Op::GATHER, .width = step.width, .columns = repeats}, 1);
    }
    return block;
  }

  const Trace& trace_;
  const Preprocessing& start_;
  double allowance_ = 1e5;
};

/// Holds the tensors that its descriptions point to.
class Describer {
 public:
  Description describe(Chain chain) {
    Description sequence{"sequential"};
    for (Block& block : chain) sequence.children.push_back(describe(std::move(block)));
    if (chain.empty()) sequence.children.push_back(describe(Block{{Op::ACTIVATION}}));
    return sequence;
  }

 private:
  ConstMatrix keep(std::vector<float> values, int width) {
    const auto rows = static_cast<int>(values.size() / width);
    return {tensors_.emplace_back(std::move(values)).data(), rows, width};
  }

  ConstMatrix row(const Step& step, double (Step::*value)(std::size_t) const) {
    std::vector<float> values(step.width);
    for (std::size_t j = 0; j < values.size(); ++j) {
      values[j] = static_cast<float>((step.*value)(j));
    }
    return keep(std::move(values), step.width);
  }

  Description describe(Block block) {
    Step& step = block.step;
    if (!block.branches.empty()) return describe_merge(step.op, std::move(block.branches));
    if (step.op == Op::ACTIVATION) return {"activation", {{"function", name_of(step.function)}}};
    if (step.op == Op::GATHER) {
      return {"gather", {{"inputs", step.number}, {"columns", step.columns}}};
    }
    if (step.op == Op::DENSE) {
      Description dense{"dense", {}, {{"weight", keep(std::move(step.weights), step.width)}}};
      if (!step.shift.empty()) dense.tensors.push_back({"bias", row(step, &Step::shift_at)});
      return dense;
    }
    Description layer{"affine", {}, {{"scale", row(step, &Step::scale_at)}}};
    if (step.op == Op::NORM) {
      layer.kind = step.centers ? "layer_norm" : "rms_norm";
      layer.attributes["epsilon"] = step.number;
    }
    if (step.centers || step.shifts()) {
      layer.tensors.push_back({"shift", row(step, &Step::shift_at)});
    }
    return layer;
  }

  Description describe_merge(Op op, std::vector<Chain> branches) {
    const auto skip = std::ranges::find_if(branches, &Chain::empty);
    const char* merge = op == Op::SUM ? "sum" : op == Op::PRODUCT ? "product" : "concat";
    Description layer{"parallel", {{"merge", merge}}};
    if (op == Op::SUM && skip != branches.end()) {
      branches.erase(skip);
      layer = {"residual"};
    }
    for (Chain& branch : branches) layer.children.push_back(describe(std::move(branch)));
    return layer;
  }

  std::deque<std::vector<float>> tensors_;
};

}  // namespace

void append_folded(Chain& chain, Step step, int in_width) {
  const auto last_is = [&](Op op) { return !chain.empty() && chain.back().step.op == op; };
  if (step.op == Op::GATHER) {
    step.number = in_width;
    if (is_permutation(step) && std::ranges::is_sorted(step.columns)) return;
  }
  if (step.op == Op::AFFINE) {
    if (last_is(Op::AFFINE)) {
      follow_with(chain.back().step, step);
      step = std::move(chain.back().step);
      chain.pop_back();
    }
    if (last_is(Op::DENSE) ||
        (last_is(Op::NORM) && (chain.back().step.centers || !step.shifts()))) {
      return follow_with(chain.back().step, step);
    }
    if (!step.scales() && !step.shifts()) return;
  }
  if (step.op == Op::DENSE && last_is(Op::AFFINE)) {
    precede_with(step, chain.back().step);
    chain.pop_back();
  }
  if (step.op == Op::DENSE && last_is(Op::GATHER) && is_permutation(chain.back().step)) {
    reorder_inputs(step, chain.back().step);
    chain.pop_back();
  }
  chain.push_back({std::move(step)});
}

std::unique_ptr<Layer> layers_of(const Trace& trace, int output, const Preprocessing& start) {
  Describer describer;
  return build_layer(describer.describe(Nesting(trace, start).chain(-1, output, 0)));
}

}  // namespace moonlet::foreign
