// A category column: a slot for each frequent category, as one-hot features or as one index.

#include <unordered_map>
#include <utility>

#include "moonlet/base/error.hpp"
#include "moonlet/columns/column_kind.hpp"
#include "moonlet/io/cell_text.hpp"
#include "moonlet/io/number_text.hpp"
#include "moonlet/table/normalize_categories.hpp"
#include "moonlet/train/run_state.hpp"

namespace moonlet {
namespace {

/// In a map, beside its letters.
constexpr std::size_t kBytesPerCategory = 80;
/// What fits on a line of a summary, beside the column's name.
constexpr std::size_t kLongestValuesText = 48;

constexpr SavedField kFields[] = {{"categories", &ColumnEncoding::categories},
                                  {"pools_rare", &ColumnEncoding::pools_rare},
                                  {"as_index", &ColumnEncoding::as_index},
                                  {"without_slots", &ColumnEncoding::without_slots},
                                  {"marks_gaps", &ColumnEncoding::marks_gaps}};

using Counts = std::vector<std::pair<std::string, std::size_t>>;

/// Each chunk has merged its own, but chunks may have kept different spellings.
void normalize_counts(Counts& counts) {
  std::ranges::sort(counts);
  Column texts = Column::of_categories("", {}, {});
  for (auto& [text, rows] : counts) {
    texts.codes.push_back(static_cast<std::int32_t>(texts.categories.size()));
    texts.categories.push_back(std::move(text));
  }
  normalize_categories(texts);
  Counts merged;
  for (std::string& text : texts.categories) merged.emplace_back(std::move(text), 0);
  for (std::size_t i = 0; i < counts.size(); ++i) merged[texts.codes[i]].second += counts[i].second;
  counts = std::move(merged);
}

class CategoryLearner final : public ColumnLearner {
 public:
  void add(const Column& cells, std::span<const std::uint32_t> rows,
           std::span<const std::uint32_t> /*sampled*/) override {
    std::vector<std::size_t> counts(cells.categories.size() + 1);
    for (const std::uint32_t row : rows) ++counts[cells.codes[row] + 1];
    rows_ += rows.size();
    gaps_ += counts[0];
    for (std::size_t code = 0; code < cells.categories.size(); ++code) {
      if (counts[code + 1] > 0) count(cells.categories[code], counts[code + 1]);
    }
  }

  bool grows() const override { return true; }

  /// As Misra and Gries do: every count falls by the median, so that a frequent category survives
  /// in whatever order the rows come.
  void shrink_to(std::size_t bytes) override {
    while (bytes_ > bytes) {
      std::vector<std::size_t> counts;
      for (const auto& [text, rows] : counts_) counts.push_back(rows);
      const auto median = counts.begin() + std::ssize(counts) / 2;
      std::ranges::nth_element(counts, median);
      std::erase_if(counts_, [&](const auto& entry) { return entry.second <= *median; });
      bytes_ = 0;
      for (auto& [text, rows] : counts_) {
        rows -= *median;
        bytes_ += kBytesPerCategory + text.size();
      }
      has_forgotten_ = true;
    }
  }

  void serialize(StateArchive& archive) override {
    archive.values(rows_, gaps_, has_forgotten_);
    Counts counts(counts_.begin(), counts_.end());
    archive.size_of(counts);
    for (auto& [text, rows] : counts) {
      archive.list(text);
      archive.values(rows);
    }
    counts_.insert(counts.begin(), counts.end());
  }

  void merge(const ColumnLearner& other) override {
    const auto& more = static_cast<const CategoryLearner&>(other);
    rows_ += more.rows_;
    gaps_ += more.gaps_;
    has_forgotten_ |= more.has_forgotten_;
    for (const auto& [text, rows] : more.counts_) count(text, rows);
  }

