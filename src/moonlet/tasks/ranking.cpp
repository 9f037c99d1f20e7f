#include "moonlet/tasks/ranking.hpp"

#include <algorithm>
#include <cmath>

#include "moonlet/base/radix_sort.hpp"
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

struct TrueRow {
  float probability, weight;
};

/// One class's steps. A guide, by a probability's leading bits, leaves only a few to search.
class Staircase {
 public:
  explicit Staircase(std::vector<TrueRow> rows) {
    radix_sort(rows, [](const TrueRow& row) { return -row.probability; });
    steps_.reserve(rows.size() + 1);
    for (const auto& [p, weight] : rows) {
      if (steps_.empty() || steps_.back().probability != p) steps_.push_back({p});
      steps_.back().true_at += weight;
    }
    if (!rows.empty()) {
      lowest_ = rows.back().probability;
      top_ = ordered_bits(rows.front().probability);
      while (stretch_of(lowest_) > 2 * steps_.size()) ++shift_;
      guide_.resize(stretch_of(lowest_) + 2);
      for (const Step& step : steps_) ++guide_[stretch_of(step.probability) + 1];
      std::partial_sum(guide_.begin(), guide_.end(), guide_.begin());
    }
    steps_.push_back({-1});
  }

  void add_false(float p, float weight) {
    Step* step = &steps_.back();
    if (p >= lowest_) {
      const std::uint32_t* range = &guide_[stretch_of(p)];
      step = std::ranges::lower_bound(&steps_[range[0]], &steps_[range[1]], p, std::greater(),
                                      &Step::probability);
    }
    (step->probability == p ? step->false_at : step->false_above) += weight;
  }

  /// They fall, and end in one below every probability.
  const std::vector<Step>& steps() const { return steps_; }

 private:
  std::size_t stretch_of(float p) const {
    return (top_ - std::min(top_, ordered_bits(p))) >> shift_;
  }

  std::vector<Step> steps_;
  std::vector<std::uint32_t> guide_;  ///< The first step of each stretch.
  float lowest_ = HUGE_VALF;
  std::uint32_t top_ = 0;
  int shift_ = 0;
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
  std::vector<std::vector<TrueRow>> trues(width_);
  for_each_cell(true, [&](int j, float p, float weight) { trues[j].push_back({p, weight}); });
  std::vector<Staircase> stairs;
  for (std::vector<TrueRow>& rows : trues) stairs.emplace_back(std::move(rows));
  for_each_cell(false, [&](int j, float p, float weight) { stairs[j].add_false(p, weight); });
  std::vector<Areas> result;
  for (const Staircase& of_class : stairs) result.push_back(areas_of(of_class.steps()));
  return result;
}

}  // namespace moonlet
