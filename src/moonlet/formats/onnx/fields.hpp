#pragma once

// The numbers of the fields and types that we use, from the ONNX standard's onnx.proto.

#include <cstdint>

namespace moonlet::onnx {

// clang-format off
enum class ModelField : std::uint32_t {
  IR_VERSION = 1, PRODUCER = 2, PRODUCER_VERSION = 3, GRAPH = 7, OPSET = 8, METADATA = 14
};
enum class OpsetField : std::uint32_t { DOMAIN_NAME = 1, VERSION = 2 };
enum class EntryField : std::uint32_t { KEY = 1, VALUE = 2 };
enum class GraphField : std::uint32_t {
  NODE = 1, NAME = 2, INITIALIZER = 5, INPUT = 11, OUTPUT = 12, SPARSE_INITIALIZER = 15
};
enum class NodeField : std::uint32_t {
  INPUT = 1, OUTPUT = 2, NAME = 3, OPERATOR = 4, ATTRIBUTE = 5, DOMAIN_NAME = 7
};
enum class AttributeField : std::uint32_t {
  NAME = 1, FLOAT = 2, INT = 3, STRING = 4, TENSOR = 5, FLOATS = 7, INTS = 8, STRINGS = 9, TYPE = 20
};
enum class AttributeType : std::uint8_t {
  FLOAT = 1, INT = 2, STRING = 3, FLOATS = 6, INTS = 7, STRINGS = 8
};
enum class TensorField : std::uint32_t {
  DIMS = 1, TYPE = 2, FLOATS = 4, INT32S = 5, STRINGS = 6, INT64S = 7, NAME = 8, RAW = 9,
  DOUBLES = 10, UINT64S = 11, EXTERNAL_DATA = 13, LOCATION = 14
};
enum class ValueField : std::uint32_t { NAME = 1, TYPE = 2 };
enum class TypeField : std::uint32_t { TENSOR = 1 };
enum class TensorTypeField : std::uint32_t { ELEMENT = 1, SHAPE = 2 };
enum class ShapeField : std::uint32_t { DIM = 1 };
enum class DimField : std::uint32_t { VALUE = 1, NAME = 2 };

enum class Element : std::int32_t {
  UNDEFINED = 0, FLOAT = 1, UINT8 = 2, INT8 = 3, UINT16 = 4, INT16 = 5, INT32 = 6, INT64 = 7,
  STRING = 8, BOOL = 9, FLOAT16 = 10, DOUBLE = 11, UINT32 = 12, UINT64 = 13, BFLOAT16 = 16
};
// clang-format on

constexpr bool is_real(Element type) {
  return type == Element::FLOAT || type == Element::DOUBLE || type == Element::FLOAT16 ||
         type == Element::BFLOAT16;
}

inline constexpr const char* kMlDomain = "ai.onnx.ml";
/// ONNX Runtime's own operators.
inline constexpr const char* kRuntimeDomain = "com.microsoft";

}  // namespace moonlet::onnx
