#include "moonlet/formats/onnx/read.hpp"

#include <algorithm>

#include "moonlet/base/error.hpp"
#include "moonlet/base/message.hpp"
#include "moonlet/formats/foreign/network.hpp"
#include "moonlet/formats/onnx/call.hpp"

namespace moonlet::onnx {
namespace {

using foreign::Op;
using foreign::Step;

/// Before this, operators broadcast by other rules.
constexpr std::int64_t kOldestOpset = 7;
/// Stands for any number of rows. It is a prime that no layer's width will be.
constexpr std::int64_t kAnyRows = 1'048'583;
constexpr std::size_t kMostAxes = 16;

const Operator& operator_of(const Node& node) {
  std::vector<std::span<const Operator>> groups;
  if (node.domain.empty()) groups = {arithmetic_operators(), layer_operators(), shape_operators()};
  if (node.domain == kMlDomain) groups = {ml_operators()};
  for (const std::span<const Operator> group : groups) {
    const auto found = std::ranges::find(group, node.op, &Operator::name);
    if (found == group.end()) continue;
    const std::string known = " " + std::string(found->attributes) + " ";
    for (const auto& [name, value] : node.attributes) {
      if (known.find(" " + name + " ") != std::string::npos && !name.empty()) continue;
      throw Error("its attribute " + in_quotes(name) + " cannot be imported");
    }
    return *found;
  }
  throw Error("this operator is no part of an MLP that moonlet can import");
}

/// Whether a product takes the input as [values, rows].
bool is_transposed(const File& file, const Input& input) {
  return input.dims.size() == 2 && std::ranges::any_of(file.nodes, [&](const Node& node) {
           const auto is_set = [&](const char* name) {
             const auto found = node.attributes.find(name);
             return found != node.attributes.end() && found->second.numbers != std::vector{0.0};
           };
           if ((node.op != "Gemm" && node.op != "MatMul") || node.inputs.size() < 2) return false;
           return (node.inputs[0] == input.name && is_set("transA")) ||
                  (node.inputs[1] == input.name && !is_set("transB"));
         });
}

/// The first axis counts rows, whatever size it was exported with, unless it is the only one.
Value rows_of(const File& file, const Input& input, int& width) {
  Value rows{Value::ROWS, {}, 0, input.dims, input.type, is_transposed(file, input)};
  if (rows.transposed) std::ranges::reverse(rows.dims);
  const bool is_one_row = rows.dims.size() == 1 && rows.dims.front() > 0;
  if (!rows.dims.empty() && rows.dims.front() < 0) rows.dims.front() = kAnyRows;
  if (rows.dims.empty() || std::ranges::min(rows.dims) < 0 ||
      size_of(rows.dims, !is_one_row) > static_cast<std::int64_t>(kMaxColumns)) {
    throw Error("the input " + in_quotes(input.name) + " needs a shape of [rows, columns], with " +
                "a fixed number of columns, up to " + std::to_string(kMaxColumns));
  }
  size_of(rows.dims);
  width = static_cast<int>(size_of(rows.dims, !is_one_row));
  return rows;
}

class Reader {
 public:
  explicit Reader(const File& file) : file_(file), network_{take_inputs()} {
    for (const auto& [name, constant] : file.initializers) {
      values_[name] = {Value::CONSTANT, constant, 0, constant->dims, constant->type};
      allowance_ += kUsesOfAWeight * static_cast<double>(constant->numbers.size());
    }
    split_inputs();
  }

  foreign::Network read() && {
    for (std::size_t i = 0; i < file_.nodes.size(); ++i) {
      const Node& node = file_.nodes[i];
      const std::string origin =
          "node " + (node.name.empty() ? std::to_string(i + 1) : in_quotes(node.name)) + " (" +
          printable((node.domain.empty() ? "" : node.domain + ".") + node.op).substr(0, 80) + ")";
      network_.trace.set_origin(origin);
      try {
        run(node);
      } catch (const Error& error) {
        throw Error(origin + ": " + error.message());
      }
    }
    take_outputs();
    return std::move(network_);
  }

 private:
  static constexpr double kUsesOfAWeight = 16;

  foreign::Trace take_inputs() {
    std::int64_t total = 0;
    for (const Input& input : file_.inputs) {
      const Value rows = rows_of(file_, input, widths_.emplace_back());
      const std::int64_t count = size_of(rows.dims) / widths_.back();
      if (total > 0 && count != batch_) throw Error("its inputs differ in their number of rows");
      batch_ = count;
      values_[input.name] = rows;
      total = std::min<std::int64_t>(total + widths_.back(), INT32_MAX);
    }
    return foreign::Trace(static_cast<int>(total));
  }

