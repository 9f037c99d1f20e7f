#include "moonlet/table/survey.hpp"

#include "moonlet/kernels/parallel.hpp"
#include "moonlet/table/records.hpp"

namespace moonlet {

void Survey::add_slab(std::string_view slab, const Layout& layout, Tally& tally) const {
  tally.evidence.resize(subjects_.size());
  std::size_t rows = 0;
  for (RecordSplitter splitter(slab, layout.separator); splitter.next();) {
    const auto fields = splitter.fields();
    if (!layout.fits(fields) || splitter.is_blank()) continue;
    ++rows;
    Evidence* evidence = tally.evidence.data();
    for (const Subject& subject : subjects_) {
      const std::string_view cell = subject.field < fields.size() ? fields[subject.field] : "";
      if (!cell.empty() && (subject.missing.empty() || !is_marked_missing(cell, subject.missing))) {
        evidence->observe(cell);
      }
      ++evidence;
    }
  }
  tally.rows += rows;
}

void Survey::add(std::span<const std::string_view> slabs, const Layout& layout) {
  if (tallies_.size() < slabs.size()) tallies_.resize(slabs.size());
  const auto count = static_cast<int>(slabs.size());
  parallel_for(count, count, [&](int task) {
    const auto index = static_cast<std::size_t>(task);
    add_slab(slabs[index], layout, tallies_[index]);
  });
}

std::vector<Evidence> Survey::evidence() const {
  std::vector<Evidence> merged(subjects_.size());
  for (const Tally& tally : tallies_) {
    for (std::size_t i = 0; i < merged.size(); ++i) merged[i].merge(tally.evidence[i]);
  }
  return merged;
}

std::size_t Survey::rows() const {
  std::size_t rows = 0;
  for (const Tally& tally : tallies_) rows += tally.rows;
  return rows;
}

}  // namespace moonlet
