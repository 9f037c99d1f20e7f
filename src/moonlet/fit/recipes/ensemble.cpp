#include "moonlet/fit/recipes/ensemble.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <deque>
#include <numeric>

#include "moonlet/fit/recipes/judge.hpp"
#include "moonlet/fit/recipes/spread.hpp"
#include "moonlet/kernels/arithmetic.hpp"
#include "moonlet/kernels/parallel.hpp"
#include "moonlet/nn/parallel.hpp"

namespace moonlet {
namespace {

using Rows = std::span<const std::uint32_t>;

constexpr std::size_t kMostJudgedRows = 50'000;
constexpr std::size_t kMostJudgedOutputs = 2'000'000;
/// Averaging helps a late checkpoint more than an early one, so it wins when it is this close.
constexpr double kLateAllowance = 0.02;
/// The rest of a time limit is for choosing, calibrating and saving.
constexpr double kTrainingShareOfTime = 0.85;

/// The members of one style.
struct Team {
  Style style;
  std::vector<std::optional<Member>> members = {};
  int checkpoint = kCheckpointCount - 1;
  std::vector<float> outputs = {};  ///< For the judged rows, at that checkpoint.
  double loss = 0;
  std::vector<CurvePoint> curve = {};
  float weight = 0;
};

/// Moves `mean`, which is of `count` earlier items, to the mean with `values` too.
void add_to_mean(const std::vector<float>& values, int count, std::span<float> mean) {
  kernels::blend(values, 1 / static_cast<float>(count + 1), mean);
}

class EnsembleTrainer {
 public:
  EnsembleTrainer(const EnsemblePlan& plan, const Problem& problem, const FitOptions& options,
                  Monitor& monitor)
      : plan_(plan),
        problem_(problem),
        options_(options),
        monitor_(monitor),
        folds_(std::min(plan.members, static_cast<int>(problem.folds.size()))),
        refits_(folds_ == 1 && problem.folds.front().train.size() < problem.learnable.size()) {}

  Trained train() {
    if (!problem_.can_hold_out()) {
      teams_.push_back({.style = plan_.styles.front(), .weight = 1});
      work_left_ = work_of(teams_.front().style);
      run_round({&teams_.front()}, /*on_all_rows=*/true);
      return assemble({});
    }
    choose_judged_rows();
    const Judge judge(problem_, judged_rows_);
    expect_work();
    compete(plan_.styles, judge);
    compete(finalists(judge), judge);

    std::vector<std::span<const float>> candidates;
    for (const Team& team : teams_) candidates.emplace_back(team.outputs);
    std::vector<float> weights = judge.blend(candidates, plan_.most_blended);
    agree_on([&](StateArchive& archive) { archive.list(weights); });
    for (std::size_t i = 0; i < teams_.size(); ++i) teams_[i].weight = weights[i];
    std::erase_if(teams_, [](const Team& team) { return team.weight == 0; });
    std::ranges::stable_sort(teams_, std::greater(), &Team::weight);

    std::vector<std::vector<float>> outputs = held_out_outputs();
    if (refits_) refit();
    return assemble(std::move(outputs));
  }

 private:
  /// Takes rank 0's values, since unlike processors round differently and might choose differently.
  void agree_on(const Serialize& list) const {
    if (monitor_.ranks()) monitor_.ranks()->broadcast(list);
  }

  double work_of(const Style& style) const { return count_weights(style, problem_) * style.epochs; }

  /// A guess at all the work ahead, for the progress bar and for sharing out a time limit.
  void expect_work() {
    for (const Style& style : plan_.styles) work_left_ += work_of(style);
    if (plan_.finalists > 0) {
      const std::optional<Style> finalist = plan_.follow_up(plan_.styles.front(), {});
      if (finalist) work_left_ += plan_.finalists * work_of(*finalist);
    }
    if (refits_) work_left_ *= 2;
  }

  void choose_judged_rows() {
    const std::size_t most = std::min(kMostJudgedRows, kMostJudgedOutputs / problem_.outputs);
    judged_starts_ = {0};
    for (int k = 0; k < folds_; ++k) {
      const auto rows =
          sample_rows(problem_.folds[k].held_out, most / folds_ + 1, Random(options_.seed));
      judged_rows_.insert(judged_rows_.end(), rows.begin(), rows.end());
      judged_starts_.push_back(judged_rows_.size());
    }
  }

