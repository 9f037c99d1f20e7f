// Making a `Model`: from a frame, or from the weights of a fitted network.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <utility>

#include "moonlet/fit/data_files.hpp"
#include "moonlet/fit/progress/checkpoint_folder.hpp"
#include "python/native/frames.hpp"
#include "python/native/network.hpp"

namespace moonlet::python {
namespace {

using Names = std::vector<std::string>;

template <class Options>
Options options_of(const OptionValues& values) {
  Options options;
  for (const auto& [name, value] : values) set_option(options, name, value);
  return options;
}

template <class Options>
nb::list rows_of(std::span<const OptionSpec<Options>> specs) {
  nb::list rows;
  for (const auto& spec : specs) {
    rows.append(
        nb::make_tuple(spec.name, spec.value_name ? spec.value_name : "", spec.repeats, spec.help));
  }
  return rows;
}

/// `rows` has `pick(names)` and `targets`.
Table rows_for(nb::handle rows, const std::vector<ColumnSchema>& inputs,
               const FitOptions& options) {
  std::vector<ColumnSchema> wanted = inputs;
  for (ColumnSchema& column : role_columns(options, inputs)) wanted.push_back(std::move(column));
  Table table = pick_columns_as(rows.attr("pick"), wanted);
  append_targets(table, rows.attr("targets"));
  return table;
}

Model fit_model(nb::handle rows, nb::handle validation, const Model* from,
                const OptionValues& fit_values, const OptionValues& read_values,
                const Names& kept_columns, const std::optional<nb::bytes>& folder,
                std::optional<double> checkpoint_every, nb::handle bar) {
  const auto options = options_of<FitOptions>(fit_values);
  const auto read_options = options_of<ReadOptions>(read_values);
  Table table;
  if (from) {
    table = rows_for(rows, from->encoder().schema(), options);
  } else {
    table = read_frame(frame_columns(call(rows.attr("all_columns"))), read_options);
    append_targets(table, rows.attr("targets"));
  }

  FitContext context{
      .from = from, .typed_columns = kept_columns, .read_options = given_options(read_options)};
  for (const TypeOverride& type : read_options.types) context.typed_columns.push_back(type.column);
  if (!validation.is_none()) {
    context.read_validation = [&](const std::vector<ColumnSchema>& inputs, const Decoder&) {
      const WithGil acquire;
      return rows_for(validation, inputs, options);
    };
  }
  // What Python raises in a callback stops the training, and is raised again after it.
  std::optional<nb::python_error> interruption;
  const auto in_python = [&](const auto& work) {
    const WithGil gil;
    try {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      work();
    } catch (nb::python_error& error) {
      interruption.emplace(std::move(error));
    }
    return !interruption;
  };
  context.on_progress = [&](const Progress& now) {
    return in_python([&] { call(bar.attr("show"), now.done, now.loss, now.seconds_left); });
  };
  std::optional<CheckpointFolder> checkpoint;
  if (folder) {
    const auto show = [&](const auto& note) {
      in_python([&] { call(bar.attr("interrupt"), note); });
    };
    context.checkpoint = &checkpoint.emplace(
        path_of(*folder), CheckpointOptions{CheckpointOptions::RESUME, checkpoint_every, show});
  }
  std::optional<Model> model;
  run_to_the_end(context.checkpoint, [&] {
    try {
      const WithoutGil release;
      model = Model::fit(std::move(table), options, context);
    } catch (const Cancelled&) {
      if (!interruption) throw;
    }
    if (interruption) throw std::move(*interruption);
  });
  return std::move(*model);
}

Model model_of_network(const Network& network, Names columns, const std::vector<double>& centers,
                       const std::vector<double>& scales, const std::string& task,
                       const Names& targets, const Names& classes, bool classes_are_numbers) {
  Decoder decoder = task == name_of(Task::CLASSIFY) ? Decoder::of_classes(targets.at(0), classes)
                    : task == name_of(Task::MULTILABEL) ? Decoder::of_labels(targets)
                                                        : Decoder::of_values(targets);
  if (classes_are_numbers) decoder.targets[0].type = ColumnType::NUMBER;
  return {Encoder::of_numbers(std::move(columns), centers, scales),
          build_layer(network.layers.describe()), std::move(decoder)};
}

}  // namespace

void bind_model_fit(nb::module_& module) {
  module.attr("FIT_OPTIONS") = rows_of(fit_option_specs());
  module.attr("READ_OPTIONS") = rows_of(read_option_specs());
  module.def("fit_model", fit_model, nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg(),
             nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg());
  module.def("model_of_network", model_of_network);
}

}  // namespace moonlet::python
