#include "moonlet/tasks/ranking.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "moonlet/assess/importance.hpp"
#include "moonlet/base/radix_sort.hpp"
#include "moonlet/base/random.hpp"
#include "moonlet/nn/mlp.hpp"

namespace moonlet {
namespace {

TEST(RadixSort, AgreesWithComparing) {
  for (const int count : {0, 63, 64, 1000}) {
    std::vector<float> values;
    for (int i = 0; i < count; ++i) values.push_back(std::ldexp(Random(1).normal(i), i % 90 - 45));
    std::vector<float> wanted = values;
    std::ranges::sort(wanted);
    radix_sort(values);
    EXPECT_EQ(values, wanted);
  }
}

TEST(Ranking, TheAreaIsTheShareOfPairsInOrder) {
  struct Row {
    double probability, weight;
    bool is_true;
  };
  std::vector<Row> rows;
  Ranking ranking(1);
  for (int i = 0; i < 600; ++i) {
    const float draw = Random(1).uniform(i);
    const bool is_true = Random(2).uniform(i) < draw;
    // Ties, among them 0 and 1, and values over many powers of ten.
    const float p = i % 3 == 0 ? std::round(draw * 4) / 4 : std::pow(draw, 9.0f);
    const Row& row = rows.emplace_back(Row{p, 1.0 + i % 4, is_true});
    ranking.add(&row.probability, row.weight, [&](int) { return is_true; });
  }
  double in_order = 0;
  double pairs = 0;
  for (const Row& yes : rows) {
    for (const Row& no : rows) {
      const double weight = yes.is_true && !no.is_true ? yes.weight * no.weight : 0;
      pairs += weight;
      in_order += yes.probability == no.probability  ? weight / 2
                  : yes.probability > no.probability ? weight
                                                     : 0;
    }
  }
  EXPECT_NEAR(ranking.areas()[0].auc, in_order / pairs, 1e-12);
}

TEST(Importance, IsTheSameWhetherOrNotTheFirstLayerRunsOnce) {
  std::vector<ColumnEncoding> columns(3);
  columns[0].name = "plain";
  columns[1] = {{"word", ColumnType::CATEGORY, {}}};
  columns[1].categories = {"a", "b", "c"};
  columns[2].name = "gappy";
  columns[2].marks_gaps = true;
  const Encoder encoder(columns);
  constexpr int kRows = 120;
  std::vector<double> raw;
  TargetValues truth{.rows = kRows, .width = 2};
  for (int i = 0; i < kRows; ++i) {
    raw.insert(raw.end(), {Random(1).normal(i), std::floor(3 * Random(2).uniform(i)),
                           i % 7 == 0 ? kUnknown : Random(3).normal(i)});
    truth.labels.push_back(i % 2);
  }
  const auto importance = [&](bool is_nested) {
    Description layers = {.kind = "sequential"};
    const MLP mlp({encoder.width(), 9, 2}, ActType::TANH, /*use_softmax=*/false);
    layers.children = is_nested ? std::vector{mlp.describe()} : mlp.describe().children;
    const Model model(encoder, build_layer(layers), Decoder::of_classes("y", {"no", "yes"}));
    return permutation_importance(model, raw, truth, 2);
  };
  const std::vector<Importance> wanted = importance(true), found = importance(false);
  ASSERT_EQ(found.size(), 3U);
  for (int i = 0; i < 3; ++i) {
    EXPECT_EQ(found[i].column, wanted[i].column);
    EXPECT_GT(std::abs(wanted[i].increase), 1e-4);
    EXPECT_NEAR(found[i].increase, wanted[i].increase, 1e-6);
  }
}

}  // namespace
}  // namespace moonlet
