#include "moonlet/formats/c/float_network.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "moonlet/base/error.hpp"
#include "moonlet/formats/c/float_kernels.hpp"

namespace moonlet::c {
namespace {

static_assert(kLeakySlope == 0.01f, "kActivationFormulas spells the slope out");

/// Whether each output needs no input beyond its own position once it is being written.
bool works_in_place(const Graph::Node& node) {
  return node.as<op::Activation>() || node.as<op::Affine>() || node.as<op::Norm>() ||
         node.as<op::Add>() || node.as<op::Multiply>();
}

std::vector<int> last_readers(const Graph& graph) {
  std::vector<int> readers(graph.nodes.size());
  for (std::size_t n = 0; n < graph.nodes.size(); ++n) {
    for (const int input : graph.nodes[n].inputs) readers[input] = static_cast<int>(n);
  }
  return readers;
}

/// Where each node's values lie in one array, in which space is used again once it is dead.
struct MemoryPlan {
  explicit MemoryPlan(const Graph& graph) : offsets(graph.nodes.size()) {
    const std::vector<int> last_reader = last_readers(graph);
    std::map<std::size_t, int> live;  // Nodes, by offset.
    // The first and last nodes are the caller's arrays.
    for (int n = 1; n + 1 < static_cast<int>(graph.nodes.size()); ++n) {
      const Graph::Node& node = graph.nodes[n];
      std::erase_if(live, [&](const auto& entry) { return last_reader[entry.second] < n; });
      const auto dying = std::ranges::find_if(
          node.inputs, [&](int input) { return input > 0 && last_reader[input] == n; });
      std::size_t offset = 0;
      if (works_in_place(node) && dying != node.inputs.end()) {
        offset = offsets[*dying];
      } else {
        for (const auto& [start, other] : live) {
          if (offset + node.width <= start) break;
          offset = start + graph.nodes[other].width;
        }
      }
      live[offsets[n] = offset] = n;
      floats = std::max(floats, offset + node.width);
    }
  }

  std::vector<std::size_t> offsets;
  std::size_t floats = 0;
};

/// Writes the helpers that the statements need as it gathers them.
class NetworkWriter {
 public:
  NetworkWriter(Source& source, const Graph& graph)
      : source_(source), graph_(graph), plan_(graph), last_reader_(last_readers(graph)) {}

  std::size_t write() {
    write_parameters();
    for (node_ = 0; node_ < count(); ++node_) {
      std::visit([this](const auto& operation) { add(operation); }, node().operation);
    }
    source_.line(
        "\n@_FUNCTION void $_network(const float features[@_FEATURES], "
        "float raw[@_OUTPUTS]) {");
    if (plan_.floats > 0) source_.line("  float work[`];", plan_.floats);
    source_.line("`}", body_);
    return plan_.floats * sizeof(float);
  }

 private:
  int count() const { return static_cast<int>(graph_.nodes.size()); }
  const Graph::Node& node() const { return graph_.nodes[node_]; }

  std::string values(int n, std::size_t skip = 0) const {
    if (n == 0) return at("features", skip);
    return n + 1 == count() ? at("raw", skip) : at("work", plan_.offsets[n] + skip);
  }
  std::string in(int index = 0) const { return values(node().inputs[index]); }
  std::string parameters(std::size_t skip = 0) const {
    return at(source_.fill("$_parameters"), first_parameter_[node_] + skip);
  }

  void call(std::string_view pattern, const std::vector<Piece>& pieces) {
    body_ += "  " + source_.fill(pattern, pieces) + ";\n";
  }

  void write_parameters() {
    std::size_t total = 0;
    const auto put = [&](const std::vector<float>& numbers, const std::string& what) {
      if (total == 0) source_.line("\n@_CONST @_ALIGNED float $_parameters[] = {");
      source_.line("  /* `: ` */", total, what);
      source_.elements(numbers);
      total += numbers.size();
    };
    for (const Graph::Node& each : graph_.nodes) {
      first_parameter_.push_back(total);
      if (const auto* dense = each.as<op::Dense>()) {
        put(dense->weights, fmt::format("weights [{}][{}]", graph_.in_width(each), each.width));
        put(dense->bias, "bias");
      } else if (const auto* affine = each.as<op::Affine>()) {
        put(affine->scale, "scales of " + each.layer);
        put(affine->shift, "shifts");
      } else if (const auto* lookup = each.as<op::Lookup>()) {
        put(lookup->vectors, "vectors of categories");
      }
    }
    if (total == 0) return;
    put(std::vector<float>(kOverreach), "room for the last vector");
    source_.line("};");
  }

  void add(const Graph::Input& /*input*/) {
    if (count() > 1) return;
    source_.define(kCopy);
    call("$_copy(features, `, raw)", {node().width});
  }

  // Layers of one shape share a function, in which the sizes are constants.
  void add(const op::Dense& /*dense*/) {
    const int inputs = graph_.in_width(node());
    const int outputs = node().width;
    const std::string arguments = parameters() + ", " + in();
    const auto* next =
        last_reader_[node_] == node_ + 1 ? graph_.nodes[node_ + 1].as<op::Activation>() : nullptr;
    const bool relu = next && next->function == ActType::RELU;
    if (relu) ++node_;
    const std::string name = fmt::format("dense_{}x{}{}", inputs, outputs, relu ? "_relu" : "");
    source_.define(kDense);
    source_.define(fmt::format(R"(
@_FUNCTION void $_{}(const float* w, const float* x, float* y) {{
  $_dense(w, x, {}, {}, {:d}, y);
}})",
                               name, inputs, outputs, relu));
    // The activation works in place unless it is last, so its output never overlaps `in`.
    call("$_`(`, `)", {name, arguments, values(node_)});
  }

