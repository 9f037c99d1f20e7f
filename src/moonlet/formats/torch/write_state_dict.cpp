#include <utility>

#include "moonlet/base/error.hpp"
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
  throw Error("the model's " + layer + " layer has no place in an nn.Sequential. Train with " +
              option("preset", "plain") + ", or export to .onnx.");
}

/// A wider diagonal matrix would take megabytes, so a convolution with a group for each column
/// stands in for it.
constexpr std::size_t kWidestDiagonal = 1024;

/// Whether layers can do all that the encoder does with a row that has no gap.
bool is_only_scaled(const Encoder& encoder) {
  return std::ranges::all_of(encoder.graph().nodes(), [&](const EncodingGraph::Node& node) {
    const ColumnEncoding& column = encoder.columns()[encoder.column_of(node.inputs[0])];
    const auto* number = node.as<op::Standardize>();
    return number && !number->soft_clips && !column.kind().origin(column);
  });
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

void append_network(std::vector<foreign::Block>& chain, const Model& model) {
  const int inputs = model.encoder().width();
  // With no node that merges, each one takes the one before it.
  const Graph graph = lower(model.network().describe(), inputs);
  for (const Graph::Node& node : graph.nodes) {
    if (node.inputs.size() > 1) refuse(node.layer);
  }
  for (const Graph::Node& node : std::span(graph.nodes).subspan(1)) {
    append_folded(chain, step_of(node), graph.in_width(node));
  }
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

/// Writes a model's operations as modules, and folds what is linear into its neighbours.
class SequentialWriter {
 public:
  explicit SequentialWriter(const Model& model) : width_(model.outputs()) {
    const bool takes_raw = is_only_scaled(model.encoder());
    file_.metadata[kInputsKey] = takes_raw ? add_scaling(model.encoder().graph()) : "encoded";
    const std::size_t first = modules_.size();
    append_network(chain_, model);
    model.decoder().lower(*this);
    flush();
    file_.metadata[kNetworkKey] = std::to_string(first) + " " + std::to_string(network_end_);

    std::string sequential = "nn.Sequential(";
    for (const std::string& module : modules_) {
      sequential += (&module == modules_.data() ? "nn." : ", nn.") + module;
    }
    sequential += ")";
    file_.metadata.insert(
        {{"format", "pt"}, {"sequential", sequential}, {kEndsKey, ends_json(model)}});
    report_.usage = {
        sequential,
        "in   " + count_of(model.encoder().width(), takes_raw ? "raw column" : "ENCODED feature"),
        "out  " + (outputs_.empty() ? "values, in the targets' units" : outputs_)};
    if (takes_raw) return;
    report_.notes.emplace_back(
        "Layers cannot encode this table's categories, gaps, dates or outliers, so the network "
        "takes the features that the file's metadata specifies. For raw rows, export to .onnx.");
  }

  Exported finish() && { return {std::move(file_).finish(), std::move(report_)}; }

  // A decoder's operations. From its link on, they are left to the caller, in words.

  void operator()(const op::Rescale& rescale) {
    Step step{Op::AFFINE, {}, width_};
    step.scale.assign(rescale.scales.begin(), rescale.scales.end());
    step.shift.assign(rescale.offsets.begin(), rescale.offsets.end());
    append_folded(chain_, std::move(step), width_);
    flush();
    network_end_ = modules_.size();
  }
  void operator()(const op::Softmax&) { outputs_ = "logits: apply the softmax"; }
  void operator()(const op::Sigmoid&) { outputs_ = "logits: apply the sigmoid"; }
  void operator()(const op::Exp&) { outputs_ = "logarithms: apply exp"; }
  void operator()(const op::Subtract& subtract) {
    if (outputs_.empty()) return add_shift(foreign::Numbers(width_, -subtract.amount));
    outputs_ += ", subtract " + number_text(subtract.amount);
  }
  /// A ReLU about each bound. Its slope is 1 for an output that has none.
  void operator()(const op::AtLeast& bound) {
    foreign::Numbers down, up;
    std::vector<float> slopes;
    std::string lows;
    for (int j = 0; j < width_; ++j) {
      const bool is_free = bound.low(j) == kNoFloor;
      slopes.push_back(is_free ? 1 : 0);
      up.push_back(is_free ? 0 : bound.low(j));
      down.push_back(-up.back());
      lows += (j > 0 ? ", " : "") + (is_free ? "-inf" : number_text(up.back()));
    }
    if (!outputs_.empty()) {
      outputs_ += ", and raise to at least " + lows;
      return;
    }
    add_shift(down);
    if (std::ranges::max(slopes) == 0) {
      modules_.emplace_back("ReLU()");
    } else {
      file_.add(next_name() + ".weight", {slopes.size()}, slopes);
      modules_.push_back("PReLU(" + std::to_string(width_) + ")");
    }
    add_shift(up);
  }

 private:
  std::string next_name() const { return std::to_string(modules_.size()); }

  void flush() {
    for (foreign::Block& block : std::exchange(chain_, {})) {
      modules_.push_back(write_module(std::move(block.step), next_name(), file_));
    }
  }

  void add_shift(foreign::Numbers shift) {
    append_folded(chain_, {.op = Op::AFFINE, .width = width_, .shift = std::move(shift)}, width_);
    flush();
  }

  /// `Hardtanh` has one bound for all columns, so each is measured in its own limit meanwhile.
  /// Returns the value for `kInputsKey`.
  const char* add_scaling(const EncodingGraph& graph) {
    const bool is_bounded = std::ranges::any_of(graph.nodes(), [](const EncodingGraph::Node& node) {
      return node.as<op::Standardize>()->limit < kWidestBound;
    });
    Step before{Op::AFFINE, {}, graph.inputs()}, after = before;
    for (const EncodingGraph::Node& node : graph.nodes()) {
      const op::Standardize& number = *node.as<op::Standardize>();
      after.scale.push_back(is_bounded ? std::min(number.limit, kWidestBound) : 1);
      before.scale.push_back(after.scale.back() == 0 ? 0 : number.scale / after.scale.back());
      before.shift.push_back(-number.center * before.scale.back());
    }
    if (is_bounded && before.scale.size() > kWidestDiagonal) {
      add_convolution(before);
    } else {
      append_folded(chain_, std::move(before), graph.inputs());
    }
    if (!is_bounded) return "raw";
    flush();
    modules_.emplace_back("Hardtanh()");
    append_folded(chain_, std::move(after), graph.inputs());
    return "bounded";
  }

  void add_convolution(const Step& affine) {
    const std::size_t width = affine.scale.size();
    const std::string n = std::to_string(width);
    modules_.push_back("Unflatten(1, (" + n + ", 1))");
    file_.add(next_name() + ".weight", {width, 1, 1},
              std::vector<float>(affine.scale.begin(), affine.scale.end()));
    file_.add(next_name() + ".bias", {width},
              std::vector<float>(affine.shift.begin(), affine.shift.end()));
    modules_.push_back("Conv1d(" + n + ", " + n + ", 1, groups=" + n + ")");
    modules_.emplace_back("Flatten()");
  }

  int width_;
  SafetensorsWriter file_;
  ExportReport report_;
  std::vector<foreign::Block> chain_;  ///< Not yet written, so that more can fold into it.
  std::vector<std::string> modules_;
  std::size_t network_end_ = 0;
  std::string outputs_;  ///< What the caller must still do. Empty for nothing.
};

}  // namespace

Exported write_state_dict(const Model& model) {
  if (model.encoder().layout().statistics > 0) refuse("lookup");
  return SequentialWriter(model).finish();
}

}  // namespace moonlet::torch
