#include "tests/cli/command.hpp"

namespace moonlet::test {
namespace {

TEST_F(Command, TrainsIrisWithNoArguments) {
  const Result trained = run("moonlet train --json");
  ASSERT_EQ(trained.status, 0) << trained.err;
  EXPECT_THAT(trained.err, StartsWith("Classify \"species\" (3 classes)"));
  EXPECT_THAT(trained.err, HasSubstr("Fisher"));
  EXPECT_THAT(trained.err, HasSubstr(trained.json()["simd"].get<std::string>()));
  EXPECT_GT(trained.json()["scores"]["accuracy"], 0.92);
  EXPECT_EQ(run("moonlet summary iris.moonlet --json").json()["scores"], trained.json()["scores"]);
}

TEST_F(Command, SuggestsACommandThatWorks) {
  const std::string said =
      run("iconv -f utf-8 -t utf-16 rows.csv >wide.csv; echo x | iconv -t utf-16le >>wide.csv;"
          "train wide.csv --target kind --encoding utf-16 --skip-bad-rows")
          .err;
  const std::size_t next = said.find("moonlet predict");
  ASSERT_NE(next, std::string::npos) << said;
  EXPECT_EQ(run(said.substr(next)).status, 0);
}

TEST_F(Command, SaysHowItReadTheTable) {
  const std::string said = run("train rows.csv --target kind").err;
  for (const char* pattern :
       {"day +date +2022-", "city +category +3: ", "size +number .* gaps",
        "code +left out +an identifier", "Next: moonlet predict rows.moonlet"}) {
    EXPECT_THAT(said, testing::ContainsRegex(pattern));
  }
}

TEST_F(Command, PredictsFromOtherSpellingsOfTheSameRows) {
  write("a.csv", "day,city,size\n2023-03-01,Köln,12.5\n2023-03-02,Oslo,\n");
  write("b.csv",
        "\xEF\xBB\xBFSIZE;extra;City;day\r\n12,5;x;KÖLN;01.03.2023\r\nNA;y;oslo;02.03.2023");
  const Result clean = run("moonlet predict kind.moonlet a.csv --proba");
  EXPECT_THAT(clean.out, StartsWith("kind,p_large,p_medium,p_small\n"));
  EXPECT_EQ(std::ranges::count(clean.out, '\n'), 3);
  EXPECT_EQ(clean.err, "");
  EXPECT_EQ(run("gzip <b.csv | moonlet predict kind.moonlet - --proba").out, clean.out);
}

TEST_F(Command, AnotherSpellingOfATableGivesTheSameAnswers) {
  const Result result =
      run("(echo Export; tr ,. ';,' <rows.csv) | sed 's/$/\r/' | gzip >OTHER.CSV.GZ && "
          "train rows.csv && train OTHER.CSV.GZ && moonlet predict rows.moonlet rows.csv -o a && "
          "moonlet predict OTHER.moonlet rows.csv -o b && cmp a b");
  EXPECT_EQ(result.status, 0) << result.out << result.err;
}

TEST_F(Command, SpellingsThatLookAlikeAreOneCategory) {
  const Result result =
      run("sed '20,40s/o P/o\u00A0P/; 30,60s/ã/a\u0303/; 50,$s/large/large\u00A0/' rows.csv "
          ">mixed.csv; "
          "! cmp -s rows.csv mixed.csv && train rows.csv && train mixed.csv && cmp rows.moonlet "
          "mixed.moonlet");
  EXPECT_EQ(result.status, 0) << result.out << result.err;
}

TEST_F(Command, PredictKeepsColumnsAddsIntervalsAndCountsSurprises) {
  write("new.csv", "id,day,city,size,price\n007,2023-03-01,Paris,5000,1\n");
  const Result result =
      run("moonlet predict price.moonlet new.csv --interval 0.9 --keep id --keep price");
  EXPECT_THAT(result.out, StartsWith("id,price_given,price,price_low,price_high\n007,1,"));
  EXPECT_THAT(result.err, HasSubstr("1 row had a category that training never saw"));
  EXPECT_THAT(result.err, HasSubstr("far outside what training saw (first: new.csv:2"));
  write("gap.csv", "day,city,size\n,Oslo,12\n");
  EXPECT_THAT(run("moonlet predict price.moonlet gap.csv").err, HasSubstr("column that had none"));
}

TEST_F(Command, EvalAgreesWithPredict) {
  const auto scores = run("moonlet eval kind.moonlet rows.csv --json").json();
  const Result right =
      run("moonlet predict kind.moonlet rows.csv --keep kind | awk -F, '$1==$2' | wc -l");
  EXPECT_NEAR(scores["scores"]["accuracy"], std::stod(right.out) / scores["rows"].get<double>(),
              1e-12);
  EXPECT_EQ(scores["importance"][0]["column"], "size");
  EXPECT_THAT(run("moonlet eval kind.moonlet rows.csv").out, HasSubstr("Confusion matrix"));
}

TEST_F(Command, TakesValidationRowsAndGoesOnFromAModel) {
  EXPECT_EQ(
      run("head -21 rows.csv >v.csv; train rows.csv --valid v.csv --json").json()["scored_on"],
      "20 validation rows");
  const Result continued = run("moonlet train rows.csv --from price.moonlet --json");
  EXPECT_EQ(continued.json()["columns"],
            run("moonlet summary price.moonlet --json").json()["columns"]);
}

TEST_F(Command, FurtherTrainingKeepsTheGroupsApart) {
  std::string table = "patient,x,y\n";
  for (int row = 0; row < 120; ++row) {
    table += "p" + std::to_string(row % 20) + "," + std::to_string(row % 7) + "," +
             std::to_string(row % 20) + ".5\n";
  }
  write("t.csv", table);
  for (const char* script : {"train t.csv -o a", "moonlet train t.csv --from a -o b"}) {
    EXPECT_THAT(run(script).out, HasSubstr("known groups")) << script;
  }
  for (const char* script :
       {"train t.csv --split group:patient -o a", "moonlet train t.csv --from a -o b",
        "moonlet train t.csv --from b -o c"}) {
    EXPECT_THAT(run(script).out, HasSubstr("whole groups of \"patient\"")) << script;
  }
  EXPECT_EQ(run("cut -d, -f2- t.csv | moonlet train - --from c").status, 1);
  EXPECT_EQ(run("cut -d, -f2- t.csv | moonlet train - --from c --split random").status, 0);
}

TEST_F(Command, FindsTheTargetPastWeightsAndIgnoredColumns) {
  const auto read = run("train rows.csv --target price --ignore '*i*' --json").json();
  EXPECT_EQ(read["columns"].size(), 1U);
  EXPECT_EQ(run("train rows.csv --ignore 'k*' --json").json()["targets"][0], "price");
  write("w.csv", "x,y,w\n1.5,a,1\n2.5,NA,2\n0.5,b,1\n");
  expect_failure("train w.csv --weight w", 1, "--missing NA");
}

TEST_F(Command, LearnsFromArraysWithLabels) {
  std::string pixels("\0\0\x08\x03\0\0\0\x3c\0\0\0\x02\0\0\0\x02", 16);
  std::string labels("\0\0\x08\x01\0\0\0\x3c", 8);
  for (int row = 0; row < 60; ++row) {
    for (int i = 0; i < 4; ++i) pixels += static_cast<char>((i == row % 3 ? 200 : 0) + row % 7);
    labels += static_cast<char>(row % 3);
  }
  write("x.idx", pixels);
  write("y.idx", labels);
  ASSERT_EQ(run("train x.idx --labels y.idx --lr 0.03").status, 0);
  EXPECT_EQ(run("moonlet eval x.moonlet x.idx --labels y.idx --json").json()["scores"]["accuracy"],
            1);
  EXPECT_THAT(run("moonlet predict x.moonlet x.idx").out, StartsWith("label\n0\n1\n2\n0\n"));
  expect_failure("train x.idx", 1, "--labels");
  expect_failure("moonlet predict kind.moonlet x.idx", 1, "has 4 columns, but the model takes 3");
}

TEST_F(Command, UsersTextCannotDriveATerminal) {
  std::string table = "a\x1b[2J,%n\n";
  for (int row = 0; row < 40; ++row) {
    table += std::to_string(row % 9) + (row % 2 ? ",\x1b[31mx\n" : ",=1+1\n");
  }
  write("t.csv", table);
  const Result result =
      run("train t.csv && moonlet summary t.moonlet && moonlet eval t.moonlet t.csv --json");
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(result.out + result.err, Not(HasSubstr("\x1b")));
}

TEST_F(Command, CountsParametersWithoutAllocating) {
  EXPECT_EQ(run("moonlet summary --dims 4,16,8,3 --json").json()["parameters"], 243);
  EXPECT_EQ(run("moonlet summary --dims 4096,16384,4096 --json").json()["parameters"], 134'238'208);
  const auto llama =
      run("moonlet summary --dims 4096,11008,4096 --repeat 32 --gated --no-bias --json").json();
  EXPECT_EQ(llama["parameters"], 4'328'521'728);
  EXPECT_EQ(llama["flops"], 2 * 4'328'521'728);
  expect_failure("moonlet summary --dims 4,4 --repeat 0", 2, "--repeat");
  expect_failure("moonlet summary kind.moonlet --gated", 2, "--dims");
}

TEST_F(Command, BadInputGetsOneLineAndStatusOne) {
  write("bad.csv", "day,city,size\n2023-03-01,Oslo,12 approx\n");
  write("cut.moonlet", read("kind.moonlet").substr(0, read("kind.moonlet").size() - 1));
  expect_failure("train absent.csv", 1, "absent.csv");
  expect_failure("grep -v 'small\\|medium' rows.csv | train - --target kind", 1, "one class");
  expect_failure("train rows.csv --target prise", 1, "Did you mean \"price\"");
  expect_failure("moonlet predict kind.moonlet bad.csv -o out.csv", 1,
                 "bad.csv:2: column \"size\"");
  expect_failure("moonlet eval cut.moonlet rows.csv", 1, "cut.moonlet: this model is damaged");
  expect_failure("moonlet predict kind.moonlet rows.csv --interval 0.9", 1, "for regression");
  EXPECT_THAT(run("ls").out, Not(HasSubstr("out.csv")));
}

TEST_F(Command, BadUsageGetsStatusTwo) {
  expect_failure("train --lr fast", 2, "--lr");
  expect_failure("moonlet predict kind.moonlet", 2, "DATA");
  expect_failure("moonlet summary", 2, "--dims");
  expect_failure("train rows.csv --valid rows.csv --split random", 2, "not both");
}

TEST_F(Command, NeverOverwritesAnInputAndChecksTheOutputFirst) {
  const std::string before = read("rows.csv");
  expect_failure("ln -s rows.csv link; train rows.csv -o link", 1, "is an input");
  expect_failure("moonlet predict kind.moonlet - -o rows.csv <rows.csv", 1, "is an input");
  expect_failure("moonlet predict kind.moonlet rows.csv -o ./kind.moonlet", 1, "is an input");
  expect_failure("train absent.csv -o no/folder/m", 1, "no/folder/m: cannot be written");
  EXPECT_EQ(read("rows.csv"), before);
}

TEST_F(Command, ReplacesOnlyAFileOfTheKindThatItWrites) {
  const std::string table = read("rows.csv");
  const std::string model = read("price.moonlet");
  const std::pair<std::string, std::string> commands[] = {
      {"train rows.csv", "out"},
      {"moonlet predict kind.moonlet rows.csv", "out"},
      {"moonlet report kind.moonlet rows.csv", "out"},
      {"moonlet export kind.moonlet", "out.h"},
      {"moonlet export kind.moonlet", "out.onnx"},
      {"moonlet export kind.moonlet", "out.safetensors"},
      {"moonlet import out.safetensors", "out"},
      {"moonlet generate man", "out"}};
  for (const auto& [command, name] : commands) {
    const std::string script = command + " -o " + name;
    const bool writes_a_model = command.starts_with("train") || command.starts_with("moonlet imp");
    for (const std::string& other : {table, writes_a_model ? "notes" : model}) {
      write(name, other);
      expect_failure(script, 1, "will not be overwritten");
      EXPECT_EQ(read(name), other);
    }
    write(name, "");
    EXPECT_EQ(run(script + " && " + script).status, 0) << script;
  }
  const std::string keep_all =
      "moonlet predict kind.moonlet rows.csv -o all.csv --keep day --keep city --keep size";
  EXPECT_EQ(run(keep_all + " && " + keep_all).status, 0);
  expect_failure("moonlet predict kind.moonlet rows.csv -o out.Parquet", 2, "writes CSV");
}

TEST_F(Command, AnOpenDescriptorKeepsWhatItsFileHolds) {
  const std::string predict = "moonlet predict kind.moonlet rows.csv";
  const std::string rows = run(predict).out;
  EXPECT_EQ(run("echo a; " + predict + " -o /dev/stdout; echo b").out, "a\n" + rows + "b\n");
  EXPECT_EQ(run("echo a >log; " + predict + " -o /dev/fd/5 5>>log; cat log").out, "a\n" + rows);
}

TEST_F(Command, AFullDiskLeavesTheOldFile) {
  const std::string before = read("kind.moonlet");
  const Result result = run("ulimit -f 4; train -o kind.moonlet");
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("kind.moonlet: cannot be written"));
  EXPECT_EQ(read("kind.moonlet"), before);
  expect_failure("moonlet predict kind.moonlet rows.csv >/dev/full", 1, "No space left");
}

TEST_F(Command, AnswersInAPipeAndCleansUpAfterASignal) {
  write("out.csv", "old");
  // The input stays open, so the answer must come before its end.
  const Result result =
      run("mkfifo in; moonlet predict kind.moonlet - -o out.csv <in & exec 3>in; cat rows.csv >&3; "
          "for i in $(seq 2000); do test -s .moonlet-*.tmp && echo answered && break; sleep 0.01; "
          "done; "
          "kill $!; wait $!; echo $?; ls -A");
  EXPECT_THAT(result.out, StartsWith("answered\n143\n"));
  EXPECT_THAT(result.out, Not(HasSubstr(".tmp")));
  EXPECT_EQ(read("out.csv"), "old");
}

TEST_F(Command, EndsQuietlyWhenThePipeCloses) {
  const Result result =
      run("(echo day,city,size; yes 2023-03-01,Oslo,12 2>/dev/null) | moonlet predict kind.moonlet "
          "- | head -1");
  EXPECT_EQ(result.out, "kind\n");
  EXPECT_EQ(result.err, "");
}

TEST_F(Command, ExportsCAndScoresInt8BesideFloat) {
  EXPECT_THAT(run("moonlet export kind.moonlet -o kind.h").out,
              testing::ContainsRegex("flash +[0-9.]+ .*RAM +[0-9]+ bytes"));
  EXPECT_THAT(read("kind.h"), HasSubstr("int kind_classify(const float in[KIND_INPUTS])"));

  const std::string int8 = "moonlet export price.moonlet -o p.h --name cost --int8 --calibrate ";
  EXPECT_THAT(run(int8 + "rows.csv").out, testing::ContainsRegex("float +int8\n +RMSE"));
  const std::string header = read("p.h");
  EXPECT_THAT(header, HasSubstr("cost_predict_int8"));
  const Result unscored = run("sed 1s/price/other/ rows.csv >new.csv && " + int8 + "new.csv");
  EXPECT_THAT(unscored.err, HasSubstr("no scores"));
  EXPECT_EQ(unscored.status, 0);
  EXPECT_EQ(read("p.h"), header);

  expect_failure("moonlet export kind.moonlet -o k.h --int8", 2, "--calibrate");
  expect_failure("moonlet export kind.moonlet -o k.h --calibrate rows.csv", 2, "--int8");
  expect_failure("moonlet export kind.moonlet -o k.txt", 1, ".h");
  expect_failure("cp kind.moonlet k.h && moonlet export k.h -o k.h", 1, "is an input");
}

}  // namespace
}  // namespace moonlet::test
