// A text column: a category, for the texts that repeat, and then the values of its vocabulary.

#include "moonlet/columns/column_kind.hpp"
#include "moonlet/columns/vocabulary.hpp"

namespace moonlet {
namespace {

/// The values have a mean square of 1. A text that repeats one strong word can reach any size.
constexpr float kLargestValue = 12;

class TextKind final : public ColumnKind {
 public:
  std::unique_ptr<ColumnLearner> learner() const override { return category_kind().learner(); }

  std::size_t most_features(const EncodingRules& rules, const Column& cells) const override {
    return category_kind().most_features(rules, cells) + Vocabulary::kMostValues;
  }

  int raw_width(const ColumnEncoding& column) const override {
    return 1 + column.vocabulary->width();
  }

  void read(const ColumnEncoding& column, const NameIndex& categories, const Column& cells,
            std::vector<RawCells>& raw) const override {
    const std::size_t first = raw.size();
    if (!cells.is_category()) {
      raw.insert(raw.end(), raw_width(column), only_gaps(column, cells));
      return;
    }
    raw.insert(raw.end(), raw_width(column),
               {&cells, std::vector<double>(cells.categories.size() + 1)});
    std::vector<double> values(raw_width(column));
    for (std::size_t entry = 0; entry <= cells.categories.size(); ++entry) {
      read_text(column, categories, entry == 0 ? std::string_view() : cells.categories[entry - 1],
                values.data());
      for (std::size_t i = 0; i < values.size(); ++i) raw[first + i].raw_of_code[entry] = values[i];
    }
  }

  void lower(const ColumnEncoding& column, int input,
             std::vector<EncodingGraph::Node>& nodes) const override {
    category_kind().lower(column, input, nodes);
    const op::Standardize value{.center = 0,
                                .scale = 1,
                                .limit = kLargestValue,
                                .soft_clips = false,
                                .is_time = false,
                                .is_learnt = true};
    for (int i = 1; i < raw_width(column); ++i) nodes.push_back({value, {input + i}});
  }

  std::span<const SavedField> saved_fields() const override {
    return category_kind().saved_fields();
  }

  std::string values_text(const ColumnEncoding& column) const override {
    return count_of(column.vocabulary->terms().size(), "term") +
           (column.categories.empty()
                ? ""
                : ", and " + count_of(column.categories.size(), "whole text"));
  }

  double example(const ColumnEncoding& /*column*/, std::size_t pick) const override {
    return static_cast<double>(pick % 3) - 1;
  }
};

}  // namespace

void read_text(const ColumnEncoding& column, const NameIndex& categories, std::string_view text,
               double* raw) {
  const std::int32_t code = text.empty() ? kGap : categories.find_category(text);
  raw[0] = code == kGap ? std::nan("") : std::max<double>(code, RawCells::kUnseen);
  std::array<float, Vocabulary::kMostValues> values;
  column.vocabulary->embed(code == kGap ? std::string_view() : text, values.data());
  std::copy_n(values.begin(), column.vocabulary->width(), raw + 1);
}

const ColumnKind& text_kind() {
  static const TextKind kind;
  return kind;
}

}  // namespace moonlet
