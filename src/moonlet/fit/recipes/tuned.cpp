// The presets `fast`, `tuned` and `best`, which differ only in how much work they may do.

#include <algorithm>
#include <cmath>

#include "moonlet/fit/recipes/candidates.hpp"
#include "moonlet/fit/recipes/ensemble.hpp"
#include "moonlet/kernels/parallel.hpp"
#include "moonlet/train/ranks.hpp"

namespace moonlet {
namespace {

// Work is counted as one weight learning from one row. A unit's activation, dropout and copies cost
// about this many, and so does a weight's update.
constexpr double kWorkOfAUnit = 25;
constexpr double kWorkOfAnUpdate = 12;
/// For choosing a plan that suits a time limit. The clock keeps the limit.
constexpr double kWorkPerSecond = 3e10;
constexpr int kMostThreadsOfUse = 8;

// Effort is the most work allowed, as a multiple of `tuned`'s.
constexpr double kFastEffort = 0.028;
constexpr double kBestEffort = 8;
/// Below this, comparing candidates would leave too little for any of them to learn well.
constexpr double kHurriedEffort = 0.4;

constexpr double kRefits = 3;  ///< In `tuned`.

// Fractions of the trivial loss. A larger network pays on a small table only below the first.
// Classes hardly overlap below the second, and values may have no noise at all below the third.
constexpr double kLittleNoise = 0.45;
constexpr double kSeparable = 0.15;
constexpr double kNearlyExact = 0.02;
/// Each class's rows are met this often together, whatever that costs.
constexpr double kFewestViewsOfAClass = 100;

/// A time limit, with no preset named, asks for the best model that fits it.
double most_effort(const FitOptions& options) {
  if (options.preset == kFastRecipe.name) return kFastEffort;
  const bool is_best =
      options.preset ? options.preset == kBestRecipe.name : options.time_limit.has_value();
  return is_best ? kBestEffort : 1;
}

/// What `tuned` may spend. Wide tables and many classes get more. Large tables get less for each
/// row, since they need fewer epochs.
double usual_work(const Problem& problem) {
  const auto rows = static_cast<double>(problem.count(Problem::kAllRows));
  const double width = 1 + std::min(problem.layout.width(), 400) / 200.0;
  const double classes = std::pow(std::clamp(problem.outputs / 2.0, 1.0, 16.0), 0.25);
  return width * classes * std::min(7e6 * (rows + 1000), 9e10 * std::pow(rows / 25'000, 0.6));
}

/// For several classes that hardly overlap, where it widens the margins. Wherever a probability is
/// a risk, as with two classes or a rare one, it would put a floor under it.
float label_smoothing(const Problem& problem) {
  if (problem.labels.empty() || problem.outputs <= 2) return 0;
  std::vector<std::size_t> counts(problem.outputs);
  for (const std::uint32_t row : problem.learnable) ++counts[problem.labels[row]];
  const bool is_even = 4 * std::ranges::min(counts) * counts.size() >= problem.learnable.size();
  return is_even ? 0.1f : 0;
}

class Planner {
 public:
  Planner(const Problem& problem, const FitOptions& options, double effort)
      : problem_(problem),
        options_(options),
        effort_(effort),
        rows_(static_cast<double>(problem.count(0))),
        folds_(static_cast<int>(problem.folds.size())),
        // The latest rows, and a group's, have what a member that lacks them cannot know.
        must_refit_(problem.holds_out_latest() || problem.holds_out_ids) {}

  EnsemblePlan plan() const {
    const double work = effort_ * usual_work(problem_);
    if (effort_ < kHurriedEffort) {
      const int refits = must_refit_ ? 1 : 0;
      return {.candidates = {member(quick_candidate(rows_), work / (folds_ + refits))},
              .refits = refits,
              .keeps_fold_members = !must_refit_};
    }
    // The second round counts as two candidates, and a refit as one and a half. Effort beyond
    // `tuned`'s goes into more refits and a longer second round, which must prove itself: a longer
    // first round overfits noisy tables.
    const std::vector<CandidateConfig> candidates = first_candidates(rows_);
    const double extra = std::max(effort_, 1.0);
    const auto refits = static_cast<int>(std::lround(kRefits * std::pow(effort_, 0.8)));
    const double members = (static_cast<double>(candidates.size()) + 2) * folds_ + 1.5 * kRefits;
    const double each = work / extra / members;
    const auto longer = [=, this](CandidateConfig candidate) {
      candidate.most_epochs *= std::sqrt(extra);
      return member(std::move(candidate), each * std::sqrt(extra));
    };
    EnsemblePlan plan{
        .most_blended = effort_ > 2 ? 5 : 3, .refits = refits, .keeps_fold_members = !must_refit_};
    for (const CandidateConfig& candidate : candidates) {
      plan.candidates.push_back(member(candidate, each));
    }
    plan.largest_follow_up = longer(larger_candidate(candidates[1], rows_));
    plan.follow_up = [=, this](const CandidateResult& best) -> std::optional<MemberConfig> {
      if (!problem_.gives_probabilities() && best.unexplained < kNearlyExact) {
        return longer(exact_candidate(rows_));
      }
      const bool is_noisy =
          rows_ <= kMostRowsToCrossValidate ? best.unexplained > kLittleNoise : best.candidate == 0;
      // One that began to overfit early has learnt all that there is.
      if (is_noisy || best.best_fraction < 0.5) return {};
      const float smoothing = best.unexplained < kSeparable ? label_smoothing(problem_) : 0;
      MemberConfig larger =
          longer(smoothing > 0 ? long_candidate(rows_)
                               : larger_candidate(candidates[best.candidate], rows_));
      larger.label_smoothing = smoothing;
      return larger;
    };
    return plan;
  }

 private:
  /// Applies the user's options, and gives as many epochs as the work pays for.
  MemberConfig member(CandidateConfig candidate, double work) const {
    NetworkConfig& network = candidate.network;
    network.hidden = options_.hidden.value_or(network.hidden);
    network.activation = options_.activation.value_or(network.activation);
    if (network.hidden.empty()) network.features.steps = network.features.cosines = 0;
    if (options_.optimizer == OptimizerKind::SGD) network.scale_rate = network.scale_decay = 1;

    std::vector<int> sizes = network.hidden;
    sizes.insert(sizes.begin(), count_features(network.features, *problem_.encoder));
    sizes.push_back(problem_.outputs);
    MemberConfig config = MemberConfig::of_sizes(sizes);
    config.name = candidate.name + std::string(network.hidden.empty() ? "" : " ") +
                  sizes_text(network.hidden);
    config.build = [network, &problem = problem_](int fold, Random random) {
      return make_network(network, problem, fold, random);
    };
    config.refit_cost = std::clamp(candidate.work, 1.0, 2.0);
    config.learning_rate = candidate.learning_rate;
    config.batch = options_.batch.value_or(candidate.batch);

    const double steps = std::ceil(rows_ / config.batch);
    const double epoch = rows_ * (config.weights + kWorkOfAUnit * config.units) +
                         steps * kWorkOfAnUpdate * config.weights;
    const double classes = problem_.labels.empty() ? 0 : problem_.outputs;
    const double fewest =
        std::max(candidate.fewest_steps / steps,
                 std::min(kFewestViewsOfAClass * classes / rows_, candidate.most_epochs));
    config.epochs =
        std::max(std::min(candidate.work * work / epoch, candidate.most_epochs), fewest);
    config.weight_decay = candidate.decay / static_cast<float>(std::sqrt(steps));
    config.apply(options_);
    return config;
  }

  const Problem& problem_;
  const FitOptions& options_;
  double effort_;
  double rows_;  ///< That a member of a fold learns from.
  int folds_;
  bool must_refit_;
};

RecipePlan plan(const TableFacts& facts, const FitOptions& options) {
  const auto rows = static_cast<double>(facts.rows);
  const double effort = most_effort(options);
  const bool is_fast = effort < kHurriedEffort;
  // A level's vector needs many rows, or it learns them by heart. Rarer levels have statistics.
  const double bytes_for_level =
      10 * effort * kCategoryFeatures * (4 + kSnapshotCount) * sizeof(float);
  const double levels =
      std::min(rows / 100, static_cast<double>(facts.bytes_for_categories) / bytes_for_level);
  // Enough rows to tell candidates apart. The latest differ more by chance, and are learnt anyway.
  const double held_out = std::clamp(2500 / rows, facts.holds_out_latest ? 0.15 : 0.1, 0.2);
  return {.encoding = {.scaling = EncodingRules::ROBUST,
                       .clips = false,
                       .limits = true,
                       .most_categories = static_cast<int>(std::clamp(levels, 256.0, 20'000.0)),
                       .index_above = TableFacts::kManyCategories,
                       .most_statistics = is_fast ? 32 : 96},
          .folds = facts.rows > kMostRowsToCrossValidate ? 1
                   : is_fast                             ? 3
                                                         : 5,
          .held_out_fraction = std::min(is_fast ? held_out / 2 : held_out, 50'000 / rows),
          .learns_from_every_row = true};
}

Trained train(const Problem& problem, const FitOptions& options, Monitor& monitor) {
  const int ranks = monitor.ranks() && !problem.ranks ? monitor.ranks()->size() : 1;
  double affordable = monitor.seconds_left() * kWorkPerSecond *
                      std::min(ranks * resolve_threads(options.threads), kMostThreadsOfUse);
  if (monitor.has_time_limit()) affordable = monitor.settle("affordable work", affordable);
  const Planner planner(problem, options,
                        std::clamp(affordable / usual_work(problem), 1e-3, most_effort(options)));
  return train_ensemble(planner.plan(), problem, options, monitor);
}

}  // namespace

const Recipe kFastRecipe{"fast", plan, train};
const Recipe kTunedRecipe{"tuned", plan, train};
const Recipe kBestRecipe{"best", plan, train};

}  // namespace moonlet
