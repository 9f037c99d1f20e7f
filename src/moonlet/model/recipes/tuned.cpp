// The presets `tuned` and `best`: small networks of several styles scout the table, and the styles
// that do best come back larger. The two differ only in how much work they may do.

#include <algorithm>
#include <cmath>

#include "moonlet/kernels/parallel.hpp"
#include "moonlet/model/recipes/ensemble.hpp"

namespace moonlet {
namespace {

/// Work is counted as one weight learning from one row. This is for choosing a plan that suits a
/// time limit; the clock keeps the limit.
constexpr double kWorkPerSecond = 2.5e10;
constexpr double kBestEffort = 8;
/// From here on, more rows do more for a member than more members would.
constexpr std::size_t kManyRows = 40'000;
/// A regression that leaves less than this share of the variance may have no noise at all.
constexpr double kNearlyExact = 0.02;

/// What `tuned` may spend. Large tables get less for each row, since they need fewer epochs.
double usual_work(const Problem& problem) {
  const auto rows = static_cast<double>(problem.learnable.size());
  const double per_row = 8e6 * (1 + problem.layout.width() / 400.0);
  return std::min(per_row * (rows + 400), 2.4e9 * std::sqrt(rows));
}

/// Less where one class has nearly all the rows, since it would drown the others' probabilities.
float label_smoothing(const Problem& problem) {
  if (problem.task != Task::CLASSIFY) return 0;
  std::vector<double> shares(problem.outputs);
  for (const std::uint32_t row : problem.learnable) {
    shares[problem.labels[row]] += 1 / static_cast<double>(problem.learnable.size());
  }
  return static_cast<float>(std::clamp(1 - std::ranges::max(shares), 0.0, 0.1));
}

class Planner {
 public:
  /// `effort` is the work allowed, as a multiple of the usual.
  Planner(const Problem& problem, const FitOptions& options, double effort)
      : problem_(problem),
        options_(options),
        effort_(effort),
        work_(effort * usual_work(problem)),
        rows_(static_cast<double>(problem.folds.front().train.size())),
        is_thorough_(effort >= kBestEffort / 2) {}

  EnsemblePlan plan() const {
    EnsemblePlan plan{
        .styles = scouts(), .members = members(), .most_blended = is_thorough_ ? 5 : 3};
    plan.finalists = finalists();
    plan.follow_up = [this](const Style& scout, const Verdict& verdict) {
      return follow_up(scout, verdict);
    };
    const double work = 0.45 * work_ / static_cast<double>(plan.styles.size());
    const double length = is_thorough_ ? 2 : 1;
    for (Style& style : plan.styles) {
      style.batch = rows_ < 5000 ? 48 : rows_ < kManyRows ? 96 : 256;
      finish(style, work, length * scout_steps(style.batch) * style.batch / rows_);
    }
    return plan;
  }

 private:
  bool has_many_outputs() const { return problem_.outputs > 32; }
  int finalists() const { return is_thorough_ ? 2 : 1; }

  int members() const {
    const auto folds = static_cast<int>(problem_.folds.size());
    if (effort_ < 0.2) return 2;
    if (problem_.learnable.size() < kManyRows) return folds > 1 ? folds : is_thorough_ ? 6 : 3;
    return (problem_.learnable.size() < 8 * kManyRows ? 4 : 2) * (is_thorough_ ? 2 : 1);
  }

  double scout_steps(int batch) const {
    const double epoch = rows_ / batch;
    return std::clamp(14.0 * epoch, 500.0, std::max(800.0, 4 * epoch));
  }

  std::vector<Style> scouts() const {
    const int width = has_many_outputs() ? 128 : 64;
    std::vector<Style> styles = {
        {.name = "general",
         .features = {.steps = 8, .step_scale = 0.5f, .whitened_scale = 0.6f},
         .hidden = {width, width},
         .dropout = 0.25f,
         .total_decay = 2.0f,
         .input_scale_rate = 12.0f},
        {.name = "stepped",
         .features = {.steps = 16, .step_scale = 1.0f},
         .hidden = {width, width, width},
         .dropout = 0.15f,
         .total_decay = 0.6f,
         .input_scale_rate = 12.0f},
        {.name = "smooth",
         .features = {.whitened_scale = 0.6f},
         .hidden = {width, width},
         .dropout = 0.1f,
         .total_decay = 4.0f,
         .input_scale_rate = 1.0f},
        {.name = "cautious",
         .features = {.steps = 4, .step_scale = 0.5f},
         .hidden = {width, width},
         .dropout = 0.4f,
         .input_dropout = 0.1f,
         .total_decay = 4,
         .input_scale_rate = 10},
        {.name = "fine",
         .features = {.steps = 48, .step_scale = 1},
         .hidden = {2 * width, width},
         .dropout = 0.15f,
         .total_decay = 0.2f,
         .input_scale_rate = 3}};
    styles.resize(effort_ < 0.2 ? 1 : is_thorough_ ? 5 : 3);
    const float smoothing = label_smoothing(problem_);
    for (Style& style : styles) {
      style.learning_rate = rows_ < kManyRows ? 0.025f : 0.01f;
      style.label_smoothing = 1.0f * smoothing;
      // Many rows guard against overfitting as dropout does.
      style.dropout *= static_cast<float>(std::min(1.0, std::sqrt(3000.0 / rows_)));
    }
    return styles;
  }

