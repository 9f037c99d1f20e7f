#pragma once

// Decisions that a uniform sample would get wrong, because they turn on rare rows or on rows that
// belong together. Each draws its own rows from the store, and asks what a table in memory is
// asked.

#include <span>
#include <vector>

#include "moonlet/fit/roles.hpp"
#include "moonlet/fit/rows/row_store.hpp"
#include "moonlet/fit/splits/hidden_groups.hpp"
#include "moonlet/table/screening.hpp"
#include "moonlet/tasks/choose_task.hpp"
#include "moonlet/tasks/target_outliers.hpp"

namespace moonlet {

/// As `choose_decoder`, with every class however rare.
Decoder probe_decoder(const RowStore& store, std::span<const std::size_t> targets,
                      const FitOptions& options, ValueOrder order);

/// As `detect_split`, which has seen `sample`. A sample seldom has two rows of a small group.
SplitRule probe_split(const RowStore& store, const Roles& roles, const SplitRule& of_sample);

/// As `find_hidden_groups`, which needs runs of neighbouring rows.
std::optional<HiddenGroups> probe_hidden_groups(const RowStore& store, const Roles& roles);

/// As `find_target_bounds`, on a sample with the lowest and highest targets of all other rows.
std::vector<TargetBounds> probe_target_bounds(const RowStore& store, const Roles& roles,
                                              const Decoder& decoder, const FitOptions& options,
                                              TargetValues sample,
                                              std::span<const std::uint64_t> positions);

/// Takes out of `useless` the columns that are empty or constant only in `sample`.
void keep_rarely_varying(const RowStore& store, const Table& sample,
                         std::vector<UselessColumn>& useless);

/// Whether `find_copied_rows` would find any.
bool probe_copies(const RowStore& store, const Roles& roles);

}  // namespace moonlet
