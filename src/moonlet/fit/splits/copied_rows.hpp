#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "moonlet/table/dense_array.hpp"
#include "moonlet/table/table.hpp"

namespace moonlet {

/// If many rows are copies of others, as after oversampling, numbers the distinct rows from 0 and
/// gives each row's number. It is empty otherwise, and where rows may well be alike by chance.
std::vector<std::uint32_t> find_copied_rows(const Table& table, std::span<const std::size_t> inputs,
                                            std::span<const std::size_t> targets);
/// The same for an array, whose targets are in `table`.
std::vector<std::uint32_t> find_copied_rows(const DenseArray& inputs, const Table& table,
                                            std::span<const std::size_t> targets);

}  // namespace moonlet
