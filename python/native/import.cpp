// Other libraries' networks as models.

#include "moonlet/formats/import.hpp"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "moonlet/formats/torch/modules.hpp"
#include "python/native/arrays.hpp"

namespace moonlet::python {
namespace {

using Names = std::vector<std::string>;

ImportOptions options_of(const std::optional<std::string>& task, Names columns, Names targets,
                         Names classes) {
  FitOptions parsed;
  if (task) set_option(parsed, "task", *task);
  return {parsed.task, {}, std::move(columns), std::move(targets), std::move(classes)};
}

std::pair<Model, Notes> model_of_file(const nb::bytes& path, const Names& activations,
                                      ImportOptions options) {
  for (const std::string& name : activations) options.activations.push_back(activation_named(name));
  auto [model, notes] = import_model(path_of(path), options);
  return {std::move(model), std::move(notes)};
}

/// Each module is a tuple of its name, its class's name, its settings and its float32 arrays.
Model model_of_modules(const nb::list& described, const ImportOptions& options) {
  std::vector<torch::Module> modules;
  for (const nb::handle item : described) {
    modules.push_back({nb::cast<std::string>(item[0]), nb::cast<std::string>(item[1]),
                       nb::cast<std::map<std::string, double>>(item[2])});
    for (const auto [name, values] : nb::cast<nb::dict>(item[3])) {
      const Array array(values);
      const auto numbers = array.values<const float>();
      torch::Tensor& tensor = modules.back().tensors[nb::cast<std::string>(name)];
      tensor = {{static_cast<std::uint64_t>(array.rows())}, {numbers.begin(), numbers.end()}};
      if (array.is_matrix()) tensor.shape.push_back(array.cols());
    }
  }
  return foreign::model_of(torch::network_of(modules), options).model;
}

}  // namespace

void bind_import(nb::module_& module) {
  nb::class_<ImportOptions>(module, "ImportOptions")
      .def(nb::new_(&options_of), nb::arg().none(), nb::arg(), nb::arg(), nb::arg());
  module.def("model_of_file", model_of_file);
  module.def("model_of_modules", model_of_modules);
}

}  // namespace moonlet::python
