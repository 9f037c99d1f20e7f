#include "moonlet/fit/recipes/ensemble.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <deque>
#include <optional>

#include "moonlet/base/rounding.hpp"
#include "moonlet/fit/recipes/features.hpp"
#include "moonlet/fit/recipes/network.hpp"
#include "moonlet/fit/recipes/rank_tasks.hpp"
#include "moonlet/fit/recipes/validation_loss.hpp"
#include "moonlet/io/number_text.hpp"
#include "moonlet/io/text.hpp"
#include "moonlet/kernels/parallel.hpp"
#include "moonlet/nn/parallel.hpp"

namespace moonlet {
namespace {

/// Enough to tell candidates apart, and few enough to hold for every snapshot.
constexpr std::size_t kMostComparedRows = 50'000;
constexpr std::size_t kMostComparedOutputs = 2'000'000;
/// The rest of a time limit is for choosing, calibrating and saving.
constexpr double kTrainingFractionOfTime = 0.85;

/// The members of one configuration, and what was chosen for them. Lists of choices have one that
/// is made without each part of the held-out rows, and then the model's own.
struct Candidate {
  MemberConfig config;
  std::deque<std::optional<Member>> members = {};  ///< One for each fold, then the refitted ones.
  std::vector<int> snapshots = {kSnapshotCount - 1};
  std::vector<float> weights = {};
  std::vector<std::vector<float>> outputs = {};  ///< For the compared rows, at chosen snapshots.
  std::vector<CurvePoint> curve = {};
};

struct Job {
  Candidate* candidate;
  int fold;
  std::optional<Member>* member = &candidate->members.emplace_back();
};

class EnsembleTrainer {
 public:
  EnsembleTrainer(const EnsemblePlan& plan, const Problem& problem, const FitOptions& options,
                  Monitor& monitor)
      : plan_(plan),
        problem_(problem),
        options_(options),
        monitor_(monitor),
        batch_ranks_(plan.is_one_network ? monitor.ranks() : problem.ranks),
        folds_(problem.can_hold_out() ? static_cast<int>(problem.folds.size()) : 0) {}

  Trained train() {
    plan_resources();
    if (folds_ == 0) {
      candidates_.push_back({.config = plan_.candidates.front(), .weights = {1}});
      refit(std::max(plan_.refits, 1));
      Candidate& only = candidates_.front();
      for (int i = 0; i < kSnapshotCount; ++i) {
        only.curve.push_back(
            {kSnapshots[i] * only.config.epochs, only.members[0]->training_loss(i)});
      }
      return assemble({});
    }
    divide_held_out_rows();
    const ValidationLoss validation(problem_, compared_);
    compare(plan_.candidates, validation);
    if (plan_.follow_up && !monitor_.is_out_of_time()) {
      if (auto config = plan_.follow_up(best_result(validation))) compare({*config}, validation);
    }
    choose_blends(validation);
    std::vector<std::vector<float>> outputs = held_out_outputs();
    std::erase_if(candidates_, [](const Candidate& c) { return c.weights.back() == 0; });
    std::ranges::stable_sort(candidates_, std::greater(),
                             [](const Candidate& c) { return c.weights.back(); });
    // With no time left, a member of a fold is better than one that has hardly started.
    if (plan_.refits > 0 && !monitor_.is_out_of_time()) refit(plan_.refits);
    return assemble(std::move(outputs));
  }

 private:
  /// A fold's held-out rows from `first` on, in strides of `parts_per_fold()`.
  struct Part {
    int fold;
    std::size_t first;
    RowList rows;
    std::size_t first_compared;
  };

  /// Takes rank 0's values, since unlike processors round differently and might choose differently.
  void agree_on(const Serialize& serialize) const {
    if (monitor_.ranks()) monitor_.ranks()->broadcast(serialize);
  }

  static double work_of(const MemberConfig& config) { return config.weights * config.epochs; }

