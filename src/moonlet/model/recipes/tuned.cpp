// The presets `tuned` and `best`: small networks of several styles scout the table, and the styles
// that do best come back larger. The two differ only in how much work they may do.

#include <algorithm>
#include <cmath>

#include "moonlet/kernels/parallel.hpp"
#include "moonlet/model/recipes/ensemble.hpp"
#include "moonlet/model/recipes/styles.hpp"
#include "moonlet/train/ranks.hpp"

namespace moonlet {
namespace {

// Work is counted as one weight learning from one row.

/// For choosing a plan that suits a time limit. The clock keeps the limit.
constexpr double kWorkPerSecond = 2.5e10;
constexpr int kMostThreadsOfUse = 8;
constexpr double kScoutsShare = 0.45;
/// The shares add up to more than 1, since most tables need less than theirs.
constexpr double kFinalistsShare = 0.7;

/// Below this, scouting would leave too little for any network to learn well.
constexpr double kHurriedEffort = 0.4;
constexpr double kBestEffort = 8;
/// A regression that leaves less than this share of the variance may have no noise at all.
constexpr double kNearlyExact = 0.02;
constexpr double kExactSteps = 20'000;
constexpr double kFewestSteps = 150;

/// What `tuned` may spend. Large tables get less for each row, since they need fewer epochs.
double usual_work(const Problem& problem) {
  const auto rows = static_cast<double>(problem.learnable.size());
  const double per_row = 8e6 * (1 + problem.layout.width() / 400.0);
  return std::min(per_row * (rows + 400), 2.4e9 * std::sqrt(rows));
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
    if (effort_ < kHurriedEffort) return {.styles = {only_style()}, .members = members()};
    return {.styles = scouts(),
            .members = members(),
            .most_blended = is_thorough_ ? 5 : 3,
            .finalists = finalists(),
            .follow_up = [this](const Style& scout, const Verdict& verdict) {
              return follow_up(scout, verdict);
            }};
  }

 private:
  int finalists() const { return is_thorough_ ? 2 : 1; }

  /// An epoch takes a whole step, even if the rows do not fill a batch.
  double epochs_of(double steps, const Style& style) const {
    return steps * std::min<double>(style.batch, rows_) / rows_;
  }

  int members() const {
    if (effort_ < kHurriedEffort) return 2;
    const auto rows = static_cast<double>(problem_.learnable.size());
    const auto folds = static_cast<int>(problem_.folds.size());
    if (rows < kManyRows && folds > 1) return folds;
    const int usual = rows < kManyRows ? 3 : rows < 8 * kManyRows ? 4 : 2;
    return is_thorough_ ? 2 * usual : usual;
  }

  Style only_style() const {
    // The second style is held back less, which suits a larger table.
    Style style = scout_styles(problem_, rows_)[rows_ < 5000 ? 0 : 1];
    finish(style, work_, std::max(30.0, epochs_of(1000, style)));
    return style;
  }

  std::vector<Style> scouts() const {
    std::vector<Style> styles = scout_styles(problem_, rows_);
    if (!is_thorough_) styles.resize(3);
    const double work = kScoutsShare * work_ / static_cast<double>(styles.size());
    for (Style& style : styles) {
      const double epoch = rows_ / style.batch;
      const double steps = std::clamp(14 * epoch, 500.0, std::max(800.0, 4 * epoch));
      finish(style, work, epochs_of((is_thorough_ ? 2 : 1) * steps, style));
    }
    return styles;
  }

  std::optional<Style> follow_up(const Style& scout, const Verdict& verdict) const {
    // A style that began to overfit early has learnt all that there is.
    if (verdict.best_share < 0.5) return {};
    // Nor does a larger network pay on a small table that is mostly noise.
    if (!is_thorough_ && rows_ < 5000 && verdict.unexplained > 0.5) return {};
    const double work = kFinalistsShare * work_ / finalists();
    if (problem_.task == Task::REGRESS && verdict.unexplained < kNearlyExact) {
      Style style = exact_style(scout, problem_, rows_);
      finish(style, 2 * work, epochs_of(effort_ * kExactSteps, style) + 30);
      return style;
    }
    Style style = larger_style(scout, problem_, rows_);
    finish(style, work, (is_thorough_ ? 3 : 2) * std::max(scout.epochs, 16.0));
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
    const double fewest = std::min(effort_, 1.0) * std::max(0.5, epochs_of(kFewestSteps, style));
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
          .folds = rows < kManyRows ? folds : 10,
          .held_out_share = std::min(0.2, 50'000 / rows),
          .learns_from_every_row = true};
}

Trained train_within(double most_effort, const Problem& problem, const FitOptions& options,
                     Monitor& monitor) {
  const int ranks = monitor.ranks() && !problem.ranks ? monitor.ranks()->size() : 1;
  double affordable = monitor.seconds_left() * kWorkPerSecond *
                      std::min(ranks * resolve_threads(options.threads), kMostThreadsOfUse);
  if (monitor.has_time_limit()) affordable = monitor.settle("affordable work", affordable);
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
