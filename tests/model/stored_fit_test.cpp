// Training on files that do not fit in memory, on one process and on several ranks.

#include <list>
#include <mutex>

#include "moonlet/fit/training_files.hpp"
#include "tests/model/reviews.hpp"
#include "tests/support/thread_ranks.hpp"
#include "tests/table/scratch_file.hpp"

namespace moonlet::test {
namespace {

using testing::HasSubstr;

/// More than the least bound can hold.
constexpr int kRows = 90'000;

using Line = std::function<std::string(int row)>;

std::string cell(double value) { return std::to_string(std::lround(1000 * value)); }
double normal(int row, int column) { return Random(column).normal(row); }

/// Three classes in order, around 0, 2 and 4. The best accuracy is 0.788.
std::string sorted_by_class(int row) {
  const int label = 3 * row / kRows;
  return cell(2 * label + normal(row, 0)) + "," + cell(normal(row, 1)) + ",c" +
         std::to_string(label);
}

class StoredFit : public testing::Test {
 protected:
  std::string write(const std::string& header, int first, int end, const Line& line) {
    std::string text = header + "\n";
    for (int row = first; row < end; ++row) text += line(row) + "\n";
    return files_.emplace_back(text, std::to_string(files_.size()) + ".csv").path();
  }

  /// With ranks, it expects all to end on one model.
  static Model fit(const std::vector<std::string>& paths, const OptionValues& more = {},
                   int ranks = 1, FitContext context = {}, bool is_stored = true) {
    FitOptions options{.preset = "plain", .hidden = {{8}}, .epochs = 1, .threads = 1};
    if (is_stored) set_option(options, "memory", ranks > 1 ? "60M" : "40M");
    for (const auto& [name, value] : more) set_option(options, name, value);
    std::vector<std::string> models(ranks);
    const auto fit_on = [&](Ranks* own) {
      FitContext own_context = context;
      own_context.ranks = own;
      TrainingRows rows = read_training_files({paths}, options, own_context);
      EXPECT_EQ(rows.store != nullptr, is_stored);
      models[own ? own->rank() : 0] = fit_rows(std::move(rows), options, own_context).to_bytes();
    };
    if (ranks == 1) fit_on(nullptr);
    if (ranks > 1) on_ranks(ranks, [&](Ranks& own) { fit_on(&own); });
    EXPECT_EQ(std::ranges::count(models, models[0]), ranks);
    return Model::from_bytes(models[0]);
  }

