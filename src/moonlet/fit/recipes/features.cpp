#include "moonlet/fit/recipes/features.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "moonlet/base/radix_sort.hpp"
#include "moonlet/fit/recipes/whitening.hpp"
#include "moonlet/kernels/norm.hpp"
#include "moonlet/nn/activation_layer.hpp"
#include "moonlet/nn/affine.hpp"
#include "moonlet/nn/embedding.hpp"
#include "moonlet/nn/gather.hpp"
#include "moonlet/nn/parallel.hpp"

namespace moonlet {
namespace {

using Rows = std::span<const std::uint32_t>;

enum Stream : std::uint32_t { kSampleStream, kStepStream, kCategoryStream };

/// So that a column that is nearly always the same does not shout when it differs.
constexpr float kSmallestVariance = 0.05f;
constexpr int kMostSteps = 320;
constexpr int kMostWhitened = 256;
constexpr float kCategorySpread = 0.1f;
/// How many of its neighbours' shares of the rows a step rises over.
constexpr double kStepSpan = 2;

int steps_per_number(const FeatureRules& rules, int numbers) {
  return std::min(rules.steps, kMostSteps / std::max(numbers, 1));
}

bool whitens(const FeatureRules& rules, int numbers) {
  return rules.whitened_scale > 0 && numbers > 1 && numbers <= kMostWhitened;
}

/// A column's distinct values, with a rank from 0 to 1 for each. A value that repeats counts by the
/// root of its rows, so that a column of mostly zeros does not spend every step on them.
class Ranks {
 public:
  Ranks(const ConstMatrix& sample, int column) {
    std::vector<float> sorted(sample.rows());
    for (int r = 0; r < sample.rows(); ++r) sorted[r] = sample.at(r, column);
    radix_sort(sorted);
    double total = 0;
    for (auto run = sorted.begin(); run != sorted.end();) {
      const auto end = std::find_if(run, sorted.end(), [&](float x) { return x != *run; });
      const double weight = std::sqrt(static_cast<double>(end - run));
      values_.push_back(*run);
      ranks_.push_back(total + weight / 2);
      total += weight;
      run = end;
    }
    for (double& rank : ranks_) rank /= total;
  }

  /// Steps and whitening add nothing to a column of two values.
  bool is_graded() const { return values_.size() > 2; }

  double value_at(double rank) const {
    const std::size_t above = std::ranges::lower_bound(ranks_, rank) - ranks_.begin();
    if (above == 0 || above == ranks_.size()) return above == 0 ? values_.front() : values_.back();
    const double share = (rank - ranks_[above - 1]) / (ranks_[above] - ranks_[above - 1]);
    return std::lerp(values_[above - 1], values_[above], share);
  }

 private:
  std::vector<double> values_;
  std::vector<double> ranks_;
};

class FeatureBuilder {
 public:
  FeatureBuilder(const Problem& problem, Rows rows, Random random)
      : problem_(problem), rows_(rows), random_(random) {}

  Features build(const FeatureRules& rules) {
    const FeatureLayout& layout = problem_.layout;
    if (layout.numbers > 0) add_numbers();
    if (layout.extras > 0) add_branch(run_of(layout.numbers, layout.extras), {});
    if (!layout.index_levels.empty()) add_categories();
    const int steps = steps_per_number(rules, layout.numbers);
    if (steps > 0 || whitens(rules, layout.numbers)) find_graded_numbers();
    if (steps > 0 && !graded_.empty()) add_steps(steps, rules.step_scale);
    if (whitens(rules, std::ssize(graded_))) add_whitened(rules.whitened_scale);
    return {std::move(branches_), std::move(scales_)};
  }

 private:
  static std::vector<int> run_of(int first, int count) {
    std::vector<int> columns(count);
    std::iota(columns.begin(), columns.end(), first);
    return columns;
  }

  std::vector<std::uint32_t> sample(std::size_t count) const {
    return sample_rows(rows_, count, random_.stream(kSampleStream));
  }

  void add_branch(std::vector<int> columns, std::initializer_list<Layer*> layers, float scale = 1) {
    auto branch = std::make_unique<Sequential>();
    branch->add(new Gather(problem_.inputs.cols(), std::move(columns)));
    for (Layer* layer : layers) branch->add(layer);
    scales_.insert(scales_.end(), branch->out_width(problem_.inputs.cols()), scale);
    branches_->add(std::move(branch));
  }

