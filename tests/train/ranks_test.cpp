// These run on threads, and the stage `cluster` runs them again on MPI.

#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>

#include "moonlet/train/divided_rows.hpp"
#include "tests/support/failure.hpp"
#include "tests/train/problem.hpp"

#if !MOONLET_PORTABLE
#ifdef MOONLET_TEST_ON_MPI
#include "tests/cluster/mpi_world.hpp"
#else
#include "tests/support/thread_ranks.hpp"
#endif

namespace moonlet::test {
namespace {

using Rows = std::vector<uint32_t>;

/// Unequal runs of the rows, sorted by class, so that ranks lack classes. Rank 2 gets none.
Rows rows_of(const Ranks& ranks, const Problem& problem) {
  Rows all(problem.labels.size());
  std::iota(all.begin(), all.end(), 0);
  std::ranges::stable_sort(all, {}, [&](uint32_t row) { return problem.labels[row]; });
  const std::span<const uint32_t> sorted(all);
  const size_t cut = all.size() / 11;
  if (ranks.rank() == 0) return {sorted.begin(), sorted.first(cut).end()};
  Rows own;
  const size_t takers = ranks.size() - (ranks.size() > 2 ? 2 : 1);
  const size_t turn = ranks.rank() == 1 ? 0 : ranks.rank() - 2;
  for (size_t i = cut + turn; ranks.rank() != 2 && i < all.size(); i += takers) {
    own.push_back(all[i]);
  }
  return own;
}

Sequential make_network(uint64_t seed, bool with_batch_norm = false) {
  Sequential network;
  network.add(new Dense(4, 24));
  if (with_batch_norm) network.add(new BatchNorm(24));
  network.add(new ActivationLayer(ActType::TANH)).add(new Dropout(0.1f));
  network.add(new Dense(24, 20)).add(new ActivationLayer(ActType::TANH)).add(new Dense(20, 3));
  network.initialize(seed);
  return network;
}

void expect_same_on_all(Ranks& ranks, std::span<float> values) {
  const auto all = ranks.all_gather(
      pack_state([&](StateArchive& archive) { archive.bytes(std::as_writable_bytes(values)); }));
  EXPECT_EQ(std::ranges::count(all, all[0]), ranks.size());
}

/// Trains on the ranks, and then alone on the batches that they took together.
void expect_as_one_process(Ranks& ranks, Trainer::Config config, Optimizer shared_optimizer,
                           Optimizer lone_optimizer) {
  const Problem problem(203);
  std::vector<float> weights(203);
  for (size_t i = 0; i < weights.size(); ++i) {
    weights[i] = 1 + 2.0f * problem.inputs.at(i, 0) * problem.inputs.at(i, 0);
  }
  Dataset all = problem.classes();
  all.set_row_weights(weights);
  const Dataset own = all.subset(rows_of(ranks, problem));

  Sequential shared = make_network(1 + ranks.rank());
  Sequential lone = make_network(1);
  shared.child(0).freeze(config.clip_norm > 0);
  lone.child(0).freeze(config.clip_norm > 0);
  Rows order;
  Trainer::Config on_ranks = config;
  on_ranks.ranks = &ranks;
  on_ranks.before_step = [&](const Batch& batch, kernels::UpdateRule&) {
    Rows rows(batch.rows());
    for (int r = 0; r < batch.rows(); ++r) rows[r] = batch.targets.position(r);
    const Serialize list = [&](StateArchive& archive) { archive.list(rows); };
    for (const std::string& bytes : ranks.all_gather(pack_state(list))) {
      unpack_state(bytes, list);
      order.insert(order.end(), rows.begin(), rows.end());
    }
    return 1.0f;
  };
  const EpochStats stats =
      Trainer(&shared, &shared_optimizer, LossType::CROSS_ENTROPY).fit(own, on_ranks, &own).last;

  Rows every_row(203);
  std::iota(every_row.begin(), every_row.end(), 0);
  EXPECT_TRUE(std::ranges::is_permutation(order, every_row));
  config.shuffle = false;
  const EpochStats expected = Trainer(&lone, &lone_optimizer, LossType::CROSS_ENTROPY)
                                  .fit(all.subset(order), config, &all)
                                  .last;
  EXPECT_TRUE(all_near(shared.parameters(), lone.parameters(), 1e-5));
  EXPECT_TRUE(all_near(shared_optimizer.moments(shared), lone_optimizer.moments(lone), 1e-5));
  EXPECT_NEAR(stats.loss, expected.loss, 1e-5);
  EXPECT_NEAR(stats.validation_loss, expected.validation_loss, 1e-5);
  EXPECT_NEAR(stats.validation_accuracy, expected.validation_accuracy, 1e-6);
  expect_same_on_all(ranks, shared.parameters());
}

/// Rows that exist only as a count.
struct CountedRows final : BatchSource {
  size_t rows() const override { return count; }
  int features() const override { return 1; }
  int outputs() const override { return 1; }
  bool has_labels() const override { return false; }
  Batch batch(size_t first, int rows, const Shuffle* /*order*/,
              uint32_t* /*picks*/) const override {
    EXPECT_LE(first + rows, count);
    return {{nullptr, rows, 1}, {}};
  }
  size_t count = 0;
};

TEST(Ranks, PartsFillEachBatchExactlyAndFitTheirWorkspace) {
  on_ranks([](Ranks& ranks) {
    for (uint32_t trial = 0; trial < 40; ++trial) {
      const Random random(trial);
      CountedRows own;
      const float most = trial % 2 == 0 ? 20 : 4e9f;
      own.count = static_cast<size_t>(most * random.uniform(ranks.rank())) + (ranks.rank() == 1);
      const DividedRows all(ranks, &own);
      const auto count = static_cast<int>(std::min<size_t>(1 + trial * trial / 4, all.rows()));
      std::vector<double> taken;
      for (size_t back = 0; back < 50 && back + count <= all.rows(); ++back) {
        taken.push_back(all.batch(all.rows() - count - back, count, nullptr, nullptr).rows());
        EXPECT_LE(taken.back(), all.most_own_rows(count));
      }
      ranks.sum(taken);
      EXPECT_THAT(taken, testing::Each(count));
    }
  });
}

TEST(Ranks, OneStepHasTheGradientOfOneProcess) {
  // After one step, the momentum is the gradient.
  on_ranks([](Ranks& ranks) {
    expect_as_one_process(ranks, quietly(1, 1000), SGD(1, 0.9f), SGD(1, 0.9f));
  });
}

TEST(Ranks, AnEpochMatchesOneProcessEvenWhereARanksBatchIsEmpty) {
  on_ranks([](Ranks& ranks) {
    expect_as_one_process(ranks, quietly(1, 2), SGD(0.01f), SGD(0.01f));
    Trainer::Config config = quietly(1, 32);
    config.clip_norm = 0.2f;
    config.average_steps = 3;
    expect_as_one_process(ranks, config, AdamW(0.01f), AdamW(0.01f));
  });
}

TEST(Ranks, RunningStatisticsAreTheMeanOverTheRanksRows) {
  on_ranks([](Ranks& ranks) {
    const Problem problem(200);
    Sequential shared = make_network(1, /*with_batch_norm=*/true);
    Sequential lone = make_network(1, /*with_batch_norm=*/true);
    SGD still(0);
    Trainer::Config config = quietly(1, 200);
    Trainer(&lone, &still, LossType::CROSS_ENTROPY).fit(problem.classes(), config);
    config.ranks = &ranks;
    Trainer(&shared, &still, LossType::CROSS_ENTROPY)
        .fit(problem.classes().subset(rows_of(ranks, problem)), config);
    const auto means = [](Layer& network) { return network.child(1).parameters().subspan(48, 24); };
    EXPECT_TRUE(all_near(means(shared), means(lone), 1e-6));
    expect_same_on_all(ranks, shared.parameters());
  });
}

TEST(Ranks, OneRankStopsAllAndRankZeroAloneResumesAll) {
  on_ranks([](Ranks& ranks) {
    const Problem problem(2000);
    const Dataset own = problem.classes().subset(rows_of(ranks, problem));
    std::string saved;
    const auto train = [&] {
      MLP network({4, 128, 128, 3});
      Adam adam;
      Trainer::Config config = quietly(20, 100);
      config.ranks = &ranks;
      config.on_epoch = [&](const EpochStats& stats) {
        return ranks.rank() != 1 || stats.epoch < 9;
      };
      if (ranks.rank() == 0) {
        config.on_pause = [&](const RunPause& pause) {
          if (pause.moment == RunPause::MIDWAY && saved.empty()) {
            saved = pack_state(pause.list_state);
          }
          if (pause.moment == RunPause::START && !saved.empty()) {
            unpack_state(saved, pause.list_state);
          }
        };
      }
      int steps = 0;
      config.before_step = [&](const Batch&, kernels::UpdateRule&) { return ++steps, 1.0f; };
      EXPECT_EQ(Trainer(&network, &adam, LossType::CROSS_ENTROPY).fit(own, config).last.epoch, 9);
      return std::pair(copy_of(network.parameters()), steps);
    };
    const auto [whole, all_steps] = train();
    const auto [resumed, later_steps] = train();
    EXPECT_TRUE(same_bytes(resumed, whole));
    EXPECT_LT(later_steps, all_steps);
  });
}

TEST(Ranks, AFailureOnOneRankEndsWhateverTheOthersAreDoing) {
  const auto gather_after_failure = [](Ranks& ranks) {
    if (ranks.rank() > 0) throw Error("bad file " + std::to_string(ranks.rank()));
    ranks.together([&] { ranks.all_gather("text"); });
  };
  EXPECT_FAILS(on_ranks(gather_after_failure), "bad file 1");
  const auto differ = [](Ranks& ranks) {
    if (ranks.rank() == 1) ranks.any(true);
  };
  EXPECT_FAILS(on_ranks(differ), "out of step");

  const auto train_on_nan = [](Ranks& ranks) {
    Problem problem(50);
    if (ranks.rank() == 1) problem.inputs.at(17, 2) = NAN;
    Sequential network = make_network(1);
    Adam adam;
    Trainer::Config config = quietly(1);
    config.ranks = &ranks;
    Trainer(&network, &adam, LossType::CROSS_ENTROPY).fit(problem.classes(), config);
  };
  EXPECT_FAILS(on_ranks(train_on_nan), "rank 1's training row 17, feature 2");
}

}  // namespace
}  // namespace moonlet::test
#endif
