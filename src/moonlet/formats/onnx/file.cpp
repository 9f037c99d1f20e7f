#include "moonlet/formats/onnx/file.hpp"

#include <charconv>
#include <cstring>
#include <protozero/pbf_message.hpp>

#include "moonlet/base/error.hpp"
#include "moonlet/io/safetensors.hpp"
#include "moonlet/io/text.hpp"

namespace moonlet::onnx {
namespace {

using protozero::data_view;
using protozero::pbf_wire_type;

constexpr std::int64_t kMostValues = std::int64_t{1} << 48;
constexpr const char* kNotOnnx = "this is not an ONNX model, or it is damaged or cut short";

/// protozero only asserts that a field has the wire type that is asked for.
template <class Field>
class Message : public protozero::pbf_message<Field> {
 public:
  explicit Message(data_view bytes) : protozero::pbf_message<Field>(bytes) {}

  data_view view() { return expecting(pbf_wire_type::length_delimited).get_view(); }
  std::string text() { return view().to_string(); }
  std::int64_t integer() { return expecting(pbf_wire_type::varint).get_int64(); }

  // A repeated field may be packed or not.
  template <class Number>
  void add_integers(std::vector<Number>& to) {
    if (!is_packed()) return to.push_back(static_cast<Number>(integer()));
    for (const std::int64_t value : this->get_packed_int64()) {
      to.push_back(static_cast<Number>(value));
    }
  }
  void add_floats(std::vector<double>& to) {
    if (!is_packed()) return to.push_back(expecting(pbf_wire_type::fixed32).get_float());
    for (const float value : this->get_packed_float()) to.push_back(value);
  }
  void add_doubles(std::vector<double>& to) {
    if (!is_packed()) return to.push_back(expecting(pbf_wire_type::fixed64).get_double());
    for (const double value : this->get_packed_double()) to.push_back(value);
  }

 private:
  bool is_packed() const { return this->wire_type() == pbf_wire_type::length_delimited; }
  Message& expecting(pbf_wire_type type) {
    if (this->wire_type() != type) throw Error(kNotOnnx);
    return *this;
  }
};

float from_16_bits(Element type, std::uint16_t bits) {
  const StoredTensor half{type == Element::BFLOAT16 ? "BF16" : "F16",
                          {},
                          {reinterpret_cast<const char*>(&bits), sizeof bits}};
  float value = 0;
  half.read(0, {&value, 1});
  return value;
}

/// Calls `use` with a value of the type in which raw data holds `type`.
template <class Use>
void with_stored_type(Element type, const Use& use) {
  switch (type) {
    case Element::FLOAT:
      return use(float{});
    case Element::DOUBLE:
      return use(double{});
    case Element::INT64:
      return use(std::int64_t{});
    case Element::INT32:
      return use(std::int32_t{});
    case Element::INT16:
      return use(std::int16_t{});
    case Element::INT8:
      return use(std::int8_t{});
    case Element::UINT64:
      return use(std::uint64_t{});
    case Element::UINT32:
      return use(std::uint32_t{});
    case Element::UINT16:
    case Element::FLOAT16:
    case Element::BFLOAT16:
      return use(std::uint16_t{});
    case Element::UINT8:
    case Element::BOOL:
      return use(std::uint8_t{});
    default:
      fail("its element type, number %d, cannot be imported", static_cast<int>(type));
  }
}

std::pair<std::string, std::string> parse_entry(data_view bytes) {
  std::pair<std::string, std::string> entry;
  for (Message<EntryField> message(bytes); message.next();) {
    if (message.tag() > EntryField::VALUE) {
      message.skip();
    } else {
      std::string& part = message.tag() == EntryField::KEY ? entry.first : entry.second;
      part = message.text();
    }
  }
  return entry;
}

/// Where a tensor's bytes are, if they are not numbers of the message itself.
struct RawData {
  std::string_view bytes;
  bool is_external = false;
  std::map<std::string, std::string> place;

  std::uint64_t number(const char* key, std::uint64_t otherwise) {
    if (!place.contains(key)) return otherwise;
    const std::string& text = place[key];
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), otherwise);
    if (error != std::errc() || end != text.data() + text.size()) fail("its %s is no number", key);
    return otherwise;
  }
};