  void finish(const EncodingRules& rules, ColumnEncoding& column) override {
    Counts ranked(counts_.begin(), counts_.end());
    if (!std::ranges::all_of(ranked, is_ascii, &Counts::value_type::first))
      normalize_counts(ranked);
    const auto most = static_cast<std::size_t>(rules.most_categories);
    column.pools_rare = has_forgotten_ || ranked.size() > most;
    if (ranked.size() > most) {
      std::ranges::nth_element(
          ranked, ranked.begin() + rules.most_categories, [](const auto& a, const auto& b) {
            return a.second != b.second ? a.second > b.second : a.first < b.first;
          });
      ranked.resize(most);
    }
    column.rare_rows = gaps_ == 1 ? rows_ : rows_ - gaps_;
    for (auto& [name, rows] : ranked) {
      column.categories.push_back(std::move(name));
      if (rows > 1) column.rare_rows -= rows;
    }
    column.rare_among = column.rare_rows > 0 ? rows_ : 0;
    std::ranges::sort(column.categories);
    column.gaps = gaps_;
    column.marks_gaps = gaps_ > 0;
    column.as_index = rules.index_above > 0 && std::ssize(ranked) > rules.index_above;
  }

 private:
  void count(const std::string& text, std::size_t rows) {
    const auto [entry, is_new] = counts_.try_emplace(text, 0);
    entry->second += rows;
    if (is_new) bytes_ += kBytesPerCategory + text.size();
  }

  std::unordered_map<std::string, std::size_t> counts_;
  std::size_t rows_ = 0, gaps_ = 0, bytes_ = 0;
  bool has_forgotten_ = false;
};

class CategoryKind final : public ColumnKind {
 public:
  std::unique_ptr<ColumnLearner> learner() const override {
    return std::make_unique<CategoryLearner>();
  }

  std::size_t most_features(const EncodingRules& rules, const Column& cells) const override {
    const std::size_t count = cells.categories.size();
    if (rules.index_above > 0 && std::cmp_greater(count, rules.index_above)) return 1;
    return std::min<std::size_t>(count, rules.most_categories + 1) + (cells.count_gaps() > 0);
  }

  void read(const ColumnEncoding& column, const NameIndex& categories, const Column& cells,
            std::vector<RawCells>& raw) const override {
    const auto raw_of = [&](std::string_view text) -> double {
      const std::int32_t code = categories.find_category(text);
      return code >= 0 ? code : code == kGap ? std::nan("") : RawCells::kUnseen;
    };
    RawCells codes{&cells};
    if (cells.is_category()) {
      codes.raw_of_code.push_back(std::nan(""));
      for (const std::string& text : cells.categories) codes.raw_of_code.push_back(raw_of(text));
    } else if (cells.is_number()) {
      for (const double x : cells.values) {
        codes.converted.push_back(std::isnan(x) ? x : raw_of(number_text(x)));
      }
    } else {
      codes = only_gaps(column, cells);
    }
    raw.push_back(std::move(codes));
  }

  void lower(const ColumnEncoding& column, int input,
             std::vector<EncodingGraph::Node>& nodes) const override {
    if (column.without_slots > column.categories.size()) {
      throw Error("column " + in_quotes(column.name) + " has an impossible encoding");
    }
    const op::Slots slots{static_cast<int>(column.categories.size() - column.without_slots),
                          column.pools_rare, column.marks_gaps};
    if (column.as_index) {
      nodes.push_back({op::Index{slots}, {input}});
    } else {
      nodes.push_back({op::OneHot{slots}, {input}});
    }
  }

  std::span<const SavedField> saved_fields() const override { return kFields; }

  std::string values_text(const ColumnEncoding& column) const override {
    std::string text = std::to_string(column.categories.size());
    text += column.pools_rare ? " and rarer ones" : "";
    for (std::size_t i = 0; i < column.categories.size(); ++i) {
      if (text.size() + column.categories[i].size() > kLongestValuesText) {
        return text + (i > 0 ? ", ..." : "");
      }
      text += (i == 0 ? ": " : ", ") + column.categories[i];
    }
    return text;
  }

  double example(const ColumnEncoding& column, std::size_t pick) const override {
    return static_cast<double>(pick % (column.categories.size() + 1));
  }
};

}  // namespace

const ColumnKind& category_kind() {
  static const CategoryKind kind;
  return kind;
}

}  // namespace moonlet
