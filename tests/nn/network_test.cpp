#include <gtest/gtest.h>

#include <numeric>

#include "tests/support/failure.hpp"
#include "tests/support/gradient_check.hpp"
#include "tests/support/networks.hpp"
#include "tests/support/targets.hpp"

#if !MOONLET_PORTABLE
#include <thread>
#endif

namespace moonlet::test {
namespace {

using testing::ContainsRegex;
using testing::Each;
using testing::ElementsAre;

TEST(Mlp, CountsItsParameters) {
  const MLP model({4, 16, 8, 3});
  EXPECT_EQ(model.parameter_count(), 243);
  EXPECT_EQ(model.parameters().size(), 243);
  EXPECT_EQ(model.in_features(), 4);
  EXPECT_EQ(model.out_features(), 3);
  EXPECT_EQ(MLP({4, 16, 8, 3}, ActType::RELU, true, false).parameter_count(), 216);
  EXPECT_EQ(MLP(std::vector{784, 128, 10}).parameter_count(), 101'770);
  EXPECT_EQ(MLP({4096, 16384, 4096}).parameter_count(), 134'238'208);
}

TEST(Mlp, PrintsASummary) {
  testing::internal::CaptureStdout();
  MLP({4, 16, 8, 3}).summary();
  const std::string text = testing::internal::GetCapturedStdout();
  EXPECT_THAT(text, testing::StartsWith("Sequential model  (6 layers)\n"));
  for (const char* line :
       {"\\[ 0] dense +4[^\n]+16[^\n]+80", "\\[ 1] activation +relu", "\\[ 2] dense[^\n]+136",
        "\\[ 4] dense[^\n]+27", "\\[ 5] activation +softmax", "Total[^\n]+243"}) {
    EXPECT_THAT(text, ContainsRegex(line));
  }
}

TEST(Mlp, RefusesImpossibleShapes) {
  EXPECT_FAILS(MLP({4}), "MLP");
  EXPECT_FAILS(MLP({4, 0, 3}), "0");
  EXPECT_FAILS(MLP({4, -2, 3}), "-2");
  EXPECT_FAILS(MLP({4, 8, 1}), "softmax", "use_softmax");
  EXPECT_FAILS(MLP({4, 8, 3}).add(new Dense(5, 2)), "3", "5");
  EXPECT_FAILS(std::make_unique<Residual>(new Dense(3, 4))->predict(Tensor(1, 3)), "3", "4");
}

TEST(Mlp, RefusesInputsOfTheWrongSize) {
  MLP model({4, 8, 3});
  std::vector<float> in(8);
  std::vector<float> out(6);
  EXPECT_FAILS(model.predict(Tensor(2, 5)), "4", "5");
  EXPECT_FAILS(model.forward(Tensor(2, 5)), "4", "5");
  EXPECT_FAILS(model.predict(std::span(in).first(7), out), "4", "7");
  EXPECT_FAILS(model.predict(in, std::span(out).first(5)), "5");
  EXPECT_FAILS(model.backward(Tensor(2, 3)), "forward");
  model.forward(Tensor(2, 4));
  EXPECT_FAILS(model.backward(Tensor(7, 3)), "7");
  EXPECT_EQ(model.predict(Tensor(0, 4)).rows(), 0);
}

TEST(Sequential, ComputesWhatItsWeightsSay) {
  const auto model = network({new Dense(2, 3), act(ActType::RELU), new Dense(3, 1)});
  const float parameters[] = {1, 2, 3, -4, 5, -6, /*bias*/ 0, 1, 2, 1, 10, 100, /*bias*/ 0.5f};
  std::ranges::copy(parameters, model->parameters().begin());
  EXPECT_EQ(model->child(0).as_dense()->weights().at(1, 0), -4);
  EXPECT_THAT(copy_of(model->predict(Tensor::of({{1, 0}, {1, 1}})).span()),
              ElementsAre(531.5f, 80.5f));
}

TEST(Containers, JoinTheirBranchesAsNamed) {
  const auto output = [](Layer* layer) {
    return copy_of(std::unique_ptr<Layer>(layer)->predict(Tensor::of({{-2, 3}})).span());
  };
  const auto joined = [&](Merge merge) {
    return output(branches(merge, {act(ActType::LINEAR), act(ActType::RELU)}));
  };
  EXPECT_THAT(joined(Merge::CONCAT), ElementsAre(-2, 3, 0, 3));
  EXPECT_THAT(joined(Merge::SUM), ElementsAre(-2, 6));
  EXPECT_THAT(joined(Merge::MEAN), ElementsAre(-1, 3));
  EXPECT_THAT(joined(Merge::PRODUCT), ElementsAre(0, 9));
  EXPECT_THAT(output(new Residual(act(ActType::RELU))), ElementsAre(-2, 6));
  EXPECT_THAT(output(chain<Skip>({act(ActType::RELU)})), ElementsAre(-2, 6));
  EXPECT_FAILS(output(branches(Merge::SUM, {new Dense(2, 4), new Dense(2, 5)})), "4", "5");
  EXPECT_FAILS(output(new Parallel), "branch");
}

TEST(Containers, AMeanOfSigmoidsChoosesItsClassAtOneHalf) {
  const auto ensemble =
      network({branches(Merge::MEAN, {act(ActType::SIGMOID), act(ActType::SIGMOID)})});
  const float x[] = {-1, 1};
  const int labels[] = {0, 1};
  EXPECT_EQ(ensemble->accuracy(Dataset(x, labels, 2, 1, 2)), 1);
}

template <class Inner>
struct HoldsAMember : Layer {
  template <class... Arguments>
  explicit HoldsAMember(Arguments... arguments) : inner(arguments...) {}
  void forward(const ConstMatrix& in, const Matrix& out, Context& context) const override {
    inner.forward(in, out, context);
  }
  void backward(const ConstMatrix& in, const ConstMatrix& out, const ConstMatrix& grad_out,
                const Matrix& grad_in, Context& context) override {
    inner.backward(in, out, grad_out, grad_in, context);
  }
  Inner inner;
};

TEST(Containers, RefuseALayerThatWasNeverAdopted) {
  const Tensor rows(2, 3);
  EXPECT_FAILS(HoldsAMember<Dense>(3, 3).predict(rows), "adopt");
  EXPECT_FAILS(HoldsAMember<MLP>(std::vector{3, 3}).predict(rows), "adopt");
  auto* holder = new HoldsAMember<Dense>(3, 3);
  holder->inner.prepare();
  const auto model = network({new Dense(3, 3), holder});
  model->forward(rows);
  EXPECT_FAILS(model->backward(rows), "adopt");
}

TEST(Sequential, ForwardSkipsALastSoftmaxAndPredictDoesNot) {
  MLP with({4, 8, 3}, ActType::RELU, true);
  const MLP without({4, 8, 3}, ActType::RELU, false);
  const Tensor in = random_tensor(5, 4, 1);
  const Tensor logits = without.predict(in);
  EXPECT_TRUE(all_near(with.forward(in).span(), logits.span(), 1e-6));
  EXPECT_TRUE(all_near(with.predict(in).span(),
                       ActivationLayer(ActType::SOFTMAX).predict(logits).span(), 1e-6));
}

TEST(Sequential, KeepsItsWeightsWhenItGrowsMovesOrJoinsAnother) {
  MLP first({4, 8, 3}, ActType::TANH, false);
  first.initialize(5);
  const Tensor in = random_tensor(3, 4, 1);
  const Tensor before = first.predict(in);

  auto moved = std::make_unique<MLP>(std::move(first));
  EXPECT_TRUE(same_bytes(moved->predict(in).span(), before.span()));
  const std::vector<float> weights = copy_of(moved->parameters());
  moved->add(new Dense(3, 2));
  EXPECT_TRUE(same_bytes(moved->parameters().first(weights.size()), weights));
  EXPECT_NE(moved->parameters()[weights.size()], 0);

  const Tensor grown = moved->predict(in);
  Sequential outer;
  outer.add(act(ActType::LINEAR)).add(std::move(moved));
  EXPECT_TRUE(same_bytes(outer.predict(in).span(), grown.span()));
  EXPECT_TRUE(same_bytes(outer.child(1).predict(in).span(), grown.span()));
}

TEST(Initialize, DependsOnTheSeedAndDiffersBetweenLayers) {
  MLP model({8, 8, 8, 8});
  const std::vector<float> first = copy_of(model.parameters());
  EXPECT_NE(first[0], first[72]);
  model.initialize(1);
  EXPECT_FALSE(same_bytes(model.parameters(), first));
  model.initialize(0);
  EXPECT_TRUE(same_bytes(model.parameters(), first));
}

TEST(Initialize, KeepsTheSignalAliveThroughTenLayers) {
  for (const ActType type : {ActType::RELU, ActType::LEAKY_RELU, ActType::TANH, ActType::LINEAR}) {
    const Tensor out = MLP(std::vector(11, 96), type, false).predict(random_tensor(8, 96, 1, 1.7f));
    const double size = std::sqrt(kernels::sum_of_squares(out.span()) / (8 * 96));
    EXPECT_GT(size, 0.15) << name_of(type);
    EXPECT_LT(size, 4) << name_of(type);
  }
}

TEST(Predict, AgreesAcrossRowCountsThreadsAndWorkspaces) {
  const std::unique_ptr<Layer> models[] = {
      nested_network(), std::make_unique<MLP>(std::vector{4, 70, 33, 3}),
      network({chain<Skip>({new Dense(4, 4)}), new Twice(new Dense(4, 4)), new Dense(4, 3)})};
  const Tensor in = random_tensor(3001, 4, 1);
  on_every_target([&] {
    for (const auto& model : models) {
      std::vector<float> alone(size_t{3001} * 3);
      model->predict(in.span(), alone, 1);
      for (const int threads : {2, 5}) {
        std::vector<float> shared(alone.size());
        model->predict(in.span(), shared, threads);
        EXPECT_TRUE(same_bytes(shared, alone));
      }
      for (const size_t rows : {1, 2, 7, 97}) {
        const std::span<const float> last_in = in.span().last(rows * 4);
        std::vector<float> out(rows * 3);
        model->predict(last_in, out);
        EXPECT_TRUE(all_near(out, std::span(alone).last(rows * 3), 1e-5)) << rows;
        std::vector<float> memory(Workspace::floats_needed(*model, 3));
        Workspace workspace(memory, 3);
        std::ranges::fill(out, NAN);
        model->predict(last_in, out, workspace);
        EXPECT_TRUE(all_near(out, std::span(alone).last(rows * 3), 1e-5)) << rows;
      }
    }
  });
}

TEST(Predict, GivesTheSameBytesWhenThreadsShareAWideNetwork) {
  const MLP model({4, 900, 600, 3});
  for (const int rows : {1, 3, 50, 600}) {
    const Tensor in = random_tensor(rows, 4, 1);
    Tensor alone(rows, 3);
    model.predict(in.span(), alone.span(), 1);
    for (const int threads : {2, 5}) {
      Tensor shared(rows, 3);
      model.predict(in.span(), shared.span(), threads);
      EXPECT_TRUE(same_bytes(shared.span(), alone.span())) << rows << " rows";
    }
  }
}

TEST(Predict, RefusesLentMemoryThatIsTooSmall) {
  const auto model = nested_network();
  float memory[2];
  float row[4] = {};
  Workspace workspace(memory);
  EXPECT_FAILS(model->predict(row, std::span(row, 3), workspace), "orkspace");
  EXPECT_FAILS(model->use_memory(memory), std::to_string(model->arena_floats()).c_str());
}

TEST(Predict, NeverLeavesLentMemoryForTheHeap) {
  Sequential model;
  model.add(new Dense(4, 3));
  std::vector<float> small(model.arena_floats());
  model.use_memory(small);
  const std::vector<float> weights = small;
  model.add(new ActivationLayer(ActType::RELU));
  EXPECT_EQ(model.parameters().data(), small.data());
  EXPECT_EQ(small, weights);
  model.add(new Dense(3, 2));
  EXPECT_FAILS(model.prepare(), "use_memory", "after the last add");
  std::vector<float> large(model.arena_floats());
  model.use_memory(large);
  EXPECT_EQ(model.parameters().data(), large.data());
}

// As a user's layer does that wraps a finished model.
TEST(Predict, MayBeCalledFromInsideALayer) {
  struct Wrapper : Gain {
    Wrapper() : Gain(4) {}
    void forward(const ConstMatrix& in, const Matrix& out, Context& /*context*/) const override {
      inner.predict(in, out);
    }
    MLP inner{{4, 700, 20, 4}};
  };
  auto* wrapper = new Wrapper;
  const auto model = network({new Dense(4, 4), wrapper, act(ActType::LINEAR)});
  const Tensor in = random_tensor(5, 4, 1);
  const Tensor out = model->predict(in);
  EXPECT_TRUE(
      all_near(out.span(), wrapper->inner.predict(model->child(0).predict(in)).span(), 1e-6));
}

#if !MOONLET_PORTABLE
TEST(Predict, IsSafeOnManyThreadsFromTheFirstCall) {
  const auto model = nested_network();
  const Tensor in = random_tensor(3000, 4, 1);
  const Tensor expected = nested_network()->predict(in);
  std::vector<std::jthread> callers(4);
  for (std::jthread& caller : callers) {
    caller =
        std::jthread([&] { EXPECT_TRUE(same_bytes(model->predict(in).span(), expected.span())); });
  }
}

TEST(Description, RebuildsTheSameNetwork) {
  const auto model = nested_network();
  model->add(act(ActType::SOFTMAX));
  model->initialize(7);
  const Tensor in = random_tensor(5, 4, 1);
  const Tensor expected = model->predict(in);
  const std::unique_ptr<Layer> copy = build_layer(model->describe());
  EXPECT_TRUE(same_bytes(copy->parameters(), model->parameters()));
  model->initialize(8);
  EXPECT_TRUE(same_bytes(copy->predict(in).span(), expected.span()));

  for (const char* name : kActivationNames) {
    const auto layer = build_layer(ActivationLayer(activation_named(name)).describe());
    EXPECT_STREQ(name_of(layer->as_activation()->type()), name);
  }
}

TEST(Description, RefusesAUsersCode) {
  EXPECT_FAILS(network({new Dense(2, 2), new Gain(2)})->describe(), "Gain");
  EXPECT_FAILS(network<Skip>({new Dense(2, 2)})->describe(), "Skip");
}

TEST(Description, RefusesWhatIsInconsistent) {
  const MLP model({4, 5, 3});
  const auto altered = [&](const std::function<void(Description&)>& alter) {
    Description description = model.describe();
    alter(description);
    return failure_of([&] { build_layer(description); });
  };
  const auto attribute = [](Description & d) -> auto& {
    return d.children[1].attributes.begin()->second;
  };
  expect_words(altered([](auto& d) { d.children[0].kind = "lstm"; }), {"lstm"});
  expect_words(altered([](auto& d) { d.children[0].tensors.clear(); }), {"dense", "weight"});
  expect_words(altered([](auto& d) { d.children[0].tensors[1] = d.children[2].tensors[1]; }),
               {"bias"});
  expect_words(altered([](auto& d) { d.children[2] = d.children[0]; }), {"4", "5"});
  expect_words(altered([](auto& d) { d.children[1].attributes.clear(); }), {"activation"});
  expect_words(altered([&](auto& d) { attribute(d) = 1.0; }), {"activation"});
  expect_words(altered([&](auto& d) { attribute(d) = "rule"; }), {"rule", "relu"});
  expect_words(altered([](auto& d) { d.kind = "residual"; }), {"residual"});
  expect_words(altered([](auto& d) { d = {.kind = "residual"}; }), {"residual"});
  expect_words(altered([](auto& d) { d.kind = "parallel"; }), {"parallel"});
  EXPECT_NE(altered([](auto& d) { d.children[0].tensors[0].values = {}; }), "");
  EXPECT_NE(altered([](auto& d) { d.children[0].children.push_back(d.children[1]); }), "");
}
#endif

TEST(Tensor, ChecksItsShapeAndIndices) {
  Tensor tensor = Tensor::of({{1, 2, 3}, {4, 5, 6}});
  EXPECT_EQ(tensor.at(1, 0), tensor.data()[3]);
  EXPECT_FAILS(tensor.at(0, 3), "3");
  EXPECT_FAILS(Tensor(-1, 2), "-1");
  EXPECT_FAILS(Tensor::of({{1, 2}, {3}}), "row");
}

/// The first input of each row.
std::vector<float> identities(const Batch& batch) {
  std::vector<float> values(batch.rows());
  for (int r = 0; r < batch.rows(); ++r) values[r] = batch.inputs.at(r, 0);
  return values;
}

TEST(Dataset, ReadsLabelsOfAnyIntegerTypeAndRefusesStrays) {
  const float x[3] = {};
  const auto check = [&](auto zero) {
    const decltype(zero) labels[] = {0, 100, 1};
    EXPECT_EQ(Dataset(x, labels, 3, 1, 101).all().targets.label(1), 100);
    EXPECT_FAILS(Dataset(x, labels, 3, 1, 100), "row 1", "100");
  };
  check(int8_t{});
  check(uint16_t{});
  check(int{});
  check(int64_t{});
  const int negative[] = {0, 1, -1};
  EXPECT_FAILS(Dataset(x, negative, 3, 1, 2), "row 2", "-1");
}

TEST(Dataset, SplitsByClassAndKeepsALoneRowForTraining) {
  std::vector<float> x(101);
  std::iota(x.begin(), x.end(), 0.0f);
  std::vector<int> labels(101, 0);
  std::fill(labels.begin() + 80, labels.end(), 1);
  labels[100] = 2;
  const Dataset data(x.data(), labels.data(), 101, 1, 3);
  std::vector<std::vector<float>> held_out;
  for (uint64_t seed = 0; seed < 20; ++seed) {
    Dataset train;
    Dataset test;
    data.split(0.25f, train, test, seed);
    std::vector<float> rows = held_out.emplace_back(identities(test.all()));
    int counts[3] = {};
    for (int r = 0; r < test.all().rows(); ++r) {
      ASSERT_EQ(test.all().targets.label(r), labels[static_cast<int>(rows[r])]);
      ++counts[test.all().targets.label(r)];
    }
    EXPECT_THAT(counts, ElementsAre(20, 5, 0));
    for (const float row : identities(train.all())) rows.push_back(row);
    std::ranges::sort(rows);
    EXPECT_EQ(rows, x);
  }
  EXPECT_NE(held_out[0], held_out[1]);
  Dataset train;
  Dataset test;
  EXPECT_FAILS(data.split(1.5f, train, test), "ratio");
}

TEST(Dataset, SubsetsNestShuffleAndCarryTheirTargetsAndWeights) {
  const float x[] = {0, 1, 2, 3, 4, 5};
  Dataset data(x, x, 6, 1, 1);
  data.set_row_weights(x);
  const Dataset part =
      data.subset(std::vector<uint32_t>{5, 3, 1, 0}).subset(std::vector<uint32_t>{2, 0, 1});
  EXPECT_THAT(identities(part.all()), ElementsAre(1, 5, 3));
  EXPECT_FLOAT_EQ(part.mean_weight(), 3);
  uint32_t picks[3];
  const Shuffle order(3, Random(1));
  const Batch batch = part.batch(0, 3, &order, picks);
  EXPECT_THAT(identities(batch), testing::UnorderedElementsAre(1, 3, 5));
  for (int r = 0; r < 3; ++r) {
    EXPECT_EQ(batch.slice(r, 1).targets.row(0)[0], batch.inputs.at(r, 0));
    EXPECT_EQ(batch.targets.weight(r), batch.inputs.at(r, 0));
  }
  EXPECT_FAILS(data.subset(std::vector<uint32_t>{6}), "6");
  EXPECT_FAILS(data.set_row_weights(std::span(x, 5)), "5", "6");
  const float negative[] = {1, 1, -1, 1, 1, 1};
  EXPECT_FAILS(data.set_row_weights(negative), "weight");
}

TEST(Dataset, MaySplitIntoItself) {
  const float x[] = {0, 1, 2, 3, 4, 5, 6, 7};
  Dataset data(x, x, 8, 1, 1);
  Dataset test;
  data.split(0.25f, data, test);
  std::vector<float> rows = identities(test.all());
  EXPECT_EQ(rows.size(), 2);
  for (const float row : identities(data.all())) rows.push_back(row);
  EXPECT_THAT(rows, testing::UnorderedElementsAreArray(x));
}

TEST(Perceptron, FollowsRosenblattsRule) {
  Perceptron unit(2);
  EXPECT_THAT(copy_of(unit.parameters()), Each(0));
  const float row[] = {2, -1};
  EXPECT_FALSE(unit.update(row, 0));
  EXPECT_TRUE(unit.update(row, 1, 0.5f));
  EXPECT_FALSE(unit.update(row, 1));
  EXPECT_THAT(copy_of(unit.parameters()), ElementsAre(1, -0.5f, 0.5f));
  EXPECT_THAT(copy_of(unit.predict(Tensor::of({{2, -1}, {-2, 0}, {0, 1}})).span()),
              ElementsAre(1, 0, 0));
  EXPECT_FAILS(unit.update(std::span(row, 1), 1), "2");
  EXPECT_FAILS(unit.update(row, -1), "-1");
  EXPECT_FAILS(unit.update(std::vector{1.0f, NAN}, 0), "NaN");
}

TEST(Perceptron, LearnsAndButNotXor) {
  const float x[] = {0, 0, 0, 1, 1, 0, 1, 1};
  const int both[] = {0, 0, 0, 1};
  const int one_of[] = {0, 1, 1, 0};
  for (const Perceptron::Output output : {Perceptron::STEP, Perceptron::SIGMOID}) {
    Perceptron unit(2, output);
    EXPECT_EQ(unit.fit(Dataset(x, both, 4, 2, 2)), 0);
    if (output == Perceptron::STEP) {
      EXPECT_EQ(unit.accuracy(Dataset(x, both, 4, 2, 2)), 1);
    }
    EXPECT_GT(unit.fit(Dataset(x, one_of, 4, 2, 2)), 0);
  }
}

}  // namespace
}  // namespace moonlet::test
