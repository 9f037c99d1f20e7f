// Any bytes, as ONNX or as a state dict, give an Error or a model that predicts, saves and exports.

#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>
#include <vector>

#include "moonlet/formats/onnx/read.hpp"
#include "moonlet/formats/onnx/write.hpp"
#include "moonlet/formats/torch/state_dict.hpp"
#include "moonlet/io/safetensors.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace moonlet;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  const auto external = [&](const std::string&, std::uint64_t offset, std::uint64_t length) {
    if (offset > size || length > size - offset) throw Error("it is cut short");
    return std::string(bytes.substr(offset, length));
  };
  std::optional<Model> model;
  try {
    model = starts_like_safetensors(bytes)
                ? torch::read_state_dict(bytes, {.activations = {ActType::TANH}}).model
                : onnx::read_model(bytes, external, {}).model;
  } catch (const Error&) {
    return 0;
  }
  std::vector<double> out(model->outputs());
  model->predict(std::vector<double>(model->inputs(), 0.5), out, 1);
  if (Model::from_bytes(model->to_bytes()).outputs() != model->outputs()) std::abort();
  onnx::write_model(*model);
  return 0;
}
