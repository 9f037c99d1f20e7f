#include "moonlet/model/ranking.hpp"

#include <algorithm>
#include <cmath>

#include "moonlet/base/random.hpp"

namespace moonlet {
namespace {

/// The weights at one probability that a true row has.
struct Step {
  float probability;
  double true_at = 0;
  double false_at = 0;
  double false_above = 0;  ///< Between this step and the next higher one.
};

/// A point is left out if it is this near to the last one, which keeps a few hundred at most.
constexpr double kRocResolution = 0.005;

std::vector<RocPoint> roc_of(const std::vector<Step>& steps, double all_trues, double all_falses) {
  if (all_trues == 0 || all_falses == 0) return {};
  std::vector<RocPoint> points(1);
  const auto reach = [&](double falses, double trues) {
    const RocPoint point{static_cast<float>(falses / all_falses),
                         static_cast<float>(trues / all_trues)};
    const RocPoint last = points.back();
    if (point.false_share - last.false_share + point.true_share - last.true_share >=
        kRocResolution) {
      points.push_back(point);
    }
  };
  double trues = 0;
  double falses = 0;
  for (const Step& step : steps) {
    reach(falses += step.false_above, trues);
    reach(falses += step.false_at, trues += step.true_at);
  }
  points.back() = {1, 1};
  return points;
}

/// `steps` fall, and end in one below every probability.
Ranking::Areas areas_of(const std::vector<Step>& steps) {
  double trues = 0;
  double falses = 0;
  double misordered = 0;
  double precision_sum = 0;
  for (const Step& step : steps) {
    trues += step.true_at;
    falses += step.false_above + step.false_at;
    misordered += step.true_at * (falses - step.false_at / 2);
    if (step.true_at > 0) precision_sum += step.true_at * trues / (trues + falses);
  }
  return {1 - misordered / (trues * falses), precision_sum / trues, roc_of(steps, trues, falses)};
}

}  // namespace

std::uint32_t Ranking::next_key() { return scramble(++seen_); }

void Ranking::halve() {
  dropped_bits_ = dropped_bits_ * 2 + 1;
  std::size_t kept = 0;
  float* values = signed_probabilities_.data();
  for (std::size_t row = 0; row < rows_.size(); ++row) {
    if ((rows_[row].key & dropped_bits_) != 0) continue;
    if (kept != row) std::copy_n(values + row * width_, width_, values + kept * width_);
    rows_[kept++] = rows_[row];
  }
  rows_.resize(kept);
  signed_probabilities_.resize(kept * width_);
}

std::vector<Ranking::Areas> Ranking::areas() const {
  const auto for_each_cell = [&](bool belongs, const auto& visit) {
    const float* cell = signed_probabilities_.data();
    for (const Row& row : rows_) {
      for (int j = 0; j < width_; ++j, ++cell) {
        if (std::signbit(*cell) != belongs && !std::isnan(*cell)) {
          visit(j, std::abs(*cell), row.weight);
        }
      }
    }
  };
  // Only the true rows are sorted, which is what keeps a thousand classes quick.
  std::vector<std::vector<std::pair<float, float>>> trues(width_);
  for_each_cell(true, [&](int j, float p, float weight) { trues[j].emplace_back(p, weight); });
  std::vector<std::vector<Step>> steps(width_);
  for (int j = 0; j < width_; ++j) {
    std::ranges::sort(trues[j], std::greater());
    for (const auto& [p, weight] : trues[j]) {
      if (steps[j].empty() || steps[j].back().probability != p) steps[j].push_back({p});
      steps[j].back().true_at += weight;
    }
    steps[j].push_back({-1});
  }
  for_each_cell(false, [&](int j, float p, float weight) {
    Step& step = *std::ranges::lower_bound(steps[j], p, std::greater(), &Step::probability);
    (step.probability == p ? step.false_at : step.false_above) += weight;
  });
  std::vector<Areas> result;
  for (const auto& of_class : steps) result.push_back(areas_of(of_class));
  return result;
}

}  // namespace moonlet