void decode(Constant& tensor, RawData raw, const ExternalData& external) {
  const auto count = static_cast<std::size_t>(size_of(tensor.dims));
  const auto require = [](bool fits) {
    if (!fits) fail("its data does not fit its shape");
  };
  if (tensor.type == Element::STRING) {
    return require(tensor.texts.size() == count && tensor.numbers.empty());
  }
  with_stored_type(tensor.type, [&](auto value) {
    const std::size_t length = count * sizeof(value);
    std::string outside;
    if (raw.is_external) {
      require(raw.number("length", length) == length);
      raw.bytes = outside = external(raw.place["location"], raw.number("offset", 0), length);
    }
    require(raw.bytes.empty() || raw.bytes.size() == length);
    for (std::size_t at = 0; at < raw.bytes.size(); at += sizeof(value)) {
      std::memcpy(&value, &raw.bytes[at], sizeof(value));
      tensor.numbers.push_back(static_cast<double>(value));
    }
  });
  require(tensor.numbers.size() == count && tensor.texts.empty());
  if (tensor.type != Element::FLOAT16 && tensor.type != Element::BFLOAT16) return;
  for (double& value : tensor.numbers) {
    require(value >= 0 && value <= UINT16_MAX);
    value = from_16_bits(tensor.type, static_cast<std::uint16_t>(value));
  }
}

Constant parse_tensor(data_view bytes, const ExternalData& external, std::string& name) {
  Constant tensor;
  RawData raw;
  for (Message<TensorField> message(bytes); message.next();) {
    switch (message.tag()) {
      case TensorField::NAME:
        name = message.text();
        break;
      case TensorField::DIMS:
        message.add_integers(tensor.dims);
        break;
      case TensorField::TYPE:
        tensor.type = static_cast<Element>(message.integer());
        break;
      case TensorField::FLOATS:
        message.add_floats(tensor.numbers);
        break;
      case TensorField::DOUBLES:
        message.add_doubles(tensor.numbers);
        break;
      case TensorField::INT32S:
      case TensorField::INT64S:
      case TensorField::UINT64S:
        message.add_integers(tensor.numbers);
        break;
      case TensorField::STRINGS:
        tensor.texts.push_back(message.text());
        break;
      case TensorField::EXTERNAL_DATA:
        raw.place.insert(parse_entry(message.view()));
        break;
      case TensorField::LOCATION:
        raw.is_external = message.integer() == 1;
        break;
      case TensorField::RAW: {
        const data_view view = message.view();
        raw.bytes = {view.data(), view.size()};
        break;
      }
      default:
        message.skip();
    }
  }
  try {
    decode(tensor, std::move(raw), external);
  } catch (const Error& error) {
    throw Error("the tensor " + in_quotes(name) + ": " + error.what());
  }
  return tensor;
}

std::pair<std::string, Constant> parse_attribute(data_view bytes, const ExternalData& external) {
  std::string name, tensor_name;
  Constant value, tensor;
  bool is_list = false;
  AttributeType type{};
  for (Message<AttributeField> message(bytes); message.next();) {
    const AttributeField field = message.tag();
    is_list |= field >= AttributeField::FLOATS && field <= AttributeField::STRINGS;
    switch (field) {
      case AttributeField::NAME:
        name = message.text();
        break;
      case AttributeField::TYPE:
        type = static_cast<AttributeType>(message.integer());
        break;
      case AttributeField::TENSOR:
        tensor = parse_tensor(message.view(), external, tensor_name);
        break;
      case AttributeField::FLOAT:
      case AttributeField::FLOATS:
        value.type = Element::FLOAT;
        message.add_floats(value.numbers);
        break;
      case AttributeField::INT:
      case AttributeField::INTS:
        value.type = Element::INT64;
        message.add_integers(value.numbers);
        break;
      case AttributeField::STRING:
      case AttributeField::STRINGS:
        value.type = Element::STRING;
        value.texts.push_back(message.text());
        break;
      default:
        message.skip();
    }
  }
  if (tensor.type != Element::UNDEFINED) return {name, std::move(tensor)};
  if (!value.numbers.empty() && !value.texts.empty()) throw Error(kNotOnnx);
  if (value.type == Element::UNDEFINED) {  // Protobuf 3 leaves out a 0 and an empty text.
    if (type == AttributeType::FLOAT) value = {Element::FLOAT, {}, {0}};
    if (type == AttributeType::INT) value = {Element::INT64, {}, {0}};
    if (type == AttributeType::STRING) value = {Element::STRING, {}, {}, {""}};
  }
  const std::int64_t count = std::ssize(value.numbers) + std::ssize(value.texts);
  if (is_list || count != 1) value.dims = {count};
  return {name, std::move(value)};
}

