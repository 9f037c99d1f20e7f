// Which rows are held out, what that does to a score, and which numbers are read as ids. Each rule
// is tried on a table that needs it, and on one that must be left alone.

#include <map>
#include <set>

#include "moonlet/assess/summary.hpp"
#include "moonlet/fit/splits/hold_out.hpp"
#include "moonlet/table/name_hints.hpp"
#include "tests/model/tables.hpp"

namespace moonlet::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

double normal(int seed, int index) { return Random(seed).normal(index); }
int below(int count, int seed, int index) {
  return static_cast<int>(Random(seed).bits(index) % count);
}

Column dates(std::string name, int rows, const std::function<double(int)>& day) {
  return Column::of_dates(std::move(name),
                          numbers("", rows, [&](int r) { return 86'400 * day(r); }).values);
}

/// `count` inputs, of which input i is `value(i, row)`, and a target.
Table inputs_and_target(int count, int rows, const std::function<double(int, int)>& value,
                        const std::function<double(int)>& target) {
  Table table;
  for (int i = 0; i < count; ++i) {
    table.columns.push_back(
        numbers("x" + std::to_string(i), rows, [&](int r) { return value(i, r); }));
  }
  table.columns.push_back(numbers("y", rows, target));
  return table;
}

/// For what is decided before training.
Model glance(Table table, OptionValues options = {}, const FitContext& context = {}) {
  options.emplace_back("epochs", "1");
  return Model::fit(std::move(table), quick(options), context);
}

std::string scored_on(Table table, const OptionValues& options = {}) {
  return glance(std::move(table), options).record().scored_on;
}

/// Scores must be honest under every preset.
class Leak : public testing::TestWithParam<std::string> {
 protected:
  static Model fit(Table table, const OptionValues& more = {}) {
    FitOptions options =
        GetParam() == "plain" ? quick({{"hidden", "64"}, {"epochs", "40"}}) : FitOptions();
    for (const auto& [name, value] : more) set_option(options, name, value);
    return Model::fit(std::move(table), options);
  }
};
INSTANTIATE_TEST_SUITE_P(Presets, Leak, testing::Values("plain", "default"),
                         [](const auto& test) { return test.param; });

/// 100 patients with random labels, and 6 rows each, which lie within `noise` of each other. Only
/// remembering patients can score.
Table patients(double noise, const std::function<int(int)>& patient_of) {
  return inputs_and_target(
      6, 600, [&](int i, int r) { return normal(i, patient_of(r)) + noise * normal(20 + i, r); },
      [&](int r) { return below(2, 99, patient_of(r)); });
}

/// A known patient's new rows are so like the old ones that the model does as well on both.
void expect_both_scores(const Model& model, const Table& table) {
  EXPECT_LT(model.record().scores["accuracy"], 0.68);
  EXPECT_NEAR(model.record().scores_known_groups["accuracy"],
              evaluate(model, table).scores["accuracy"], 0.12);
  EXPECT_EQ(model.record().scores.rows + model.record().scores_known_groups.rows, 600);
  EXPECT_THAT(model.record().left_out, IsEmpty());
}

TEST_P(Leak, RepeatedPatientsGiveAScoreForNewOnesAndOneForKnownOnes) {
  Table table = patients(0.1, [](int r) { return r % 100; });
  table.columns.insert(table.columns.begin(),
                       numbers("patientID", 600, [](int r) { return r % 100; }));
  const Model named = fit(table);
  expect_both_scores(named, table);
  EXPECT_TRUE(named.encoder().columns()[0].is_category());
  const Model ignored = fit(table, {{"ignore", "patientID"}});
  expect_both_scores(ignored, table);
  EXPECT_EQ(ignored.inputs(), 6);

  table.columns[0].name = "tag";
  expect_both_scores(fit(table), table);
  const Model asked = fit(table, {{"split", "group:tag"}});
  EXPECT_LT(asked.record().scores["accuracy"], 0.68);
  EXPECT_EQ(asked.record().scores.rows, 600);
  EXPECT_EQ(asked.record().left_out.at(0).column, "tag");
  EXPECT_GT(fit(table, {{"split", "random"}}).record().scores["accuracy"], 0.85);
}

TEST_P(Leak, RunsOfNearlyEqualRowsAreGroups) {
  const Table table = patients(0.05, [](int r) { return r / 6; });
  expect_both_scores(fit(table), table);
}

TEST_P(Leak, CopiedRowsDoNotFlatterTheScore) {
  const Model model = fit(patients(0, [](int r) { return r % 100; }));
  EXPECT_LT(model.record().scores["accuracy"], 0.65);
  EXPECT_THAT(notes_of(model), HasSubstr("83% of the rows are copies"));
}

TEST(Groups, TheModelKnowsEveryShopThoughFoldsHoldSomeOut) {
  // Every level is 1 or more from the mean, which is all that is known of an unseen shop.
  const auto level = [](int shop) { return (shop % 2 ? 1 : -1) * (1 + shop / 12.0); };
  const Table table =
      table_of({numbers("shop_id", 600, [](int r) { return r % 12; }), noise("x", 600, 1),
                numbers("y", 600, [&](int r) { return level(r % 12) + normal(3, r) / 20; })});
  for (const FitOptions& options : {quick({{"epochs", "60"}}), FitOptions()}) {
    const Model model = Model::fit(table, options);
    EXPECT_LT(model.record().scores["r2"], 0.3);
    EXPECT_GT(model.record().scores_known_groups["r2"], 0.9);
    const Predictions levels = model.predict(table);
    for (int shop = 0; shop < 12; ++shop) EXPECT_NEAR(levels.values[shop], level(shop), 0.1);
  }
}

TEST(Groups, StatisticsKnowAGroupInTrainingButNotWhenItIsScoredAsNew) {
  // A shop's level is all that there is to learn. Its street gives it away as its id does.
  const auto shop = [](int r) { return below(60, 5, r); };
  const auto shops = [&](int first) {
    return table_of(
        {numbers("shop_id", 1500, [&](int r) { return shop(first + r); }),
         texts("street", 1500, [&](int r) { return "s" + std::to_string(shop(first + r)); }),
         noise("x", 1500, first), numbers("y", 1500, [&](int r) {
           return normal(2, shop(first + r)) + normal(3, first + r) / 20;
         })});
  };
  for (const bool takes_id : {true, false}) {
    SCOPED_TRACE(takes_id);
    FitOptions options;
    if (!takes_id) options.ignore = {"shop_id"};
    const Model model = Model::fit(shops(0), options);
    EXPECT_THAT(model.encoder().lookups(), Not(IsEmpty()));
    EXPECT_NEAR(model.record().scores["r2"], 0, 0.25);
    EXPECT_GT(model.record().scores_known_groups["r2"], 0.97);
    EXPECT_GT(evaluate(model, shops(1500)).scores["r2"], 0.98);
  }
}

TEST(Groups, ANewGroupIsPredictedFromWhatItSharesWithOthers) {
  // A shop's size explains two thirds of the variance, and its statistics explain all of it.
  const auto shops = [](int first) {
    const auto shop = [=](int r) { return first + below(100, 5, r); };
    return table_of({numbers("shop_id", 2000, shop),
                     numbers("size", 2000, [&](int r) { return normal(1, shop(r)); }),
                     numbers("y", 2000, [&](int r) {
                       return 1.4 * normal(1, shop(r)) + normal(2, shop(r)) + normal(3, r) / 20;
                     })});
  };
  const Model model = Model::fit(shops(0), FitOptions());
  EXPECT_EQ(model.encoder().lookups().size(), 2);
  EXPECT_GT(evaluate(model, shops(100)).scores["r2"], 0.45);
}

TEST_P(Leak, TheLatestRowsAreHeldOutAndTheWeekdayIsLearnt) {
  const Model model = fit(table_of({dates("day", 200, [](int r) { return r; }),
                                    numbers("y", 200, [](int r) { return r % 7 < 2; })}));
  EXPECT_EQ(model.record().scored_on, "the latest 40 rows by \"day\"");
  EXPECT_GT(model.record().scores["accuracy"], 0.95);
}

TEST_P(Leak, AColumnThatGivesTheTargetAwayIsNamed) {
  Table table =
      inputs_and_target(2, 400, normal, [](int r) { return normal(0, r) + normal(9, r) > 2; });
  EXPECT_THAT(notes_of(fit(table)), Not(HasSubstr("gives the target")));
  const auto refund = [&](int r) {
    return table.columns.back().values[r] * 10 + Random(5).uniform(r);
  };
  table.columns.insert(table.columns.begin(), numbers("refund", 400, refund));
  EXPECT_THAT(notes_of(fit(table)), HasSubstr("\"refund\" alone all but gives"));
}

TEST(Groups, BothScoresAndTheSplitAreSavedAndShown) {
  const Table table = table_of(
      {numbers("user", 200, [](int r) { return r % 20; }), noise("x", 200, 1), noise("y", 200, 2)});
  const Model trained = glance(table);
  const Model model = Model::from_bytes(trained.to_bytes());
  EXPECT_EQ(model.record().scores_known_groups["rmse"],
            trained.record().scores_known_groups["rmse"]);
  EXPECT_THAT(held_out_text(model), HasSubstr("known groups, on 100 other held-out rows"));
  EXPECT_THAT(summary_json(model), HasSubstr("\"scores_known_groups\""));
  EXPECT_THAT(summary_json(glance(table, {{"split", "random"}})), Not(HasSubstr("known_groups")));

  Table renamed = table;
  renamed.columns[0].name = "k";
  const Model asked = Model::from_bytes(glance(renamed, {{"split", "group:k"}}).to_bytes());
  EXPECT_THAT(glance(renamed, {}, {.from = &asked}).record().scored_on,
              HasSubstr("groups of \"k\""));
  const Model further = glance(table, {}, {.from = &model});
  EXPECT_EQ(further.record().scores_known_groups.rows, 100);
  EXPECT_THAT(notes_of(further), Not(HasSubstr("never saw")));
}

TEST(Groups, AModelOfTheFirstFormatKeepsItsSplit) {
  TrainingRecord record;
  record.left_out = {{"ward", "it names the groups"}};
  const Model old(Encoder::of_numbers({"x"}),
                  std::make_unique<MLP>(std::vector{1, 1}, ActType::LINEAR, false),
                  Decoder::of_values({"y"}), record);
  EXPECT_EQ(Model::from_bytes(old.to_bytes()).record().split, "group:ward");
}

TEST(Groups, AFewKindsAreNoGroups) {
  const auto with = [](const std::string& name, const std::function<double(int)>& id) {
    return glance(table_of({numbers(name, 600, id), noise("x", 600, 1), noise("y", 600, 2)}));
  };
  const auto mostly_one = [](int r) { return r % 2 ? 0 : r % 30; };
  for (const Model& model :
       {with("store_id", [](int r) { return r % 4; }), with("type_id", mostly_one),
        with("zip", [](int r) { return 2000 + r % 40; })}) {
    EXPECT_TRUE(model.encoder().columns()[0].is_category());
    EXPECT_THAT(model.record().scored_on, Not(HasSubstr("groups")));
  }
}

TEST(Groups, RunsAreFoundBesideAnInputThatVariesWithinThem) {
  const auto value = [](int i, int r) { return normal(i, i == 0 ? r : r / 6); };
  EXPECT_THAT(scored_on(inputs_and_target(4, 600, value, [](int r) { return normal(7, r / 6); })),
              HasSubstr("nearly equal rows"));
}

TEST(Groups, DriftSweepsAndSortedRowsAreNoRuns) {
  const auto sorted = [](int i, int r) { return r / 170.0 + i * normal(i, r); };
  EXPECT_EQ(notes_of(glance(inputs_and_target(2, 600, sorted, [](int r) { return normal(7, r); }))),
            "");
  const auto drift = [](int i, int r) { return std::sin(r / (9.0 + 4 * i)) + normal(i, r) / 5; };
  const auto sweep = [](int i, int r) { return i == 0 ? r % 20 : i == 1 ? r / 20 % 6 : r / 120; };
  const auto blob = [](int i, int r) { return normal(i, r / 60) + normal(9 + i, r) / 50; };
  EXPECT_EQ(notes_of(glance(inputs_and_target(3, 600, drift, [](int r) { return normal(7, r); }))),
            "");
  EXPECT_EQ(notes_of(glance(inputs_and_target(3, 600, sweep, [](int r) { return normal(7, r); }))),
            "");
  EXPECT_THAT(scored_on(inputs_and_target(3, 600, blob, [](int r) { return r / 60; }),
                        {{"task", "classify"}}),
              Not(HasSubstr("groups")));
}

/// A column of 60 whole numbers, `first + step * k`, on which the target depends by `effect(k)`.
Table whole_numbers(const std::string& name, int first, int step,
                    const std::function<double(int)>& effect) {
  const auto k = [](int r) { return below(60, 1, r); };
  return table_of({numbers(name, 1500, [&](int r) { return first + step * k(r); }),
                   noise("x", 1500, 2),
                   numbers("y", 1500, [&](int r) { return effect(k(r)) + normal(3, r) / 4; })});
}

TEST(Ids, NumbersWhoseOrderSaysNothingAreCategoriesHoweverTheyAreGiven) {
  const auto level = [](int k) { return normal(4, k); };
  const Model model =
      Model::fit(whole_numbers("district", 10'007, 811, level), quick({{"epochs", "40"}}));
  ASSERT_TRUE(model.encoder().columns()[0].is_category());
  const Column x = numbers("x", 1, [](int) { return 0; });
  const double from_number =
      model.predict(table_of({numbers("district", 1, [](int) { return 10'818; }), x})).values[0];
  EXPECT_NEAR(from_number, level(1), 0.3);
  EXPECT_EQ(
      model.predict(table_of({texts("district", 1, [](int) { return "10818.0"; }), x})).values[0],
      from_number);
  const double raw[] = {static_cast<double>(model.encoder().category_index(0).find("10818")), 0};
  double from_raw = 0;
  model.predict(raw, {&from_raw, 1});
  EXPECT_NEAR(from_raw, from_number, 1e-6);

  for (const char* name : {"district", "store_id"}) {
    const Model typed = glance(whole_numbers(name, 0, 1, level), {}, {.typed_columns = {name}});
    EXPECT_TRUE(typed.encoder().columns()[0].is_number());
  }
}

TEST(Ids, QuantitiesStayNumbers) {
  const auto level = [](int k) { return normal(4, k); };
  const Table tables[] = {
      whole_numbers("area", 500, 37, [&](int k) { return k / 20.0 + level(k) / 2; }),
      whole_numbers("dose", 0, 1, [](int k) { return std::sin(k / 3.0); }),
      whole_numbers("count", 0, 1, [](int) { return 0; }),
      whole_numbers("vintage", 1960, 1, level)};
  for (const Table& table : tables) {
    const Model model = glance(table);
    EXPECT_TRUE(model.encoder().columns()[0].is_number()) << table.columns[0].name;
    EXPECT_THAT(notes_of(model), Not(HasSubstr("group")));
  }
  // Plots come in a few usual widths, each in its own kind of street.
  Table plots =
      whole_numbers("width", 20, 1, [&](int k) { return level(k < 30 ? k % 3 * 10 : k); });
  for (double& width : plots.columns[0].values) {
    if (width < 50) width = 20 + std::fmod(width - 20, 3) * 10;
  }
  EXPECT_TRUE(glance(plots).encoder().columns()[0].is_number());
  // A shop's area tells the shops apart as well as their names do.
  Table shops = whole_numbers("area", 500, 37, level);
  shops.columns.insert(shops.columns.begin() + 1, texts("branch", 1500, [](int r) {
                         return "b" + std::to_string(below(60, 1, r));
                       }));
  EXPECT_TRUE(glance(shops).encoder().columns()[0].is_number());
}

TEST(Ids, NamesAreReadByTheirWords) {
  const std::pair<NameHint::Kind, std::vector<const char*>> cases[] = {
      {NameHint::ID, {"PassengerId", "id_shop", "patient", "Subject No", "userid"}},
      {NameHint::KEY, {"#", "order_no", "RowNumber", "index"}},
      {NameHint::CODE, {"ZIP", "area code", "postcode"}},
      {NameHint::TIME, {"timestamp", "sale date", "arrival_month", "day_of_month", "date_id"}},
      {NameHint::ATTRIBUTE_DATE, {"DOB", "date_of_birth", "Year_Built"}},
      {NameHint::NONE,
       {"paid", "customers", "lines_of_code", "heat_index", "household_size", "of", ""}}};
  for (const auto& [kind, names] : cases) {
    for (const char* name : names) EXPECT_EQ(hint_of(name).kind, kind) << name;
  }
}

TEST(Time, ComesBeforeGroupsAndLeavesTheIdAnInput) {
  // Day by day, and shop by shop.
  for (const bool by_day : {true, false}) {
    const Model model =
        glance(table_of({dates("sold", 600, [&](int r) { return by_day ? r / 20 : r % 30; }),
                         numbers("store_id", 600, [&](int r) { return by_day ? r % 20 : r / 30; }),
                         noise("y", 600, 1)}));
    EXPECT_EQ(model.record().scored_on, "the latest 120 rows by \"sold\"");
    EXPECT_EQ(model.encoder().columns().at(1).categories.size(), 20);
  }
}

TEST(Time, MayBeSpreadOverColumnsOrIgnored) {
  const char* months[] = {"January", "Feb", "MAR", "apr"};
  const auto calendar = [&](const std::function<int(int)>& day) {
    return table_of({numbers("day", 240, [&](int r) { return 1 + day(r) % 30; }),
                     texts("month", 240, [&](int r) { return months[day(r) / 30 % 4]; }),
                     numbers("year", 240, [&](int r) { return 2020 + day(r) / 120; }),
                     noise("y", 240, 1)});
  };
  EXPECT_EQ(scored_on(calendar([](int r) { return r; })),
            "the latest 48 rows by \"year\", \"month\" and \"day\"");
  EXPECT_THAT(scored_on(calendar([](int r) { return below(240, 1, r); })),
              Not(HasSubstr("latest")));
  // Without the year, the last rows are not those of the last month.
  EXPECT_THAT(
      scored_on(table_of({calendar([](int r) { return r; }).columns[0],
                          calendar([](int r) { return r; }).columns[1], noise("y", 240, 1)})),
      Not(HasSubstr("latest")));

  const Column time = texts("timestamp", 100, [](int r) { return std::to_string(r * 7); });
  EXPECT_EQ(scored_on(table_of({time, noise("x", 100, 1), noise("y", 100, 2)}),
                      {{"ignore", "timestamp"}}),
            "the latest 20 rows by \"timestamp\"");
}

TEST(Time, IsNotADateByWhichPeopleAreSorted) {
  const auto sorted_by = [](const char* name) {
    return scored_on(table_of(
        {dates(name, 100, [](int r) { return 90 * r; }), noise("x", 100, 1), noise("y", 100, 2)}));
  };
  EXPECT_THAT(sorted_by("BirthDate"), Not(HasSubstr("latest")));
  EXPECT_THAT(sorted_by("OrderDate"), HasSubstr("latest"));
}

TEST(Copies, AreFoundWhereChanceCannotExplainThem) {
  // No column has more than four values. The target follows from them, so equal rows agree.
  const auto notes = [](int columns, const std::function<int(int)>& original) {
    const auto value = [&](int i, int r) { return below(4, i, original(r)); };
    return notes_of(glance(
        inputs_and_target(columns, 900, value, [&](int r) { return value(0, r) > value(1, r); })));
  };
  EXPECT_THAT(notes(12, [](int r) { return r % 600; }), HasSubstr("33% of the rows are copies"));
  EXPECT_EQ(notes(12, [](int r) { return r; }), "");
  EXPECT_EQ(notes(5, [](int r) { return r; }), "");

  Table measured = patients(0, [](int r) { return r % 100; });
  DenseArray array{ElementType::U8, {600, 8}, {}};
  for (int i = 0; i < 600 * 8; ++i) array.bytes.push_back(below(256, 1, i % 800));
  const Examples pixels{array, table_of({measured.columns.back()})};
  EXPECT_THAT(notes_of(Model::fit(pixels, quick())), HasSubstr("copies"));
  EXPECT_FAILS(Model::fit(pixels, quick({{"ignore", "column1"}})), "column1", "array");

  measured.columns.back() = noise("y", 600, 9);  // Repeated measurements are no copies.
  EXPECT_THAT(notes_of(glance(measured)), Not(HasSubstr("copies")));
}

TEST(HoldOut, HoldsEachRowOutOnceInProportionAndKeepsALoneRow) {
  TargetValues targets{.rows = 101, .width = 3};
  for (int r = 0; r < 101; ++r) targets.labels.push_back(r < 90 ? 0 : r < 100 ? 1 : 2);
  const Chunk table{table_of({noise("x", 101, 1)})};
  std::multiset<std::uint32_t> held;
  for (const Fold& fold : make_folds(HoldOut({}, table, targets, 5, 0, 3).places(table), targets)) {
    EXPECT_EQ(std::ranges::count_if(fold.held_out, [](auto r) { return r >= 90; }), 2);
    EXPECT_EQ(fold.train.size() + fold.held_out.size(), 101U);
    held.insert(fold.held_out.begin(), fold.held_out.end());
  }
  for (std::uint32_t r = 0; r < 101; ++r) EXPECT_EQ(held.count(r), r < 100 ? 1U : 0U);
}

/// Places 6,000 rows whose one column is `key`: as a table, or as rows on disk by a third of them.
std::vector<Place> place(const Split& split, const Column& key, bool is_on_disk, int folds) {
  Chunk all{table_of({key})};
  for (std::size_t row = 0; is_on_disk && row < all.rows(); ++row) all.positions.push_back(row);
  ChunkJoiner joiner;
  joiner.add(all.examples,
             rows_where(all, [&](int r) { return !is_on_disk || below(3, 8, r) == 0; }),
             all.positions);
  const Chunk sample = joiner.take();
  const TargetValues targets{.rows = sample.rows(),
                             .width = 1,
                             .values = noise("y", static_cast<int>(sample.rows()), 1).values};
  return HoldOut(split, sample, targets, folds, 0.2, 0).places(all);
}

TEST(HoldOut, KeepsGroupsCopiesAndMomentsTogetherInMemoryAndOnDisk) {
  const Column key = numbers("k", 6000, [](int r) { return r * 7 % 1500; });
  const Split by_time{.time = time_in_column(table_of({key}), 0)};
  for (const Split& split :
       {Split{.group_column = 0}, Split{.copies = first_columns(1)}, by_time}) {
    for (const bool is_on_disk : {false, true}) {
      const std::vector<Place> places = place(split, key, is_on_disk, 1);
      std::map<double, int> fold_of;
      for (int r = 0; r < 6000; ++r) {
        ASSERT_EQ(fold_of.try_emplace(key.values[r], places[r].fold).first->second, places[r].fold);
      }
      EXPECT_NEAR(std::ranges::count(places, 0, &Place::fold), 1200, 200);
      EXPECT_EQ(std::is_sorted(fold_of.begin(), fold_of.end(),
                               [](auto a, auto b) { return a.second < b.second; }),
                split.time.has_value());
    }
  }
}

TEST(HoldOut, EachFoldLearnsNoRowOfANewGroupAndSomeOfAKnownOne) {
  const Column key = numbers("k", 6000, [](int r) { return r < 5900 ? r % 500 : r; });
  for (const auto& [is_on_disk, folds] : {std::pair(false, 5), {false, 1}, {true, 1}}) {
    const std::vector<Place> places =
        place({.group_column = 0, .scores_known_groups = true}, key, is_on_disk, folds);
    for (int k = 0; k < folds; ++k) {
      std::set<double> learnt;
      for (int r = 0; r < 6000; ++r) {
        if (places[r].fold != k) learnt.insert(key.values[r]);
      }
      int held[2] = {};
      // A sample cannot show that a group has one row.
      for (int r = 0; r < (is_on_disk ? 5900 : 6000); ++r) {
        if (places[r].fold != k) continue;
        ++held[places[r].with_whole_group];
        ASSERT_NE(learnt.contains(key.values[r]), places[r].with_whole_group);
      }
      for (const int rows : held) EXPECT_NEAR(rows, 600, 150);
    }
  }
}

}  // namespace
}  // namespace moonlet::test
