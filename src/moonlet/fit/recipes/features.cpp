#include "moonlet/fit/recipes/features.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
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

enum Stream : std::uint32_t { kSampleStream, kStepStream, kCosineStream, kCategoryStream };

/// So that a column that is nearly always the same does not shout when it differs.
constexpr float kSmallestVariance = 0.05f;
/// Of steps, and of cosines, for all numbers together.
constexpr int kMostExpansions = 256;
constexpr int kFewestDateSteps = 8;
constexpr double kNearlyTwice = 1.9;
/// They are many, so each starts quieter than a number.
constexpr float kExpansionScale = 0.6f;
/// A cosine's typical radians in a standard deviation of its number.
constexpr float kFrequency = 5;
constexpr int kMostWhitened = 256;
constexpr float kCategoryDeviation = 0.1f;
/// How many of its neighbours' shares of the rows a step rises over.
constexpr double kStepSpan = 2;

/// The features that may get steps: all numbers, and the cycles that have come round twice. Before
/// that, steps would take a trend for the season.
std::vector<int> stepped_features(const Encoder& encoder) {
  std::vector<int> features(encoder.layout().numbers);
  std::iota(features.begin(), features.end(), 0);
  for (const EncodingGraph::Node& node : encoder.graph().nodes()) {
    const auto* cycle = std::get_if<op::Cycle>(&node.operation);
    const ColumnEncoding& column = encoder.columns()[encoder.column_of(node.inputs.front())];
    if (!cycle || column.highest - column.lowest < kNearlyTwice * cycle->period) continue;
    features.insert(features.end(), {node.first, node.first + 1});
  }
  return features;
}

int per_number(int wanted, const FeatureLayout& layout) {
  return std::min(wanted, kMostExpansions / std::max(layout.numbers, 1));
}

bool whitens(const FeatureRules& rules, int numbers) {
  return rules.whitened_scale > 0 && numbers > 1 && numbers <= kMostWhitened;
}

