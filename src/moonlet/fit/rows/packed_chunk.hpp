#pragma once

// A chunk as bytes, for a temporary file or another rank. Every cell comes back exactly.

#include <span>
#include <string>
#include <string_view>

#include "moonlet/fit/rows/chunk.hpp"

namespace moonlet {

/// A number takes the bits that its column's digits need in this chunk: 1.25 among prices up to 99
/// takes 14. The chunk must have rows. Its names and types are left out.
std::string pack_chunk(const Chunk& chunk);

/// The position of the first row.
std::uint64_t first_position(std::string_view packed);
/// The part that holds the cells, and so not the file's name.
std::string_view packed_cells(std::string_view packed);

/// `shape` has the packed chunk's columns, and its array if there is one. The result has only
/// `columns`, in that order, and the array only if asked.
Chunk unpack_chunk(std::string_view packed, const Examples& shape,
                   std::span<const std::size_t> columns, bool with_array);

}  // namespace moonlet
