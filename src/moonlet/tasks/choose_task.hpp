#pragma once

// Which task the target columns ask for, where the user has not said.

#include <cstdint>
#include <span>

#include "moonlet/tasks/decoder.hpp"

namespace moonlet {

/// Whether rows with neighbouring values of a target have like inputs, as those of a quantity do.
enum class ValueOrder : std::uint8_t { UNKNOWN, ORDERED, UNORDERED };

/// It is known only for one target of a few whole numbers. A sample of the rows will do.
ValueOrder find_value_order(const Table& table, std::span<const std::size_t> targets,
                            std::span<const std::size_t> inputs);

/// Decides the task, classes, loss and link. The scaling is left to `learn_targets`.
Decoder choose_decoder(const Table& table, std::span<const std::size_t> targets,
                       const TaskOptions& options, ValueOrder order);

}  // namespace moonlet