 private:
  std::list<ScratchFile> files_;
};

TEST_F(StoredFit, StatisticsAndTextAreLearntOutOfFoldOnAnyRanks) {
  const auto shop = [](int row) { return static_cast<int>(Random(1).bits(row) % 600); };
  const auto name = [&](int row) { return "s" + std::to_string(shop(row)); };
  const auto target = [&](int row) {
    return normal(shop(row), 3) + 2 * (row % 2) + normal(row, 4);
  };
  const std::string path = write("shop,note,y", 0, kRows, [&](int row) {
    return name(row) + ",\"" + review(row) + "\"," + cell(target(row));
  });
  const Table fresh =
      table_of({texts("shop", 3000, [&](int row) { return name(kRows + row); }),
                texts("note", 3000, [&](int row) { return review(kRows + row); }),
                numbers("y", 3000, [&](int row) { return 1000 * target(kRows + row); })});
  for (const int ranks : {1, 2}) {
    const Model model = fit({path}, {{"preset", "tuned"}, {"split", "random"}}, ranks);
    EXPECT_EQ(model.encoder().lookups().size(), 1);
    // The best possible is 1000, and either column alone gives 1414.
    const double error = evaluate(model, fresh).scores["rmse"];
    EXPECT_LT(error, 1200);
    EXPECT_NEAR(model.record().scores["rmse"], error, 80);
  }
}

TEST_F(StoredFit, AFileSortedByClassIsLearntOnAnyNumberOfThreads) {
  const std::string path = write("a,b,y", 0, kRows, sorted_by_class);
  const Model model = fit({path});
  EXPECT_NEAR(model.record().scores["accuracy"], 0.788, 0.015);
  EXPECT_EQ(model.record().rows, kRows);
  EXPECT_NEAR(fit({path}, {{"preset", "tuned"}}).record().scores["accuracy"], 0.788, 0.015);

  const std::string more =
      write("a,b,y", 0, 3 * kRows, [](int r) { return sorted_by_class(r / 3); });
  EXPECT_TRUE(fit({more}, {{"memory", "90M"}}).to_bytes() ==
              fit({more}, {{"memory", "90M"}, {"threads", "2"}}).to_bytes());
}

TEST_F(StoredFit, RareRowsCountHoweverSmallTheSample) {
  const auto line = [](int row) {
    return std::to_string(row) + (row == 77'777 ? ",1,5," : ",0,5,") +
           (row == 3 ? "rare," : "usual,") +
           (row == 88'888 ? "z"
            : row % 2     ? "x"
            : row % 10    ? "y"
                          : "");
  };
  const Examples validation = table_of(
      {numbers("count", 2, [](int) { return 1; }), numbers("flag", 2, [](int) { return 0; }),
       texts("kind", 2, [](int) { return "usual"; }), texts("y", 2, [](int) { return "x"; })});
  const std::vector paths{write("count,flag,same,kind,y", 0, 10, line),
                          write("count,flag,same,kind,y", 10, kRows, line)};
  double sum = 0;
  double squares = 0;
  for (int row = 0; row < kRows; ++row) {
    if (row % 10 == 0) continue;
    sum += row;
    squares += 1.0 * row * row;
  }
  const double count = 0.9 * kRows;
  for (const int ranks : {1, 3}) {
    const Model model = fit(paths, {}, ranks, {.validation = &validation});
    EXPECT_THAT(model.decoder().classes, testing::ElementsAre("x", "y", "z"));
    EXPECT_NEAR(model.decoder().baseline[2], 1 / count, 1e-12);
    ASSERT_EQ(model.record().left_out.size(), 1);
    EXPECT_EQ(model.record().left_out[0].column, "same");
    const std::vector<ColumnEncoding>& columns = model.encoder().columns();
    EXPECT_NEAR(columns[0].center, sum / count, 1e-6);
    EXPECT_NEAR(1 / columns[0].scale, std::sqrt(squares / count - std::pow(sum / count, 2)), 1e-6);
    EXPECT_EQ(columns[1].highest, 1);
    EXPECT_THAT(columns[2].categories, testing::ElementsAre("rare", "usual"));
  }
}

TEST_F(StoredFit, WeightsAndTargetScalingAreThoseOfAllRows) {
  // The second half has three times the weight, and a target that is higher by 4.
  const std::string path = write("a,w,y", 0, kRows, [](int row) {
    return cell(normal(row, 0)) + (row < kRows / 2 ? ",1," : ",3,") +
           std::to_string(normal(row, 0) + (row < kRows / 2 ? 0 : 4));
  });
  const Model model = fit({path}, {{"weight", "w"}});
  EXPECT_NEAR(model.decoder().baseline[0], 3, 0.02);
  EXPECT_NEAR(model.decoder().scales[0], 2, 0.02);
  const Table probe = table_of({numbers("a", 1, [](int) { return 1000; })});
  EXPECT_NEAR(model.predict(probe).values[0], 4, 0.15);

  const Model further = fit({path}, {{"weight", "w"}}, 2, {.from = &model});
  EXPECT_NEAR(further.predict(probe).values[0], 4, 0.15);
}

TEST_F(StoredFit, AWildTargetIsHeldThoughNoSampleHasIt) {
  const std::string path = write("a,y", 0, kRows, [](int row) {
    return cell(normal(row, 0)) + "," + (row % 40'000 == 30'000 ? "1e9" : cell(normal(row, 0)));
  });
  for (const int ranks : {1, 2}) {
    const Model model = fit({path}, {}, ranks);
    EXPECT_THAT(notes_of(model),
                testing::ContainsRegex("csv:[37]0002: the target .* 1 more value"));
    EXPECT_NEAR(model.decoder().scales[0], 1000, 20);
    EXPECT_LT(model.record().scores["rmse"], 100);
  }
}

TEST_F(StoredFit, SeveralLabelsAreLearnt) {
  const std::string path = write("a,b,p,q", 0, kRows, [](int row) {
    return cell(normal(row, 0)) + "," + cell(normal(row, 1)) +
           (normal(row, 0) > 0 ? ",yes" : ",no") + (normal(row, 1) > 1 ? ",1" : ",0");
  });
  const Model model = fit({path}, {{"target", "p"}, {"target", "q"}});
  EXPECT_EQ(model.decoder().task, Task::MULTILABEL);
  EXPECT_NEAR(model.decoder().baseline[1], 0.159, 0.005);
  EXPECT_LT(model.record().scores["log_loss"], 0.1);
}

TEST_F(StoredFit, SmallGroupsAndCopiesAreFoundThoughASampleSeldomHasTwoOfTheirRows) {
  const auto line = [](int row) {
    const int pair = row % (kRows / 2);
    return "u" + std::to_string(pair) + "," + std::to_string(normal(pair, 0)) + "," +
           cell(normal(pair, 1)) + (normal(pair, 2) > 0 ? ",x" : ",y");
  };
  const Model grouped = fit({write("user_id,a,b,y", 0, kRows, line)});
  EXPECT_THAT(grouped.record().scored_on, HasSubstr("in whole groups of \"user_id\""));
  const Model copied = fit({write("name,a,b,y", 0, kRows, line)}, {{"ignore", "name"}});
  EXPECT_THAT(notes_of(copied), HasSubstr("50% of the rows are copies of others"));
  const Model unnamed = fit({write("tag,a,y", 0, kRows, [](int row) {
    return "t" + std::to_string(row / 2) + "," + cell(normal(row, 0)) +
           (normal(row / 2, 2) > 0 ? ",x" : ",y");
  })});
  EXPECT_THAT(unnamed.record().scored_on, HasSubstr("in whole groups of \"tag\""));
  for (const Model& model : {grouped, unnamed})
    EXPECT_THAT(model.record().left_out, testing::IsEmpty());

  const Model by_chance = fit({write("a,b,y", 0, kRows, [](int row) {
    const auto a = Random(1).bits(row) % 30, b = Random(2).bits(row) % 30;
    return std::to_string(a) + "," + std::to_string(b) + (a > b ? ",x" : ",y");
  })});
  EXPECT_EQ(notes_of(by_chance), "");
}

TEST_F(StoredFit, AnIdInDigitsIsAnInputAndGivesBothScores) {
  // A shop's level is all that there is to learn, and says nothing of another shop's.
  const std::string path = write("shop_id,a,y", 0, kRows, [](int row) {
    const int shop = static_cast<int>(Random(7).bits(row) % 100);
    return std::to_string(shop) + "," + cell(normal(row, 0)) + "," +
           std::to_string(normal(shop, 1) + normal(row, 2) / 10);
  });
  for (const int ranks : {1, 2}) {
    const Model model = fit({path}, {{"epochs", "2"}}, ranks);
    EXPECT_EQ(model.encoder().columns()[0].categories.size(), 100);
    EXPECT_LT(model.record().scores["r2"], 0.2);
    EXPECT_GT(model.record().scores_known_groups["r2"], 0.9);
    // It has learnt the shops that were held out, too.
    const Predictions levels =
        model.predict(table_of({numbers("shop_id", 100, [](int r) { return r; }),
                                numbers("a", 100, [](int) { return 0; })}));
    for (int shop = 0; shop < 100; ++shop) EXPECT_NEAR(levels.values[shop], normal(shop, 1), 0.3);
  }
}

TEST_F(StoredFit, StatisticsKnowAGroupInTrainingButNotWhenItIsScoredAsNew) {
  // A shop's size has a spike for each shop, so it gives the level away as the id does.
  const auto size = [](int shop) { return 1000 + 7 * shop; };
  const std::string path = write("shop_id,size,y", 0, kRows, [&](int row) {
    const int shop = static_cast<int>(Random(7).bits(row) % 300);
    return std::to_string(shop) + "," + std::to_string(size(shop)) + "," +
           std::to_string(normal(shop, 1) + normal(row, 2) / 10);
  });
  for (const int ranks : {1, 2}) {
    const Model model = fit({path}, {{"preset", "tuned"}, {"epochs", "2"}}, ranks);
    EXPECT_EQ(model.encoder().lookups().size(), 2);
    EXPECT_LT(model.record().scores["r2"], 0.2);
    EXPECT_GT(model.record().scores_known_groups["r2"], 0.95);
    const Predictions levels = model.predict(
        table_of({numbers("shop_id", 300, [](int r) { return r; }), numbers("size", 300, size)}));
    for (int shop = 0; shop < 300; ++shop) EXPECT_NEAR(levels.values[shop], normal(shop, 1), 0.3);
  }
}

TEST_F(StoredFit, RunsAndTimeInSeveralColumnsAreFound) {
  const Model runs = fit({write("a,b,c,y", 0, kRows, [](int row) {
    std::string cells;
    for (int i = 0; i < 3; ++i)
      cells += std::to_string(normal(row / 6, i) + normal(row, i) / 50) + ",";
    return cells + (normal(row / 6, 5) > 0 ? "x" : "y");
  })});
  EXPECT_THAT(runs.record().scored_on, HasSubstr("nearly equal rows"));
  const Model dated = fit({write("year,month,a,y", 0, kRows, [](int row) {
    return std::to_string(2001 + row / 36'000) + "," + std::to_string(1 + row / 3000 % 12) + "," +
           cell(normal(row, 0)) + "," + cell(normal(row, 1));
  })});
  EXPECT_THAT(dated.record().scored_on,
              testing::ContainsRegex("the latest .* by \"year\" and \"month\""));
}

TEST_F(StoredFit, TheLatestRowsAreScoredAndThenLearnt) {
  // The last twentieth is higher by 10, which no earlier row shows.
  const auto line = [](int row) {
    const bool is_late = row >= kRows / 20 * 19;
    return std::to_string(row) + (is_late ? ",new," : ",old,") +
           std::to_string(normal(row, 0) + (is_late ? 10 : 0));
  };
  const std::vector paths{write("time,era,y", 0, kRows / 2, line),
                          write("time,era,y", kRows / 2, kRows, line)};
  for (const int ranks : {1, 2}) {
    const Model model = fit(paths, {}, ranks);
    EXPECT_THAT(model.record().scored_on, HasSubstr("the latest"));
    EXPECT_GT(model.record().scores["rmse"], 5);
    const Table probe = table_of({numbers("time", 1, [](int) { return kRows - 1000; }),
                                  texts("era", 1, [](int) { return "new"; })});
    EXPECT_NEAR(model.predict(probe).values[0], 10, 1);
  }
  EXPECT_GT(fit(paths, {{"ignore", "time"}}).record().scores["rmse"], 5);
}

TEST_F(StoredFit, ABadRowIsNamedThoughNoSampleHasIt) {
  const std::string path = write("a,w,y", 0, kRows, [](int row) {
    return cell(normal(row, 0)) + (row == 70'000 ? ",-1," : ",1,") + cell(normal(row, 1));
  });
  for (const int ranks : {1, 2}) {
    EXPECT_FAILS(fit({path}, {{"weight", "w"}}, ranks), "0.csv:70002", "negative");
  }
}

TEST_F(StoredFit, RanksWithUnequalShardsThatLackClassesAreLevelWithOneProcess) {
  const std::vector paths{write("a,b,y", 0, 25'000, sorted_by_class), write("a,b,y", 0, 0, {}),
                          write("a,b,y", 25'000, 55'000, sorted_by_class),
                          write("a,b,y", 55'000, kRows, sorted_by_class)};
  for (const char* preset : {"plain", "tuned"}) {
    const Model alone = fit(paths, {{"preset", preset}});
    for (const int ranks : {2, 3}) {
      const Scores scores = fit(paths, {{"preset", preset}}, ranks).record().scores;
      EXPECT_EQ(scores.rows, alone.record().scores.rows);
      EXPECT_NEAR(scores["log_loss"], alone.record().scores["log_loss"], 0.01);
    }
  }
}

TEST_F(StoredFit, RanksAgreeOnTypesThatTheirOwnFilesWouldNotShow) {
  // Alone, the first file has numbers for codes, and dates that could be in either order.
  const auto line = [](int row) {
    const std::string code = row < 200 ? std::to_string(row % 3) : std::string(1, 'a' + row % 3);
    const int day = row < 200 ? 1 + row * 7 % 12 : 13 + row * 7 % 12;
    return code + "," + std::to_string(day) + "/02/2020," + (row % 3 == 0 ? "x" : "y");
  };
  const std::vector paths{write("code,day,y", 0, 200, line), write("code,day,y", 200, 420, line)};
  const OptionValues options{{"preset", "tuned"}};
  const Model alone = fit(paths, options, 1, {}, /*is_stored=*/false);
  EXPECT_EQ(alone.encoder().columns()[0].categories.size(), 6);
  for (const int ranks : {2, 5}) {
    EXPECT_TRUE(fit(paths, options, ranks, {}, false).to_bytes() == alone.to_bytes());
  }
  EXPECT_GT(fit(paths, {{"epochs", "40"}}, 2, {}, false).record().scores["accuracy"], 0.99);
}

TEST(WideFeatures, GoToDiskThoughTheTableFits) {
  const Table table =
      table_of({texts("shop", 20'000, [](int row) { return std::to_string(row % 250); }),
                numbers("y", 20'000, [](int row) { return row % 250 % 2; })});
  std::string notes;
  const Model model =
      Model::fit(table, quick({{"memory", "40M"}, {"epochs", "2"}}),
                 {.on_note = [&](const Message& line) { notes += for_command(line); }});
  EXPECT_THAT(notes, HasSubstr("temporary file"));
  EXPECT_GT(model.record().scores["accuracy"], 0.99);
}

TEST_F(StoredFit, GoesOnWithANewClassAndANewCategoryInPlaceOfTheOld) {
  const auto line = [](int label, int row) {
    return cell(8 * label + normal(row, 0)) + "," + (label < 2 ? "old" : "new") +
           std::to_string(row % 2) + ",c" + std::to_string(label);
  };
  const Model first = fit({write("a,b,y", 0, 600, [&](int r) { return line(r / 2 % 2, r); })},
                          {{"epochs", "30"}}, 1, {}, false);
  const std::string later = write("a,b,y", 0, 2 * kRows, [&](int r) { return line(2, r); });
  const Model second = fit({later}, {{"epochs", "1"}}, 2, {.from = &first});
  EXPECT_THAT(second.encoder().columns()[1].categories,
              testing::ElementsAre("old0", "old1", "new0", "new1"));
  for (const int label : {0, 1, 2}) {
    const double row[] = {8000.0 * label, 1.0 * label};
    double p[3];
    second.predict(row, p);
    EXPECT_EQ(second.decoder().choose(p), label);
  }
}

}  // namespace
}  // namespace moonlet::test