Node parse_node(data_view bytes, const ExternalData& external) {
  Node node;
  for (Message<NodeField> message(bytes); message.next();) {
    switch (message.tag()) {
      case NodeField::INPUT:
        node.inputs.push_back(message.text());
        break;
      case NodeField::OUTPUT:
        node.outputs.push_back(message.text());
        break;
      case NodeField::NAME:
        node.name = message.text();
        break;
      case NodeField::OPERATOR:
        node.op = message.text();
        break;
      case NodeField::DOMAIN_NAME:
        node.domain = message.text();
        break;
      case NodeField::ATTRIBUTE:
        node.attributes.insert(parse_attribute(message.view(), external));
        break;
      default:
        message.skip();
    }
  }
  if (node.domain == "ai.onnx") node.domain.clear();
  return node;
}

/// The last value of a field that holds a message or a text; empty if there is none.
template <class Field>
data_view part_of(data_view bytes, Field field) {
  data_view part{"", 0};
  for (Message<Field> message(bytes); message.next(field);) part = message.view();
  return part;
}

template <class Field>
std::int64_t integer_of(data_view bytes, Field field, std::int64_t otherwise) {
  for (Message<Field> message(bytes); message.next(field);) otherwise = message.integer();
  return otherwise;
}

Input parse_input(data_view bytes) {
  const data_view type = part_of(part_of(bytes, ValueField::TYPE), TypeField::TENSOR);
  Input input{part_of(bytes, ValueField::NAME).to_string(),
              static_cast<Element>(integer_of(type, TensorTypeField::ELEMENT, 0)),
              {}};
  for (Message<ShapeField> shape(part_of(type, TensorTypeField::SHAPE));
       shape.next(ShapeField::DIM);) {
    const std::int64_t size = integer_of(shape.view(), DimField::VALUE, -1);
    input.dims.push_back(size > 0 ? size : -1);
  }
  return input;
}

void parse_graph(data_view bytes, const ExternalData& external, File& file) {
  for (Message<GraphField> message(bytes); message.next();) {
    switch (message.tag()) {
      case GraphField::NODE:
        file.nodes.push_back(parse_node(message.view(), external));
        break;
      case GraphField::INPUT:
        file.inputs.push_back(parse_input(message.view()));
        break;
      case GraphField::OUTPUT:
        file.outputs.push_back(part_of(message.view(), ValueField::NAME).to_string());
        break;
      case GraphField::INITIALIZER: {
        std::string name;
        Constant tensor = parse_tensor(message.view(), external, name);
        file.initializers[name] = std::make_shared<const Constant>(std::move(tensor));
        break;
      }
      case GraphField::SPARSE_INITIALIZER:
        fail("sparse tensors cannot be imported");
      default:
        message.skip();
    }
  }
  // Older files list their weights among the inputs.
  std::erase_if(file.inputs, [&](const Input& in) { return file.initializers.contains(in.name); });
}

}  // namespace

std::int64_t size_of(const Dims& dims, std::size_t first) {
  std::int64_t size = 1;
  for (std::size_t i = first; i < dims.size(); ++i) {
    if (dims[i] < 0 || dims[i] > kMostValues / std::max<std::int64_t>(size, 1)) {
      fail("its shape is impossible");
    }
    size *= dims[i];
  }
  return size;
}

File parse_file(std::string_view bytes, const ExternalData& external) try {
  const data_view model(bytes.data(), bytes.size());
  File file;
  file.producer = part_of(model, ModelField::PRODUCER).to_string();
  for (Message<ModelField> message(model); message.next(ModelField::OPSET);) {
    const data_view opset = message.view();
    const std::string domain = part_of(opset, OpsetField::DOMAIN_NAME).to_string();
    if (domain.empty() || domain == "ai.onnx") {
      file.opset = integer_of(opset, OpsetField::VERSION, 0);
    }
  }
  parse_graph(part_of(model, ModelField::GRAPH), external, file);
  if (file.outputs.empty()) throw Error(kNotOnnx);
  return file;
} catch (const protozero::exception&) {
  throw Error(kNotOnnx);
}

}  // namespace moonlet::onnx
