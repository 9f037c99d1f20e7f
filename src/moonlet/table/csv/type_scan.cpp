#include "moonlet/table/csv/type_scan.hpp"

#include "moonlet/kernels/parallel.hpp"
#include "moonlet/table/csv/records.hpp"

namespace moonlet {

void TypeScan::add_slab(std::string_view slab, const Layout& layout, Tally& tally) const {
  tally.votes.resize(subjects_.size());
  std::size_t rows = 0;
  for (RecordSplitter splitter(slab, layout.separator); splitter.next();) {
    const auto fields = splitter.fields();
    if (!layout.fits(fields) || splitter.is_blank()) continue;
    ++rows;
    TypeVotes* votes = tally.votes.data();
    for (const Subject& subject : subjects_) {
      const std::string_view cell = subject.field < fields.size() ? fields[subject.field] : "";
      if (!cell.empty() && (subject.missing.empty() || !is_marked_missing(cell, subject.missing))) {
        votes->observe(cell);
      }
      ++votes;
    }
  }
  tally.rows += rows;
}

void TypeScan::add(std::span<const std::string_view> slabs, const Layout& layout) {
  if (tallies_.size() < slabs.size()) tallies_.resize(slabs.size());
  const auto count = static_cast<int>(slabs.size());
  parallel_for(count, count, [&](int task) {
    const auto index = static_cast<std::size_t>(task);
    add_slab(slabs[index], layout, tallies_[index]);
  });
}

std::vector<TypeVotes> TypeScan::votes() const {
  std::vector<TypeVotes> merged(subjects_.size());
  for (const Tally& tally : tallies_) {
    for (std::size_t i = 0; i < merged.size(); ++i) merged[i].merge(tally.votes[i]);
  }
  return merged;
}

std::size_t TypeScan::rows() const {
  std::size_t rows = 0;
  for (const Tally& tally : tallies_) rows += tally.rows;
  return rows;
}

}  // namespace moonlet
