#include "moonlet/base/error.hpp"
#include "moonlet/formats/c/columns.hpp"
#include "moonlet/formats/foreign/layers.hpp"
#include "moonlet/formats/torch/modules.hpp"
#include "moonlet/formats/torch/state_dict.hpp"
#include "moonlet/graph/graph.hpp"
#include "moonlet/io/number_text.hpp"
#include "moonlet/io/safetensors.hpp"
#include "moonlet/model/model_file.hpp"

namespace moonlet::torch {
namespace {

using foreign::Op;
using foreign::Step;

[[noreturn]] void refuse(const std::string& layer) {
  throw Error(
      "the model's " + layer +
      " layer has no place in an nn.Sequential. Train with --preset plain, or export to .onnx.");
}

/// Whether a layer can do all that the encoder does with this column, when it has no gap.
bool is_only_scaled(const ColumnEncoding& column) {
  return !column.is_category() && !column.clips && column.extras() == 0 && !c::origin_of(column);
}

Step step_of(const Graph::Node& node) {
  Step step{Op::ACTIVATION, {}, node.width};
  if (const auto* activation = node.as<op::Activation>()) {
    step.function = activation->function;
  } else if (const auto* dense = node.as<op::Dense>()) {
    step.op = Op::DENSE;
    step.weights = dense->weights;
    step.shift.assign(dense->bias.begin(), dense->bias.end());
  } else if (const auto* affine = node.as<op::Affine>()) {
    step.op = Op::AFFINE;
    step.scale.assign(affine->scale.begin(), affine->scale.end());
    step.shift.assign(affine->shift.begin(), affine->shift.end());
  } else if (const auto* norm = node.as<op::Norm>()) {
    step = {Op::NORM, {}, node.width, ActType::LINEAR, norm->epsilon, norm->centers};
  } else {
    refuse(node.layer);
  }
  return step;
}

std::vector<foreign::Block> folded_chain(const Model& model, bool takes_raw) {
  const int inputs = model.encoder().width();
  std::vector<foreign::Block> chain;
  Step scaler{Op::AFFINE, {}, inputs};
  for (const ColumnEncoding& column : model.encoder().columns()) {
    scaler.scale.push_back(column.scale);
    scaler.shift.push_back(-column.center * column.scale);
  }
  if (takes_raw) append_folded(chain, std::move(scaler), inputs);
  // With no node that merges, each one takes the one before it.
  const Graph graph = lower(model.network().describe(), inputs);
  for (const Graph::Node& node : graph.nodes) {
    if (node.inputs.size() > 1) refuse(node.layer);
  }
  for (const Graph::Node& node : std::span(graph.nodes).subspan(1)) {
    append_folded(chain, step_of(node), graph.in_width(node));
  }
  const Decoder& decoder = model.decoder();
  append_folded(chain,
                {.op = Op::AFFINE,
                 .width = decoder.width(),
                 .scale = decoder.scales,
                 .shift = decoder.offsets},
                decoder.width());
  return chain;
}

/// Adds the step's tensors and metadata, and returns the Python that makes its module.
std::string write_module(Step step, const std::string& name, SafetensorsWriter& file) {
  if (step.op == Op::ACTIVATION) {
    const std::optional<std::string> constructor = constructor_of(step.function);
    if (!constructor) refuse(name_of(step.function));
    file.metadata[name + kActivationKey] = name_of(step.function);
    return *constructor;
  }
  const auto width = static_cast<std::size_t>(step.width);
  std::vector<float> scales, shifts;
  for (std::size_t j = 0; j < width; ++j) {
    scales.push_back(static_cast<float>(step.scale_at(j)));
    shifts.push_back(static_cast<float>(step.shift_at(j)));
  }
  if (step.op != Op::NORM || step.centers) file.add(name + ".bias", {width}, shifts);
  if (step.op == Op::NORM) {
    file.add(name + ".weight", {width}, scales);
    const std::string epsilon = file.metadata[name + kEpsilonKey] = number_text(step.number);
    return (step.centers ? "LayerNorm(" : "RMSNorm(") + std::to_string(width) + ", eps=" + epsilon +
           ")";
  }
  if (step.op == Op::AFFINE) {
    step.weights.resize(width * width);
    for (std::size_t j = 0; j < width; ++j) step.weights[j * width + j] = scales[j];
  }
  const std::size_t inputs = step.weights.size() / width;
  file.add(name + ".weight", {width, inputs}, foreign::transposed<float>(step.weights, inputs));
  return "Linear(" + std::to_string(inputs) + ", " + std::to_string(width) + ")";
}

std::string outputs_text(const Decoder& decoder) {
  if (decoder.link == Link::IDENTITY) return "values, in the targets' units";
  if (decoder.link != Link::EXP) {
    return std::string("logits: apply the ") + kLinkNames[static_cast<int>(decoder.link)];
  }
  if (decoder.shift == 0) return "logarithms: apply exp";
  return "logarithms: apply relu(exp(x) - " + number_text(decoder.shift) + ")";
}

}  // namespace

Exported write_state_dict(const Model& model) {
  const bool takes_raw = std::ranges::all_of(model.encoder().columns(), is_only_scaled);
  SafetensorsWriter file;
  std::string modules;
  int position = 0;
  for (foreign::Block& block : folded_chain(model, takes_raw)) {
    modules += position > 0 ? ", nn." : "nn.";
    modules += write_module(std::move(block.step), std::to_string(position++), file);
  }
  const std::string sequential = "nn.Sequential(" + modules + ")";
  file.metadata.insert({{"format", "pt"},
                        {"sequential", sequential},
                        {kInputsKey, takes_raw ? "raw" : "encoded"},
                        {kEndsKey, ends_json(model)}});
  ExportReport report;
  report.usage = {
      sequential,
      "in   " + count_of(model.encoder().width(), takes_raw ? "raw column" : "ENCODED feature"),
      "out  " + outputs_text(model.decoder())};
  if (!takes_raw) {
    report.notes.emplace_back(
        "Layers cannot encode this table's categories, gaps, dates or outliers, so the network "
        "takes "
        "the features that the file's metadata specifies. For raw rows, export to .onnx.");
  }
  return {std::move(file).finish(), std::move(report)};
}

}  // namespace moonlet::torch
