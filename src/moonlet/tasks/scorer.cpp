#include "moonlet/tasks/scorer.hpp"

#include <algorithm>
#include <cmath>

namespace moonlet {

double mean_over(const std::vector<PartScores>& parts, std::string_view name) {
  double sum = 0;
  int count = 0;
  for (const PartScores& part : parts) {
    const double value = find_metric(part.metrics, name);
    if (std::isnan(value)) continue;
    sum += value;
    ++count;
  }
  return count > 0 ? sum / count : kUnknown;
}

void lead_with(std::string_view name, std::vector<Metric>& metrics) {
  std::stable_partition(metrics.begin(), metrics.end(),
                        [&](const Metric& m) { return m.name == name; });
}

double log_loss(double probability) { return -std::log(std::max(probability, 1e-15)); }

double find_metric(const std::vector<Metric>& metrics, std::string_view name) {
  const auto found = std::ranges::find(metrics, name, &Metric::name);
  return found == metrics.end() ? kUnknown : found->value;
}

}  // namespace moonlet
