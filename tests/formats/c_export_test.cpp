#include <gmock/gmock.h>

#include <regex>
#include <set>

#include "moonlet/fit/recipes/recipe.hpp"
#include "moonlet/graph/graph.hpp"
#include "moonlet/table/iris.hpp"
#include "tests/formats/c_program.hpp"
#include "tests/formats/models.hpp"
#include "tests/support/failure.hpp"

namespace moonlet::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

/// Models in one program, with what the library says that it must print.
struct Comparison {
  void add(const Model& model, const std::string& name, const std::vector<float>& rows,
           const std::vector<double>& origins = {}) {
    program.include(model, name);
    program.add_calls(name + "_predict", rows, model.inputs(), model.outputs());
    std::vector<double> raw(rows.begin(), rows.end());
    for (size_t k = 0; k < raw.size() && !origins.empty(); ++k)
      raw[k] += origins[k % origins.size()];
    std::ranges::copy(answers(model, raw), std::back_inserter(wanted));
    expect(name + "_self_test()", 0);
  }

  void expect(const std::string& expression, double value) {
    program.add("put(" + expression + ");");
    wanted.push_back(value);
  }

  void check(std::initializer_list<const char*> compilers = {kC99, kCheckedCpp}) const {
    for (const char* compiler : compilers) {
      SCOPED_TRACE(compiler);
      expect_answers(program.run(compiler), wanted);
    }
  }

  CProgram program;
  std::vector<double> wanted;
};

Parallel* branches(Merge merge, std::initializer_list<Layer*> layers) {
  auto* parallel = new Parallel(merge);
  for (Layer* layer : layers) parallel->add(layer);
  return parallel;
}

/// Four numbers, then the codes of two categories.
Layer* network_of_every_kind() {
  const auto member = [] { return new MLP({9, 21, 9}, ActType::RELU, false); };
  return sequence({
      branches(Merge::CONCAT, {sequence({new Gather(6, {3, 0, 1, 2}), new NumberEmbedding(4, 3)}),
                               sequence({new Gather(6, {4, 5}), new CategoryEmbedding({3, 2}, 2)}),
                               new Dropout(0.5f)}),
      new Dense(22, 9, false),
      new Residual(sequence({new ActivationLayer(ActType::RELU), new Dense(9, 9)})),
      new BatchNorm(9),
      branches(Merge::MEAN, {member(), member(), member()}),
      new LayerNorm(9),
      branches(Merge::PRODUCT, {new Affine(9), new ActivationLayer(ActType::SIGMOID)}),
      branches(Merge::SUM, {new LayerNorm(9, LayerNorm::RMS), new Affine(9, false)}),
  });
}

void collect_kinds(const Description& layer, std::set<std::string>& kinds) {
  kinds.insert(layer.kind);
  if (layer.kind == "parallel") kinds.insert(layer.text("merge"));
  for (const Description& child : layer.children) collect_kinds(child, kinds);
}

// The kinds that exist are those that a model file can hold.
TEST(CExport, TheTestNetworkHasEveryKindOfLayer) {
  std::set<std::string> tested;
  collect_kinds(jittered(network_of_every_kind())->describe(), tested);
  const std::string source = text_of("src/moonlet/nn/host/build_layer.cpp");
  const std::regex comparison(R"re(kind == "(\w+)")re");
  std::set<std::string> known(std::begin(kMergeNames), std::end(kMergeNames));
  for (auto match = std::sregex_iterator(source.begin(), source.end(), comparison);
       match != std::sregex_iterator(); ++match) {
    known.insert((*match)[1]);
  }
  EXPECT_EQ(tested, known) << "Lower a new kind in graph.cpp, and add it to the test network.";
}

