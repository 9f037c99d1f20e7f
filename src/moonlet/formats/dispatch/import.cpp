#include "moonlet/formats/import.hpp"

#include <filesystem>

#include "moonlet/base/error.hpp"
#include "moonlet/base/message.hpp"
#include "moonlet/formats/onnx/read.hpp"
#include "moonlet/formats/torch/state_dict.hpp"
#include "moonlet/io/mapped_file.hpp"

namespace moonlet {

Imported import_model(const std::string& path, const ImportOptions& options) {
  const std::string extension = fold_text(std::filesystem::path(path).extension().string());
  const MappedFile file(path);
  try {
    if (extension == ".onnx") {
      return onnx::read_model(file.bytes(), onnx::data_beside(path), options);
    }
    if (extension == ".safetensors") return torch::read_state_dict(file.bytes(), options);
    throw Error(
        "only .onnx and .safetensors files can be imported. From PyTorch, write one with "
        "torch.onnx.export or safetensors.torch.save_file.");
  } catch (const Error& error) {
    throw Error(printable(path) + ": " + error.message());
  }
}

}  // namespace moonlet