  std::optional<Style> follow_up(Style style, const Verdict& verdict) const {
    // A style that began to overfit early has learnt all that there is.
    if (verdict.best_share < 0.5) return {};
    // Nor does a larger network pay on a small table that is mostly noise.
    if (!is_thorough_ && rows_ < 5000 && verdict.unexplained > 0.5) return {};
    const double work = 0.7 * work_ / finalists();
    style.batch = rows_ < 1000 ? 48 : rows_ < 5000 ? 64 : rows_ < kManyRows ? 128 : 256;
    if (problem_.task == Task::REGRESS && verdict.unexplained < kNearlyExact) {
      style.name = "exact";
      style.features.steps = 0;
      style.hidden.assign(3, has_many_outputs() ? 128 : 48);
      style.activation = ActType::GELU;
      style.dropout = style.input_dropout = 0;
      style.total_decay = 1.0f;
      style.input_scale_rate = 1;
      style.learning_rate = 0.005f;
      style.batch = rows_ < 5000 ? 32 : style.batch;
      finish(style, 2.0 * work, effort_ * 20000.0 * style.batch / rows_ + 30);
      return style;
    }
    const int width = has_many_outputs() ? 256 : rows_ < 6000 ? 128 : 192;
    style.hidden.assign(rows_ < kManyRows ? 2 : 3, width);
    style.learning_rate *= width > 128 ? 0.6f : 0.8f;
    style.features.steps =
        std::min(style.features.steps,
                 std::max(4, (width > 128 ? 64 : 128) / std::max(problem_.layout.numbers, 1)));
    finish(style, work, (is_thorough_ ? 3 : 2.0) * std::max(style.epochs, 16.0));
    return style;
  }

  /// Applies the user's options, and gives the style as many epochs as `work` pays for.
  void finish(Style& style, double work, double most_epochs) const {
    if (options_.hidden) style.hidden = *options_.hidden;
    if (style.hidden.empty()) style.features.steps = 0;
    style.activation = options_.activation.value_or(style.activation);
    style.optimizer = options_.optimizer.value_or(style.optimizer);
    if (style.optimizer == OptimizerKind::SGD) style.input_scale_rate = 1;
    style.learning_rate = static_cast<float>(options_.learning_rate.value_or(style.learning_rate));
    style.batch = options_.batch.value_or(style.batch);

    const double affordable = work / (count_weights(style, problem_) * rows_ * members());
    const double fewest = std::min(effort_, 1.0) * std::max(0.5, 150.0 * style.batch / rows_);
    style.epochs = std::max(std::min(affordable, most_epochs), fewest);
    if (options_.epochs) style.epochs = *options_.epochs;
  }

  const Problem& problem_;
  const FitOptions& options_;
  double effort_;
  double work_;
  double rows_;  ///< That each member learns from.
  bool is_thorough_;
};

RecipePlan plan_with_folds(const TableFacts& facts, int folds) {
  const auto rows = static_cast<double>(facts.rows);
  return {.encoding = {.scaling = EncodingRules::ROBUST,
                       .clips = false,
                       .most_categories = static_cast<int>(std::clamp(rows / 4, 256.0, 20'000.0)),
                       .index_above = 48},
          .folds = facts.rows < kManyRows ? folds : 10,
          .held_out_share = std::min(0.2, 50'000 / rows),
          .learns_from_every_row = true};
}

Trained train_within(double most_effort, const Problem& problem, const FitOptions& options,
                     Monitor& monitor) {
  const double affordable =
      monitor.seconds_left() * kWorkPerSecond * std::min(resolve_threads(options.threads), 8);
  const Planner planner(problem, options,
                        std::clamp(affordable / usual_work(problem), 1e-3, most_effort));
  return train_ensemble(planner.plan(), problem, options, monitor);
}

RecipePlan plan_tuned(const TableFacts& facts, const FitOptions& /*options*/) {
  return plan_with_folds(facts, 5);
}

RecipePlan plan_best(const TableFacts& facts, const FitOptions& /*options*/) {
  return plan_with_folds(facts, 10);
}

/// A time limit, with no preset named, asks for the best model that fits it.
Trained train_tuned(const Problem& problem, const FitOptions& options, Monitor& monitor) {
  const bool uses_time = options.time_limit && !options.preset;
  return train_within(uses_time ? kBestEffort : 1, problem, options, monitor);
}

Trained train_best(const Problem& problem, const FitOptions& options, Monitor& monitor) {
  return train_within(kBestEffort, problem, options, monitor);
}

}  // namespace

const Recipe kTunedRecipe{"tuned", plan_tuned, train_tuned};
const Recipe kBestRecipe{"best", plan_best, train_best};

}  // namespace moonlet