  /// Refuses a run that might not fit before it starts, and guesses at the work ahead, for the
  /// progress bar and for dividing a time limit.
  void plan_resources() {
    std::vector<MemberConfig> configs = plan_.candidates;
    if (plan_.largest_follow_up) configs.push_back(*plan_.largest_follow_up);
    const MemberConfig largest = std::ranges::max(configs, {}, &MemberConfig::weights);
    const int refits = std::max(plan_.refits, folds_ == 0 ? 1 : 0);
    const int at_once = std::min(resolve_threads(options_.threads),
                                 std::max(refits, folds_ * static_cast<int>(configs.size())));
    double bytes = at_once * largest.training_bytes(problem_.count(0)) +
                   refits * 2 * largest.weights * sizeof(float);
    for (const MemberConfig& config : configs) {
      bytes += folds_ * config.kept_bytes();
      work_left_ += folds_ * work_of(config);
    }
    work_left_ += refits * work_of(configs.back());
    problem_.require_room(bytes, "training this network (" + largest.name + ")",
                          "Give smaller sizes with " + option("hidden") + ".");
  }

  /// A part is a fold, or every other row of the only one.
  std::size_t parts_per_fold() const { return folds_ == 1 ? 2 : 1; }

  void divide_held_out_rows() {
    const std::size_t most = std::min(kMostComparedRows, kMostComparedOutputs / problem_.outputs);
    const auto has_weight = [&](std::uint32_t row) { return problem_.has_weight(row); };
    for (int k = 0; k < folds_; ++k) {
      const RowList& held_out = problem_.folds[k].held_out;
      for (std::size_t first = 0; first < parts_per_fold(); ++first) {
        RowList& rows = parts_.emplace_back(Part{k, first, {}, compared_rows_}).rows;
        for (std::size_t i = first; i < held_out.size(); i += parts_per_fold())
          rows.push_back(held_out[i]);
        RowList weighted;
        std::ranges::copy_if(rows, std::back_inserter(weighted), has_weight);
        compared_.push_back(sample_rows(weighted, most / std::max(folds_, 2) + 1, Random(0)));
        compared_rows_ += compared_.back().size();
      }
    }
  }

  int parts() const { return static_cast<int>(parts_.size()); }

  /// Each member is one task, so neither threads nor ranks change a sum. Only if ranks divide the
  /// batches do they all train each member, one after another.
  void run(const std::vector<Job>& jobs) {
    double work = 0;
    for (const Job& job : jobs) work += work_of(job.candidate->config);
    const double fraction = work / std::max(work_left_, work);
    work_left_ -= work;

    const auto count = static_cast<int>(jobs.size());
    const RankTasks tasks(count, batch_ranks_ ? nullptr : monitor_.ranks());
    const int workers =
        batch_ranks_ ? 1 : std::min(tasks.most(), resolve_threads(options_.threads));
    const double seconds = monitor_.seconds_left() * kTrainingFractionOfTime * fraction;
    const double seconds_per_work = seconds / work * count / divide_up(tasks.most(), workers);
    const double deadline = monitor_.seconds_used() + seconds;
    const double done_per_work = (1 - done_) * fraction / work * count / tasks.most();

    const auto run_of = [&](int task) {
      const Job& job = jobs[task];
      const double member_work = work_of(job.candidate->config);
      const bool is_refit = job.fold == Problem::kAllRows;
      return MemberRun{
          .fold = job.fold,
          .random = Random(options_.seed).stream(members_started_ + task),
          .threads = workers == 1 ? options_.threads : 1,
          .ranks = batch_ranks_,
          .seconds = std::min(seconds_per_work * member_work, deadline - monitor_.seconds_used()),
          .rows_to_predict =
              is_refit ? 0 : (kSnapshotCount + 1.0) * static_cast<double>(compared_rows_) / folds_,
          .report =
              [this, member_work, done_per_work](double done, double loss) {
                monitor_.report(done_ += done * member_work * done_per_work, loss);
              },
          .checkpoint = monitor_.checkpoint()};
    };
    const auto member_of = [&](int task) -> std::optional<Member>& { return *jobs[task].member; };
    const auto config_of = [&](int task) -> auto& { return jobs[task].candidate->config; };
    parallel_for(count, options_.threads, [&](int task) {
      member_of(task).emplace(config_of(task), problem_, run_of(task));
    });
    tasks.run(
        workers, [&](int task) { member_of(task)->train(config_of(task), problem_, run_of(task)); },
        [&](int task, StateArchive& archive) { member_of(task)->serialize(archive); });
    // Under a time limit, each rank's own clock said when to keep a snapshot.
    for (int task = 0; batch_ranks_ && task < count; ++task) {
      agree_on([&](StateArchive& archive) { member_of(task)->serialize(archive); });
    }
    members_started_ += count;
  }

