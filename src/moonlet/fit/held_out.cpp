#include "moonlet/fit/held_out.hpp"

#include "moonlet/kernels/arithmetic.hpp"
#include "moonlet/tasks/task.hpp"

namespace moonlet {
namespace {

/// So many rows give the mean prediction to within 0.4% of the target's standard deviation.
constexpr int kRowsForTotals = 20'000;

int half_of(std::uint32_t row) { return static_cast<int>(Random(1).bits(row) >> 31); }

void add_spreads(const std::vector<Scores>& of_folds, std::vector<Metric>& metrics) {
  for (Metric& metric : metrics) {
    std::vector<double> values;
    for (const Scores& scores : of_folds) {
      if (!std::isnan(scores[metric.name])) values.push_back(scores[metric.name]);
    }
    if (values.size() < 2) continue;
    const auto count = static_cast<double>(values.size());
    double mean = 0;
    double variance = 0;
    for (const double value : values) mean += value / count;
    for (const double value : values) variance += (value - mean) * (value - mean) / (count - 1);
    metric.spread = std::sqrt(variance);
  }
}

std::vector<std::vector<HeldOutRow>> rows_by_fold(const std::vector<Fold>& folds,
                                                  const FoldOutputs& outputs, std::size_t width) {
  std::vector<std::vector<HeldOutRow>> by_fold;
  for (std::size_t k = 0; k < std::min(folds.size(), outputs.size()); ++k) {
    if (outputs[k].empty()) continue;
    if (outputs[k].size() != folds[k].held_out.size() * width) {
      throw Error("a recipe's held-out outputs do not match its folds");
    }
    if (!kernels::all_finite(outputs[k])) {
      throw Diverged(
          "training diverged: held-out rows got no finite output. Lower the learning rate.");
    }
    auto& rows = by_fold.emplace_back();
    for (const std::uint32_t row : folds[k].held_out) {
      rows.push_back({row, outputs[k].data() + rows.size() * width});
    }
  }
  return by_fold;
}

/// Without those of a class that their fold never learnt, which would flatten every probability.
std::vector<HeldOutRow> rows_to_calibrate(const std::vector<std::vector<HeldOutRow>>& by_fold,
                                          const std::vector<Fold>& folds,
                                          const FoldOutputs& outputs, const TargetValues& truth) {
  std::vector<HeldOutRow> all;
  auto rows = by_fold.begin();
  for (std::size_t k = 0; rows != by_fold.end(); ++k) {
    if (outputs[k].empty()) continue;
    std::vector<bool> is_learnt(truth.width);
    if (!truth.labels.empty()) {
      for (const std::uint32_t row : folds[k].train) is_learnt[truth.labels[row]] = true;
    }
    for (const HeldOutRow& held : *rows++) {
      if (truth.labels.empty() || is_learnt[truth.labels[held.row]]) all.push_back(held);
    }
  }
  return all;
}

}  // namespace

HeldOutResult assess(const Decoder& decoder, const TargetValues& clipped,
                     const std::vector<Fold>& folds, const FoldOutputs& outputs, bool drifts,
                     const std::vector<bool>& is_of_known_group) {
  const std::optional<TargetValues> given =
      clipped.clipped.empty() ? std::nullopt : std::optional(clipped.as_given());
  const TargetValues& truth = given ? *given : clipped;
  const TaskRules& rules = decoder.rules();
  const int width = decoder.width();
  const auto by_fold = rows_by_fold(folds, outputs, width);
  HeldOutResult result{decoder};
  std::vector<HeldOutRow> all = rows_to_calibrate(by_fold, folds, outputs, truth);
  rules.calibrate({all, truth, drifts}, result.decoder);
  if (by_fold.empty()) return result;

  Decoder for_half[2] = {decoder, decoder};
  const auto second = std::stable_partition(
      all.begin(), all.end(), [](const HeldOutRow& held) { return half_of(held.row) == 0; });
  rules.calibrate({{second, all.end()}, truth, drifts}, for_half[0]);
  rules.calibrate({{all.begin(), second}, truth, drifts}, for_half[1]);

  const std::unique_ptr<Scorer> scorer = rules.scorer(decoder);
  const std::unique_ptr<Scorer> known_scorer = rules.scorer(decoder);
  std::vector<Scores> of_folds;
  std::vector<float> scratch(width);
  std::vector<double> prediction(width);
  for (const auto& rows : by_fold) {
    const std::unique_ptr<Scorer> fold_scorer = rules.scorer(decoder);
    for (const auto& [row, row_outputs] : rows) {
      std::copy_n(row_outputs, width, scratch.begin());
      for_half[half_of(row)].decode(Matrix(scratch.data(), 1, width), prediction.data());
      if (!is_of_known_group.empty() && is_of_known_group[row]) {
        known_scorer->add(prediction.data(), truth, row);
        continue;
      }
      scorer->add(prediction.data(), truth, row);
      if (by_fold.size() > 1) fold_scorer->add(prediction.data(), truth, row);
    }
    if (by_fold.size() > 1) of_folds.push_back(fold_scorer->scores());
  }
  result.scores = scorer->scores();
  if (!is_of_known_group.empty()) result.known_groups = known_scorer->scores();
  result.baseline = scorer->baseline();
  add_spreads(of_folds, result.scores.metrics);
  return result;
}

Decoder with_true_totals(Decoder decoder, const TargetValues& truth, const Problem& problem,
                         const Layer& network, int threads) {
  if (!predicts_means(decoder)) return decoder;
  // Of rows on disk, only those that are not held out are an even sample.
  const bool has_all = problem.plan.learns_from_every_row && !problem.stored;
  std::vector<std::uint32_t> rows = has_all ? problem.learnable : problem.folds.front().train;
  const std::size_t most = std::clamp((1 << 20) / decoder.width(), 1000, kRowsForTotals);
  const std::size_t count = rows.size();
  std::erase_if(rows, [&](std::uint32_t row) { return Random(2).bits(row) % count >= most; });
  match_totals(rows, problem.predict(network, rows, threads), truth, decoder);
  return decoder;
}

}  // namespace moonlet
