#include "moonlet/tasks/calibration.hpp"

#include <algorithm>
#include <cmath>

#include "moonlet/base/random.hpp"
#include "moonlet/kernels/activation.hpp"

namespace moonlet {
namespace {

constexpr std::size_t kMostLogits = 1 << 20;
constexpr int kMostRounds = 20;
/// Draws the scale towards 1, so that a few rows that are all right cannot make it huge.
constexpr double kPriorStrength = 1;

/// Rows of logits with their labels. A multilabel row becomes one row (0, z) for each label.
struct Sample {
  int width = 0;
  std::vector<float> logits = {};
  std::vector<int> labels = {};
  std::vector<double> weights = {};
};

Sample draw_sample(std::span<const HeldOutRow> rows, const TargetValues& truth, Task task) {
  Sample sample{.width = task == Task::CLASSIFY ? truth.width : 2};
  const std::size_t every = 1 + rows.size() * truth.width / kMostLogits;
  double total = 0;
  for (const auto& [row, outputs] : rows) {
    if (scramble(row + 1) % every != 0 || truth.weight(row) == 0) continue;
    if (task == Task::CLASSIFY) {
      sample.logits.insert(sample.logits.end(), outputs, outputs + truth.width);
      sample.labels.push_back(truth.labels[row]);
    } else {
      for (int j = 0; j < truth.width; ++j) {
        sample.logits.insert(sample.logits.end(), {0, outputs[j]});
        sample.labels.push_back(truth.row(row)[j] != 0);
      }
    }
    total += truth.weight(row) * static_cast<double>(sample.labels.size() - sample.weights.size());
    sample.weights.resize(sample.labels.size(), truth.weight(row));
  }
  for (double& weight : sample.weights) weight *= static_cast<double>(sample.labels.size()) / total;
  return sample;
}

std::vector<float> probabilities(const Sample& sample, double scale,
                                 const std::vector<double>& offsets) {
  std::vector<float> values(sample.logits.size());
  for (std::size_t i = 0; i < values.size(); i += sample.width) {
    for (int j = 0; j < sample.width; ++j) {
      values[i + j] = static_cast<float>(sample.logits[i + j] * scale + offsets[j]);
    }
  }
  const Matrix rows(values.data(), static_cast<int>(sample.labels.size()), sample.width);
  kernels::activate(ActType::SOFTMAX, rows, rows);
  return values;
}

/// One Newton step on the log loss, which is convex in the scale.
double improve_scale(const Sample& sample, double scale, const std::vector<double>& offsets) {
  const std::vector<float> p = probabilities(sample, scale, offsets);
  double slope = kPriorStrength * (scale - 1);
  double curvature = kPriorStrength;
  for (std::size_t row = 0; row < sample.labels.size(); ++row) {
    const std::size_t first = row * sample.width;
    double mean = 0;
    double square = 0;
    for (int j = 0; j < sample.width; ++j) {
      const double lead = sample.logits[first + j] - sample.logits[first + sample.labels[row]];
      mean += p[first + j] * lead;
      square += p[first + j] * lead * lead;
    }
    slope += sample.weights[row] * mean;
    curvature += sample.weights[row] * std::max(0.0, square - mean * mean);
  }
  return std::clamp(scale - slope / curvature, scale / 1.5, scale * 1.5);
}

/// Moves each class's expected count towards its true count.
void improve_offsets(const Sample& sample, double scale, std::vector<double>& offsets) {
  const std::vector<float> p = probabilities(sample, scale, offsets);
  std::vector<double> expected(sample.width, 1);
  std::vector<double> actual(sample.width, 1);
  for (std::size_t row = 0; row < sample.labels.size(); ++row) {
    actual[sample.labels[row]] += sample.weights[row];
    for (int j = 0; j < sample.width; ++j) {
      expected[j] += sample.weights[row] * p[row * sample.width + j];
    }
  }
  for (int j = 0; j < sample.width; ++j) offsets[j] += std::log(actual[j] / expected[j]);
}

}  // namespace

void calibrate(std::span<const HeldOutRow> rows, const TargetValues& truth, Decoder& decoder) {
  const Sample sample = draw_sample(rows, truth, decoder.task);
  const bool leans = !decoder.class_weights.empty();
  std::vector<double> offsets(sample.width);
  for (std::size_t j = 0; j < decoder.class_weights.size(); ++j) {
    offsets[j] = -std::log(decoder.class_weights[j]);
  }
  double scale = 1;
  for (int round = 0; round < kMostRounds && !sample.labels.empty(); ++round) {
    const double before = scale;
    scale = improve_scale(sample, scale, offsets);
    if (leans) {
      improve_offsets(sample, scale, offsets);
    } else if (std::abs(scale - before) < 1e-3) {
      break;
    }
  }
  std::ranges::fill(decoder.scales, scale);
  offsets.resize(decoder.scales.size());
  decoder.offsets = std::move(offsets);
}

std::vector<float> summarize_errors(std::vector<float> sizes, std::size_t most) {
  std::ranges::sort(sizes);
  if (sizes.size() <= most) return sizes;
  std::vector<float> kept;
  for (std::size_t k = 1; k <= most; ++k) {
    const std::size_t rank = ((sizes.size() + 1) * k + most) / (most + 1);
    kept.push_back(sizes[std::min(rank, sizes.size()) - 1]);
  }
  return kept;
}

}  // namespace moonlet
