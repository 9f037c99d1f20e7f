#pragma once

#include <optional>
#include <string>
#include <vector>

#include "moonlet/base/message.hpp"
#include "moonlet/formats/foreign/trace.hpp"
#include "moonlet/formats/import.hpp"

namespace moonlet::foreign {

/// All that a file says about its network.
struct Network {
  Trace trace;
  int output = 0;
  /// One for each input, with the names that the file has. Empty for unnamed numbers.
  std::vector<ColumnSchema> columns = {};
  std::optional<Task> task = {};
  std::vector<std::string> classes = {};
  std::optional<double> threshold = {};
  Notes notes = {};
};

/// Scalers at either end become the encoder and the decoder, and the steps between become layers.
Imported model_of(Network network, const ImportOptions& options);

}  // namespace moonlet::foreign