  void add(const op::Activation& activation) {
    define_activation(source_, activation.function);
    call("$_`(`, `, `)", {name_of(activation.function), in(), node().width, values(node_)});
  }

  void add(const op::Affine& /*affine*/) {
    source_.define(kAffine);
    call("$_affine(`, `, `, `)", {parameters(), in(), node().width, values(node_)});
  }

  void add(const op::Norm& norm) {
    source_.define(kNorm);
    call("$_norm(`, `, `, `, `)",
         {in(), node().width, int{norm.centers}, norm.epsilon, values(node_)});
  }

  void add(const op::Gather& gather) {
    const auto [list, is_new] = column_lists_.emplace(gather.columns, column_lists_.size() + 1);
    if (is_new) {
      source_.line("");
      source_.array(fmt::format("int $_columns_{}", list->second), gather.columns);
    }
    source_.define(kGather);
    call("$_gather($_columns_`, `, `, `)", {list->second, in(), node().width, values(node_)});
  }

  void add(const op::Lookup& lookup) {
    source_.define(kLookup);
    const std::size_t width = node().width / lookup.counts.size();
    std::size_t first_row = 0;
    for (std::size_t c = 0; c < lookup.counts.size(); first_row += lookup.counts[c++]) {
      call("$_lookup(`, `, *(`), `, `)",
           {parameters(first_row * width), lookup.counts[c], values(node().inputs[0], c), width,
            values(node_, c * width)});
    }
  }

  void add(const op::Add& /*add*/) {
    source_.define(kAdd);
    call("$_add(`, `, `, `)", {in(0), in(1), node().width, values(node_)});
  }

  void add(const op::Multiply& /*multiply*/) {
    source_.define(kMultiply);
    call("$_multiply(`, `, `, `)", {in(0), in(1), node().width, values(node_)});
  }

  void add(const op::Concatenate& /*concatenate*/) {
    source_.define(kCopy);
    std::size_t done = 0;
    for (const int input : node().inputs) {
      call("$_copy(`, `, `)", {values(input), graph_.nodes[input].width, values(node_, done)});
      done += graph_.nodes[input].width;
    }
  }

  Source& source_;
  const Graph& graph_;
  MemoryPlan plan_;
  std::vector<int> last_reader_;
  std::vector<std::size_t> first_parameter_;
  std::map<std::vector<int>, std::size_t> column_lists_;
  int node_ = 0;
  std::string body_;
};

}  // namespace

std::size_t write_float_network(Source& source, const Graph& graph) {
  return NetworkWriter(source, graph).write();
}

bool write_mlp_shape(Source& source, const Graph& graph) {
  const std::vector<Graph::Node>& nodes = graph.nodes;
  if (nodes.size() % 2 != 0) return false;
  std::string sizes = std::to_string(nodes[0].width);
  std::size_t parameters = 0;
  ActType hidden = ActType::RELU;
  for (std::size_t n = 1; n < nodes.size(); ++n) {
    if (const auto* dense = nodes[n].as<op::Dense>(); dense && n % 2 == 1) {
      sizes += ", " + std::to_string(nodes[n].width);
      parameters += dense->weights.size() + dense->bias.size();
      continue;
    }
    const auto* activation = nodes[n].as<op::Activation>();
    if (!activation || n % 2 == 1 || (n > 2 && activation->function != hidden)) return false;
    hidden = activation->function;
  }
  source.line(R"(
/* To go on learning with the moonlet library:
     MLP model({@_LAYER_SIZES}, ActType::@_ACTIVATION, false);
     $_copy_parameters(model.parameters().data());
   Its inputs come from $_encode, and its outputs go to $_decode. */
#define @_LAYER_SIZES `
#define @_ACTIVATION `
#define @_PARAMETERS `)",
              sizes, in_capitals(name_of(hidden)), parameters);
  source.define(kCopy);
  source.line(R"(
@_FUNCTION void $_copy_parameters(float to[@_PARAMETERS]) {
  $_copy($_parameters, @_PARAMETERS, to);
})");
  return true;
}

void define_activation(Source& source, ActType function) {
  if (function == ActType::SOFTMAX) {
    source.define(kPower);
    return source.define(kSoftmax);
  }
  for (const auto& [name, formula] : kActivationFormulas) {
    if (name != name_of(function)) continue;
    if (std::string_view(formula).find("$_power") != std::string_view::npos) source.define(kPower);
    return source.define(fmt::format(R"(
@_FUNCTION void $_{}(const float* in, int count, float* y) {{
  int i;
  for (i = 0; i < count; ++i) {{
    const float x = in[i];
    y[i] = {};
  }}
}})",
                                     name, formula));
  }
  fail("the activation %s cannot be exported to C. Train with another one.", name_of(function));
}

}  // namespace moonlet::c
