// Going on from an earlier model, with categories and classes that it lacks.

#include "moonlet/fit/continuation/grow_network.hpp"
#include "moonlet/nn/dense.hpp"
#include "moonlet/nn/mlp.hpp"
#include "moonlet/nn/norm.hpp"
#include "moonlet/tasks/labels.hpp"
#include "tests/model/tables.hpp"

namespace moonlet::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Expects the same answers with two more categories in each column, and one more class.
void expect_same_when_grown(const Model& model) {
  std::vector<ColumnEncoding> columns = model.encoder().columns();
  for (ColumnEncoding& column : columns) {
    if (column.is_category()) column.categories.insert(column.categories.end(), {"new 1", "new 2"});
  }
  const Encoder encoder(columns,
                        {model.encoder().lookups().begin(), model.encoder().lookups().end()});
  Decoder decoder = model.decoder();
  if (decoder.has_classes()) {
    add_classes(texts("y", 1, [](int) { return "a new class"; }), decoder);
    ASSERT_EQ(decoder.classes[0], "a new class");
  }
  const Model grown(encoder, grow_network(model, encoder, decoder), decoder);
  const int added = grown.outputs() - model.outputs();
  for (std::size_t pick = 0; pick < 400; ++pick) {
    std::vector<double> raw;
    for (const ColumnEncoding& column : columns) {
      const bool is_gap = Random(raw.size()).bits(pick) % 9 == 0;
      raw.push_back(is_gap ? std::nan("") : column.kind().example(column, pick));
    }
    std::vector<double> before(model.outputs()), after(grown.outputs());
    model.predict(raw, before);
    grown.predict(raw, after);
    const double rest = added > 0 ? 1 - after[0] : 1;
    ASSERT_GT(rest, 0.9);
    for (int j = 0; j < model.outputs(); ++j) {
      ASSERT_NEAR(after[added + j] / rest, before[j], 1e-4 * (1 + std::abs(before[j]))) << pick;
    }
  }
}

TEST(Continuation, GrowingChangesNoAnswerOfAReleasedModel) {
  for (const char* name : {"plain-classifier", "plain-regressor", "tuned-classifier",
                           "tuned-regressor", "best-regressor"}) {
    SCOPED_TRACE(name);
    expect_same_when_grown(Model::load(std::string("tests/model/data/") + name + ".moonlet"));
  }
}

TEST(Continuation, GrowsANetworkThatStartsWithANormAndEndsInOneLogit) {
  std::vector<ColumnEncoding> columns(2);
  columns[0].name = "x";
  columns[1].name = "shop";
  columns[1].type = ColumnType::CATEGORY;
  columns[1].categories = {"a", "b"};
  columns[1].pools_rare = columns[1].marks_gaps = true;
  auto network = std::make_unique<Sequential>();
  network->add(new LayerNorm(5)).add(new Dense(5, 1));
  expect_same_when_grown(
      Model(Encoder(columns), std::move(network), Decoder::of_classes("y", {"no", "yes"})));
}

double level_of(int shop) { return shop == 100 ? 70 : shop == 101 ? 2 : 10 + shop % 4 * 8; }

/// The shops from 0 to before `old`, and two that open later if `opens`.
Table sales(int old, bool opens, int seed) {
  const int shops = old + (opens ? 2 : 0);
  const auto shop = [&](int r) { return r % shops < old ? r % shops : 100 + r % shops - old; };
  const Column x = noise("x", 900, seed);
  return table_of({texts("place", 900, [&](int r) { return "s" + std::to_string(shop(r)); }), x,
                   numbers("y", 900, [&](int r) {
                     return level_of(shop(r)) + 10 + 2 * x.values[r] + Random(seed + 1).normal(r);
                   })});
}

TEST(Continuation, LearnsNewCategoriesAndKeepsTheOldOnes) {
  for (const char* preset : {"plain", "tuned"}) {
    const Model first = Model::fit(sales(4, false, 1), {.preset = preset});
    for (const int old : {4, 0}) {
      SCOPED_TRACE(preset + std::to_string(old));
      const Model second = Model::fit(sales(old, true, 3), {}, {.from = &first});
      EXPECT_THAT(second.encoder().columns()[0].categories,
                  ElementsAre("s0", "s1", "s2", "s3", "s100", "s101"));
      EXPECT_THAT(notes_of(second),
                  HasSubstr("New categories of \"place\": \"s100\" and \"s101\"."));
      EXPECT_LT(evaluate(second, sales(0, true, 5)).scores["rmse"], 1.5);
      EXPECT_LT(evaluate(second, sales(4, false, 5)).scores["rmse"], 1.5);
      EXPECT_EQ(second.network().child_count(), first.network().child_count());
    }
  }
}

/// Each class lies around a point of its own.
Table blobs(const std::vector<int>& classes, int seed) {
  const auto label = [&](int r) { return classes[r % classes.size()]; };
  Table table;
  for (int i = 0; i < 6; ++i) {
    table.columns.push_back(numbers("x" + std::to_string(i), 600, [&](int r) {
      return 3 * Random(50 + i).normal(label(r)) + Random(10 * seed + i).normal(r);
    }));
  }
  table.columns.push_back(texts("y", 600, [&](int r) { return "c" + std::to_string(label(r)); }));
  return table;
}

TEST(Continuation, LearnsNewClassesAndKeepsTheOldOnes) {
  for (const char* preset : {"plain", "tuned"}) {
    const Model first = Model::fit(blobs({0, 2, 3}, 1), {.preset = preset});
    for (const std::vector<int>& classes : {std::vector{0, 1, 2, 3}, {1}, {1, 3}}) {
      SCOPED_TRACE(preset + std::to_string(classes.size()));
      const Model second = Model::fit(blobs(classes, 2), {}, {.from = &first});
      EXPECT_THAT(second.decoder().classes, ElementsAre("c0", "c1", "c2", "c3"));
      for (const PartScores& part : evaluate(second, blobs({0, 1, 2, 3}, 3)).scores.parts) {
        EXPECT_GT(find_metric(part.metrics, "recall"), 0.9) << part.name;
      }
    }
  }
}

TEST(Continuation, RefusesATargetThatIsNoLongerAListOfClasses) {
  const Model first = Model::fit(blobs({0, 1}, 1), quick());
  Table table = blobs({0}, 2);
  table.columns.back() = noise("y", 600, 3);
  EXPECT_FAILS(Model::fit(table, {}, {.from = &first}), "600 values that the model lacks");
}

}  // namespace
}  // namespace moonlet::test
