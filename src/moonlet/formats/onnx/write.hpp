#pragma once

#include <string>
#include <vector>

#include "moonlet/formats/export.hpp"
#include "moonlet/formats/onnx/builder.hpp"
#include "moonlet/graph/graph.hpp"

namespace moonlet::onnx {

/// The whole model, from raw columns to labels or values.
Exported write_model(const Model& model);

/// Declares the inputs, and returns the encoded rows. `report` learns how to give them.
Name write_encoder(Builder& builder, const Encoder& encoder, ExportReport& report);
/// The values of `Vocabulary::embed`, for a column of strings.
Name write_text(Builder& builder, const Vocabulary& vocabulary, const Name& text);
Name write_network(Builder& builder, const Graph& graph, const Name& features);
Name write_finite_exp(Builder& builder, const Name& x);
/// x / sqrt(1 + (x × softness)²).
Name write_soft_clip(Builder& builder, const Name& x, const Name& softness);

}  // namespace moonlet::onnx
