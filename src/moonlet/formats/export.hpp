#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "moonlet/base/message.hpp"
#include "moonlet/model/model.hpp"

namespace moonlet {

struct ExportOptions {
  /// What the names in exported C start with. If empty, the file's stem.
  std::string name = {};
  /// If set, the network is exported in int8, with ranges that suit these rows. They hold the
  /// model's inputs; if they also hold its targets, both networks are scored on them.
  const Table* calibration = nullptr;
};

struct ExportReport {
  /// For ONNX and safetensors: what the network takes and gives, one line each, safe to print.
  std::vector<std::string> usage = {};

  // For C.
  std::size_t flash_bytes = 0;  ///< The constants that a prediction reads; code is extra.
  std::size_t ram_bytes = 0;    ///< The arrays that a prediction keeps on the stack.

  // For int8, on the calibration rows. The scores are empty if those had no targets.
  Scores float_scores = {};
  Scores int8_scores = {};
  /// "agreement", the share of labels that int8 leaves as they were, or "rms_difference".
  Metric fidelity = {};

  Notes notes = {};  ///< One line each, safe to print.
};

/// Writes `model` in the format that the extension of `path` names: ".h" for a C header, ".onnx",
/// or ".safetensors" for PyTorch. Leaves the old file or the new one, whatever happens.
ExportReport export_model(const Model& model, const std::string& path,
                          const ExportOptions& options = {});

struct Exported {
  std::string bytes;
  ExportReport report;
};

/// What `export_model` would write, for callers that store it themselves.
Exported export_bytes(const Model& model, const std::string& path,
                      const ExportOptions& options = {});

}  // namespace moonlet