/// A column's distinct values, with a rank from 0 to 1 for each. A value that repeats counts by the
/// root of its rows, so that a column of mostly zeros does not spend every step on them.
class Quantiles {
 public:
  Quantiles(const ConstMatrix& sample, int column) {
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

/// The features of the encoder that take more than two values, and so get steps and cosines.
class GradedFeatures {
 public:
  GradedFeatures(const Problem& problem, Rows rows) {
    for (const int column : stepped_features(*problem.encoder)) {
      Quantiles of_column(problem.inputs_of(rows), column);
      if (!of_column.is_graded()) continue;
      columns.push_back(column);
      quantiles.push_back(std::move(of_column));
    }
  }

  std::vector<int> columns;
  std::vector<Quantiles> quantiles;
};

class FeatureBuilder {
 public:
  FeatureBuilder(const FeatureRules& rules, const Problem& problem, Rows rows, Random random)
      : rules_(rules), problem_(problem), layout_(problem.layout), rows_(rows), random_(random) {}

  Features build() {
    const GradedFeatures graded(
        problem_, sample(std::clamp(20'000 / std::max(layout_.numbers, 1), 128, 1024)));
    // A date gets steps in place of its value, since they are level beyond the training rows.
    const auto without_dates = [&](std::vector<int> columns) {
      std::erase_if(columns, [&](int i) { return layout_.is_time(i); });
      return columns;
    };
    std::vector<int> numbers = without_dates(graded.columns);
    std::erase_if(numbers, [&](int i) { return i >= layout_.numbers; });

    add_numbers(without_dates(run_of(0, layout_.numbers)));
    add_branch(run_of(layout_.numbers, layout_.extras), {});
    add_categories();
    add_steps(graded);
    add_cosines(numbers);
    // The time between two dates is among what whitening finds.
    if (layout_.times.size() > 1)
      numbers.insert(numbers.end(), layout_.times.begin(), layout_.times.end());
    add_whitened(numbers);
    if (scales_.empty()) add_numbers({0});
    return {std::move(branches_), std::move(scales_)};
  }

 private:
  static std::vector<int> run_of(int first, int count) {
    std::vector<int> columns(count);
    std::iota(columns.begin(), columns.end(), first);
    return columns;
  }

  RowList sample(std::size_t count) const {
    return sample_rows(rows_, count, random_.stream(kSampleStream));
  }

  Tensor sample_of(const std::vector<int>& columns, std::size_t count) const {
    const RowList rows = sample(count);
    Tensor values(std::ssize(rows), std::ssize(columns));
    Gather(problem_.inputs.cols(), columns).predict(problem_.inputs_of(rows), values.view(), 1);
    return values;
  }

  void add_branch(std::vector<int> columns, std::initializer_list<Layer*> layers, float scale = 1) {
    if (columns.empty()) return;
    auto branch = std::make_unique<Sequential>();
    branch->add(new Gather(problem_.inputs.cols(), std::move(columns)));
    for (Layer* layer : layers) branch->add(layer);
    scales_.insert(scales_.end(), branch->out_width(problem_.inputs.cols()), scale);
    branches_->add(std::move(branch));
  }

  /// For numbers after their soft clip, since outliers would spoil the moments before it.
  std::unique_ptr<Affine> standardizer(const std::vector<int>& columns) const {
    Tensor clipped = sample_of(columns, 1024);
    kernels::activate(ActType::SOFT_CLIP, clipped.view(), clipped.view());
    auto layer = std::make_unique<Affine>(clipped.cols());
    float* scales = layer->scale().data();
    float* shifts = layer->shift().data();
    kernels::column_moments(clipped.view(), shifts, scales);
    for (int i = 0; i < clipped.cols(); ++i) {
      scales[i] = 1 / std::sqrt(scales[i] + kSmallestVariance);
      shifts[i] *= -scales[i];
    }
    layer->freeze();
    return layer;
  }

  void add_numbers(const std::vector<int>& columns) {
    if (columns.empty()) return;
    add_branch(columns, {new ActivationLayer(ActType::SOFT_CLIP), standardizer(columns).release()});
  }

  void add_categories() {
    if (!rules_.embeds || layout_.index_levels.empty()) return;
    auto embedding = std::make_unique<CategoryEmbedding>(layout_.index_levels, kCategoryFeatures,
                                                         kCategoryDeviation);
    embedding->initialize(random_.stream(kCategoryStream).key());
    const std::vector<int> columns =
        run_of(layout_.numbers + layout_.extras, embedding->in_width());
    add_branch(columns, {embedding.release()});
  }

  void add_steps(const GradedFeatures& graded) {
    const int steps = per_number(rules_.steps, layout_);
    std::vector<int> columns;
    std::vector<float> slopes;
    std::vector<float> shifts;
    for (int step = 0; step < std::max(steps, kFewestDateSteps); ++step) {
      for (std::size_t i = 0; i < graded.columns.size(); ++i) {
        const bool is_date = layout_.is_time(graded.columns[i]);
        const int count = is_date ? std::max(steps, kFewestDateSteps) : steps;
        if (step >= count) continue;
        const double rank =
            (step + double{random_.stream(kStepStream).uniform(columns.size())}) / count;
        const double low = graded.quantiles[i].value_at(rank - kStepSpan / count / 2);
        const double high = graded.quantiles[i].value_at(rank + kStepSpan / count / 2);
        const double slope = 2 / std::max(high - low, 0.05 / count);
        columns.push_back(graded.columns[i]);
        slopes.push_back(static_cast<float>(slope));
        shifts.push_back(static_cast<float>(-slope * (low + high) / 2));
      }
    }
    if (columns.empty()) return;
    auto places = std::make_unique<Affine>(std::ssize(columns));
    std::ranges::copy(slopes, places->scale().data());
    std::ranges::copy(shifts, places->shift().data());
    add_branch(columns, {places.release(), new ActivationLayer(ActType::TANH)}, kExpansionScale);
  }

  void add_cosines(const std::vector<int>& columns) {
    const int cosines = per_number(rules_.cosines, layout_);
    const auto count = static_cast<int>(columns.size());
    if (cosines * count == 0) return;
    const std::unique_ptr<Affine> standard = standardizer(columns);
    const Random random = random_.stream(kCosineStream);
    auto waves = std::make_unique<Affine>(cosines * count);
    for (int i = 0; i < cosines * count; ++i) {
      waves->scale().at(0, i) = kFrequency * random.normal(i) * standard->scale().at(0, i % count);
      waves->shift().at(0, i) = 2 * std::numbers::pi_v<float> * random.stream(0).uniform(i);
    }
    add_branch(columns,
               {new ActivationLayer(ActType::SOFT_CLIP), new Gather(count, {0, count}, cosines),
                waves.release(), new ActivationLayer(ActType::COS)},
               kExpansionScale);
  }

  void add_whitened(const std::vector<int>& columns) {
    if (!whitens(rules_, std::ssize(columns))) return;
    const Tensor values = sample_of(columns, 1024 + 4 * columns.size());
    add_branch(columns,
               {make_whitening(values.view()).release(), new ActivationLayer(ActType::SOFT_CLIP)},
               rules_.whitened_scale);
  }

  const FeatureRules& rules_;
  const Problem& problem_;
  const FeatureLayout& layout_;
  Rows rows_;
  Random random_;
  std::unique_ptr<Parallel> branches_ = std::make_unique<Parallel>();
  std::vector<float> scales_;
};

}  // namespace

Features make_features(const FeatureRules& rules, const Problem& problem, Rows rows,
                       Random random) {
  return FeatureBuilder(rules, problem, rows, random).build();
}

int count_features(const FeatureRules& rules, const Encoder& encoder) {
  const FeatureLayout& layout = encoder.layout();
  const int copies = 1 + per_number(rules.cosines, layout) + whitens(rules, layout.numbers);
  const int steps =
      per_number(rules.steps, layout) * static_cast<int>(stepped_features(encoder).size());
  const int embedded = rules.embeds ? static_cast<int>(layout.index_levels.size()) : 0;
  return layout.numbers * copies + steps + layout.extras + embedded * kCategoryFeatures;
}

std::vector<std::uint32_t> sample_rows(Rows rows, std::size_t count, Random random) {
  if (rows.size() <= count) return {rows.begin(), rows.end()};
  std::vector<std::uint32_t> sample(count);
  Shuffle(rows.size(), random).fill(0, static_cast<int>(count), sample.data());
  for (std::uint32_t& row : sample) row = rows[row];
  return sample;
}

}  // namespace moonlet
