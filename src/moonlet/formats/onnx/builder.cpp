#include "moonlet/formats/onnx/builder.hpp"

#include <algorithm>
#include <protozero/pbf_builder.hpp>

#include "moonlet/base/error.hpp"

namespace moonlet::onnx {
namespace {

using protozero::pbf_builder;

// The oldest that have all that we use, so that old runtimes can read the file.
constexpr int kIrVersion = 8;
constexpr int kOpset = 17;
constexpr int kMlOpset = 2;
constexpr std::size_t kMostBytes = 2'000'000'000;

template <class Value>
std::string_view bytes_of(const std::vector<Value>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Value)};
}

void write_attribute(pbf_builder<AttributeField>& to, const Builder::Attribute& value) {
  AttributeType type = AttributeType::INT;
  if (const auto* integer = std::get_if<std::int64_t>(&value)) {
    to.add_int64(AttributeField::INT, *integer);
  } else if (const auto* real = std::get_if<float>(&value)) {
    type = AttributeType::FLOAT;
    to.add_float(AttributeField::FLOAT, *real);
  } else if (const auto* word = std::get_if<std::string>(&value)) {
    type = AttributeType::STRING;
    to.add_string(AttributeField::STRING, *word);
  } else if (const auto* integers = std::get_if<Dims>(&value)) {
    type = AttributeType::INTS;
    for (const std::int64_t item : *integers) to.add_int64(AttributeField::INTS, item);
  } else if (const auto* texts = std::get_if<Texts>(&value)) {
    type = AttributeType::STRINGS;
    for (const std::string& text : *texts) to.add_string(AttributeField::STRINGS, text);
  } else {
    type = AttributeType::FLOATS;
    for (const float item : std::get<std::vector<float>>(value)) {
      to.add_float(AttributeField::FLOATS, item);
    }
  }
  to.add_enum(AttributeField::TYPE, static_cast<int>(type));
}

}  // namespace

Name Builder::unique(std::string name) {
  while (!taken_.insert(name).second) name += '_';
  return name;
}

void Builder::declare(GraphField field, const Name& name, Element type, int width) {
  pbf_builder<GraphField> graph(graph_);
  pbf_builder<ValueField> value(graph, field);
  value.add_string(ValueField::NAME, name);
  pbf_builder<TypeField> kind(value, ValueField::TYPE);
  pbf_builder<TensorTypeField> tensor(kind, TypeField::TENSOR);
  tensor.add_enum(TensorTypeField::ELEMENT, static_cast<int>(type));
  pbf_builder<ShapeField> shape(tensor, TensorTypeField::SHAPE);
  pbf_builder<DimField>(shape, ShapeField::DIM).add_string(DimField::NAME, "rows");
  if (width > 0) pbf_builder<DimField>(shape, ShapeField::DIM).add_int64(DimField::VALUE, width);
}

Name Builder::input(std::string name, Element type, int width) {
  name = unique(std::move(name));
  declare(GraphField::INPUT, name, type, width);
  return name;
}

void Builder::output(const std::string& name, const Name& value, Element type, int width) {
  add_node("Identity", {value}, name, {}, "");
  declare(GraphField::OUTPUT, name, type, width);
}

Name Builder::tensor(Element type, const Dims& dims, std::string_view raw, const Texts& strings) {
  if (graph_.size() + raw.size() > kMostBytes) {
    throw Error("the model is larger than the 2 GB that one ONNX file can hold");
  }
  Name name = fresh("constant");
  pbf_builder<GraphField> graph(graph_);
  pbf_builder<TensorField> tensor(graph, GraphField::INITIALIZER);
  for (const std::int64_t size : dims) tensor.add_int64(TensorField::DIMS, size);
  tensor.add_enum(TensorField::TYPE, static_cast<int>(type));
  tensor.add_string(TensorField::NAME, name);
  for (const std::string& text : strings) tensor.add_string(TensorField::STRINGS, text);
  if (!raw.empty()) tensor.add_bytes(TensorField::RAW, raw.data(), raw.size());
  return name;
}

Name Builder::floats(const std::vector<float>& values, const Dims& dims) {
  return tensor(Element::FLOAT, dims.empty() ? Dims{std::ssize(values)} : dims, bytes_of(values));
}