TEST(CExport, EveryLayerActivationAndShapeGivesTheLibrarysAnswers) {
  Comparison comparison;
  std::vector<float> rows = normal_values(size_t{6} * 20, 1);
  for (size_t r = 0; r < 20; ++r) {
    rows[6 * r + 4] = static_cast<float>(r % 5) - 1;
    rows[6 * r + 5] = static_cast<float>(r % 4) / 2;
  }
  comparison.add(regressor(network_of_every_kind(), 6), "kinds", rows);

  const std::vector<float> extremes = {0, 1e-6f, -0.3f, 0.7f, -2, 3, -9, 12, -100, 100, 400, -400};
  for (const char* name : kActivationNames) {
    const Model model = regressor(sequence({new ActivationLayer(activation_named(name))}), 4);
    comparison.add(model, std::string("with_") + name, extremes);
  }
  const Model odd = regressor(new MLP({7, 1, 101, 13, 5, 48, 3}, ActType::RELU, false), 7);
  comparison.add(odd, "odd", normal_values(70, 2));
  const Model narrow = regressor(new MLP({8, 1, 24, 2, 16, 3, 16, 8, 5}, ActType::TANH, false), 8);
  comparison.add(narrow, "narrow", normal_values(80, 3));
  comparison.check({kC99, kCheckedCpp, "cc -O1 -march=native"});
}

Encoder encoder_of_every_column() {
  std::vector<ColumnEncoding> columns(8);
  for (size_t i = 0; i < columns.size(); ++i) columns[i].name = "c" + std::to_string(i);
  columns[0].center = 2008.1234567;
  columns[0].scale = 3;
  columns[0].clips = columns[0].marks_gaps = true;
  for (const int i : {1, 2, 3}) {
    columns[i].type = ColumnType::CATEGORY;
    columns[i].categories = {"red", "Red", "-1"};
    columns[i].pools_rare = columns[i].marks_gaps = i > 1;
  }
  columns[3].as_index = true;
  columns[4].type = ColumnType::DATE;
  columns[4].center = 1'700'000'123;
  columns[4].scale = 1e-7;
  columns[4].periods = {86'400, 604'800, 31'556'952};
  columns[4].marks_gaps = true;
  columns[5].center = 1'700'000'004.5;
  columns[5].scale = 0.5;
  columns[6].center = 14.62;
  columns[6].scale = 0;
  columns[7].limit = 2;
  return Encoder(columns);
}

TEST(CExport, LooksUpAsTheLibraryDoes) {
  constexpr float kGapKey = LookupTable::kGapKey;
  const Encoder encoder(encoder_of_every_column().columns(),
                        {{{1}, {kGapKey, 0, 2}, {1, 2, 3, 4, 5, 6}, {-1, -2}},
                         {{7}, {-5, 0, 0.1f}, {1, 2, 3}, {-3}},
                         {{5}, {0, 1.7e9f}, {1, 2}, {-1}},
                         {{2, 3}, {kGapKey, kGapKey, 0, 1, 1, 0, 1, 2}, {1, 2, 3, 4}, {-2}}});
  const std::vector<double> origins = {0, 0, 0, 0, 1'700'006'400, 1'700'000'005, 0, 0};
  const std::vector<float> rows = {2008, 0,   1,   2,   0,   -1,  0,   0.1f,   //
                                   2008, 2,   1,   1,   0,   500, 0,   -0.0f,  //
                                   NAN,  NAN, NAN, NAN, NAN, NAN, NAN, NAN,    //
                                   2008, 3,   0,   1,   0,   9,   0,   -5,     //
                                   2008, 1,   2,   0,   0,   -99, 0,   7};
  Comparison comparison;
  const Model model(encoder, jittered(new Dense(encoder.width(), 1)), Decoder::of_values({"y"}));
  comparison.add(model, "keyed", rows, origins);
  // A float that is measured from the origin cannot say exactly 0.
  comparison.program.add(
      "float in[8] = {0}, f[KEYED_FEATURES]; in[5] = (float)(0 - KEYED_C5_ORIGIN);"
      "keyed_encode(in, f); put(f[8]);");
  comparison.wanted.push_back(1);
  comparison.check();
}

