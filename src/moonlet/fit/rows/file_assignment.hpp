#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace moonlet {

/// Some consecutive ranks, and the consecutive files that each of them parses.
struct FileAssignment {
  int first_rank = 0;
  int ranks = 1;
  std::size_t first_file = 0;
  std::size_t end_file = 0;
};

/// Gives each rank files of its own where that leaves none with far more bytes than the others.
/// Otherwise several get the same files, and take turns to keep their rows.
std::vector<FileAssignment> deal_files(std::span<const std::size_t> sizes, int ranks);

}  // namespace moonlet
