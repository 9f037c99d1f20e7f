// Dropout, the norms, the embeddings, and the layers that embeddings are made of.

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <memory>

#include "moonlet/moonlet.hpp"
#include "tests/support/failure.hpp"
#include "tests/support/gradient_check.hpp"
#include "tests/support/targets.hpp"

namespace moonlet::test {
namespace {

Tensor tensor_of(int rows, std::vector<float> values) {
  return Tensor(ConstMatrix(values.data(), rows, static_cast<int>(values.size()) / rows));
}

/// A training pass, on rows that begin at `first_row` of their batch.
Tensor train_forward(Layer& layer, const ConstMatrix& in, uint64_t step, int first_row = 0) {
  layer.prepare();
  const Pass pass{.rows = in.rows(), .training = true};
  const Buffer workspace(layer.workspace_floats(pass, in.cols()));
  Context context(pass, workspace.span());
  context.set_random(Random(step), first_row);
  Tensor out(in.rows(), layer.out_width(in.cols()));
  layer.forward(in, out.view(), context);
  return out;
}

/// (x − mean) / sqrt(variance + epsilon) in double, for one row or column.
std::vector<float> standardized(const std::vector<float>& values, bool centers, double epsilon) {
  const auto count = static_cast<double>(values.size());
  double mean = 0;
  double variance = 0;
  for (const double value : values) mean += centers ? value / count : 0;
  for (const double value : values) variance += (value - mean) * (value - mean) / count;
  std::vector<float> result;
  result.reserve(values.size());
  for (const double value : values) {
    result.push_back(static_cast<float>((value - mean) / std::sqrt(variance + epsilon)));
  }
  return result;
}

std::vector<float> column_of(const Tensor& tensor, int column) {
  std::vector<float> values(tensor.rows());
  for (int r = 0; r < tensor.rows(); ++r) values[r] = tensor.at(r, column);
  return values;
}

std::vector<std::unique_ptr<Layer>> one_of_each(int width) {
  std::vector<std::unique_ptr<Layer>> layers;
  layers.emplace_back(new Dropout(0.3f));
  layers.emplace_back(new Affine(width));
  layers.emplace_back(new Affine(width, false));
  layers.emplace_back(new LayerNorm(width));
  layers.emplace_back(new LayerNorm(width, LayerNorm::RMS, 0.1f));
  layers.emplace_back(new BatchNorm(width, 0.01f, 0.5f));
  layers.emplace_back(new Gather(width, {2, 0, 1, 2, 2}));
  layers.emplace_back(new NumberEmbedding(width, 3, 2));
  return layers;
}

TEST(Layers, GradientsMatchFiniteDifferences) {
  on_every_target([] {
    for (const int width : {3, 21}) {
      for (const int rows : {1, 5}) {
        for (const auto& layer : one_of_each(width)) {
          EXPECT_TRUE(gradients_match(*layer, rows, width))
              << layer->kind() << ", " << rows << " x " << width;
        }
      }
    }
    CategoryEmbedding embedding({3, 2}, 4);
    EXPECT_TRUE(gradients_match(embedding, tensor_of(4, {0, 1, 2, 1, 0, 0, 7, 0}), false));
  });
}

#if !MOONLET_PORTABLE
TEST(Layers, RebuildFromTheirDescriptions) {
  auto layers = one_of_each(3);
  layers.emplace_back(new CategoryEmbedding({2, 3, 4}, 2));
  const Tensor in = tensor_of(2, {1, 2, 0, 0, 1, 3});
  for (const auto& layer : layers) {
    SCOPED_TRACE(layer->kind());
    const std::vector<float> nudges = random_values(layer->arena_floats(), 3, 0.5f);
    for (size_t i = 0; i < nudges.size(); ++i) layer->parameters()[i] += nudges[i];
    const auto rebuilt = build_layer(layer->describe());
    EXPECT_TRUE(same_bytes(rebuilt->predict(in).span(), layer->predict(in).span()));
    EXPECT_TRUE(same_bytes(train_forward(*rebuilt, in.view(), 1).span(),
                           train_forward(*layer, in.view(), 1).span()));
  }
}

TEST(Layers, RefuseDescriptionsThatContradictThemselves) {
  const Gather gather(3, {0, 2});
  Description description = gather.describe();
  description.attributes["inputs"] = 2.0;
  EXPECT_FAILS(build_layer(description), "no column 2");
  description.attributes["inputs"] = 1e300;
  EXPECT_FAILS(build_layer(description), "inputs");

  const CategoryEmbedding embedding({2, 3}, 2);
  description = embedding.describe();
  description.attributes["categories"] = std::vector<int>{2, 4};
  EXPECT_FAILS(build_layer(description), "vectors");
}
#endif

TEST(Layers, NameTheSettingThatIsWrong) {
  EXPECT_FAILS(Dropout(1), "Dropout", "rate");
  EXPECT_FAILS(LayerNorm(0), "width");
  EXPECT_FAILS(LayerNorm(4, LayerNorm::RMS, 0), "epsilon");
  EXPECT_FAILS(BatchNorm(4, 1e-5f, 2), "momentum");
  EXPECT_FAILS(Gather(2, {0, -1}), "no column -1");
  EXPECT_FAILS(NumberEmbedding(2, 0), "NumberEmbedding");
  EXPECT_FAILS(CategoryEmbedding({3, 0}, 2), "CategoryEmbedding");
}

TEST(Dropout, DropsItsShareInTrainingAndNothingInPrediction) {
  Dropout dropout(0.25f);
  const Tensor ones(200, 37, 1);
  EXPECT_TRUE(same_bytes(dropout.predict(ones).span(), ones.span()));
  const Tensor out = train_forward(dropout, ones.view(), 1);
  const auto dropped = std::ranges::count(out.span(), 0.0f);
  EXPECT_NEAR(static_cast<double>(dropped) / ones.size(), 0.25, 0.02);
  EXPECT_EQ(std::ranges::count(out.span(), 1 / 0.75f), ones.size() - dropped);
  EXPECT_FALSE(same_bytes(train_forward(dropout, ones.view(), 2).span(), out.span()));
}

TEST(Dropout, DoesNotDependOnHowTheBatchIsCutOrOnTheInstructionSet) {
  Dropout dropout(0.5f);
  const Tensor in = random_tensor(9, 21, 1);
  const Tensor whole = train_forward(dropout, in.view(), 1);
  on_every_target([&] {
    const Tensor tail = train_forward(dropout, in.view().slice_rows(4, 5), 1, 4);
    EXPECT_TRUE(same_bytes(tail.span(), whole.span().last(tail.size())));
  });
}

TEST(LayerNorm, MatchesTheFormulaFarFromZero) {
  on_every_target([] {
    for (const auto form : {LayerNorm::STANDARD, LayerNorm::RMS}) {
      std::vector<float> row = random_values(37, 1);
      for (float& value : row) value += 100;
      const Tensor out = LayerNorm(37, form, 0.01f).predict(tensor_of(1, row));
      EXPECT_TRUE(all_near(out.span(), standardized(row, form == LayerNorm::STANDARD, 0.01), 1e-4));
    }
  });
}

TEST(BatchNorm, TrainsOnTheBatchAndPredictsFromRunningMoments) {
  BatchNorm norm(2, 1e-3f, 0.5f);
  const Tensor in = tensor_of(3, {1, 10, 2, 10, 6, 10});
  const Tensor out = norm.forward(in);
  EXPECT_TRUE(all_near(column_of(out, 0), standardized(column_of(in, 0), true, 1e-3), 1e-5));
  norm.backward(Tensor(3, 2));
  // Halfway from (0, 1) to the means (3, 10) and the unbiased variances (7, 0).
  const std::vector<float> expected = {(1 - 1.5f) / std::sqrt(4.001f), 5 / std::sqrt(0.501f)};
  const Tensor first = tensor_of(1, {1, 10});
  EXPECT_TRUE(all_near(norm.predict(first).span(), expected, 1e-5));
  EXPECT_TRUE(all_near(norm.forward(first).span(), expected, 1e-5));
  norm.freeze();
  EXPECT_TRUE(all_near(norm.forward(in).span().first(2), expected, 1e-5));
  EXPECT_EQ(norm.parameter_count(), 4);
}

TEST(NumberEmbedding, GivesCosinesOfEachColumn) {
  NumberEmbedding embedding(2, 3, 5);
  const Tensor in = tensor_of(1, {0.7f, -2});
  const Tensor out = embedding.predict(in);
  const std::span<const float> parameters = embedding.parameters();
  for (int i = 0; i < 6; ++i) {
    EXPECT_NEAR(out.at(0, i), std::cos(parameters[i] * in.at(0, i % 2) + parameters[6 + i]), 1e-5);
  }
}

TEST(CategoryEmbedding, LooksUpEachColumnAndGivesZerosForAnythingElse) {
  CategoryEmbedding embedding({2, 3}, 1);
  const std::span<const float> vectors = embedding.parameters();
  const float nan = std::numeric_limits<float>::quiet_NaN();
  const Tensor out = embedding.predict(tensor_of(4, {1, 2, 2, -1, 0.5f, nan, 0, 1e30f}));
  const std::vector<float> expected = {vectors[1], vectors[4], 0, 0, 0, 0, vectors[0], 0};
  EXPECT_TRUE(same_bytes(out.span(), expected));
}

}  // namespace
}  // namespace moonlet::test
