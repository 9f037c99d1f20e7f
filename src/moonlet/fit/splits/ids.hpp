#pragma once

// Columns whose values are names, though they may be digits: a shop, a patient or a postcode.

#include <optional>
#include <span>
#include <vector>

#include "moonlet/fit/rows/sampling.hpp"

namespace moonlet {

struct Ids {
  /// The columns that name things which have several rows each.
  std::vector<std::size_t> repeating = {};
  /// The one that divides the rows into individuals, if any does.
  std::optional<std::size_t> groups = {};
};

/// Fewer groups than this are kinds, of which new rows will bring no new ones. Each class needs
/// two, or its rows would all be held out at once.
inline std::size_t fewest_groups(const Decoder& decoder) {
  return std::max<std::size_t>(8, 2 * decoder.classes.size());
}

/// Those of `candidates` whose names say that they are ids or codes.
Ids find_named_ids(const Rows& rows, std::span<const std::size_t> candidates,
                   const Decoder& decoder);

/// Those of `inputs` whose cells say so: rows that share a value have like targets, and rows with
/// neighbouring numbers do not.
Ids find_unnamed_ids(const Stretches& sample, std::span<const std::size_t> inputs,
                     const Decoder& decoder);

}  // namespace moonlet
