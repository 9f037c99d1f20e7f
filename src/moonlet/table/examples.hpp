#pragma once

#include <memory>
#include <utility>

#include "moonlet/table/dense_array.hpp"
#include "moonlet/table/table.hpp"

namespace moonlet {

/// Rows to learn from or to validate on.
struct Examples {
  Table table;  ///< The targets, and the inputs unless `array` holds them.
  /// If set, every one of its columns is an input, and `table` has a row for each of its rows.
  std::shared_ptr<const DenseArray> array = {};

  Examples(Table rows) : table(std::move(rows)) {}  // NOLINT(google-explicit-constructor)
  Examples(DenseArray inputs, Table targets)
      : table(std::move(targets)), array(std::make_shared<DenseArray>(std::move(inputs))) {}
};

}  // namespace moonlet