  /// Several inputs are columns of one row, and name them.
  void split_inputs() {
    if (file_.inputs.size() == 1 && file_.inputs.front().type != Element::STRING) return;
    for (std::size_t i = 0; i < file_.inputs.size(); ++i) {
      const Input& input = file_.inputs[i];
      std::vector<int> columns;
      for (int j = 0; j < widths_[i]; ++j) {
        columns.push_back(static_cast<int>(network_.columns.size()));
        const std::string name = input.name + (widths_[i] > 1 ? "_" + std::to_string(j + 1) : "");
        network_.columns.push_back(input.type == Element::STRING ? ColumnSchema::of_category(name)
                                                                 : ColumnSchema::of_number(name));
      }
      values_[input.name].step = network_.trace.gather(0, std::move(columns));
    }
  }

  const Value& named(const std::string& name) const {
    const auto found = values_.find(name);
    if (found == values_.end()) throw Error("nothing before it gives " + in_quotes(name));
    if (found->second.kind == Value::UNREADABLE) {
      throw Error(in_quotes(name) + " is an output that only training has");
    }
    return found->second;
  }

  void run(const Node& node) {
    const Operator& found = operator_of(node);
    if (node.outputs.empty()) throw Error("it has no output");
    Call call{node, {}, file_.opset, network_.trace, allowance_};
    for (const std::string& name : node.inputs) {
      call.inputs.push_back(name.empty() ? nullptr : &named(name));
    }
    const Value result = found.run(call);
    if (result.dims.size() > kMostAxes) throw Error("its output has too many axes");
    if (result.kind == Value::ROWS) call.spend(call.width(result));
    if (result.kind == Value::CONSTANT) {
      const auto size = static_cast<double>(size_of(result.dims));
      call.spend(node.op == "Constant" ? -kUsesOfAWeight * size : size);
    }
    call.more_outputs.resize(node.outputs.size() - 1);
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      if (node.outputs[i].empty()) continue;
      if (!values_.emplace(node.outputs[i], i == 0 ? result : call.more_outputs[i - 1]).second) {
        throw Error(in_quotes(node.outputs[i]) + " has a value already");
      }
    }
  }

  /// The p of (1 − p, p), which is how scikit-learn gives a sigmoid's probabilities.
  int without_complement(int position) const {
    const foreign::Trace& trace = network_.trace;
    const Step& step = trace[position];
    if (step.op != Op::CONCAT || step.inputs.size() != 2) return position;
    const int p = step.inputs[1];
    int at = step.inputs[0];
    double scale = 1, shift = 0;
    for (; trace[at].op == Op::AFFINE; at = trace[at].inputs.front()) {
      if (trace[at].scale.size() > 1 || trace[at].shift.size() > 1) return position;
      shift += scale * trace[at].shift_at(0);
      scale *= trace[at].scale_at(0);
    }
    return at == p && scale == -1 && shift == 1 && trace[p].is(ActType::SIGMOID) ? p : position;
  }

  int logits_behind(int position) const {
    const Step& step = network_.trace[position];
    const bool is_link =
        step.is(ActType::SOFTMAX) || step.is(ActType::SIGMOID) || step.op == Op::LOG_SOFTMAX;
    return is_link ? step.inputs.front() : position;
  }

  /// Logits, probabilities and labels may all be outputs, if they are one prediction.
  void take_outputs() {
    if (file_.producer == "skl2onnx") network_.task = Task::REGRESS;
    std::optional<int> logits;
    for (const std::string& name : file_.outputs) {
      const Value& value = named(name);
      const int step = without_complement(value.step);
      const Step& last = network_.trace[step];
      if (value.kind == Value::CONSTANT ||
          logits.value_or(logits_behind(step)) != logits_behind(step)) {
        throw Error("the output " + in_quotes(name) +
                    " is not the prediction. Export a network with one output.");
      }
      logits = logits_behind(step);
      network_.output = std::max(network_.output, step);
      if (value.kind == Value::ABOVE) {
        if (!last.is(ActType::SIGMOID)) {
          throw Error("the output " + in_quotes(name) + " must compare probabilities");
        }
        network_.task = Task::MULTILABEL;
        if (value.threshold != 0.5) network_.threshold = value.threshold;
      } else if ((value.kind == Value::CLASS || value.constant) &&
                 network_.task != Task::MULTILABEL) {
        network_.task = Task::CLASSIFY;
        if (value.constant) network_.classes = texts_of(*value.constant);
      }
    }
  }

  const File& file_;
  std::map<std::string, Value> values_;
  std::vector<int> widths_;  ///< Of each input.
  std::int64_t batch_ = 0;
  double allowance_ = 4e6;
  foreign::Network network_;
};

}  // namespace

Imported read_model(std::string_view bytes, const ExternalData& external,
                    const ImportOptions& options) {
  if (!options.activations.empty()) {
    throw Error("an ONNX file records its activations. Leave out " + option("activation") + ".");
  }
  foreign::Network network = [&] {
    const File file = parse_file(bytes, external);
    if (file.producer == "moonlet") {
      throw Error(
          "moonlet exported this file for other programs, and it cannot become a model again. Use "
          "the .moonlet file that it came from, which every command takes.");
    }
    if (file.opset < kOldestOpset) throw Error("it needs opset 7 or newer. Export it again.");
    return Reader(file).read();
  }();
  return foreign::model_of(std::move(network), options);
}

}  // namespace moonlet::onnx