  double rows_to_predict() const {
    const std::size_t judged = judged_rows_.size() / folds_;
    return static_cast<double>(kCheckpointCount * judged + problem_.folds.front().held_out.size());
  }

  /// Each member is one task, so neither threads nor ranks change a sum. Only if the rows are
  /// divided between the ranks do they all train each member, one after another.
  void run_round(const std::vector<Team*>& teams, bool on_all_rows) {
    double work = 0;
    for (Team* team : teams) {
      team->members = std::vector<std::optional<Member>>(plan_.members);
      work += work_of(team->style) * kCheckpoints[team->checkpoint];
    }
    const double share = work / std::max(work_left_, work);
    work_left_ -= work;
    const int tasks = static_cast<int>(teams.size()) * plan_.members;
    const Spread spread(tasks, problem_.ranks ? nullptr : monitor_.ranks());
    const int workers =
        problem_.ranks ? 1 : std::min(spread.most(), resolve_threads(options_.threads));
    const double seconds = monitor_.seconds_left() * kTrainingShareOfTime * share;
    const double seconds_per_work =
        seconds / work * static_cast<double>(teams.size()) / divide_up(spread.most(), workers);
    const double deadline = monitor_.seconds_used() + seconds;
    const double done_per_work = (1 - done_) * share / work / plan_.members * tasks / spread.most();

    const auto team_of = [&](int task) -> Team& { return *teams[task % teams.size()]; };
    const auto member_of = [&](int task) -> std::optional<Member>& {
      return team_of(task).members[task / teams.size()];
    };
    const auto run_of = [&](int task) {
      const Team& team = team_of(task);
      const int member = task / static_cast<int>(teams.size());
      const double member_work = work_of(team.style);
      return MemberRun{
          .fold = on_all_rows ? Problem::kAllRows : member % folds_,
          .random = Random(options_.seed).stream(members_started_ + task),
          .threads = workers == 1 ? options_.threads : 1,
          .last_checkpoint = team.checkpoint,
          .seconds = std::min(seconds_per_work * member_work,
                              (deadline - monitor_.seconds_used()) / kCheckpoints[team.checkpoint]),
          .rows_to_predict = on_all_rows ? 0 : rows_to_predict(),
          .report =
              [this, member_work, done_per_work](double done, double loss) {
                monitor_.report(done_ += done * member_work * done_per_work, loss);
              },
          .saved_in = monitor_.checkpoint()};
    };
    parallel_for(tasks, options_.threads, [&](int task) {
      member_of(task).emplace(team_of(task).style, problem_, run_of(task));
    });
    spread.run(
        workers,
        [&](int task) { member_of(task)->train(team_of(task).style, problem_, run_of(task)); },
        [&](int task, StateArchive& archive) { member_of(task)->list_checkpoints(archive); });
    // Under a time limit, each rank's own clock said when to keep a checkpoint.
    for (int task = 0; problem_.ranks && task < tasks; ++task) {
      agree_on([&](StateArchive& archive) { member_of(task)->list_checkpoints(archive); });
    }
    members_started_ += tasks;
  }

  void compete(const std::vector<Style>& styles, const Judge& judge) {
    std::vector<Team*> round;
    round.reserve(styles.size());
    for (const Style& style : styles) round.push_back(&teams_.emplace_back(Team{.style = style}));
    if (round.empty()) return;
    run_round(round, /*on_all_rows=*/false);
    for (Team* team : round) choose_checkpoint(*team, judge);
  }

