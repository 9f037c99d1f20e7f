#include "moonlet/io/safetensors.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <nlohmann/json.hpp>

#include "moonlet/base/error.hpp"
#include "moonlet/io/text.hpp"

namespace moonlet {
namespace {

using nlohmann::json;

static_assert(std::endian::native == std::endian::little, "safetensors is little-endian");

/// The bits of one value, which every type's name states first: F32, BF16, U8, F8_E4M3.
std::uint64_t bits_of(const std::string& dtype) {
  if (dtype == "BOOL") return 8;
  const std::size_t digit = std::min(dtype.find_first_of("123456789"), dtype.size());
  return std::strtoull(dtype.c_str() + digit, nullptr, 10);
}

float from_float16(std::uint16_t half) {
  const std::uint32_t sign = (half & 0x8000U) << 16;
  const std::uint32_t rest = half & 0x7fffU;
  if (rest >= 0x7c00) return std::bit_cast<float>(sign | 0x7f800000 | rest << 13);
  const float size = rest < 0x400 ? static_cast<float>(rest) * 0x1p-24f
                                  : std::bit_cast<float>((rest << 13) + ((127 - 15) << 23));
  return std::bit_cast<float>(sign | std::bit_cast<std::uint32_t>(size));
}

/// The file need not align its values.
template <class Stored, class Convert>
void convert(std::string_view bytes, std::size_t first, std::span<float> to, Convert to_float) {
  const char* from = bytes.data() + first * sizeof(Stored);
  for (float& value : to) {
    Stored stored;
    std::memcpy(&stored, from, sizeof stored);
    value = to_float(stored);
    from += sizeof stored;
  }
}

std::vector<std::uint64_t> counts_in(const json& list) {
  std::vector<std::uint64_t> counts;
  for (const json& item : list.get_ref<const json::array_t&>()) {
    if (!item.is_number_unsigned()) throw Error("it has a size that is not a whole number");
    counts.push_back(item);
  }
  return counts;
}

StoredTensor tensor_in(std::string_view data, const std::string& name, const json& entry) {
  StoredTensor tensor{entry.at("dtype"), counts_in(entry.at("shape")), {}};
  const std::vector<std::uint64_t> offsets = counts_in(entry.at("data_offsets"));
  std::uint64_t bits = bits_of(tensor.dtype);
  bool sound = bits > 0 && offsets.size() == 2 && offsets[0] <= offsets[1];
  for (const std::uint64_t size : tensor.shape) sound &= !__builtin_mul_overflow(bits, size, &bits);
  if (sound && offsets[1] > data.size()) throw Error("it is cut short");
  if (!sound || bits != 8 * (offsets[1] - offsets[0])) {
    throw Error("the tensor " + in_quotes(name) + " does not fit the file");
  }
  tensor.bytes = data.substr(offsets[0], offsets[1] - offsets[0]);
  return tensor;
}

/// With no overlaps, the tensors together are never larger than the file.
void check_apart(const Safetensors& file) {
  std::vector<std::pair<const char*, std::size_t>> places;
  for (const auto& [name, tensor] : file.tensors) {
    places.emplace_back(tensor.bytes.data(), tensor.bytes.size());
  }
  std::ranges::sort(places);
  for (std::size_t i = 1; i < places.size(); ++i) {
    if (places[i - 1].first + places[i - 1].second > places[i].first) {
      throw Error("two of its tensors overlap");
    }
  }
}

}  // namespace

std::uint64_t StoredTensor::count() const {
  std::uint64_t product = 1;
  for (const std::uint64_t size : shape) product *= size;
  return product;
}

bool StoredTensor::holds_floats() const {
  return dtype == "F32" || dtype == "BF16" || dtype == "F16" || dtype == "F64";
}

void StoredTensor::read(std::size_t first, std::span<float> to) const {
  if (!holds_floats()) {
    throw Error("a tensor holds " + in_quotes(dtype) + ". Save it as F32, F16 or BF16.");
  }
  if (first + to.size() > count()) throw Error("a tensor has fewer values than are asked for");
  if (dtype == "F32") {
    std::copy_n(bytes.data() + first * sizeof(float), to.size_bytes(),
                reinterpret_cast<char*>(to.data()));
  } else if (dtype == "F64") {
    convert<double>(bytes, first, to, [](double value) { return static_cast<float>(value); });
  } else if (dtype == "F16") {
    convert<std::uint16_t>(bytes, first, to, [](std::uint16_t half) { return from_float16(half); });
  } else {
    convert<std::uint16_t>(bytes, first, to,
                           [](std::uint32_t upper) { return std::bit_cast<float>(upper << 16); });
  }
}

std::vector<float> StoredTensor::floats() const {
  std::vector<float> values(count());
  read(0, values);
  return values;
}

bool starts_like_safetensors(std::string_view bytes) {
  return bytes.size() > kSafetensorsLengthBytes && bytes[kSafetensorsLengthBytes] == '{' &&
         bytes[kSafetensorsLengthBytes - 1] == 0;
}

Safetensors parse_safetensors(std::string_view bytes) {
  if (!starts_like_safetensors(bytes)) throw Error("it is not a safetensors file");
  std::uint64_t length = 0;
  std::memcpy(&length, bytes.data(), sizeof length);
  bytes.remove_prefix(kSafetensorsLengthBytes);
  if (length > kMostSafetensorsHeaderBytes) throw Error("its header claims more than 100 MB");
  if (length > bytes.size()) throw Error("it is cut short");
  Safetensors file{{}, {}, bytes.substr(0, length)};
  const json header = json::parse(file.header, nullptr, /*allow_exceptions=*/false);
  if (!header.is_object()) throw Error("its header cannot be read");
  try {
    for (const auto& [name, entry] : header.get_ref<const json::object_t&>()) {
      if (name != "__metadata__") {
        file.tensors[name] = tensor_in(bytes.substr(length), name, entry);
      } else if (!entry.is_null()) {
        for (const auto& [key, value] : entry.get_ref<const json::object_t&>()) {
          if (value.is_string()) file.metadata[key] = value;
        }
      }
    }
  } catch (const json::exception& error) {
    throw Error("its header cannot be read: " + printable(error.what()));
  }
  check_apart(file);
  return file;
}

void SafetensorsWriter::add(std::string name, std::vector<std::uint64_t> shape,
                            std::span<const float> values) {
  const std::size_t start = data_.size();
  data_.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
  entries_.push_back({std::move(name), std::move(shape), start, data_.size()});
}

std::string SafetensorsWriter::finish() && {
  json header{{"__metadata__", metadata}};
  for (const auto& [name, shape, start, end] : entries_) {
    header[name] = {{"dtype", "F32"}, {"shape", shape}, {"data_offsets", {start, end}}};
  }
  std::string text = header.dump(-1, ' ', false, json::error_handler_t::replace);
  text.append(-text.size() % kSafetensorsLengthBytes, ' ');
  const std::uint64_t length = text.size();
  if (length > kMostSafetensorsHeaderBytes) {
    throw Error("the model's names and categories take more than the 100 MB that a file allows");
  }
  data_.insert(0, std::string(reinterpret_cast<const char*>(&length), sizeof length) + text);
  return std::move(data_);
}

}  // namespace moonlet
