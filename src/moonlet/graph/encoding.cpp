#include "moonlet/graph/encoding.hpp"

#include <array>
#include <utility>

namespace moonlet {
namespace {

/// For fewer values, calling the vector kernel costs more than it saves.
constexpr int kShortestVectorRun = 4;

}  // namespace

int EncodingGraph::Node::width() const {
  return std::visit([](const auto& kind) { return kind.width(); }, operation);
}

FeatureLayout::Block EncodingGraph::Node::block() const {
  return std::visit([](const auto& kind) { return kind.kBlock; }, operation);
}

EncodingGraph::EncodingGraph(std::vector<Node> nodes, int inputs)
    : nodes_(std::move(nodes)), inputs_(inputs) {
  for (const Node& node : nodes_) {
    if (node.block() == FeatureLayout::NUMBERS) layout_.numbers += node.width();
    if (node.block() == FeatureLayout::EXTRAS) layout_.extras += node.width();
  }
  std::array next{0, layout_.numbers, layout_.numbers + layout_.extras};
  for (Node& node : nodes_) {
    node.first = next[node.block()];
    next[node.block()] += node.width();
    const auto* number = node.as<op::Standardize>();
    if (number && number->is_time) layout_.times.push_back(node.first);
    if (const auto* index = node.as<op::Index>()) {
      layout_.index_levels.push_back(index->slots.count() + 1);
    }
    if (node.is_statistic()) layout_.statistics += node.width();
  }
  plan();
}

void EncodingGraph::plan() {
  centers_.resize(layout_.numbers);
  scales_.resize(layout_.numbers);
  limits_.resize(layout_.numbers);
  for (const Node& node : nodes_) {
    const int input = node.inputs.front();
    const auto* number = node.as<op::Standardize>();
    if (!number) continue;
    centers_[node.first] = number->center;
    scales_[node.first] = number->scale;
    limits_[node.first] = number->limit;
    Run* last = runs_.empty() ? nullptr : &runs_.back();
    if (last && last->input + last->count == input && last->first + last->count == node.first &&
        last->soft_clips == number->soft_clips) {
      ++last->count;
    } else {
      runs_.push_back({input, node.first, 1, number->soft_clips});
    }
  }

  std::vector<bool> is_in_long_run(inputs_);
  for (const Run& run : runs_) {
    if (run.count < kShortestVectorRun) continue;
    long_runs_.push_back(run);
    std::fill_n(is_in_long_run.begin() + run.input, run.count, true);
  }
  gap_marks_.resize(inputs_, -1);
  for (int n = 0; n < std::ssize(nodes_); ++n) {
    const Node& node = nodes_[n];
    const int input = node.inputs.front();
    if (is_in_long_run[input] && node.as<op::GapMark>()) {
      gap_marks_[input] = node.first;
    } else if (!is_in_long_run[input] || !node.as<op::Standardize>()) {
      steps_.push_back({n, input});
    }
  }
}

template <class Real>
std::optional<int> EncodingGraph::encode(const Real* raw, const Matrix& out) const {
  for (int row = 0; row < out.rows(); ++row, raw += inputs_) {
    float* features = out.row(row);
    std::fill_n(features + layout_.numbers, layout_.extras, 0.0f);
    for (const auto [input, first, count, soft_clips] : long_runs_) {
      const std::span x(raw + input, count);
      float* z = features + first;
      if (!kernels::standardize(x, {&centers_[first], &scales_[first], &limits_[first]}, z)) {
        for (int i = 0; i < count; ++i) {
          if (std::isfinite(x[i])) continue;
          if (std::isinf(x[i])) return input + i;
          z[i] = 0;
          if (const int mark = gap_marks_[input + i]; mark >= 0) features[mark] = 1;
        }
      }
      for (int i = 0; soft_clips && i < count; ++i) z[i] = op::Standardize::soft_clip(z[i]);
    }
    for (const Step step : steps_) {
      const Node& node = nodes_[step.node];
      const double x = raw[step.input];
      if (std::isinf(x)) return step.input;
      const auto in = [&](int k) -> double { return k == 0 ? x : raw[node.inputs[k]]; };
      // The usual two go without the indirect call that visiting may take.
      if (const auto* number = node.as<op::Standardize>()) {
        (*number)(in, features + node.first);
      } else if (const auto* one_hot = node.as<op::OneHot>()) {
        (*one_hot)(in, features + node.first);
      } else {
        std::visit([&](const auto& kind) { kind(in, features + node.first); }, node.operation);
      }
    }
  }
  return std::nullopt;
}
template std::optional<int> EncodingGraph::encode(const float*, const Matrix&) const;
template std::optional<int> EncodingGraph::encode(const double*, const Matrix&) const;

void EncodingGraph::pull_back(const double* raw, const float* features, const float* gradient,
                              std::span<double> by_raw) const {
  std::ranges::fill(by_raw, 0);
  for (const Node& node : nodes_) {
    const int input = node.inputs.front();
    const auto add = [&]<class Kind>(const Kind& kind) {
      if constexpr (requires { &Kind::pull_back; }) {
        by_raw[input] += kind.pull_back(raw[input], features + node.first, gradient + node.first);
      }
    };
    std::visit(add, node.operation);
  }
}

}  // namespace moonlet
