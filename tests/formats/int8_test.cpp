#include <gmock/gmock.h>

#include "moonlet/formats/int8/quantize.hpp"
#include "moonlet/table/iris.hpp"
#include "tests/formats/c_program.hpp"
#include "tests/formats/models.hpp"
#include "tests/support/failure.hpp"

namespace moonlet::test {
namespace {

Table normal_table(int columns, size_t rows = 300) {
  Table table;
  for (const std::string& name : Encoder::default_names(columns)) {
    const std::vector<float> values = normal_values(rows, table.columns.size());
    table.columns.push_back(Column::of_numbers(name, {values.begin(), values.end()}));
  }
  return table;
}

/// Its targets are named unlike its inputs.
Model model_of(Layer* network, int inputs, Task task = Task::REGRESS) {
  std::vector<std::string> names = Encoder::default_names(network->out_width(inputs));
  for (std::string& name : names) name += " out";
  const Decoder decoder = task == Task::REGRESS
                              ? Decoder::of_values(names, std::vector<double>(names.size(), 50),
                                                   std::vector<double>(names.size(), 1000))
                          : task == Task::CLASSIFY ? Decoder::of_classes("y", names)
                                                   : Decoder::of_labels(names);
  return {Encoder::of_numbers(Encoder::default_names(inputs)), jittered(network), decoder};
}

/// The root mean square of int8's errors, as a share of the range of the float predictions.
double relative_error(const Model& model, const Table& calibration, const Table& rows) {
  const Model rounded = int8::with_network(model, int8::quantize(model, calibration));
  const std::vector<double> exact = model.predict(rows).values;
  const std::vector<double> found = rounded.predict(rows).values;
  double squares = 0;
  for (size_t k = 0; k < exact.size(); ++k) squares += std::pow(found[k] - exact[k], 2);
  const auto [low, high] = std::ranges::minmax(exact);
  return std::sqrt(squares / static_cast<double>(exact.size())) / (high - low);
}

TEST(Int8, EveryActivationAndTaskStaysCloseToTheFloatModel) {
  const Table rows = normal_table(5);
  for (const char* name : kActivationNames) {
    if (activation_named(name) == ActType::SOFTMAX) continue;
    for (const Task task : {Task::REGRESS, Task::CLASSIFY, Task::MULTILABEL}) {
      const Model model = model_of(new MLP({5, 17, 3}, activation_named(name), false), 5, task);
      EXPECT_LT(relative_error(model, rows, rows), 0.015) << name << static_cast<int>(task);
    }
  }
}

TEST(Int8, FoldsAffineLayersWhereverTheyAre) {
  const Table rows = normal_table(4);
  const Model model =
      model_of(sequence({new Affine(4), new ActivationLayer(ActType::TANH), new Affine(4),
                         new Dense(4, 9), new BatchNorm(9), new Dropout(0.5f),
                         new ActivationLayer(ActType::RELU), new Dense(9, 2), new Dense(2, 2),
                         new ActivationLayer(ActType::SILU), new Affine(2)}),
               4);
  EXPECT_LT(relative_error(model, rows, rows), 0.01);
}

TEST(Int8, OneWildValueDoesNotFlattenTheRest) {
  const Table rows = normal_table(3);
  Table wild = rows;
  wild.columns[1].values[7] = 1e6;
  EXPECT_LT(relative_error(model_of(new MLP({3, 16, 1}, ActType::RELU, false), 3), wild, rows),
            0.01);
}

TEST(Int8, CGivesTheSameBitsAndNoInputOverflows) {
  CProgram program;
  std::vector<double> wanted;
  const Model models[] = {
      model_of(new MLP({5, 17, 6, 3}, ActType::RELU, false), 5, Task::CLASSIFY),
      model_of(new MLP({1, 3, 2}, ActType::GELU, false), 1),
      model_of(new Dense(8, 5), 8, Task::MULTILABEL),
      model_of(new MLP({2, 6000, 1}, ActType::SIGMOID, false), 2),
  };
  for (const Model& model : models) {
    const std::string name = "m" + std::to_string(&model - models);
    const Table rows = normal_table(model.inputs(), 50);
    program.include(model, name, {.calibration = &rows});
    const int8::IntegerNetwork network = int8::quantize(model, rows);
    for (const int8::IntegerLayer& layer : network.layers) {
      int64_t worst = std::abs(layer.biases[0]);
      const int largest = &layer == network.layers.data() ? 128 * int8::kInputGain : 32768;
      for (int i = 0; i < layer.inputs; ++i) worst += int64_t{largest} * std::abs(layer.weights[i]);
      EXPECT_LE(worst, INT32_MAX);
    }
    std::vector<int8_t> in;
    for (const float x : normal_values(size_t{40} * model.inputs(), 3)) {
      in.push_back(static_cast<int8_t>(std::clamp(100 * x, -128.0f, 127.0f)));
    }
    program.add_calls(name + "_predict_int8", in, model.inputs(), model.outputs());
    for (size_t first = 0; first < in.size(); first += model.inputs()) {
      std::ranges::copy(network.run(std::span(in).subspan(first, model.inputs())),
                        std::back_inserter(wanted));
    }
    const std::vector<float> raw = normal_values(size_t{5} * model.inputs(), 4);
    program.add_calls(name + "_predict", raw, model.inputs(), model.outputs());
    std::ranges::copy(answers(int8::with_network(model, network), {raw.begin(), raw.end()}),
                      std::back_inserter(wanted));
    program.add("put(" + name + "_self_test());");
    wanted.push_back(0);
  }
  for (const char* compiler : {kC99, kCheckedCpp}) expect_answers(program.run(compiler), wanted);
}

TEST(Int8, ReportsTheIntegerModelsOwnScore) {
  FitOptions options;
  options.preset = "plain";
  const Table iris = iris_table();
  const Model model = Model::fit(iris, options);
  const ExportReport report = export_bytes(model, "iris.h", {.calibration = &iris}).report;
  EXPECT_GT(report.float_scores["accuracy"], 0.95);
  EXPECT_NEAR(report.int8_scores["accuracy"], report.float_scores["accuracy"], 0.01);
  EXPECT_NE(report.int8_scores["log_loss"], report.float_scores["log_loss"]);
  EXPECT_GT(report.fidelity.value, 0.99);
  EXPECT_LT(report.flash_bytes, export_bytes(model, "iris.h").report.flash_bytes / 2);
}

TEST(Int8, NamesTheLayerThatHasNoIntegerForm) {
  const Table rows = normal_table(4);
  const Model model = model_of(sequence({new Dense(4, 4), new LayerNorm(4)}), 4);
  EXPECT_FAILS(int8::quantize(model, rows), "layer_norm", "--preset plain");
  EXPECT_FAILS(int8::quantize(model_of(new Dense(4, 1), 4), normal_table(4, 1)), "1 row");
}

}  // namespace
}  // namespace moonlet::test
