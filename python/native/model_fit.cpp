// Making a `Model`: from a frame, or from the weights of a fitted network.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <mutex>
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
    rows.append(nb::make_tuple(spec.name, spec.value_name == nullptr, spec.repeats, spec.help));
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

/// A checkpoint's notes come on any thread, and wait here for one that has the GIL.
class NoteQueue {
 public:
  void add(const Message& line) {
    const std::scoped_lock guard(mutex_);
    lines_.push_back(line);
  }
  void pass_to(nb::handle show) {
    std::unique_lock guard(mutex_);
    const Notes lines = std::exchange(lines_, {});
    guard.unlock();
    for (const Message& line : lines) show(line);
  }

 private:
  std::mutex mutex_;
  Notes lines_;
};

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
    table = read_frame(frame_columns(rows.attr("all_columns")()), read_options);
    append_targets(table, rows.attr("targets"));
  }

  FitContext context{.from = from, .typed_columns = kept_columns};
  for (const TypeOverride& type : read_options.types) context.typed_columns.push_back(type.column);
  if (!validation.is_none()) {
    context.read_validation = [&](const std::vector<ColumnSchema>& inputs, const Decoder&) {
      const nb::gil_scoped_acquire acquire;
      return rows_for(validation, inputs, options);
    };
  }
  NoteQueue notes;
  std::optional<CheckpointFolder> checkpoint;
  if (folder) {
    context.checkpoint = &checkpoint.emplace(
        path_of(*folder), CheckpointOptions{CheckpointOptions::RESUME, checkpoint_every,
                                            [&](const Message& line) { notes.add(line); }});
  }
  std::optional<nb::python_error> interruption;
  context.on_progress = [&](const Progress& progress) {
    const nb::gil_scoped_acquire acquire;
    try {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      notes.pass_to(bar.attr("interrupt"));
      bar.attr("show")(progress.done, progress.loss, progress.seconds_left);
    } catch (nb::python_error& error) {
      interruption.emplace(std::move(error));
    }
    return !interruption;
  };
  std::optional<Model> model;
  try {
    const nb::gil_scoped_release release;
    model = Model::fit(std::move(table), options, context);
  } catch (const Cancelled&) {
    if (!interruption) throw;
  } catch (const Diverged&) {
    if (checkpoint) checkpoint->remove();  // It could only diverge again.
    throw;
  }
  if (interruption) throw std::move(*interruption);
  notes.pass_to(bar.attr("interrupt"));
  if (checkpoint) checkpoint->remove();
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