Name Builder::doubles(const std::vector<double>& values) {
  return tensor(Element::DOUBLE, {std::ssize(values)}, bytes_of(values));
}

Name Builder::integers(const Dims& values) {
  return tensor(Element::INT64, {std::ssize(values)}, bytes_of(values));
}

Name Builder::texts(const Texts& values) {
  return tensor(Element::STRING, {std::ssize(values)}, {}, values);
}

Name Builder::scalar(float value) {
  return tensor(Element::FLOAT, {}, bytes_of(std::vector{value}));
}

void Builder::add_node(const char* op, const std::vector<Name>& inputs, const Name& output,
                       const Attributes& attributes, const char* domain) {
  pbf_builder<GraphField> graph(graph_);
  pbf_builder<NodeField> node(graph, GraphField::NODE);
  for (const Name& input : inputs) node.add_string(NodeField::INPUT, input);
  node.add_string(NodeField::OUTPUT, output);
  node.add_string(NodeField::NAME, output);
  node.add_string(NodeField::OPERATOR, op);
  if (*domain != 0) node.add_string(NodeField::DOMAIN_NAME, domain);
  domains_.insert(domain);
  for (const auto& [name, value] : attributes) {
    pbf_builder<AttributeField> attribute(node, NodeField::ATTRIBUTE);
    attribute.add_string(AttributeField::NAME, name);
    write_attribute(attribute, value);
  }
}

Name Builder::node(const char* op, const std::vector<Name>& inputs, const Attributes& attributes,
                   const char* domain) {
  Name output = fresh(op);
  add_node(op, inputs, output, attributes, domain);
  return output;
}

Name Builder::cast(const Name& value, Element type) {
  return node("Cast", {value}, {{"to", static_cast<std::int64_t>(type)}});
}

Name Builder::columns(const Name& value, int width, const Dims& picked) {
  const auto jumps = [](std::int64_t a, std::int64_t b) { return b != a + 1; };
  if (std::ranges::adjacent_find(picked, jumps) != picked.end()) {
    return node("Gather", {value, integers(picked)}, {{"axis", 1}});
  }
  if (std::ssize(picked) == width) return value;
  // Runtimes copy a slice far faster than they gather.
  return node("Slice",
              {value, integers({picked.front()}), integers({picked.back() + 1}), integers({1})});
}

Name Builder::side_by_side(const std::vector<Name>& parts) {
  return parts.size() == 1 ? parts.front() : node("Concat", parts, {{"axis", 1}});
}

Name Builder::affine(Name value, const std::vector<float>& scale, const std::vector<float>& shift) {
  if (std::ranges::count(scale, 1.0f) < std::ssize(scale)) {
    value = node("Mul", {value, floats(scale)});
  }
  if (std::ranges::count(shift, 0.0f) < std::ssize(shift)) {
    value = node("Add", {value, floats(shift)});
  }
  return value;
}

std::string Builder::finish(const std::map<std::string, std::string>& metadata) && {
  pbf_builder<GraphField>(graph_).add_string(GraphField::NAME, "moonlet");
  std::string bytes;
  pbf_builder<ModelField> model(bytes);
  model.add_int64(ModelField::IR_VERSION, kIrVersion);
  model.add_string(ModelField::PRODUCER, "moonlet");
  model.add_string(ModelField::PRODUCER_VERSION, MOONLET_VERSION);
  model.add_message(ModelField::GRAPH, graph_);
  const auto use_opset = [&](const char* domain, int version) {
    pbf_builder<OpsetField> opset(model, ModelField::OPSET);
    opset.add_string(OpsetField::DOMAIN_NAME, domain);
    opset.add_int64(OpsetField::VERSION, version);
  };
  use_opset("", kOpset);
  if (domains_.contains(kMlDomain)) use_opset(kMlDomain, kMlOpset);
  if (domains_.contains(kRuntimeDomain)) use_opset(kRuntimeDomain, 1);
  for (const auto& [key, value] : metadata) {
    pbf_builder<EntryField> entry(model, ModelField::METADATA);
    entry.add_string(EntryField::KEY, key);
    entry.add_string(EntryField::VALUE, value);
  }
  return bytes;
}

}  // namespace moonlet::onnx
