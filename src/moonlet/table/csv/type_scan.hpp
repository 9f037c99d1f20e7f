#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "moonlet/table/csv/layout.hpp"
#include "moonlet/table/type_votes.hpp"

namespace moonlet {

/// The first pass over a file: it gathers votes on the types of some of the columns, and counts the
/// rows.
class TypeScan {
 public:
  struct Subject {
    std::size_t field = 0;
    std::span<const std::string> missing;
  };

  explicit TypeScan(std::vector<Subject> subjects) : subjects_(std::move(subjects)) {}

  /// Looks at the slabs, one to a thread. Bad rows are left for the second pass to report.
  void add(std::span<const std::string_view> slabs, const Layout& layout);

  /// One for each subject.
  std::vector<TypeVotes> votes() const;
  std::size_t rows() const;

 private:
  struct Tally {
    std::vector<TypeVotes> votes;
    std::size_t rows = 0;
  };

  void add_slab(std::string_view slab, const Layout& layout, Tally& tally) const;

  std::vector<Subject> subjects_;
  std::vector<Tally> tallies_;
};

}  // namespace moonlet
