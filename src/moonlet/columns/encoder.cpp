#include "moonlet/columns/encoder.hpp"

#include <functional>

#include "moonlet/base/error.hpp"

namespace moonlet {
namespace {

/// Far more than memory allows a network to take, and few enough that an int counts them.
constexpr std::size_t kMostStatistics = 1 << 24;

/// A category's keys are its codes and the gap, so that all unseen values get the fallback.
void check_lookup(const LookupTable& table, const std::vector<ColumnEncoding>& columns) {
  table.validate();
  for (std::size_t k = 0; k < table.columns.size(); ++k) {
    if (table.columns[k] < 0 || table.columns[k] >= std::ssize(columns)) {
      throw Error("a lookup table needs columns that exist");
    }
    const ColumnEncoding& column = columns[table.columns[k]];
    const op::Slots known{static_cast<int>(column.categories.size()), false, false};
    for (std::size_t i = k; column.is_category() && i < table.keys.size();
         i += table.columns.size()) {
      if (table.keys[i] == LookupTable::kGapKey || known.of(table.keys[i]) >= 0) continue;
      throw Error("a lookup table has a key that is no category of " + in_quotes(column.name));
    }
  }
}

template <class Real>
void encode_finite(const Encoder& encoder, const Real* raw, const Matrix& out) {
  if (const std::optional<int> infinite = encoder.graph().encode(raw, out)) {
    throw Error("column " + in_quotes(encoder.columns()[encoder.column_of(*infinite)].name) +
                " is infinite. Use NaN for a gap.");
  }
}

}  // namespace

Encoder::Encoder(std::vector<ColumnEncoding> columns, std::vector<LookupTable> lookups)
    : columns_(std::move(columns)),
      lookups_(std::make_shared<const std::vector<LookupTable>>(std::move(lookups))) {
  if (columns_.empty() || columns_.size() > kMaxColumns) {
    throw Error("a model needs from 1 to " + count_of(kMaxColumns, "input column"));
  }
  std::vector<EncodingGraph::Node> nodes;
  category_indices_.reserve(columns_.size());
  for (int i = 0; i < std::ssize(columns_); ++i) {
    const ColumnEncoding& column = columns_[i];
    places_.push_back({.first_raw = static_cast<int>(column_of_raw_.size())});
    column_of_raw_.insert(column_of_raw_.end(), column.kind().raw_width(column), i);
    column.kind().lower(column, places_[i].first_raw, nodes);
    category_indices_.push_back(column.categories.empty() ? NameIndex()
                                                          : NameIndex(column.categories));
  }
  const std::size_t own_nodes =
      std::stable_partition(nodes.begin(), nodes.end(),
                            std::not_fn(&EncodingGraph::Node::is_statistic)) -
      nodes.begin();
  std::size_t statistics = 0;
  for (const LookupTable& table : *lookups_) {
    check_lookup(table, columns_);
    statistics += table.fallback.size();
    if (statistics > kMostStatistics) throw Error("the lookup tables give too many features");
    std::vector<int> inputs;
    for (const int column : table.columns) inputs.push_back(places_[column].first_raw);
    nodes.push_back({op::KeyedLookup{std::make_shared<LookupIndex>(table)}, std::move(inputs)});
  }
  graph_ = EncodingGraph(std::move(nodes), static_cast<int>(column_of_raw_.size()));

  for (const EncodingGraph::Node& node : std::span(graph_.nodes()).first(own_nodes)) {
    FeaturePlace& place = places_[column_of(node.inputs.front())];
    if (node.block() == FeatureLayout::EXTRAS) {
      place.extras += node.width();
    } else if (place.value < 0) {
      place.value = node.first;
    }
  }
  int extra = layout().numbers;
  for (FeaturePlace& place : places_)
    place.first_extra = std::exchange(extra, extra + place.extras);
}

Encoder Encoder::of_numbers(std::vector<std::string> names, std::span<const double> centers,
                            std::span<const double> scales) {
  for (const auto& values : {centers, scales}) {
    if (!values.empty() && values.size() != names.size()) {
      throw Error("the scaling is for " + count_of(values.size(), "column") + ", but there are " +
                  std::to_string(names.size()));
    }
  }
  std::vector<ColumnEncoding> columns(names.size());
  for (std::size_t i = 0; i < names.size(); ++i) {
    columns[i].name = std::move(names[i]);
    if (!centers.empty()) columns[i].center = centers[i];
    if (!scales.empty()) columns[i].scale = scales[i];
    columns[i].limit = std::numeric_limits<float>::max();
  }
  return Encoder(std::move(columns));
}

std::vector<std::string> Encoder::default_names(std::size_t count) {
  std::vector<std::string> names;
  for (std::size_t i = 1; i <= count; ++i) names.push_back("column" + std::to_string(i));
  return names;
}

std::vector<ColumnSchema> Encoder::schema() const { return {columns_.begin(), columns_.end()}; }

std::span<const LookupTable> Encoder::lookups() const {
  return lookups_ ? std::span(*lookups_) : std::span<const LookupTable>();
}

void Encoder::fill_text(std::size_t column, std::string_view text, double* row) const {
  if (column >= columns_.size() || !columns_[column].vocabulary) {
    throw Error("column " + std::to_string(column) + " holds no free text");
  }
  read_text(columns_[column], category_indices_[column], text, row + places_[column].first_raw);
}

void Encoder::encode(const double* raw, const Matrix& out) const { encode_finite(*this, raw, out); }
void Encoder::encode(const float* raw, const Matrix& out) const { encode_finite(*this, raw, out); }

}  // namespace moonlet
