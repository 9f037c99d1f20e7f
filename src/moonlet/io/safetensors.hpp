#pragma once

// The safetensors format: eight bytes of length, a JSON header, and the tensors' bytes.

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace moonlet {

inline constexpr std::size_t kSafetensorsLengthBytes = 8;
inline constexpr std::uint64_t kMostSafetensorsHeaderBytes = 100'000'000;

/// A view into the file. Its shape is known to agree with its bytes.
struct StoredTensor {
  std::string dtype;  ///< As the file names it: "F32", "BF16", "I64", …
  std::vector<std::uint64_t> shape;
  std::string_view bytes;

  std::uint64_t count() const;
  /// Whether it is F64, F32, F16 or BF16, which are the types that can be read.
  bool holds_floats() const;
  /// Converts the values from number `first` on, in row-major order.
  void read(std::size_t first, std::span<float> to) const;
  std::vector<float> floats() const;
};

struct Safetensors {
  std::map<std::string, StoredTensor, std::less<>> tensors;
  std::map<std::string, std::string, std::less<>> metadata;
  std::string_view header;
};

bool starts_like_safetensors(std::string_view bytes);

/// Reads the header alone; the result points into `bytes`. An `Error` says what is wrong, such as
/// "it is cut short", for the caller to put after the file's name.
Safetensors parse_safetensors(std::string_view bytes);

/// Collects float32 tensors, which the file holds in the order of `add`.
class SafetensorsWriter {
 public:
  std::map<std::string, std::string> metadata;

  void add(std::string name, std::vector<std::uint64_t> shape, std::span<const float> values);
  std::string finish() &&;

 private:
  struct Entry {
    std::string name;
    std::vector<std::uint64_t> shape;
    std::size_t start, end;
  };
  std::vector<Entry> entries_;
  std::string data_;
};

}  // namespace moonlet
