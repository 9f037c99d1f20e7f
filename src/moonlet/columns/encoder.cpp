#include "moonlet/columns/encoder.hpp"

#include <cfloat>
#include <numbers>

#include "moonlet/base/error.hpp"
#include "moonlet/io/number_text.hpp"
#include "moonlet/kernels/parallel.hpp"
#include "moonlet/kernels/raw_values.hpp"

namespace moonlet {
namespace {

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr double kUnseen = -1;
/// Rows that are encoded a column at a time: few enough that their cache lines stay at hand.
constexpr int kTileRows = 128;
constexpr int kFewestRowsForRuns = 8;

/// `features` has zeros in all extras.
inline void encode_number(const ColumnEncoding& column, FeaturePlace place, double x,
                          float* features) {
  float* extra = features + place.first_extra;
  if (std::isnan(x)) {
    features[place.value] = 0;
    if (column.marks_gaps) extra[2 * column.periods.size()] = 1;
    return;
  }
  features[place.value] = column.scaled(x);
  for (const double period : column.periods) {
    const double angle = 2 * std::numbers::pi * (x / period - std::floor(x / period));
    *extra++ = static_cast<float>(std::sin(angle));
    *extra++ = static_cast<float>(std::cos(angle));
  }
}

inline void encode_category(const ColumnEncoding& column, FeaturePlace place, double raw,
                            float* features) {
  const int slot = column.slot_of(raw);
  if (column.as_index) {
    features[place.value] = static_cast<float>(slot + 1);
  } else if (slot >= 0) {
    features[place.first_extra + slot] = 1;
  }
}

inline void encode_cell(const ColumnEncoding& column, FeaturePlace place, double x,
                        float* features) {
  if (std::isinf(x)) {
    throw Error("column " + in_quotes(column.name) + " is infinite. Use NaN for a gap.");
  }
  column.is_category() ? encode_category(column, place, x, features)
                       : encode_number(column, place, x, features);
}

/// Whether a finite value is standardised, and gives nothing else.
bool is_only_scaled(const ColumnEncoding& column) {
  return !column.is_category() && !column.clips && column.periods.empty();
}

/// The scaling of all columns side by side, so that runs of them are scaled as vectors.
class ScaledRuns {
 public:
  void plan(const Encoder& encoder) {
    centers_.clear();
    scales_.clear();
    limits_.clear();
    runs_.clear();
    others_.clear();
    int i = 0;
    for (const ColumnEncoding& column : encoder.columns()) {
      centers_.push_back(column.center);
      scales_.push_back(column.scale);
      limits_.push_back(static_cast<float>(column.limit));
      if (!is_only_scaled(column)) {
        others_.push_back(i);
      } else if (!runs_.empty() && runs_.back().end == i) {
        ++runs_.back().end;
      } else {
        runs_.push_back({i, i + 1, encoder.places()[i].value});
      }
      ++i;
    }
  }

  template <class Real>
  void encode(const Encoder& encoder, const Real* raw, float* features) const {
    const auto encode_alone = [&](int i) {
      encode_cell(encoder.columns()[i], encoder.places()[i], raw[i], features);
    };
    for (const auto [first, end, place] : runs_) {
      if (kernels::standardize(std::span(raw + first, raw + end),
                               {&centers_[first], &scales_[first], &limits_[first]},
                               features + place)) {
        continue;
      }
      for (int i = first; i < end; ++i) {
        if (!std::isfinite(raw[i])) encode_alone(i);
      }
    }
    for (const int i : others_) encode_alone(i);
  }

