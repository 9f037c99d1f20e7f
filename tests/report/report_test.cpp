// The report's figures, on models whose answers can be worked out by hand.

#include "moonlet/report/report.hpp"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "moonlet/nn/mlp.hpp"
#include "moonlet/nn/parallel.hpp"
#include "tests/support/failure.hpp"

namespace moonlet {
namespace {

using nlohmann::json;

std::string data_text(const std::string& page) {
  const std::string_view opening = "type=\"application/json\">";
  const std::size_t first = page.find(opening) + opening.size();
  return page.substr(first, page.find("</script>", first) - first);
}

json report_of(const Model& model, const Table& table, const ReportOptions& options = {}) {
  return json::parse(data_text(report_html(model, table, options)));
}

/// Its output is 2a, whatever b is.
std::unique_ptr<Layer> twice_a() {
  auto network = std::make_unique<MLP>(std::vector{2, 1}, ActType::LINEAR, false);
  std::ranges::copy(std::array{2.0f, 0.0f, 0.0f}, network->parameters().begin());
  return network;
}

Model regressor() {
  Decoder decoder = Decoder::of_values({"y"});
  decoder.error_sizes = {{0.1f, 0.2f, 0.3f, 0.4f, 0.5f, 0.6f, 0.7f, 0.8f, 0.9f}};
  return {Encoder::of_numbers({"a", "b"}), twice_a(), decoder};
}

Model classifier(std::vector<std::string> classes = {"no", "yes"}) {
  return {Encoder::of_numbers({"a", "b"}), twice_a(), Decoder::of_classes("y", std::move(classes))};
}

/// Rows `first` on of an endless table, in which a and b are uniform from -1 to 1.
template <class Target>
Table rows_with(int count, const Target& target, int first = 0) {
  std::vector<double> a, b, y;
  for (int row = first; row < first + count; ++row) {
    a.push_back(2.0 * Random(1).uniform(row) - 1);
    b.push_back(2.0 * Random(2).uniform(row) - 1);
    y.push_back(target(a.back(), Random(3).uniform(row)));
  }
  Table table;
  table.columns = {Column::of_numbers("a", a), Column::of_numbers("b", b),
                   Column::of_numbers("y", y)};
  return table;
}

double noisy_line(double a, double chance) { return 2 * a + (2 * chance - 1); }
double fair_coin(double a, double chance) { return chance < 1 / (1 + std::exp(-2 * a)) ? 1 : 0; }

TEST(Report, EffectsAreThoseOfTheFormula) {
  const json data = report_of(regressor(), rows_with(500, noisy_line));
  EXPECT_EQ(data["importance"][0]["name"], "a");
  EXPECT_EQ(data["importance"][1]["increase"], 0.0);
  const json& of_a = data["effects"][0];
  ASSERT_EQ(of_a["values"].size(), 25U);
  for (std::size_t i = 0; i < 25; ++i) {
    EXPECT_NEAR(of_a["curves"][0]["mean"][i], 2 * of_a["values"][i].get<double>(), 1e-5);
  }
  const json& of_b = data["effects"][1]["curves"][0];
  EXPECT_EQ(of_b["mean"].front(), of_b["mean"].back());
  EXPECT_NEAR(of_b["low"][0], -1.6, 0.2);
  EXPECT_NEAR(of_b["high"][0], 1.6, 0.2);
}

TEST(Report, CoverageCountsEveryRowAtTheLevelsThatTheModelSupports) {
  const json target = report_of(regressor(), rows_with(20'000, noisy_line))["targets"][0];
  EXPECT_EQ(target["points"].size(), 4000U);
  ASSERT_EQ(target["coverage"].size(), 5U);
  for (const json& level : target["coverage"]) {
    EXPECT_NEAR(level["covered"], level["level"], 0.012);
    EXPECT_NEAR(level["width"], 2 * level["level"].get<double>(), 1e-5);
  }
}

TEST(Report, TheWorstRowsComeFirstAndRowsOfNoWeightDoNotCount) {
  Table table = rows_with(300, noisy_line);
  table.columns.push_back(Column::of_numbers("w", std::vector<double>(300, 1)));
  table.columns[0].values[122] = 0.25;
  table.columns[2].values[122] = -50;
  table.columns[2].values[7] = 30;
  table.columns[2].values[8] = 1000;
  table.columns[3].values[8] = 0;
  const json rows = report_of(regressor(), table, {{.weight = "w"}})["worst"]["rows"];
  ASSERT_EQ(rows.size(), 20U);
  EXPECT_EQ(rows[0]["place"], "row 123");
  EXPECT_EQ(rows[0]["detail"], "-50.5");
  EXPECT_EQ(rows[0]["cells"][0], "0.25");
  EXPECT_EQ(rows[1]["place"], "row 8");
}

TEST(Report, NamesFilesWithoutTheirFolders) {
  const std::string path = "/home/ann/secret/sales.csv";
  Table table = rows_with(50, noisy_line);
  table.origins.add(0, path, 2);
  Reporter reporter(regressor(), {.data_paths = {path}});
  reporter.add(table);
  const std::string text = data_text(reporter.finish({path + ": skipped 1 line."}).html);
  EXPECT_EQ(text.find("secret"), std::string::npos);
  const json data = json::parse(text);
  EXPECT_EQ(data["notes"][0], "sales.csv: skipped 1 line.");
  EXPECT_TRUE(data["worst"]["rows"][0]["place"].get<std::string>().starts_with("sales.csv:"));
}

TEST(Report, ChunksGiveWhatTheWholeTableGives) {
  Reporter reporter(regressor());
  for (int first = 0; first < 6000; first += 1500) reporter.add(rows_with(1500, noisy_line, first));
  json chunked = json::parse(data_text(reporter.finish().html));
  json whole = report_of(regressor(), rows_with(6000, noisy_line));
  for (json* data : {&chunked, &whole}) {
    for (json& row : (*data)["worst"]["rows"]) row.erase("place");
  }
  EXPECT_EQ(chunked, whole);
}

TEST(Report, AModelThatKnowsTheOddsIsCalibratedAndItsRocEnclosesItsAuc) {
  const Model model = classifier({"0", "1"});
  const Table table = rows_with(40'000, fair_coin);
  const json classes = report_of(model, table)["classes"];
  ASSERT_EQ(classes["calibration"].size(), 8U);
  for (const json& bin : classes["calibration"]) EXPECT_NEAR(bin["seen"], bin["stated"], 0.02);

  ASSERT_EQ(classes["roc"].size(), 1U);
  const auto points = classes["roc"][0]["points"].get<std::vector<std::array<double, 2>>>();
  EXPECT_LE(points.size(), 402U);
  double area = 0;
  for (std::size_t i = 1; i < points.size(); ++i) {
    area += (points[i][0] - points[i - 1][0]) * (points[i][1] + points[i - 1][1]) / 2;
  }
  EXPECT_NEAR(area, evaluate(model, table).scores["auc"], 1e-3);
}

TEST(Report, TheBoundaryLiesWhereTheLogitIsZero) {
  const json boundary =
      report_of(classifier({"0", "1"}), rows_with(500, fair_coin))["classes"]["boundary"];
  const int side = boundary["side"];
  const json& runs = boundary["runs"];
  ASSERT_EQ(runs.size(), 4U * side);
  EXPECT_EQ(runs[0], 0);
  EXPECT_EQ(runs[2], 1);
  const json& a = boundary["axes"][0];
  EXPECT_NEAR(
      std::lerp(a["low"].get<double>(), a["high"].get<double>(), runs[1].get<double>() / side), 0,
      0.01);
}

TEST(Report, NoTextCanEndTheScriptThatHoldsIt) {
  const std::string name = "</script><!--\xff\u202e";
  Table table = rows_with(4, fair_coin);
  table.columns[2] = Column::of_categories("y", {0, 1, 0, 1}, {"no", "</script>"});
  const std::string text =
      data_text(report_html(classifier({"no", "</script>"}), table, {.model_name = name}));
  EXPECT_EQ(text.find('<'), std::string::npos);
  EXPECT_EQ(json::parse(text)["parts"]["items"][1]["name"], "</script>");
  EXPECT_EQ(json::parse(text)["modelName"], printable(name));
}

TEST(Report, AnEnsemblesMembersAppearOnce) {
  auto ensemble = std::make_unique<Parallel>(Merge::MEAN);
  for (int i = 0; i < 5; ++i) ensemble->add(twice_a());
  const Model model(Encoder::of_numbers({"a", "b"}), std::move(ensemble),
                    Decoder::of_values({"y"}));
  const json data = report_of(model, rows_with(1, noisy_line));
  EXPECT_EQ(data["network"]["parameters"], 15);
  ASSERT_EQ(data["network"]["children"].size(), 1U);
  EXPECT_EQ(data["network"]["children"][0]["count"], 5);
  EXPECT_TRUE(data["targets"][0]["coverage"].empty());
}

TEST(Report, NeedsARowWithATarget) {
  EXPECT_FAILS(report_html(regressor(), rows_with(3, [](double, double) { return kUnknown; })),
               "no row");
}

}  // namespace
}  // namespace moonlet
