#include "moonlet/formats/export.hpp"

#include <cmath>
#include <filesystem>
#include <optional>

#include "moonlet/assess/evaluator.hpp"
#include "moonlet/base/error.hpp"
#include "moonlet/formats/c/header.hpp"
#include "moonlet/formats/int8/quantize.hpp"
#include "moonlet/formats/onnx/write.hpp"
#include "moonlet/formats/torch/state_dict.hpp"
#include "moonlet/io/atomic_file.hpp"

namespace moonlet {
namespace {

bool holds_targets(const Table& table, const Decoder& decoder) {
  const NameIndex names(table.names());
  return std::ranges::all_of(decoder.targets, [&](const ColumnSchema& target) {
    const std::int32_t column = names.find(target.name);
    return column >= 0 && table.columns[column].count_gaps() < table.rows();
  });
}

Metric fidelity_of(const Model& rounded, const Model& model, const Table& table) {
  const Decoder& decoder = model.decoder();
  const Predictions exact = model.predict(table);
  const Predictions found = rounded.predict(table);
  double total = 0;
  if (decoder.has_classes()) {
    for (std::size_t r = 0; r < exact.rows; ++r) {
      total += decoder.choose(exact.row(r)) == decoder.choose(found.row(r));
    }
    return {"agreement", total / static_cast<double>(exact.rows)};
  }
  const bool labels = decoder.has_labels();
  for (std::size_t k = 0; k < exact.values.size(); ++k) {
    const double a = exact.values[k], b = found.values[k];
    total += labels ? decoder.is_on(a) == decoder.is_on(b) : (a - b) * (a - b);
  }
  const double mean = total / static_cast<double>(exact.values.size());
  return labels ? Metric{"agreement", mean} : Metric{"rms_difference", std::sqrt(mean)};
}

void compare(const Model& rounded, const Model& model, const Table& table, ExportReport& report) {
  report.fidelity = fidelity_of(rounded, model, table);
  if (!holds_targets(table, model.decoder())) return;
  report.float_scores = evaluate(model, table, {.importance_rows = 0}).scores;
  report.int8_scores = evaluate(rounded, table, {.importance_rows = 0}).scores;
  if (report.int8_scores["accuracy"] < report.float_scores["accuracy"] - 0.01 ||
      report.int8_scores["rmse"] > 1.02 * report.float_scores["rmse"]) {
    report.notes.emplace_back(
        "int8 loses more than a point of accuracy or 2% of RMSE here. If that is too much, export "
        "without " +
        option("int8") + ".");
  }
}

Exported export_c(const Model& model, const std::string& name, const Table* calibration) {
  std::optional<int8::IntegerNetwork> integers;
  if (calibration) integers = int8::quantize(model, *calibration);
  c::Header header = c::write_header(model, name, integers ? &*integers : nullptr);
  ExportReport report{
      .flash_bytes = header.flash_bytes, .ram_bytes = header.ram_bytes, .notes = header.notes};
  if (integers) compare(int8::with_network(model, *integers), model, *calibration, report);
  return {std::move(header.text), std::move(report)};
}

}  // namespace

Exported export_bytes(const Model& model, const std::string& path, const ExportOptions& options) {
  const std::filesystem::path place(path);
  const std::string extension = fold_text(place.extension().string());
  if (extension == ".onnx" || extension == ".safetensors") {
    if (options.calibration || !options.name.empty()) {
      throw Error(option("int8") + " and " + option("name") +
                  " are for C headers. Leave them out, or end the name in .h.");
    }
    return extension == ".onnx" ? onnx::write_model(model) : torch::write_state_dict(model);
  }
  if (extension != ".h") {
    throw Error("cannot tell what to write to " + in_quotes(path) +
                ". End its name in .h for C, or in .onnx or .safetensors.");
  }
  const std::string name = options.name.empty() ? place.stem().string() : options.name;
  return export_c(model, name, options.calibration);
}

ExportReport export_model(const Model& model, const std::string& path,
                          const ExportOptions& options) {
  AtomicFile file(path);
  Exported exported = export_bytes(model, path, options);
  file.write(exported.bytes);
  file.commit();
  return std::move(exported.report);
}

}  // namespace moonlet
