// A state dict has only the modules with weights. The numbers that it skips are where the others
// were.

#include <charconv>
#include <sstream>

#include "moonlet/base/error.hpp"
#include "moonlet/formats/foreign/layers.hpp"
#include "moonlet/formats/torch/modules.hpp"
#include "moonlet/formats/torch/state_dict.hpp"
#include "moonlet/io/number_text.hpp"
#include "moonlet/io/safetensors.hpp"
#include "moonlet/model/model_file.hpp"

namespace moonlet::torch {
namespace {

using Numbered = std::map<int, Module>;

constexpr std::string_view kTensorNames[] = {"weight", "bias", "running_mean", "running_var"};
constexpr const char* kUseOnnx = ". Export the network to ONNX, which records what it does.";

/// Splits "body.12" into "body." and 12.
std::optional<std::pair<std::string, int>> split_number(const std::string& name) {
  const std::size_t digits = name.find_last_not_of("0123456789") + 1;
  std::uint16_t number = 0;
  if (std::from_chars(&name[digits], name.data() + name.size(), number).ec != std::errc()) {
    return {};
  }
  return std::pair(name.substr(0, digits), number);
}

Numbered modules_with_weights(const Safetensors& file) {
  Numbered modules;
  std::optional<std::string> prefix;
  for (const auto& [key, tensor] : file.tensors) {
    const std::size_t dot = key.rfind('.');
    const std::string own = key.substr(dot + 1);
    if (own == "num_batches_tracked") continue;
    const std::string name = dot == std::string::npos ? "0" : key.substr(0, dot);
    const auto place = split_number(name);
    if (!place || place->first != prefix.value_or(place->first) ||
        std::ranges::count(kTensorNames, own) == 0 ||
        (modules.contains(place->second) && modules[place->second].name != name)) {
      throw Error("the tensor " + in_quotes(key) +
                  " is not named as in one nn.Sequential, such as " +
                  "0.weight, so the order of the layers is unknown" + kUseOnnx);
    }
    prefix = place->first;
    modules[place->second].name = name;
    modules[place->second].tensors[own] = {tensor.shape, tensor.floats()};
  }
  return modules;
}

/// In our own files, the modules around the network repeat bounds that the metadata has.
void drop_bounds(Numbered& modules, const Safetensors& file) {
  const auto range = file.metadata.find(kNetworkKey);
  if (range == file.metadata.end()) return;
  int first = 0, end = 0;
  std::istringstream(range->second) >> first >> end;
  std::erase_if(modules,
                [&](const auto& entry) { return entry.first < first || entry.first >= end; });
}

/// A module's tensors tell its kind.
void identify(Module& module, const Safetensors& file, Notes& notes) {
  const auto weight = module.tensors.find("weight");
  const std::size_t axes = weight == module.tensors.end() ? 0 : weight->second.shape.size();
  const auto epsilon = file.metadata.find(module.name + kEpsilonKey);
  const bool is_recorded = epsilon != file.metadata.end();
  if (module.tensors.contains("running_mean")) {
    module.kind = "BatchNorm1d";
  } else if (axes == 2) {
    module.kind = "Linear";
    return;
  } else if (axes == 1 && (module.tensors.contains("bias") || is_recorded)) {
    module.kind = module.tensors.contains("bias") ? "LayerNorm" : "RMSNorm";
  } else {
    throw Error("the tensors of the module " + in_quotes(module.name) +
                " are not those of a Linear, BatchNorm1d or LayerNorm" + kUseOnnx);
  }
  if (is_recorded) {
    module.settings["eps"] = parse_plain_number(epsilon->second).value_or(-1);
  } else {
    notes.push_back("The module " + in_quotes(module.name) + " is taken as a " + module.kind +
                    " with PyTorch's default eps, 1e-5.");
  }
}

Module activation_module(std::string name, ActType function) {
  return {.name = std::move(name), .kind = "", .function = function};
}

/// Adds the activations that our own files record. Returns whether this is such a file.
bool add_recorded(Numbered& modules, const Safetensors& file) {
  for (const auto& [key, value] : file.metadata) {
    if (!key.ends_with(kActivationKey)) continue;
    const std::string name = key.substr(0, key.rfind('.'));
    const auto place = split_number(name);
    if (place) modules.emplace(place->second, activation_module(name, activation_named(value)));
  }
  return file.metadata.contains(kInputsKey) && file.metadata.contains(kEndsKey);
}

/// Whether the numbers are an nn.Sequential's that has modules without weights. A ModuleList skips
/// none, and the numbers in names such as fc1 are no positions.
bool skips_positions(const Numbered& modules) {
  const auto& [last, module] = *modules.rbegin();
  const std::string prefix = split_number(module.name)->first;
  return (prefix.empty() || prefix.ends_with('.')) && last >= std::ssize(modules);
}

/// The modules after which an activation may be: where a number is skipped, or else, as in a
/// ModuleList, before the next Linear. `is_clear` is whether each hidden layer has just one.
std::vector<int> activation_places(const Numbered& modules, bool& is_clear) {
  const bool shows_all_places = skips_positions(modules);
  std::vector<int> places;
  std::size_t in_layer = 0;  // Places since the last Linear.
  bool has_begun = false;
  is_clear = true;
  for (auto next = modules.begin(), at = next++; next != modules.end(); at = next++) {
    has_begun |= at->second.kind == "Linear";
    const bool ends_layer = has_begun && next->second.kind == "Linear";
    if (next->first > at->first + 1 || (ends_layer && in_layer == 0 && !shows_all_places)) {
      places.push_back(at->first);
      is_clear &= has_begun && ++in_layer == 1;
      is_clear &= next->first > at->first + 1 || at->second.kind == "Linear";
    }
    if (ends_layer) in_layer = 0;
  }
  is_clear &= in_layer == 0;
  return places;
}

std::vector<Module> with_named_activations(Numbered numbered, std::vector<ActType> functions) {
  bool is_clear = true;
  std::vector<int> places = activation_places(numbered, is_clear);
  if (functions.size() == 1 && is_clear && !places.empty()) {
    functions.resize(places.size(), ActType(functions[0]));
  }
  if (functions.size() == places.size() + 1) places.push_back(numbered.rbegin()->first);
  if (functions.size() != places.size()) {
    std::string after;
    for (const int place : places) {
      after += (after.empty() ? "" : ", ") + printable(numbered[place].name);
    }
    throw Error(is_clear && functions.empty()
                    ? "it does not record its activations. Name them, as in " +
                          option("activation", "relu") + "."
                    : "it needs " + count_of(places.size(), "activation") +
                          ", to follow the modules [" + after + "]. List them, as in " +
                          option("activation", "relu,linear") +
                          "; linear stands for none, or for dropout.");
  }
  std::vector<Module> modules;
  for (auto& [number, module] : numbered) {
    modules.push_back(std::move(module));
    const auto place = std::ranges::find(places, number);
    if (place == places.end()) continue;
    modules.push_back(
        activation_module("after " + modules.back().name, functions[place - places.begin()]));
  }
  return modules;
}

/// Takes the scaling at both ends back out of the layers.
Model restored(const std::vector<Module>& modules, Ends ends, const std::string& inputs) {
  foreign::Numbers spreads, centers, scales, shifts;
  for (const ColumnEncoding& column : ends.encoder.columns()) {
    if (inputs == "bounded") {
      spreads.push_back(column.limit == 0 ? 0 : 1 / std::min<double>(column.limit, kWidestBound));
    }
    if (inputs != "raw") continue;
    spreads.push_back(column.scale == 0 ? 0 : 1 / column.scale);
    centers.push_back(column.center);
  }
  for (int j = 0; j < ends.decoder.width(); ++j) {
    scales.push_back(ends.decoder.scales[j] == 0 ? 0 : 1 / ends.decoder.scales[j]);
    shifts.push_back(-ends.decoder.offsets[j] * scales.back());
  }
  foreign::Network network = network_of(modules, std::move(spreads), std::move(centers));
  const int output = network.trace.affine(network.output, std::move(scales), std::move(shifts));
  const foreign::Preprocessing none(
      network.trace, 0,
      Encoder::of_numbers(Encoder::default_names(network.trace[0].width)).columns());
  return {std::move(ends.encoder), layers_of(network.trace, output, none), std::move(ends.decoder)};
}

}  // namespace

Imported read_state_dict(std::string_view bytes, const ImportOptions& options) {
  const Safetensors file = parse_safetensors(bytes);
  Numbered numbered = modules_with_weights(file);
  drop_bounds(numbered, file);
  if (numbered.empty()) throw Error("it holds no weights");
  Notes notes;
  for (auto& [number, module] : numbered) identify(module, file, notes);

  std::vector<Module> modules;
  if (Numbered all = numbered; add_recorded(all, file)) {
    for (auto& [number, module] : all) modules.push_back(std::move(module));
    Model model =
        restored(modules, parse_ends(file.metadata.at(kEndsKey)), file.metadata.at(kInputsKey));
    if (options.task || !options.activations.empty() || !options.columns.empty() ||
        !options.targets.empty() || !options.classes.empty()) {
      notes.emplace_back(
          "The file records its task, names and activations, so the options for those are not "
          "used.");
    }
    return {std::move(model), std::move(notes)};
  }
  const int first = numbered.begin()->first;
  if (first > 0 && numbered.begin()->second.name == std::to_string(first)) {
    notes.push_back("What comes before module " + std::to_string(first) +
                    " is taken as flatten or dropout.");
  }
  foreign::Network network =
      network_of(with_named_activations(std::move(numbered), options.activations));
  network.notes = std::move(notes);
  return foreign::model_of(std::move(network), options);
}

}  // namespace moonlet::torch
