#pragma once

// Samples for the decisions that a uniform one would get wrong, because they turn on rare rows or
// on rows that belong together.

#include <span>
#include <vector>

#include "moonlet/fit/rows/rows.hpp"
#include "moonlet/table/screening.hpp"
#include "moonlet/tasks/targets.hpp"

namespace moonlet {

/// The targets, with a few rows of every class however rare.
std::shared_ptr<const Chunk> sample_every_class(const Rows& rows,
                                                const std::vector<std::size_t>& targets);

/// Some of the distinct values of the `key` columns, each with all its rows. With no key, some of
/// an array's distinct rows.
std::shared_ptr<const Chunk> sample_whole_groups(const Rows& rows, const RowStore::Columns& columns,
                                                 std::span<const std::size_t> key);

/// Stretches of neighbouring rows from all over the table, since a group's rows often stand
/// together. The columns are in their usual places.
struct Stretches {
  std::shared_ptr<const Chunk> chunk;
  RowList rows;  ///< Those of the chunk to look at: the fewer, the wider the table is.

  const Table& table() const { return chunk->examples.table; }
};
Stretches sample_stretches(const Rows& rows);

/// The sample's `targets`, and then the lowest and highest values of all other rows.
TargetValues with_extreme_targets(const Rows& rows, const std::vector<std::size_t>& columns,
                                  const Decoder& decoder, TargetValues targets);

/// Takes out of `useless` the columns that are empty or constant only in the sample.
void keep_rarely_varying(const Rows& rows, std::vector<UselessColumn>& useless);

}  // namespace moonlet