  /// One checkpoint is chosen for all folds, since each fold's own best would flatter the score.
  void choose_checkpoint(Team& team, const Judge& judge) const {
    const std::size_t width = problem_.outputs;
    std::vector outputs(kCheckpointCount, std::vector<float>(judged_rows_.size() * width));
    const auto rows_of = [&](int k) {
      return Rows(judged_rows_)
          .subspan(judged_starts_[k], judged_starts_[k + 1] - judged_starts_[k]);
    };
    const auto mean_of = [&](int k, int i) {
      return std::span(outputs[i]).subspan(judged_starts_[k] * width, rows_of(k).size() * width);
    };
    const auto predict_fold = [&](int k) {
      for (int i = 0; i < kCheckpointCount; ++i) {
        for (int member = k; member < plan_.members; member += folds_) {
          add_to_mean(problem_.predict(team.members[member]->at(i), rows_of(k), 1), member / folds_,
                      mean_of(k, i));
        }
      }
    };
    Spread(folds_, monitor_.ranks())
        .run(options_.threads, predict_fold, [&](int k, StateArchive& archive) {
          for (int i = 0; i < kCheckpointCount; ++i) {
            archive.bytes(std::as_writable_bytes(mean_of(k, i)));
          }
        });
    std::vector<double> losses;
    for (int i = 0; i < kCheckpointCount; ++i) {
      losses.push_back(judge.loss(outputs[i]));
      team.curve.push_back({kCheckpoints[i] * team.style.epochs, team.members[0]->training_loss(i),
                            judge.training_loss(outputs[i])});
    }
    const double best = std::ranges::min(losses);
    const double allowed =
        best + kLateAllowance * std::min(std::abs(best), judge.trivial_loss() - best);
    while (team.checkpoint > 0 && losses[team.checkpoint] > std::max(best, allowed))
      --team.checkpoint;
    team.loss = losses[team.checkpoint];
    agree_on([&](StateArchive& archive) { archive.values(team.checkpoint, team.loss); });
    team.outputs = std::move(outputs[team.checkpoint]);
  }

  std::vector<Style> finalists(const Judge& judge) {
    std::ranges::stable_sort(teams_, {}, &Team::loss);
    std::vector<Style> styles;
    if (monitor_.is_out_of_time()) return styles;
    double trivial_loss = judge.trivial_loss();
    agree_on([&](StateArchive& archive) { archive.values(trivial_loss); });
    for (int i = 0; i < plan_.finalists && i < std::ssize(teams_); ++i) {
      const Team& team = teams_[i];
      const Verdict verdict{kCheckpoints[team.checkpoint], std::abs(team.loss / trivial_loss)};
      std::optional<Style> style = plan_.follow_up(team.style, verdict);
      if (style) styles.push_back(std::move(*style));
    }
    return styles;
  }

  /// Each fold's rows, from the blend of the members that never learnt from them.
  std::vector<std::vector<float>> held_out_outputs() {
    std::vector<std::vector<float>> outputs(problem_.folds.size());
    for (int k = 0; k < folds_; ++k) {
      outputs[k] =
          problem_.predict(*blend_of(k, folds_), problem_.folds[k].held_out, options_.threads);
    }
    return outputs;
  }

  /// With a single fold, every member missed the same rows. They start again, with those too.
  void refit() {
    std::vector<Team*> round;
    for (Team& team : teams_) round.push_back(&team);
    work_left_ = 0;
    run_round(round, /*on_all_rows=*/true);
  }

  /// Of every team's members `first`, `first + every`, and so on.
  std::unique_ptr<Layer> blend_of(int first, int every) {
    const auto count = static_cast<float>(divide_up(plan_.members - first, every));
    auto blend = std::make_unique<Parallel>(Merge::SUM);
    for (Team& team : teams_) {
      for (int member = first; member < plan_.members; member += every) {
        blend->add(team.members[member]->finished(team.checkpoint, team.weight / count));
      }
    }
    return blend;
  }

  Trained assemble(std::vector<std::vector<float>> held_out_outputs) {
    std::string method = count_of(teams_.size() * plan_.members, "network");
    for (const Team& team : teams_) {
      method += (&team == &teams_.front() ? ": " : ", ") +
                std::to_string(std::lround(100 * team.weight)) + "% " + team.style.name;
      for (std::size_t i = 0; i < team.style.hidden.size(); ++i) {
        method += (i == 0 ? " " : "-") + std::to_string(team.style.hidden[i]);
      }
    }
    return {blend_of(0, 1), std::move(held_out_outputs), teams_.front().curve, method};
  }

  const EnsemblePlan& plan_;
  const Problem& problem_;
  const FitOptions& options_;
  Monitor& monitor_;
  int folds_;
  bool refits_;

  std::vector<std::uint32_t> judged_rows_;
  std::vector<std::size_t> judged_starts_;  ///< Where each fold's rows begin, and the last's end.
  std::deque<Team> teams_;
  std::uint32_t members_started_ = 0;
  double work_left_ = 0;
  std::atomic<double> done_{0};
};

}  // namespace

Trained train_ensemble(const EnsemblePlan& plan, const Problem& problem, const FitOptions& options,
                       Monitor& monitor) {
  return EnsembleTrainer(plan, problem, options, monitor).train();
}

}  // namespace moonlet
