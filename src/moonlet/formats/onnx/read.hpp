#pragma once

#include <string>
#include <string_view>

#include "moonlet/formats/import.hpp"
#include "moonlet/formats/onnx/file.hpp"

namespace moonlet::onnx {

/// A graph that is no MLP is an `Error` that names the first node that cannot be imported.
Imported read_model(std::string_view bytes, const ExternalData& external,
                    const ImportOptions& options);

/// Reads from the folder of the model at `path`, or below it.
ExternalData data_beside(const std::string& path);

}  // namespace moonlet::onnx
