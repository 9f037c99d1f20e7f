#include "moonlet/report/probes.hpp"

#include <numeric>

namespace moonlet::report {
namespace {

constexpr int kQuantiles = 25;
constexpr std::size_t kMostCategories = 10;
constexpr std::size_t kMostClasses = 5;
constexpr double kProductsForAnEffect = 5e9;

/// In rising order, without gaps or categories that the model lacks.
std::vector<double> known_values(const Model& model, int column, Sample sample) {
  const ColumnEncoding& encoding = model.encoder().columns()[column];
  std::vector<double> values;
  for (const SampledRow* row : sample) {
    const double value = row->raw[model.encoder().places()[column].first_raw];
    const auto categories = static_cast<double>(encoding.categories.size());
    if (encoding.is_category() ? value >= 0 && value < categories : !std::isnan(value)) {
      values.push_back(value);
    }
  }
  std::ranges::sort(values);
  return values;
}

double quantile(const std::vector<double>& sorted, double share) {
  return sorted[std::lround(share * static_cast<double>(sorted.size() - 1))];
}

std::vector<double> without_repeats(std::vector<double> sorted) {
  sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());
  return sorted;
}

std::vector<double> values_to_try(const Model& model, int column, Sample sample) {
  const std::vector<double> all = known_values(model, column, sample);
  std::vector<double> values = without_repeats(all);
  if (model.encoder().columns()[column].is_category()) {
    std::ranges::stable_sort(values, std::greater(), [&](double value) {
      return std::ranges::upper_bound(all, value) - std::ranges::lower_bound(all, value);
    });
    values.resize(std::min(values.size(), kMostCategories));
    std::ranges::sort(values);
  } else if (values.size() > kQuantiles) {
    // The outer hundredths are left out, so that an outlier does not squeeze the rest.
    values.resize(kQuantiles);
    for (int i = 0; i < kQuantiles; ++i) {
      values[i] = quantile(all, 0.01 + 0.98 * i / (kQuantiles - 1));
    }
    values = without_repeats(values);
  }
  return values;
}

void keep_those_to_draw(const Decoder& decoder, std::vector<Effect::Curve>& curves) {
  if (!decoder.gives_probabilities()) {
    curves.resize(std::min<std::size_t>(curves.size(), kMostTargets));
  } else if (decoder.classes.size() == 2) {
    curves.erase(curves.begin() + (decoder.positive == 0 ? 1 : 0));
  } else if (curves.size() > kMostClasses) {
    std::ranges::stable_sort(curves, std::greater(), [](const Effect::Curve& curve) {
      return std::ranges::max(curve.mean) - std::ranges::min(curve.mean);
    });
    curves.resize(kMostClasses);
  }
}

}  // namespace

Effect effect_of(const Model& model, int column, Sample sample, int threads) {
  Effect effect{values_to_try(model, column, sample), {}};
  if (effect.values.empty()) return effect;
  const auto weights = static_cast<double>(model.network().parameter_count() + 1);
  const double affordable = std::clamp(kProductsForAnEffect / kQuantiles / weights, 20.0, 300.0);
  const std::size_t rows = std::min(sample.size(), static_cast<std::size_t>(affordable));
  std::vector<double> raw;
  for (const SampledRow* row : sample.first(rows)) {
    raw.insert(raw.end(), row->raw.begin(), row->raw.end());
  }

  const int outputs = model.outputs();
  for (int j = 0; j < outputs; ++j) effect.curves.push_back({j});
  std::vector<double> predictions(rows * outputs);
  const auto predict_at = [&](double value) {
    const Encoder& encoder = model.encoder();
    const ColumnEncoding& changed = encoder.columns()[column];
    for (std::size_t row = 0; row < rows; ++row) {
      double* values = &raw[row * model.inputs()];
      values[encoder.places()[column].first_raw] = value;
      if (changed.vocabulary)
        encoder.fill_text(column, changed.categories[static_cast<int>(value)], values);
    }
    model.predict(raw, predictions, threads);
  };
  // Predicting twice costs less than sorting the rows of hundreds of curves that are never drawn.
  if (outputs > kMostTargets) {
    for (const double value : effect.values) {
      predict_at(value);
      std::vector<double> sums(outputs);
      for (std::size_t row = 0; row < rows; ++row) {
        for (int j = 0; j < outputs; ++j) sums[j] += predictions[row * outputs + j];
      }
      for (int j = 0; j < outputs; ++j) effect.curves[j].mean.push_back(sums[j]);
    }
    keep_those_to_draw(model.decoder(), effect.curves);
    for (Effect::Curve& curve : effect.curves) curve.mean.clear();
  }
  std::vector<double> of_output(rows);
  for (const double value : effect.values) {
    predict_at(value);
    for (Effect::Curve& curve : effect.curves) {
      for (std::size_t row = 0; row < rows; ++row) {
        of_output[row] = predictions[row * outputs + curve.output];
      }
      std::ranges::sort(of_output);
      curve.mean.push_back(std::reduce(of_output.begin(), of_output.end()) /
                           static_cast<double>(rows));
      curve.low.push_back(quantile(of_output, 0.1));
      curve.high.push_back(quantile(of_output, 0.9));
    }
  }
  keep_those_to_draw(model.decoder(), effect.curves);
  return effect;
}

Regions regions_of(const Model& model, Sample sample, int threads) {
  constexpr int kSide = Regions::kSide;
  Regions regions;
  std::vector<double> ticks[2];
  for (int axis = 0; axis < 2; ++axis) {
    const std::vector<double> values = known_values(model, axis, sample);
    if (values.empty()) return regions;
    const bool is_category = model.encoder().columns()[axis].is_category();
    const double least = quantile(values, is_category ? 0 : 0.001);
    const double most = quantile(values, is_category ? 1 : 0.999);
    const double margin = is_category || least == most ? 0.5 : (most - least) / 16;
    regions.low[axis] = least - margin;
    regions.high[axis] = most + margin;
    for (int i = 0; i < kSide; ++i) {
      const double value = std::lerp(least - margin, most + margin, (i + 0.5) / kSide);
      ticks[axis].push_back(is_category ? std::round(value) : value);
    }
  }
  // Some lines at a time, which bounds the memory that thousands of classes take.
  constexpr int kLines = 4;
  std::vector<double> raw;
  std::vector<double> predictions(std::size_t{kLines} * kSide * model.outputs());
  std::vector<int>& runs = regions.runs;
  for (int first = 0; first < kSide; first += kLines) {
    raw.clear();
    for (int line = first; line < first + kLines; ++line) {
      for (const double x : ticks[0]) raw.insert(raw.end(), {x, ticks[1][line]});
    }
    model.predict(raw, predictions, threads);
    for (std::size_t at = 0; at < predictions.size(); at += model.outputs()) {
      const int chosen = model.decoder().choose(&predictions[at]);
      if (runs.empty() || runs[runs.size() - 2] != chosen) runs.insert(runs.end(), {chosen, 0});
      ++runs.back();
    }
  }
  return regions;
}

}  // namespace moonlet::report