 private:
  struct Run {
    int first, end, place;
  };
  std::vector<double> centers_, scales_;
  std::vector<float> limits_;
  std::vector<Run> runs_;
  std::vector<int> others_;
};

const ScaledRuns* plan_runs(const Encoder& encoder) {
  thread_local ScaledRuns runs;
  runs.plan(encoder);
  return &runs;
}

template <class Real>
void encode_rows(const Encoder& encoder, const Real* raw, const Matrix& out) {
  const std::size_t width = encoder.columns().size();
  const ScaledRuns* runs = out.rows() >= kFewestRowsForRuns ? plan_runs(encoder) : nullptr;
  for (int row = 0; row < out.rows(); ++row, raw += width) {
    float* features = out.row(row);
    std::fill_n(features + encoder.layout().numbers, encoder.layout().extras, 0.0f);
    if (runs) {
      runs->encode(encoder, raw, features);
      continue;
    }
    for (std::size_t i = 0; i < width; ++i) {
      encode_cell(encoder.columns()[i], encoder.places()[i], raw[i], features);
    }
  }
}

void check(const ColumnEncoding& column) {
  const bool sound =
      std::isfinite(column.center) && std::isfinite(column.scale) &&
      std::ranges::all_of(column.periods, [](double p) { return std::isfinite(p) && p >= 1; }) &&
      (column.is_category() || !column.as_index);
  if (!sound) throw Error("column " + in_quotes(column.name) + " has an impossible encoding");
}

std::string note(const UnusualRows::Count& count, const std::string& what) {
  return count_of(count.rows, "row") + " had " + what + " (first: " + count.first + ").";
}

}  // namespace

float ColumnEncoding::scaled(double x) const {
  const float z = kernels::standardized(x, center, scale, static_cast<float>(limit));
  return clips ? z / std::sqrt(1 + z * z * (1.0f / 9)) : z;
}

int ColumnEncoding::slot_of(double raw) const {
  const int own = static_cast<int>(categories.size());
  if (std::isnan(raw)) return marks_gaps ? own + pools_rare : -1;
  if (raw >= 0 && raw < own && static_cast<int>(raw) == raw) return static_cast<int>(raw);
  return pools_rare ? own : -1;
}

int ColumnEncoding::extras() const {
  if (is_category()) return as_index ? 0 : slots();
  return 2 * static_cast<int>(periods.size()) + marks_gaps;
}

std::pair<double, double> ColumnEncoding::usual_range() const {
  if (is_category() || scale == 0) return {-HUGE_VAL, HUGE_VAL};
  const double range = highest - lowest;
  return {lowest - range, highest + range};
}

Encoder::Encoder(std::vector<ColumnEncoding> columns) : columns_(std::move(columns)) {
  if (columns_.empty() || columns_.size() > kMaxColumns) {
    throw Error("a model needs from 1 to " + count_of(kMaxColumns, "input column"));
  }
  for (const ColumnEncoding& column : columns_) {
    check(column);
    if (column.is_date()) layout_.times.push_back(layout_.numbers);
    layout_.numbers += !column.is_category();
    layout_.extras += column.extras();
    if (column.as_index) layout_.index_levels.push_back(column.slots() + 1);
    category_indices_.emplace_back(column.categories);
  }
  int number = 0;
  int extra = layout_.numbers;
  int index = layout_.numbers + layout_.extras;
  for (const ColumnEncoding& column : columns_) {
    FeaturePlace place{.first_extra = extra};
    if (!column.is_category()) place.value = number++;
    if (column.as_index) place.value = index++;
    places_.push_back(place);
    extra += column.extras();
  }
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

void Encoder::encode(const double* raw, const Matrix& out) const { encode_rows(*this, raw, out); }
void Encoder::encode(const float* raw, const Matrix& out) const { encode_rows(*this, raw, out); }

Notes UnusualRows::notes() const {
  Notes lines;
  if (unseen_categories.rows > 0) {
    lines.push_back(note(unseen_categories, "a category that training never saw, or too rarely"));
  }
  if (new_gaps.rows > 0) lines.push_back(note(new_gaps, "a gap in a column that had none"));
  if (far_values.rows > 0) {
    lines.push_back(note(far_values, "a value far outside what training saw"));
  }
  return lines;
}

double TableEncoder::Source::raw(std::size_t row) const {
  if (!raw_of_code.empty()) return raw_of_code[column->codes[row] + 1];
  return converted.empty() ? column->values[row] : converted[row];
}

TableEncoder::TableEncoder(const Encoder& encoder, const Table& table)
    : encoder_(encoder), table_(table) {
  std::optional<NameIndex> names;
  for (std::size_t i = 0; i < encoder.columns().size(); ++i) {
    const ColumnEncoding& wanted = encoder.columns()[i];
    const bool in_place = i < table.columns.size() && table.columns[i].name == wanted.name;
    if (!in_place && !names) names.emplace(table.names());
    const Column& column = table.columns[in_place ? i : names->require(wanted.name)];
    const auto raw_of = [&](std::string_view text) {
      const std::int32_t code = encoder.category_index(i).find_category(text);
      return code >= 0 ? code : code == kGap ? kNaN : kUnseen;
    };

    Source& source = sources_.emplace_back(Source{&column, {}, {}});
    if (wanted.is_category() && column.type == ColumnType::CATEGORY) {
      source.raw_of_code.push_back(kNaN);
      for (const std::string& text : column.categories) source.raw_of_code.push_back(raw_of(text));
    } else if (wanted.is_category() && column.type == ColumnType::NUMBER) {
      for (const double x : column.values) {
        source.converted.push_back(std::isnan(x) ? kNaN : raw_of(number_text(x)));
      }
    } else if (wanted.type != column.type) {
      if (column.count_gaps() < column.size()) {
        throw Error("column " + in_quotes(column.name) + " must be a " +
                    std::string(type_name(wanted.type)) + ", as it was in training, but is a " +
                    std::string(type_name(column.type)));
      }
      source.converted.assign(column.size(), kNaN);
    }
  }
}

void TableEncoder::encode_tile(std::size_t first_row, const Matrix& out) const {
  const FeatureLayout& layout = encoder_.layout();
  const int rows = out.rows();
  for (int r = 0; r < rows; ++r) std::fill_n(out.row(r) + layout.numbers, layout.extras, 0.0f);
  for (std::size_t i = 0; i < sources_.size(); ++i) {
    const ColumnEncoding& column = encoder_.columns()[i];
    const FeaturePlace place = encoder_.places()[i];
    const Source& source = sources_[i];
    if (column.is_category()) {
      for (int r = 0; r < rows; ++r) {
        encode_category(column, place, source.raw(first_row + r), out.row(r));
      }
      continue;
    }
    const double* x = (source.converted.empty() ? source.column->values : source.converted).data();
    x += first_row;
    if (is_only_scaled(column) && kernels::all_within(std::span(x, rows), -DBL_MAX, DBL_MAX)) {
      float z[kTileRows];
      const double center = column.center, scale = column.scale;
      const auto limit = static_cast<float>(column.limit);
      for (int r = 0; r < rows; ++r) z[r] = kernels::standardized(x[r], center, scale, limit);
      for (int r = 0; r < rows; ++r) out.at(r, place.value) = z[r];
      continue;
    }
    for (int r = 0; r < rows; ++r) encode_number(column, place, x[r], out.row(r));
  }
}

void TableEncoder::encode(std::size_t first_row, const Matrix& out, int threads) const {
  parallel_for((out.rows() + kTileRows - 1) / kTileRows, threads, [&](int tile) {
    const int first = tile * kTileRows;
    encode_tile(first_row + first, out.slice_rows(first, std::min(kTileRows, out.rows() - first)));
  });
}

void TableEncoder::count_unusual_rows(UnusualRows& unusual) const {
  std::vector<std::uint8_t> counted(table_.rows());
  for (std::size_t i = 0; i < sources_.size(); ++i) {
    const ColumnEncoding& column = encoder_.columns()[i];
    const Column& cells = *sources_[i].column;
    const auto count = [&](UnusualRows::Count& total, std::uint8_t mark, std::size_t row) {
      if (counted[row] & mark) return;
      counted[row] |= mark;
      if (total.rows++ > 0) return;
      total.first = table_.where(row) + ", column " + in_quotes(column.name);
      if (cells.is_gap(row) || cells.type == ColumnType::DATE) return;
      total.first +=
          ", " + (cells.type == ColumnType::CATEGORY ? in_quotes(cells.categories[cells.codes[row]])
                                                     : number_text(cells.values[row]));
    };
    const auto [low, high] = column.usual_range();
    const bool holds_raw_values = cells.type == column.type && !column.is_category();
    if (holds_raw_values && kernels::all_within(cells.values, low, high)) continue;
    for (std::size_t row = 0; row < counted.size(); ++row) {
      const double raw = sources_[i].raw(row);
      if (std::isnan(raw) && column.gaps == 0) count(unusual.new_gaps, 1, row);
      if (raw == kUnseen && column.is_category()) count(unusual.unseen_categories, 2, row);
      if (raw < low || raw > high) count(unusual.far_values, 4, row);
    }
  }
}

}  // namespace moonlet
