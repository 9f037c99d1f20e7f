#include "moonlet/base/config.hpp"

#if !MOONLET_PORTABLE
#include <gtest/gtest.h>

#include "tests/support/failure.hpp"
#include "tests/support/numbers.hpp"
#include "tests/train/problem.hpp"

namespace moonlet::test {
namespace {

/// A problem with most inputs zeroed, both ways. Entries run backwards, and some rows have none.
struct SparseProblem : Problem {
  SparseProblem(int rows, int features) : Problem(rows, features) {
    for (int r = 0; r < rows; ++r) {
      for (int c = features - 1; c >= 0; --c) {
        if (r % 11 == 5 || Random(7).uniform(r * features + c) < 0.8f) inputs.at(r, c) = 0;
        if (inputs.at(r, c) == 0) continue;
        entries.push_back(inputs.at(r, c));
        columns.push_back(c);
      }
      starts.push_back(static_cast<int64_t>(entries.size()));
    }
  }

  SparseMatrix matrix() const {
    return {entries.data(), columns.data(), starts.data(), inputs.rows(), inputs.cols()};
  }
  Dataset sparse_classes() const { return {matrix(), labels.data(), 3}; }

  std::vector<float> entries;
  std::vector<int32_t> columns;
  std::vector<int64_t> starts = {0};
};

std::vector<float> trained(const Dataset& data, int hidden, ActType activation, int threads) {
  Dataset train;
  Dataset held_out;
  data.split(0.2f, train, held_out);
  MLP model({data.features(), hidden, 3}, activation);
  SGD optimizer(0.05f, 0.9f, 0.01f);
  Trainer::Config config = quietly(2, 79);  // The last batch has one row.
  config.threads = threads;
  const History history =
      Trainer(&model, &optimizer, LossType::CROSS_ENTROPY).fit(train, config, &held_out);
  std::vector<float> result = copy_of(model.parameters());
  result.push_back(history.last.validation_loss);
  return result;
}

TEST(Sparse, TrainsAsTheDenseRowsDo) {
  const SparseProblem problem(199, 150);
  for (const int hidden : {1, 19, 64, 149}) {
    for (const ActType activation : {ActType::RELU, ActType::GELU}) {
      const auto sparse = trained(problem.sparse_classes(), hidden, activation, 1);
      EXPECT_TRUE(all_near(sparse, trained(problem.classes(), hidden, activation, 1), 1e-5));
      EXPECT_TRUE(same_bytes(sparse, trained(problem.sparse_classes(), hidden, activation, 3)));
    }
  }
}

TEST(Sparse, GivesTheDenseGradientAndPredictions) {
  for (const int rows : {1, 300}) {
    const SparseProblem problem(rows, 40);
    MLP model({40, 70, 3});
    SGD unused;
    Trainer trainer(&model, &unused, LossType::CROSS_ENTROPY);
    std::vector<float> dense(model.arena_floats());
    std::vector<float> sparse(dense.size());
    EXPECT_NEAR(trainer.gradient(problem.sparse_classes(), sparse),
                trainer.gradient(problem.classes(), dense), 1e-5);
    EXPECT_TRUE(all_near(sparse, dense, 1e-5));

    sparse.resize(rows * size_t{3});
    dense.resize(sparse.size());
    predict_sparse(model, problem.matrix(), {sparse.data(), rows, 3});
    model.predict(problem.inputs.view(), {dense.data(), rows, 3});
    EXPECT_TRUE(all_near(sparse, dense, 1e-5));
  }
}

TEST(Sparse, RefusesWhatItCannotRead) {
  SparseProblem problem(20, 30);
  Sequential model;
  model.add(new ActivationLayer(ActType::TANH)).add(new Dense(30, 3));
  SGD optimizer;
  Trainer trainer(&model, &optimizer, LossType::CROSS_ENTROPY);
  EXPECT_FAILS(trainer.step(problem.sparse_classes()), "sparse", "Dense");
  EXPECT_FAILS(model.accuracy(problem.sparse_classes()), "sparse", "Dense");
  problem.columns.back() = 30;
  EXPECT_FAILS(problem.sparse_classes(), "row 19", "outside");
}

}  // namespace
}  // namespace moonlet::test
#endif
