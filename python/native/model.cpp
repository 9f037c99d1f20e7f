// Using a `Model`: its facts, labels and intervals, scores, and its files.

#include "moonlet/model/model.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "moonlet/assess/evaluator.hpp"
#include "moonlet/assess/summary.hpp"
#include "moonlet/formats/export.hpp"
#include "moonlet/io/atomic_file.hpp"
#include "moonlet/report/report.hpp"
#include "python/native/arrays.hpp"
#include "python/native/frames.hpp"

namespace moonlet::python {
namespace {

Table input_table(const Model& model, nb::handle rows, std::optional<std::string> weight = {}) {
  std::vector<ColumnSchema> wanted = model.encoder().schema();
  if (weight) wanted.push_back(ColumnSchema::of_number(std::move(*weight)));
  Table table = pick_columns_as(rows.attr("pick"), wanted);
  append_targets(table, rows.attr("targets"));
  return table;
}

/// Each row of the array is [outputs][inputs]; the list names the inputs.
nb::tuple jacobian(const Model& model, nb::handle rows) {
  const Table table = input_table(model, rows);
  const std::size_t inputs = model.inputs();
  const auto column_at = [&](std::size_t input) -> const ColumnEncoding& {
    return model.encoder().columns()[model.encoder().column_of(static_cast<int>(input))];
  };
  const nb::object result = new_array(Element::FLOAT64, table.rows(), model.outputs() * inputs);
  const Array held(result);
  const std::span<double> out = held.values<double>();
  {
    const WithoutGil release;
    const TableEncoder encoder(model.encoder(), table);
    std::vector<double> raw(table.rows() * inputs);
    for (std::size_t i = 0; i < raw.size(); ++i) raw[i] = encoder.raw(i % inputs, i / inputs);
    model.jacobian(raw, out);
    for (std::size_t i = 0; i < out.size(); ++i) {
      if (column_at(i % inputs).vocabulary) out[i] = 0;
    }
  }
  nb::list names;
  for (std::size_t i = 0; i < inputs; ++i) names.append(column_at(i).name);
  return nb::make_tuple(result, names);
}

std::span<const double> prediction_values(const Model& model, const Array& predictions) {
  const auto values = predictions.values<const double>();
  if (predictions.cols() != model.outputs()) throw Error("these are not the model's predictions");
  return values;
}

/// The position of each row's class, or a 0 or 1 for each label.
nb::object choose(const Model& model, nb::handle probabilities) {
  const Decoder& decoder = model.decoder();
  const Array held(probabilities);
  const auto values = prediction_values(model, held);
  const bool is_multilabel = decoder.has_labels();
  nb::object result = is_multilabel ? new_array(Element::INT64, held.rows(), held.cols())
                                    : new_array(Element::INT64, held.rows());
  const Array chosen(result);
  const auto out = chosen.values<std::int64_t>();
  for (std::size_t i = 0; i < out.size(); ++i) {
    out[i] = is_multilabel ? decoder.is_on(values[i]) : decoder.choose(&values[i * held.cols()]);
  }
  return result;
}

nb::tuple intervals(const Model& model, nb::handle predictions, double coverage) {
  const Array held(predictions);
  const auto values = prediction_values(model, held);
  const nb::object lows = new_array(Element::FLOAT64, held.rows(), held.cols());
  const nb::object highs = new_array(Element::FLOAT64, held.rows(), held.cols());
  const Array low(lows);
  const Array high(highs);
  for (int target = 0; target < held.cols(); ++target) {
    const double error_size = model.decoder().error_size_for(target, coverage);
    for (std::size_t i = target; i < values.size(); i += held.cols()) {
      const Decoder::Interval interval = model.decoder().interval(values[i], error_size, target);
      low.values<double>()[i] = interval.low;
      high.values<double>()[i] = interval.high;
    }
  }
  return nb::make_tuple(lows, highs);
}

std::string evaluate_json(const Model& model, nb::handle rows, std::optional<std::string> weight,
                          std::optional<std::size_t> importance_rows, int threads) {
  const Table table = input_table(model, rows, weight);
  const WithoutGil release;
  return evaluation_json(model, evaluate(model, table, {weight, importance_rows, threads}));
}

nb::dict metrics_dict(const std::vector<Metric>& metrics) {
  nb::dict values;
  for (const Metric& metric : metrics) {
    if (!metric.name.empty()) values[metric.name.c_str()] = metric.value;
  }
  return values;
}

nb::dict export_to(const Model& model, const nb::bytes& path, std::string name, nb::handle rows) {
  const Table table = rows.is_none() ? Table() : input_table(model, rows);
  const std::string file = path_of(path);
  const ExportOptions options{std::move(name), rows.is_none() ? nullptr : &table};
  ExportReport report;
  {
    const WithoutGil release;
    report = export_model(model, file, options);
  }
  nb::dict fields;
  fields["usage"] = report.usage;
  fields["flash_bytes"] = report.flash_bytes;
  fields["ram_bytes"] = report.ram_bytes;
  fields["float_scores"] = metrics_dict(report.float_scores.metrics);
  fields["int8_scores"] = metrics_dict(report.int8_scores.metrics);
  fields["fidelity"] = metrics_dict({report.fidelity});
  fields["notes"] = report.notes;
  return fields;
}

void write_report(const Model& model, const nb::bytes& path, nb::handle rows,
                  std::optional<std::string> weight, std::optional<std::size_t> importance_rows,
                  int threads) {
  const Table table = input_table(model, rows, weight);
  AtomicFile file(path_of(path));
  const WithoutGil release;
  file.write(report_html(model, table, {{std::move(weight), importance_rows, threads}}));
  file.commit();
}

nb::list schema_list(const std::vector<ColumnSchema>& columns) {
  nb::list list;
  for (const ColumnSchema& column : columns) {
    list.append(nb::make_tuple(column.name, std::string(type_name(column.type))));
  }
  return list;
}

/// What an estimator's attributes need, which is far less than the summary of a wide model.
nb::dict facts_of(const Model& model) {
  const TrainingRecord& record = model.record();
  nb::list columns;
  for (const ColumnEncoding& column : model.encoder().columns()) columns.append(column.name);
  nb::dict left_out;
  for (const auto& [column, why] : record.left_out) left_out[nb::cast(column)] = why;
  const auto by_name = [](const Scores& scores) {
    nb::dict values;
    for (const Metric& metric : scores.metrics) {
      values[nb::cast(metric.name)] =
          std::isfinite(metric.value) ? nb::cast(metric.value) : nb::none();
    }
    return values;
  };
  nb::dict facts;
  facts["task"] = name_of(model.decoder().task);
  facts["classes"] = model.decoder().classes;
  facts["columns"] = columns;
  facts["left_out"] = left_out;
  facts["scores"] = by_name(record.scores);
  facts["scores_known_groups"] = by_name(record.scores_known_groups);
  facts["rows"] = record.rows;
  facts["options"] = record.options;
  facts["scored_on"] = record.scored_on;
  facts["notes"] = record.notes;
  return facts;
}

std::vector<std::size_t> find_names(std::vector<std::string> names,
                                    const std::vector<std::string>& wanted) {
  const NameIndex index(std::move(names));
  std::vector<std::size_t> positions;
  positions.reserve(wanted.size());
  for (const std::string& name : wanted) positions.push_back(index.require(name, "X"));
  return positions;
}

}  // namespace

void bind_model(nb::module_& module) {
  module.def("find_names", find_names);
  nb::class_<Model>(module, "Model")
      .def_static("load", [](const nb::bytes& path) { return Model::load(path_of(path)); })
      .def("save", [](const Model& model, const nb::bytes& path) { model.save(path_of(path)); })
      .def("export", export_to, nb::arg(), nb::arg(), nb::arg().none())
      .def("__getstate__",
           [](const Model& model) {
             const std::string bytes = model.to_bytes();
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def("__setstate__",
           [](Model& model, const nb::bytes& bytes) {
             new (&model) Model(Model::from_bytes({bytes.c_str(), bytes.size()}));
           })
      .def("report", write_report, nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none(),
           nb::arg())
      .def("targets", [](const Model& model) { return schema_list(model.decoder().targets); })
      .def("facts", facts_of)
      .def("summary_json", [](const Model& model) { return summary_json(model); })
      .def("summary_text", [](const Model& model) { return summary_text(model, spell_parameter); })
      .def("jacobian", jacobian)
      .def("choose", choose)
      .def("intervals", intervals)
      .def("evaluate_json", evaluate_json, nb::arg(), nb::arg().none(), nb::arg().none(),
           nb::arg());
}

}  // namespace moonlet::python
