#include <algorithm>
#include <filesystem>

#include "moonlet/base/error.hpp"
#include "moonlet/formats/onnx/read.hpp"
#include "moonlet/io/mapped_file.hpp"
#include "moonlet/io/memory_limit.hpp"

namespace moonlet::onnx {
namespace {

namespace fs = std::filesystem;

/// A weight is held as bytes, as a double, and as a float in the trace and in the layers.
constexpr double kCopies = 8;

/// A stranger's model must not copy the user's other files into its weights, by any path or link.
/// A model that is itself a link, as in a download cache, may have its data beside its target.
bool is_beside(const fs::path& model, const fs::path& data) {
  std::error_code error;
  const fs::path real = fs::weakly_canonical(data, error);
  const auto holds = [&](const fs::path& folder) {
    return !error && std::ranges::mismatch(folder, real).in1 == folder.end();
  };
  return holds(fs::canonical(model.parent_path())) || holds(fs::canonical(model).parent_path());
}

}  // namespace

ExternalData data_beside(const std::string& path) {
  return [model = fs::absolute(path), total = 0.0](
             const std::string& location, std::uint64_t offset, std::uint64_t length) mutable {
    const auto refusal = [&](const char* why) {
      return Error("its data file, " + in_quotes(location) + ", " + why +
                   ". Copy that file, whole, to the model's folder.");
    };
    const fs::path data = model.parent_path() / location;
    if (location.find('\0') != std::string::npos || !is_beside(model, data)) {
      throw refusal("lies outside the model's folder");
    }
    if (std::error_code error; !fs::is_regular_file(data, error)) throw refusal("is missing");
    const MappedFile file(data.string());
    if (offset > file.bytes().size() || length > file.bytes().size() - offset) {
      throw refusal("is cut short");
    }
    total += static_cast<double>(length);
    require_memory(kCopies * total, "importing it", "");
    return std::string(file.bytes().substr(offset, length));
  };
}

}  // namespace moonlet::onnx
