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
    if (node.as<op::KeyedLookup>()) layout_.statistics += node.width();
  }
  plan();
}

void EncodingGraph::plan() {
  centers_.resize(layout_.numbers);
  scales_.resize(layout_.numbers);
  limits_.resize(layout_.numbers);
  std::vector<bool> is_in_run(inputs_);
  for (int n = 0; n < std::ssize(nodes_); ++n) {
    const Node& node = nodes_[n];
    const int input = node.inputs.front();
    const auto* number = node.as<op::Standardize>();
    if (!number) {
      (node.as<op::GapMark>() && is_in_run[input] ? gap_marks_ : others_).push_back(n);
      continue;
    }
    is_in_run[input] = true;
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
}

template <class Real>
std::optional<int> EncodingGraph::encode(const Real* raw, const Matrix& out) const {
  for (int row = 0; row < out.rows(); ++row, raw += inputs_) {
    float* features = out.row(row);
    std::fill_n(features + layout_.numbers, layout_.extras, 0.0f);
    bool has_gaps = false;
    for (const auto [input, first, count, soft_clips] : runs_) {
      const std::span x(raw + input, count);
      float* z = features + first;
      const kernels::RowScaling by{&centers_[first], &scales_[first], &limits_[first]};
      const bool is_short = count < kShortestVectorRun;
      if (is_short || !kernels::standardize(x, by, z)) {
        for (int i = 0; i < count; ++i) {
          if (!std::isfinite(x[i])) {
            if (std::isinf(x[i])) return input + i;
            z[i] = 0;
            has_gaps = true;
          } else if (is_short) {
            z[i] = kernels::standardized(x[i], by.centers[i], by.scales[i], by.limits[i]);
          }
        }
      }
      for (int i = 0; soft_clips && i < count; ++i) z[i] = op::Standardize::soft_clip(z[i]);
    }
    for (const int n : others_) {
      const Node& node = nodes_[n];
      const auto in = [&](int k) -> double { return raw[node.inputs[k]]; };
      if (std::isinf(in(0))) return node.inputs[0];
      std::visit([&](const auto& kind) { kind(in, features + node.first); }, node.operation);
    }
    if (!has_gaps) continue;
    for (const int n : gap_marks_) {
      op::GapMark{}([&](int k) { return raw[nodes_[n].inputs[k]]; }, features + nodes_[n].first);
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
