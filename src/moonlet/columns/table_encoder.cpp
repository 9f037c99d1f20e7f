// Encodes a table's columns, and finds its unusual rows.

#include <cfloat>

#include "moonlet/columns/encoder.hpp"
#include "moonlet/io/number_text.hpp"
#include "moonlet/kernels/parallel.hpp"

namespace moonlet {
namespace {

/// Rows that are encoded a column at a time: few enough that their cache lines stay at hand.
constexpr int kTileRows = 128;

/// Standardises a tile of one column as vectors. Returns false, and does nothing, if it has gaps.
bool standardize_tile(op::Standardize number, std::span<const double> x, const Matrix& out,
                      int feature) {
  if (!kernels::all_within(x, -DBL_MAX, DBL_MAX)) return false;
  const int rows = out.rows();
  float z[kTileRows];
  for (int r = 0; r < rows; ++r) {
    z[r] = kernels::standardized(x[r], number.center, number.scale, number.limit);
  }
  for (int r = 0; number.soft_clips && r < rows; ++r) z[r] = op::Standardize::soft_clip(z[r]);
  for (int r = 0; r < rows; ++r) out.at(r, feature) = z[r];
  return true;
}

double rare_rate(const ColumnEncoding& column, std::size_t rare_rows) {
  if (column.rare_among == 0) return 0;
  return static_cast<double>(rare_rows) / static_cast<double>(column.rare_among);
}

/// Counts one cause of unusual rows in a table, a column at a time.
class CauseCounter {
 public:
  CauseCounter(const Table& table, UnusualRows::Cause& cause) : table_(table), cause_(cause) {}

  void count(const ColumnEncoding& column, const RawCells& raw, double usual_rate,
             const auto& is_unusual) {
    std::size_t rows = 0;
    for (std::size_t row = 0, end = table_.rows(); row < end; ++row) {
      if (!is_unusual(raw[row])) continue;
      ++rows;
      is_counted_.resize(end);
      cause_.rows += !is_counted_[row];
      is_counted_[row] = true;
      if (row >= first_row_) continue;
      first_row_ = row;
      cause_.first = place_of(column, *raw.column, row);
    }
    if (rows > 0) cause_.columns[column.name] = {rows, usual_rate};
  }

 private:
  std::string place_of(const ColumnEncoding& column, const Column& cells, std::size_t row) const {
    std::string place = table_.where(row) + ", column " + in_quotes(column.name);
    if (cells.is_gap(row) || cells.is_date()) return place;
    return place + ", " +
           (cells.is_number() ? number_text(cells.values[row])
                              : in_quotes(cells.categories[cells.codes[row]]));
  }

  const Table& table_;
  UnusualRows::Cause& cause_;
  std::vector<bool> is_counted_;
  std::size_t first_row_ = SIZE_MAX;
};

}  // namespace

TableEncoder::TableEncoder(const Encoder& encoder, const Table& table)
    : encoder_(encoder), table_(table) {
  std::optional<NameIndex> names;
  raw_.reserve(encoder.raw_width());
  for (std::size_t i = 0; i < encoder.columns().size(); ++i) {
    const ColumnEncoding& wanted = encoder.columns()[i];
    const bool in_place = i < table.columns.size() && table.columns[i].name == wanted.name;
    if (!in_place && !names) names.emplace(table.names());
    const Column& cells = table.columns[in_place ? i : names->require(wanted.name)];
    wanted.kind().read(wanted, encoder.category_index(i), cells, raw_);
  }
}

void TableEncoder::encode_tile(std::size_t first_row, const Matrix& out) const {
  const FeatureLayout& layout = encoder_.layout();
  const int rows = out.rows();
  for (int r = 0; r < rows; ++r) std::fill_n(out.row(r) + layout.numbers, layout.extras, 0.0f);
  for (const EncodingGraph::Node& node : encoder_.graph().nodes()) {
    const RawCells& first = raw_[node.inputs.front()];
    const auto* number = node.as<op::Standardize>();
    if (number && first.raw_of_code.empty() &&
        standardize_tile(*number, first.values().subspan(first_row, rows), out, node.first)) {
      continue;
    }
    const auto run = [&](const auto& operation) {
      for (int r = 0; r < rows; ++r) {
        const auto in = [&](int k) {
          return (k == 0 ? first : raw_[node.inputs[k]])[first_row + r];
        };
        operation(in, out.row(r) + node.first);
      }
    };
    std::visit(run, node.operation);
  }
}

void TableEncoder::encode(std::size_t first_row, const Matrix& out, int threads) const {
  parallel_for((out.rows() + kTileRows - 1) / kTileRows, threads, [&](int tile) {
    const int first = tile * kTileRows;
    encode_tile(first_row + first, out.slice_rows(first, std::min(kTileRows, out.rows() - first)));
  });
}

void TableEncoder::count_unusual_rows(UnusualRows& unusual) const {
  // New rows hold one-off values about as often as the training rows did, as Good and Turing found.
  // Where some column had them, any other may have been spared one by chance.
  double one_off = 0;
  for (const ColumnEncoding& column : encoder_.columns()) {
    one_off = std::max(one_off, rare_rate(column, 1));
  }
  UnusualRows found;
  found.rows = table_.rows();
  CauseCounter unseen(table_, found.unseen_categories);
  CauseCounter gaps(table_, found.new_gaps);
  CauseCounter far(table_, found.far_values);
  for (std::size_t i = 0; i < encoder_.columns().size(); ++i) {
    const ColumnEncoding& column = encoder_.columns()[i];
    const RawCells& raw = raw_[encoder_.places()[i].first_raw];
    if (column.is_category() && !column.vocabulary) {
      unseen.count(column, raw, rare_rate(column, column.rare_rows) + one_off,
                   [](double x) { return x == RawCells::kUnseen; });
    } else if (raw.raw_of_code.empty()) {
      const std::pair range = column.usual_range();
      if (kernels::all_within(raw.values(), range.first, range.second)) continue;
      far.count(column, raw, 0, [&](double x) { return x < range.first || x > range.second; });
    }
    if (column.gaps == 0) gaps.count(column, raw, one_off, [](double x) { return std::isnan(x); });
  }
  unusual.merge(found);
}

}  // namespace moonlet
