#include "moonlet/formats/export.hpp"

#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/output.hpp"
#include "moonlet/assess/summary.hpp"
#include "moonlet/fit/training_files.hpp"
#include "moonlet/io/memory_limit.hpp"
#include "moonlet/io/number_text.hpp"
#include "moonlet/io/safetensors.hpp"

namespace moonlet::cli {
namespace {

/// One table of the model's inputs and `targets`, whatever kind of file holds them.
Table read_rows(const DataFiles& files, const Model& model,
                const std::vector<ColumnSchema>& targets) {
  TrainingRows rows = read_rows_as(files, column_request(model.encoder().schema(), targets));
  print_notes(rows.notes);
  return std::move(rows.examples.table);
}

/// Targets are needed only for the scores, so rows without them will do.
Table read_calibration(const DataFiles& files, const Model& model) {
  try {
    return read_rows(files, model, model.decoder().targets);
  } catch (const Error& error) {
    if (files.paths.front() == "-") throw;
    Table table = read_rows(files, model, {});
    print_note("There will be no scores: " + message_of(error));
    return table;
  }
}

std::string int8_text(const Model& model, const ExportReport& report, std::size_t rows) {
  std::string text = "\nOn the " + count_of(rows, "calibration row") + ", int8 ";
  text +=
      report.fidelity.name == "agreement"
          ? fmt::format("gives the float model's label for {:.2f}%.\n", 100 * report.fidelity.value)
          : "differs from the float model by " + rounded_text(report.fidelity.value) +
                " (root mean square).\n";
  if (report.int8_scores.metrics.empty()) return text;
  return text + comparison_text(model.decoder(), {{"float", report.float_scores.metrics},
                                                  {"int8", report.int8_scores.metrics}});
}

FileKind kind_for(const std::string& path) {
  const std::string name = fold_text(path);
  // An ONNX file opens with its first field, the version, whose tag is 8.
  if (name.ends_with(".onnx")) return FileKind::starting_with("an ONNX file", "\x08");
  if (name.ends_with(".safetensors")) {
    return {"a state dict", [](std::string_view head) {
              return starts_like_safetensors(head) && !FileKind::model().matches(head);
            }};
  }
  return {"a header that moonlet wrote",
          [](std::string_view head) { return head.find("exported by moonlet") != head.npos; }};
}

class Export final : public Command {
 public:
  const char* name() const override { return "export"; }
  const char* purpose() const override {
    return "Write a model as a C header, ONNX or a PyTorch state dict";
  }

  std::vector<Argument> arguments() override {
    Argument output =
        text_option("-o,--output", "FILE", "NAME.h (C99), NAME.onnx or NAME.safetensors", output_);
    output.required = true;
    Argument calibrate = data_argument(calibration_);
    calibrate.name = "--calibrate";
    calibrate.help = "Typical rows, from which --int8 takes its ranges and scores";
    calibrate.required = false;
    return with_read_options(
        {model_argument(model_path_), output,
         text_option("--name", "NAME", "What the C names start with (default: the file's stem)",
                     options_.name),
         flag("--int8", "8-bit weights and integer arithmetic, for chips with no FPU", int8_),
         calibrate, labels_option(calibration_)},
        calibration_.options);
  }

  void run() override {
    if (int8_ == calibration_.paths.empty()) {
      throw UsageError(int8_ ? "--int8 needs typical rows, such as the training file: add "
                               "--calibrate DATA"
                             : "--calibrate is for int8 models: add --int8");
    }
    const Model model = Model::load(model_path_);
    std::vector<std::string> inputs = calibration_.paths;
    inputs.insert(inputs.end(), {model_path_, calibration_.labels});
    OutputFile file(output_, kind_for(output_), inputs);
    const Table rows = int8_ ? read_calibration(calibration_, model) : Table();
    if (int8_) options_.calibration = &rows;
    const auto [bytes, report] = export_bytes(model, output_, options_);
    file.write(bytes);
    file.commit();

    print_result("Wrote " + printable(output_) + ".\n");
    for (const std::string& line : report.usage) print_result("  " + line + "\n");
    if (report.usage.empty()) {
      print_result(
          fmt::format("  flash  {} of constants, and a few KB of code\n"
                      "  RAM    {} of arrays on the stack, and no heap\n",
                      size_text(static_cast<double>(report.flash_bytes)),
                      size_text(static_cast<double>(report.ram_bytes))));
    }
    if (int8_) print_result(int8_text(model, report, rows.rows()));
    print_notes(report.notes);
  }

 private:
  std::string model_path_;
  std::string output_;
  DataFiles calibration_;
  ExportOptions options_;
  bool int8_ = false;
};

}  // namespace

std::unique_ptr<Command> export_command() { return std::make_unique<Export>(); }

}  // namespace moonlet::cli