  void compare(const std::vector<MemberConfig>& configs, const ValidationLoss& validation) {
    const std::size_t first = candidates_.size();
    for (const MemberConfig& config : configs) candidates_.push_back({.config = config});
    std::vector<Job> jobs;
    for (int k = 0; k < folds_; ++k) {
      for (std::size_t i = first; i < candidates_.size(); ++i) jobs.push_back({&candidates_[i], k});
    }
    run(jobs);
    for (std::size_t i = first; i < candidates_.size(); ++i) {
      choose_snapshots(candidates_[i], validation);
    }
  }

  /// One snapshot serves all of a candidate's members.
  void choose_snapshots(Candidate& candidate, const ValidationLoss& validation) const {
    const std::size_t width = problem_.outputs;
    auto& outputs = candidate.outputs;
    outputs.assign(kSnapshotCount, std::vector<float>(compared_rows_ * width));
    const auto for_each_output = [&](int fold, const auto& visit) {
      for (int i = 0; i < kSnapshotCount; ++i) {
        for (int p = 0; p < parts(); ++p) {
          if (parts_[p].fold != fold) continue;
          const std::span all = outputs[i];
          visit(i, p, all.subspan(parts_[p].first_compared * width, compared_[p].size() * width));
        }
      }
    };
    const auto predict = [&](int fold) {
      for_each_output(fold, [&](int i, int part, std::span<float> out) {
        const Layer& network = candidate.members[fold]->at(i);
        const int threads = folds_ == 1 ? options_.threads : 1;
        std::ranges::copy(problem_.predict(network, compared_[part], threads), out.begin());
      });
    };
    RankTasks(folds_, monitor_.ranks()).run(options_.threads, predict, [&](int k, auto& archive) {
      for_each_output(k, [&](int, int, auto out) { archive.bytes(std::as_writable_bytes(out)); });
    });

    candidate.snapshots.resize(parts() + 1);
    parallel_for(parts() + 1, options_.threads, [&](int without) {
      candidate.snapshots[without] = validation.choose_snapshot(outputs, without);
    });
    agree_on([&](StateArchive& archive) { archive.list(candidate.snapshots); });
    for (int i = 0; i < kSnapshotCount; ++i) {
      candidate.curve.push_back({kSnapshots[i] * candidate.config.epochs,
                                 candidate.members[0]->training_loss(i),
                                 validation.training_loss(outputs[i])});
      if (std::ranges::count(candidate.snapshots, i) == 0) outputs[i] = std::vector<float>();
    }
  }

  CandidateResult best_result(const ValidationLoss& validation) const {
    std::vector<double> losses;
    for (const Candidate& candidate : candidates_) {
      losses.push_back(validation.loss(candidate.outputs[candidate.snapshots.back()], parts()));
    }
    const auto best = static_cast<int>(std::ranges::min_element(losses) - losses.begin());
    const std::vector<float> trivial(compared_rows_ * problem_.outputs);
    CandidateResult result{best, kSnapshots[candidates_[best].snapshots.back()],
                           std::abs(losses[best] / validation.loss(trivial, parts()))};
    agree_on([&](StateArchive& archive) { archive.values(result); });
    return result;
  }

  void choose_blends(const ValidationLoss& validation) {
    for (Candidate& candidate : candidates_) candidate.weights.resize(parts() + 1);
    parallel_for(parts() + 1, options_.threads, [&](int without) {
      std::vector<std::span<const float>> outputs;
      for (const Candidate& c : candidates_) outputs.emplace_back(c.outputs[c.snapshots[without]]);
      const std::vector<float> weights = validation.blend(outputs, plan_.most_blended, without);
      for (std::size_t i = 0; i < weights.size(); ++i) candidates_[i].weights[without] = weights[i];
    });
    for (Candidate& candidate : candidates_) {
      agree_on([&](StateArchive& archive) { archive.list(candidate.weights); });
      candidate.outputs = {};
    }
  }

