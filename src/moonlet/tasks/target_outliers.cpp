#include "moonlet/tasks/target_outliers.hpp"

#include <algorithm>
#include <functional>

#include "moonlet/io/number_text.hpp"
#include "moonlet/io/text.hpp"

namespace moonlet {
namespace {

/// The distances that show how heavy the tail is, below a gap.
constexpr std::size_t kTailRows = 10;
constexpr double kWideGap = 8;
/// More rows than this could be a rare kind that the inputs predict, unless their gap is so wide
/// that no network could learn both kinds.
constexpr std::size_t kFewRows = 5;
constexpr double kHopelessGap = 1e4;

/// The largest distance from the median that is not wild. A gap must be wide beside the steps below
/// it, which are themselves wide in an honest heavy tail.
double sane_distance(std::vector<double> distances) {
  std::erase(distances, 0.0);
  if (distances.size() <= 2 * kTailRows) return HUGE_VAL;
  const std::size_t most = std::max(kFewRows, distances.size() / 100);
  const auto end = distances.begin() + static_cast<std::ptrdiff_t>(most + kTailRows + 1);
  std::partial_sort(distances.begin(), end, distances.end(), std::greater());
  for (std::size_t wild = most; wild > 0; --wild) {
    const double edge = distances[wild];
    const double tail = edge / distances[wild + kTailRows];
    const bool is_few = wild <= std::min(kFewRows, 1 + distances.size() / 100);
    if (distances[wild - 1] / edge > (is_few ? kWideGap : kHopelessGap) * tail) return edge;
  }
  return HUGE_VAL;
}

TargetBounds bounds_of(const Decoder& decoder, std::vector<double> values) {
  if (values.empty()) return {};
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  const double median = decoder.learnt(*middle);
  std::vector<double> distances;
  distances.reserve(values.size());
  for (const double value : values) distances.push_back(std::abs(decoder.learnt(value) - median));
  const double sane = sane_distance(distances);
  if (std::isinf(sane)) return {};
  TargetBounds bounds{*middle, *middle};
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (distances[i] > sane) continue;
    bounds = {std::min(bounds.low, values[i]), std::max(bounds.high, values[i])};
  }
  return bounds;
}

}  // namespace

std::vector<TargetBounds> find_target_bounds(const Decoder& decoder, const TargetValues& truth,
                                             const TaskOptions& options) {
  std::vector<TargetBounds> bounds;
  const bool insists = options.loss && options.loss->type == LossType::MSE;
  for (int j = 0; j < truth.width && !decoder.gives_probabilities() && !insists; ++j) {
    std::vector<double> values;
    for (std::size_t row = 0; row < truth.rows; ++row) {
      if (!std::isnan(truth.row(row)[j])) values.push_back(truth.row(row)[j]);
    }
    bounds.push_back(bounds_of(decoder, std::move(values)));
  }
  return bounds;
}

void clip_target_outliers(std::span<const TargetBounds> bounds, const Decoder& decoder,
                          const Table& table, TargetValues& truth, UnusualRows::Count& found) {
  auto& [count, first] = found;
  for (std::size_t row = 0; row < truth.rows; ++row) {
    for (std::size_t j = 0; j < bounds.size(); ++j) {
      double& value = truth.values[row * bounds.size() + j];
      if (!(value < bounds[j].low || value > bounds[j].high)) continue;
      const double held = std::clamp(value, bounds[j].low, bounds[j].high);
      if (count++ == 0) {
        first = table.where(row) + ": the target " + in_quotes(decoder.targets[j].name) + " is " +
                number_text(value) + ", far beyond all others, so it counts as " +
                rounded_text(held) + " in training";
      }
      truth.clipped.emplace_back(row * bounds.size() + j, value);
      value = held;
    }
  }
}

Message target_outliers_note(const UnusualRows::Count& found) {
  return found.first +
         (found.rows > 1 ? " (and likewise " + count_of(found.rows - 1, "more value") + ")" : "") +
         ". Fix it, or pass " + option("missing") + " if it marks a gap, or " +
         option("loss", "mse") + " if it is true.";
}

}  // namespace moonlet
