#include "moonlet/tasks/calibration.hpp"

#include <algorithm>
#include <cmath>

#include "moonlet/base/random.hpp"
#include "moonlet/kernels/activation.hpp"

namespace moonlet {
namespace {

constexpr std::size_t kMostLogits = 1 << 20;
constexpr int kMostRounds = 30;
/// The scale s costs this times s − log s, so that a few rows that are all right cannot make it
/// huge, nor a few that are all wrong make it 0.
constexpr double kScalePrior = 2;
/// An offset's precision: it takes about as many doubtful rows to move it halfway.
constexpr double kOffsetPrior = 16;

/// Fits link(scale × (logit − center) + center + offset), where each logit has lost its lean.
class LogitFit {
 public:
  LogitFit(const HeldOutOutputs& held_out, const std::vector<double>& leans, bool is_softmax)
      : centers(leans.size()), offsets(leans.size()), is_softmax_(is_softmax) {
    const TargetValues& truth = held_out.truth;
    const std::size_t every = 1 + held_out.rows.size() * truth.width / kMostLogits;
    double total = 0;
    for (const auto& [row, outputs] : held_out.rows) {
      if (scramble(row + 1) % every != 0 || truth.weight(row) == 0) continue;
      for (int j = 0; j < truth.width; ++j) {
        logits_.push_back(static_cast<float>(outputs[j] - leans[j]));
        goals.push_back(is_softmax ? truth.labels[row] == j : truth.row(row)[j] != 0);
      }
      total += weights_.emplace_back(truth.weight(row));
    }
    for (double& weight : weights_) weight *= static_cast<double>(weights_.size()) / total;

    // A center is where the doubtful rows lie, so that the scale alone changes no class's share: at
    // a rare class's base rate, or on the boundary between classes that are easily told apart.
    const std::vector<Derivatives> of_offsets = derivatives(1).second;
    for (std::size_t j = 0; j < centers.size(); ++j)
      centers[j] = of_offsets[j].with_scale / of_offsets[j].curvature;
    for (std::size_t i = 0; i < logits_.size(); ++i)
      logits_[i] -= static_cast<float>(centers[i % centers.size()]);
  }

  std::vector<float> probabilities() const {
    const std::size_t width = centers.size();
    std::vector<float> p(logits_.size());
    for (std::size_t i = 0; i < p.size(); i += width) {
      for (std::size_t j = 0; j < width; ++j) {
        p[i + j] = static_cast<float>(logits_[i + j] * scale + centers[j] + offsets[j]);
      }
    }
    const Matrix rows(p.data(), static_cast<int>(weights_.size()), static_cast<int>(width));
    kernels::activate(is_softmax_ ? ActType::SOFTMAX : ActType::SIGMOID, rows, rows);
    return p;
  }

  void solve(bool moves_scale, double offset_prior) {
    for (int round = 0; round < kMostRounds && step(moves_scale, offset_prior) > 1e-3;) ++round;
  }

  double scale = 1;
  std::vector<double> centers;
  std::vector<double> offsets;
  std::vector<float> goals;  ///< For each logit, the probability that it should give.

 private:
  struct Derivatives {
    double slope, curvature, with_scale = 0;
  };

  /// Of the log loss and the priors: by the scale, and by each offset.
  std::pair<Derivatives, std::vector<Derivatives>> derivatives(double offset_prior) const {
    const std::size_t width = centers.size();
    const std::vector<float> p = probabilities();
    Derivatives of_scale{kScalePrior * (1 - 1 / scale), kScalePrior / (scale * scale)};
    std::vector<Derivatives> of_offsets;
    for (std::size_t j = 0; j < width; ++j) {
      // The scale may as well belong about 0 as about the center, so the offset is that much freer.
      const double precision = 1 / (1 / offset_prior + std::pow((scale - 1) * centers[j], 2));
      of_offsets.push_back({precision * offsets[j], precision});
    }
    for (std::size_t row = 0; row < weights_.size(); ++row) {
      const std::size_t first = row * width;
      double mean = 0;
      for (std::size_t i = first; is_softmax_ && i < first + width; ++i) mean += p[i] * logits_[i];
      for (std::size_t j = 0; j < width; ++j) {
        const double u = logits_[first + j] - mean;
        const double expected = weights_[row] * p[first + j];
        const double variance = expected * (1 - p[first + j]);
        const double error = expected - weights_[row] * goals[first + j];
        const double with_scale = (is_softmax_ ? expected : variance) * u;
        of_scale.slope += error * u;
        of_scale.curvature += with_scale * u;
        of_offsets[j].slope += error;
        // Twice the diagonal bounds the softmax's terms between classes.
        of_offsets[j].curvature += is_softmax_ ? 2 * variance : variance;
        of_offsets[j].with_scale += with_scale;
      }
    }
    return {of_scale, std::move(of_offsets)};
  }