  /// Each part's outputs come from members that never learnt from it, under choices made without
  /// it.
  std::vector<std::vector<float>> held_out_outputs() {
    const std::size_t width = problem_.outputs;
    std::vector<std::vector<float>> outputs(folds_);
    for (int p = 0; p < parts(); ++p) {
      const Part& part = parts_[p];
      outputs[part.fold].resize(problem_.folds[part.fold].held_out.size() * width);
      for (Candidate& c : candidates_) {
        if (c.weights[p] == 0) continue;
        const Layer& network = c.members[part.fold]->at(c.snapshots[p]);
        const std::vector<float> own = problem_.predict(network, part.rows, options_.threads);
        for (std::size_t i = 0; i < part.rows.size(); ++i) {
          float* sum = &outputs[part.fold][(part.first + i * parts_per_fold()) * width];
          for (std::size_t j = 0; j < width; ++j) sum[j] += c.weights[p] * own[i * width + j];
        }
      }
    }
    return outputs;
  }

  /// Deals the members out by the candidates' weights, as seats are by Sainte-Laguë's rule.
  void refit(int members) {
    const auto claim = [&](const Candidate& c) {
      return c.weights.back() / static_cast<float>(2 * (c.members.size() - folds_) + 1);
    };
    for (Candidate& c : candidates_) {
      // A shorter run whose rate falls to 0 goes as far as the snapshot had, and ends calmer.
      const double fraction = kSnapshots[c.snapshots.back()];
      // It still meets every row.
      double& epochs = c.config.epochs;
      epochs = std::max(epochs * fraction * (2 - fraction), std::min(epochs, 1.0));
    }
    std::vector<Job> jobs;
    for (double left = members; left > 0;) {
      Candidate& next = *std::ranges::max_element(candidates_, {}, claim);
      jobs.push_back({&next, Problem::kAllRows});
      left -= next.config.refit_cost;
    }
    work_left_ = 0;
    run(jobs);
    if (plan_.keeps_fold_members) return;
    for (Candidate& c : candidates_) c.members.erase(c.members.begin(), c.members.begin() + folds_);
    std::erase_if(candidates_, [](const Candidate& c) { return c.members.empty(); });
  }

  Trained assemble(std::vector<std::vector<float>> held_out_outputs) {
    Candidate& first = candidates_.front();
    Trained trained{nullptr, std::move(held_out_outputs), first.curve};
    if (plan_.is_one_network) {
      const bool is_refitted = first.members[0]->has_all_rows();
      trained.network = build_layer(first.members[0]->at(first.snapshots.back()).describe());
      trained.method =
          first.config.name + ", " +
          rounded_text(
              is_refitted ? first.config.epochs : first.curve[first.snapshots.back()].epoch, 3) +
          " epochs" + (monitor_.has_time_limit() ? " or until the time limit" : "");
      return trained;
    }
    float total = 0;
    for (const Candidate& c : candidates_) total += c.weights.back();
    auto sum = std::make_unique<Parallel>(Merge::SUM);
    for (Candidate& c : candidates_) {
      const float weight = c.weights.back() / total;
      for (std::optional<Member>& member : c.members) {
        sum->add(as_term(member->at(c.snapshots.back()), weight / std::ssize(c.members)));
      }
      trained.method += (&c == &first ? ": " : ", ") + std::to_string(std::lround(100 * weight)) +
                        "% " + c.config.name;
    }
    trained.method.insert(0, count_of(sum->child_count(), "network"));
    trained.network = std::move(sum);
    return trained;
  }

  const EnsemblePlan& plan_;
  const Problem& problem_;
  const FitOptions& options_;
  Monitor& monitor_;
  Ranks* batch_ranks_;
  int folds_;  ///< 0 if no row can be held out.
  std::vector<Part> parts_;
  std::vector<RowList> compared_;  ///< For each part, the rows on which candidates are compared.
  std::size_t compared_rows_ = 0;
  std::deque<Candidate> candidates_;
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