TEST(CExport, EncodesAndDecodesAsTheLibraryDoes) {
  const Encoder encoder = encoder_of_every_column();
  const std::vector<double> origins = {0, 0, 0, 0, 1'700'006'400, 1'700'000'005, 0, 0};
  const std::vector<float> rows = {2008,  0,   1,    2,   -3e7f,   -1,  14.62f, 1,      //
                                   2007,  2,   3,    -1,  12'345,  0,   99,     1e30f,  //
                                   NAN,   NAN, NAN,  NAN, NAN,     NAN, NAN,    NAN,    //
                                   1e30f, 7,   0.5f, 0,   864'000, 1,   -1e38f, -5};
  Decoder amounts = Decoder::of_values({"a", "b", "c"}, {0.5, 0.25, 1}, {3, -1, 0});
  amounts.link = Link::EXP;
  amounts.shift = 0.5;
  Decoder classes = Decoder::of_classes("y", {"a", "b", "c"});
  classes.scales = {0.7, 0.7, 0.7};
  Decoder weighted = classes;
  weighted.class_weights = {1, 0.01, 30};
  Decoder wary = classes;
  wary.positive = 1;
  wary.threshold = 0.3;

  Comparison comparison;
  int count = 0;
  for (const Decoder& decoder :
       {amounts, Decoder::of_labels({"a", "b", "c"}), classes, weighted, wary}) {
    const Model model(encoder, jittered(new MLP({encoder.width(), 8, 3}, ActType::TANH, false)),
                      decoder);
    const std::string name = "m" + std::to_string(count++);
    comparison.add(model, name, rows, origins);
    if (decoder.task != Task::CLASSIFY) continue;
    for (const auto& p : {std::array{0.6, 0.35, 0.05}, {0.1, 0.7, 0.2}, {0.4, 0.2, 0.4}}) {
      comparison.program.add("const float p[] = {" + std::to_string(p[0]) + "f, " +
                             std::to_string(p[1]) + "f, " + std::to_string(p[2]) + "f}; put(" +
                             name + "_choose(p));");
      comparison.wanted.push_back(decoder.choose(p.data()));
    }
  }
  comparison.expect("M0_C4_ORIGIN - 1700000000", 6400);
  comparison.expect("M0_C5_ORIGIN - 1700000000", 5);
  comparison.expect("M0_C1_MINUS_1", 2);
  comparison.expect("M0_C1_RED_2 + 10 * M0_C1_UNLISTED + 100 * M0_IN_C7", 731);
  comparison.program.add(
      "float raw[] = {1, 2, 3}, y[3]; m0_decode(raw, y); m0_encode_targets(y, raw); put(raw[0]);");
  comparison.wanted.push_back(1);
  comparison.check({kC99, kCheckedCpp, "cc -O2 -ffast-math"});
}

TEST(CExport, KeepsTheFloorOfEachTargetThatHasOne) {
  Decoder decoder = Decoder::of_values({"amount", "change"});
  decoder.floors = {0, kNoFloor};
  const Model model(Encoder::of_numbers({"a", "b"}), std::make_unique<Dropout>(0.5f), decoder);
  Comparison comparison;
  comparison.add(model, "floored", {-3, -4, 5, 6});
  EXPECT_THAT(comparison.wanted, ::testing::ElementsAre(0, -4, 5, 6, 0));
  comparison.check({kC99, kCheckedCpp, "cc -O2 -ffast-math"});
}

TEST(CExport, UsersTextStaysText) {
  const std::vector<std::string> texts = {"*/ \"x\\",
                                          "?\?/",
                                          "?\?\?=",
                                          "/*/",
                                          "%n$@`",
                                          "two\nlines",
                                          "é9",
                                          "",
                                          "</script>",
                                          "inputs",
                                          std::string("a\0b", 3)};
  std::vector<ColumnEncoding> columns(texts.size());
  for (size_t i = 0; i < texts.size(); ++i) {
    columns[i].name = texts[i];
    columns[i].type = i % 2 ? ColumnType::DATE : ColumnType::CATEGORY;
    if (i % 2 == 0) columns[i].categories = texts;
  }
  const Encoder encoder(columns);
  const Model model(encoder, jittered(new Dense(encoder.width(), static_cast<int>(texts.size()))),
                    Decoder::of_classes("*/", texts));
  Comparison comparison;
  for (const char* stem : {"3 D-model", "模型", "数据"}) comparison.program.include(model, stem);
  comparison.program.include(model, "file", {.name = "Chosen"});
  comparison.expect("model_3_d_model_self_test()", 0);
  for (size_t i = 0; i < texts.size(); ++i) {
    for (size_t k = 0; k <= texts[i].size(); ++k) {
      comparison.expect(
          "(unsigned char)chosen_labels[" + std::to_string(i) + "][" + std::to_string(k) + "]",
          static_cast<unsigned char>(texts[i][k]));
    }
  }
  comparison.check();
}

TEST(CExport, ParametersAreExactAndInTheLibrarysOrder) {
  std::unique_ptr<Layer> network = jittered(new MLP({4, 16, 8, 3}, ActType::SILU, false));
  std::ranges::copy(std::array{1e-45f, 3.4028235e38f, 16777216.0f, 1e16f, 0.1f},
                    network->parameters().begin());
  std::vector<double> wanted(network->parameters().begin(), network->parameters().end());
  wanted.insert(wanted.end(), {4, 16, 8, 3});
  CProgram program;
  const ExportReport report =
      program.include({Encoder::of_numbers(Encoder::default_names(4)), std::move(network),
                       Decoder::of_values({"a", "b", "c"})},
                      "net");
  program.add(
      "float p[NET_PARAMETERS]; const int sizes[] = {NET_LAYER_SIZES}; int i;\n"
      "net_copy_parameters(p);\nfor (i = 0; i < NET_PARAMETERS; ++i) put(p[i]);\n"
      "for (i = 0; i < 4; ++i) put(sizes[i]);\nput(sizeof net_parameters + sizeof net_limits);");
  wanted.push_back(static_cast<double>(report.flash_bytes));
  EXPECT_EQ(program.run(kC99), wanted);
  EXPECT_EQ(report.ram_bytes, (4 + 16 + 8 + 3) * sizeof(float));
}

TEST(CExport, TheSelfTestNoticesAChangedWeight) {
  const Model model = regressor(new Dense(3, 2), 3);
  const std::string header = export_bytes(model, "m.h").bytes;
  EXPECT_THAT(header, Not(HasSubstr("double")));
  CProgram program;
  program.include(model, "m");
  program.add("put(m_self_test() > 0);");
  program.edit("m", "/* 0: weights [3][2] */", "0.01f +");
  EXPECT_EQ(program.run(kC99), std::vector<double>{1});
}

TEST(CExport, EveryPresetExports) {
  Comparison comparison;
  const std::vector<float> rows = {5.1f, 3.5f, 1.4f, 0.2f, 6.1f, NAN, 4.9f, 1.6f};
  for (const std::string preset : kPresetNames) {
    FitOptions options;
    options.preset = preset;
    options.epochs = 2;
    options.hidden = std::vector<int>{16, 8};
    comparison.add(Model::fit(iris_table(), options), preset, rows);
  }
  comparison.check({kC99});
}

TEST(CExport, RefusesWhatItCannotWrite) {
  EXPECT_FAILS(export_bytes(regressor(new Dense(1, 1), 1), "m.txt"), "m.txt", ".h");
  EXPECT_FAILS(lower({.kind = "attention"}, 4), "attention");
  const std::array scale = {1e-300};
  const Model vast(Encoder::of_numbers({"mass"}, {}, scale), jittered(new Dense(1, 1)),
                   Decoder::of_values({"y"}));
  EXPECT_FAILS(export_bytes(vast, "m.h"), "mass", "unit");
}

}  // namespace
}  // namespace moonlet::test