  /// Clipped softly, and then standardised, which outliers would have spoilt before the clip.
  void add_numbers() {
    const int numbers = problem_.layout.numbers;
    const std::vector<std::uint32_t> rows = sample(1024);
    Tensor clipped(std::ssize(rows), numbers);
    kernels::activate(ActType::SOFT_CLIP, problem_.inputs_of(rows).slice_cols(0, numbers),
                      clipped.view());
    auto standardizer = std::make_unique<Affine>(numbers);
    float* scales = standardizer->scale().data();
    float* shifts = standardizer->shift().data();
    kernels::column_moments(clipped.view(), shifts, scales);
    for (int i = 0; i < numbers; ++i) {
      scales[i] = 1 / std::sqrt(scales[i] + kSmallestVariance);
      shifts[i] *= -scales[i];
    }
    standardizer->freeze();
    add_branch(run_of(0, numbers),
               {new ActivationLayer(ActType::SOFT_CLIP), standardizer.release()});
  }

  void add_categories() {
    const FeatureLayout& layout = problem_.layout;
    auto embedding = std::make_unique<CategoryEmbedding>(layout.index_levels, kCategoryFeatures,
                                                         kCategorySpread);
    embedding->initialize(random_.stream(kCategoryStream).key());
    const std::vector<int> columns = run_of(layout.numbers + layout.extras, embedding->in_width());
    add_branch(columns, {embedding.release()});
  }

  void find_graded_numbers() {
    const int numbers = problem_.layout.numbers;
    const std::vector<std::uint32_t> rows =
        sample(std::clamp(20'000 / std::max(numbers, 1), 128, 1024));
    for (int column = 0; column < numbers; ++column) {
      Ranks ranks(problem_.inputs_of(rows), column);
      if (!ranks.is_graded()) continue;
      graded_.push_back(column);
      ranks_.push_back(std::move(ranks));
    }
  }

  void add_steps(int steps, float scale) {
    std::vector<int> columns;
    for (int step = 0; step < steps; ++step) {
      columns.insert(columns.end(), graded_.begin(), graded_.end());
    }
    auto places = std::make_unique<Affine>(std::ssize(columns));
    int output = 0;
    for (int step = 0; step < steps; ++step) {
      for (const Ranks& ranks : ranks_) {
        const double rank = (step + double{random_.stream(kStepStream).uniform(output)}) / steps;
        const double low = ranks.value_at(rank - kStepSpan / steps / 2);
        const double high = ranks.value_at(rank + kStepSpan / steps / 2);
        const double slope = 2 / std::max(high - low, 0.05 / steps);
        places->scale().at(0, output) = static_cast<float>(slope);
        places->shift().at(0, output++) = static_cast<float>(-slope * (low + high) / 2);
      }
    }
    add_branch(std::move(columns), {places.release(), new ActivationLayer(ActType::TANH)}, scale);
  }

  void add_whitened(float scale) {
    const std::vector<std::uint32_t> rows = sample(1024 + 4 * graded_.size());
    Tensor values(std::ssize(rows), std::ssize(graded_));
    Gather(problem_.inputs.cols(), graded_).predict(problem_.inputs_of(rows), values.view(), 1);
    add_branch(graded_,
               {make_whitening(values.view()).release(), new ActivationLayer(ActType::SOFT_CLIP)},
               scale);
  }

  const Problem& problem_;
  Rows rows_;
  Random random_;
  std::vector<int> graded_;
  std::vector<Ranks> ranks_;
  std::unique_ptr<Parallel> branches_ = std::make_unique<Parallel>();
  std::vector<float> scales_;
};

}  // namespace

Features make_features(const FeatureRules& rules, const Problem& problem, Rows rows,
                       Random random) {
  return FeatureBuilder(problem, rows, random).build(rules);
}

int count_features(const FeatureRules& rules, const FeatureLayout& layout) {
  const int copies = 1 + steps_per_number(rules, layout.numbers) + whitens(rules, layout.numbers);
  return layout.numbers * copies + layout.extras +
         static_cast<int>(layout.index_levels.size()) * kCategoryFeatures;
}

std::vector<std::uint32_t> sample_rows(Rows rows, std::size_t count, Random random) {
  if (rows.size() <= count) return {rows.begin(), rows.end()};
  std::vector<std::uint32_t> sample(count);
  Shuffle(rows.size(), random).fill(0, static_cast<int>(count), sample.data());
  for (std::uint32_t& row : sample) row = rows[row];
  return sample;
}

}  // namespace moonlet
