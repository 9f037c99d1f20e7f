// The presets `tuned` and `best`: small networks of several styles scout the table, and the styles
// that do best come back larger. The two differ only in how much work they may do.

#include <algorithm>
#include <cmath>

#include "moonlet/fit/recipes/ensemble.hpp"
#include "moonlet/fit/recipes/styles.hpp"
#include "moonlet/kernels/parallel.hpp"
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
/// A weight, its two moments, its gradient, and its checkpoints.
constexpr double kBytesPerWeight = (4 + kCheckpointCount) * sizeof(float);

bool is_thorough(double effort) { return effort >= kBestEffort / 2; }

int usual_members(double rows, bool thorough) {
  const int usual = rows < kManyRows ? 3 : rows < 8 * kManyRows ? 4 : 2;
  return thorough ? 2 * usual : usual;
}

/// A time limit, with no preset named, asks for the best model that fits it.
double most_effort(const FitOptions& options) {
  const bool is_best =
      options.preset ? options.preset == kBestRecipe.name : options.time_limit.has_value();
  return is_best ? kBestEffort : 1;
}

/// What `tuned` may spend. Large tables get less for each row, since they need fewer epochs.
double usual_work(const Problem& problem) {
  const auto rows = static_cast<double>(problem.count(Problem::kAllRows));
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
        rows_(static_cast<double>(problem.count(0))),
        is_thorough_(is_thorough(effort)) {}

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
    const auto rows = static_cast<double>(problem_.count(Problem::kAllRows));
    const auto folds = static_cast<int>(problem_.folds.size());
    if (rows < kManyRows && folds > 1) return folds;
    return usual_members(rows, is_thorough_);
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

/// Whichever styles come to win, so that no run is refused halfway.
void require_room(const EnsemblePlan& plan, const Problem& problem) {
  // Those of rows on disk have a share of their own, which `plan_with_folds` keeps to.
  double embedded = 0;
  for (const int levels : problem.layout.index_levels) {
    if (!problem.stored) embedded += levels * kCategoryFeatures;
  }
  double scouts = 0;
  double finalist = 0;
  for (const Style& style : plan.styles) {
    scouts += count_weights(style, problem) + embedded;
    if (plan.finalists == 0) continue;
    if (const std::optional<Style> larger = plan.follow_up(style, {.unexplained = kNearlyExact})) {
      finalist = std::max(finalist, count_weights(*larger, problem) + embedded);
    }
  }
  problem.require_room((scouts + plan.finalists * finalist) * plan.members * kBytesPerWeight,
                       "training this ensemble",
                       "Give smaller sizes with " + option("hidden") + ", or use " +
                           option("preset", "plain") + ".");
}

RecipePlan plan_with_folds(const TableFacts& facts, const FitOptions& options, int folds) {
  const auto rows = static_cast<double>(facts.rows);
  const bool thorough = is_thorough(most_effort(options));
  const int networks = (thorough ? 7 : 4) * usual_members(rows, thorough);
  const double categories =
      std::min(rows / 4, static_cast<double>(facts.bytes_for_categories) /
                             (networks * kCategoryFeatures * kBytesPerWeight));
  return {.encoding = {.scaling = EncodingRules::ROBUST,
                       .clips = false,
                       .most_categories = static_cast<int>(std::clamp(categories, 256.0, 20'000.0)),
                       .index_above = TableFacts::kManyCategories},
          .folds = rows < kManyRows ? folds : 10,
          .held_out_fraction = std::min(0.2, 50'000 / rows),
          .learns_from_every_row = true};
}

Trained train(const Problem& problem, const FitOptions& options, Monitor& monitor) {
  const int ranks = monitor.ranks() && !problem.ranks ? monitor.ranks()->size() : 1;
  double affordable = monitor.seconds_left() * kWorkPerSecond *
                      std::min(ranks * resolve_threads(options.threads), kMostThreadsOfUse);
  if (monitor.has_time_limit()) affordable = monitor.settle("affordable work", affordable);
  const Planner planner(problem, options,
                        std::clamp(affordable / usual_work(problem), 1e-3, most_effort(options)));
  const EnsemblePlan plan = planner.plan();
  require_room(plan, problem);
  return train_ensemble(plan, problem, options, monitor);
}

RecipePlan plan_tuned(const TableFacts& facts, const FitOptions& options) {
  return plan_with_folds(facts, options, 5);
}

RecipePlan plan_best(const TableFacts& facts, const FitOptions& options) {
  return plan_with_folds(facts, options, 10);
}

}  // namespace

const Recipe kTunedRecipe{"tuned", plan_tuned, train};
const Recipe kBestRecipe{"best", plan_best, train};

}  // namespace moonlet