  /// One Newton step, on a loss that is convex. Returns its size.
  double step(bool moves_scale, double offset_prior) {
    auto [of_scale, of_offsets] = derivatives(offset_prior);
    for (const auto& [slope, curvature, with_scale] : of_offsets) {
      of_scale.slope -= with_scale * slope / curvature;
      of_scale.curvature -= with_scale * with_scale / curvature;
    }
    const double wanted = -of_scale.slope / std::max(of_scale.curvature, 1e-9);
    const double rise = moves_scale ? std::clamp(wanted, -scale / 3, scale / 2) : 0;
    double size = std::abs(rise) / scale;
    scale += rise;
    for (std::size_t j = 0; j < offsets.size(); ++j) {
      const auto& [slope, curvature, with_scale] = of_offsets[j];
      const double move = std::clamp(-(slope + with_scale * rise) / curvature, -1.0, 1.0);
      offsets[j] += move;
      size = std::max(size, std::abs(move));
    }
    return size;
  }

  bool is_softmax_;
  std::vector<float> logits_;
  std::vector<double> weights_;
};

/// The mean that the predictions for a sample should have, if those for all rows are to have
/// `mean`: they follow the sample's targets as far as they follow any (a regression estimate).
double goal_for_sample(std::span<const double> predictions, std::span<const double> targets,
                       std::span<const double> weights, double mean) {
  double apart = 0;
  for (std::size_t i = 0; i < targets.size(); ++i) apart += weights[i] * (targets[i] - mean);
  double covariance = 0;
  double variance = 0;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const double step = targets[i] - mean - apart;
    covariance += weights[i] * step * (predictions[i] - mean);
    variance += weights[i] * step * step;
  }
  return mean + apart * (variance > 0 ? std::clamp(covariance / variance, 0.0, 1.0) : 0);
}

}  // namespace

void calibrate_logits(const HeldOutOutputs& held_out, Decoder& decoder) {
  std::vector<double> leans(decoder.width());
  std::ranges::transform(decoder.class_weights, leans.begin(),
                         [](double w) { return std::log(w); });
  LogitFit fit(held_out, leans, decoder.link == Link::SOFTMAX);
  if (!fit.goals.empty()) {
    std::vector<float> own = held_out.drifts ? fit.probabilities() : std::vector<float>();
    // Class weights lean a network by less than they say, once it knows its rows by heart.
    fit.solve(/*moves_scale=*/true, decoder.class_weights.empty() ? kOffsetPrior : 1);
    if (held_out.drifts) {
      // Half of the scale is trusted, and the classes keep the shares that the network gave them.
      fit.scale = std::sqrt(fit.scale);
      fit.goals = std::move(own);
      fit.solve(/*moves_scale=*/false, 1);
    } else if (decoder.classes.size() == 2 && decoder.class_weights.empty() &&
               has_rare_class(decoder)) {
      // A few cases set the scale, whose error the safest rows feel many times over.
      fit.scale = std::sqrt(fit.scale);
      fit.solve(/*moves_scale=*/false, kOffsetPrior);
    }
  }
  for (int j = 0; j < decoder.width(); ++j) {
    decoder.scales[j] = fit.scale;
    decoder.offsets[j] = fit.offsets[j] + fit.centers[j] - fit.scale * (fit.centers[j] + leans[j]);
  }
}

bool predicts_means(const Decoder& decoder) {
  return decoder.loss.type == LossType::POISSON ||
         (decoder.loss.type == LossType::MSE && decoder.link == Link::IDENTITY);
}

void match_totals(std::span<const std::uint32_t> rows, std::span<const float> outputs,
                  const TargetValues& truth, Decoder& decoder) {
  std::vector<double> weights;
  double total = 0;
  for (const std::uint32_t row : rows) total += weights.emplace_back(truth.weight(row));
  if (total == 0) return;
  for (double& weight : weights) weight /= total;
  const bool is_rate = decoder.link == Link::EXP;
  std::vector<double> predictions(rows.size());
  std::vector<double> targets(rows.size());
  for (int j = 0; j < decoder.width(); ++j) {
    double mean = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const double value = outputs[i * truth.width + j] * decoder.scales[j] + decoder.offsets[j];
      predictions[i] = is_rate ? std::exp(value) : value;
      targets[i] = truth.row(rows[i])[j];
      mean += weights[i] * predictions[i];
    }
    const double goal = goal_for_sample(predictions, targets, weights, decoder.baseline[j]);
    double move = is_rate ? std::log(goal / mean) : goal - mean;
    // A floor only adds to the mean, so Newton's steps come down to the goal from here.
    for (int round = 0; round < kMostRounds && !is_rate && decoder.has_floor(j); ++round) {
      double floored = 0;
      double above = 0;
      for (std::size_t i = 0; i < rows.size(); ++i) {
        floored += weights[i] * std::max(predictions[i] + move, decoder.floors[j]);
        above += predictions[i] + move > decoder.floors[j] ? weights[i] : 0;
      }
      if (floored - goal <= 1e-9 * goal || above == 0) break;
      move -= (floored - goal) / above;
    }
    if (std::isfinite(move) && decoder.scales[j] != 0) decoder.offsets[j] += move;
  }
}

}  // namespace moonlet
